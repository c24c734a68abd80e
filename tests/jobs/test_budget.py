import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from partita.errors import Busy, Canceled, TooLarge
from partita.jobs.budget import Budget, Work
from tests.waiting import eventually


@pytest.fixture
def threads():
    with ThreadPoolExecutor(16) as threads:
        yield threads


def holding(budget, nbytes):
    work = Work(budget)
    work.reserve(nbytes)
    return work


def waiting(threads, budget, work, nbytes):
    before = budget.waiting
    future = threads.submit(work.reserve, nbytes)
    eventually(lambda: budget.waiting > before)
    return future


def test_work_that_can_never_fit_is_refused_at_once():
    with pytest.raises(TooLarge):
        holding(Budget(1000, 10), 500).reserve(500)


def test_a_revised_estimate_adds_only_what_is_missing():
    work = holding(Budget(1000, 10), 500)
    for total in (700, 600):
        work.reserve_total(total)
        assert work.reserved == 700


def test_small_work_passes_large_work_that_waits_in_order(threads):
    budget = Budget(1000, 10)
    second, third = Work(budget), Work(budget)
    first = holding(budget, 800)
    second_granted = waiting(threads, budget, second, 850)
    third_granted = waiting(threads, budget, third, 100)  # it would fit, but could starve the second
    assert Work(budget).perform(lambda work: budget.reserved, 20) == 820
    budget.release(first)
    second_granted.result(10)
    assert not third_granted.done()
    budget.release(second)
    third_granted.result(10)
    assert budget.reserved == 100


def test_of_two_that_wait_for_each_other_the_later_starts_again_with_all_that_it_needs(threads):
    budget, starts = Budget(1000, 10), []
    first = holding(budget, 400)

    def second(work):
        starts.append(work.reserved)
        if len(starts) == 1:
            waiting(threads, budget, first, 300).add_done_callback(lambda _: budget.release(first))
        work.reserve(300)
        return work.reserved

    assert Work(budget).perform(second, 400) == 700
    assert (starts, budget.reserved) == ([400, 700], 0)


def test_waiting_is_bounded_and_can_be_canceled(threads):
    budget = Budget(1000, 1)
    holding(budget, 800)
    granted = waiting(threads, budget, work := Work(budget), 500)
    with pytest.raises(Busy):
        holding(budget, 500)
    holding(budget, 10)
    work.cancel()
    with pytest.raises(Canceled):
        granted.result(10)
    assert (budget.waiting, budget.reserved) == (0, 810)


def test_random_work_all_finishes_and_never_overdraws(threads):
    budget, peaks = Budget(1000, 100), []

    def perform(seed):
        def task(work):
            chance = random.Random(seed)
            for _ in range(chance.randint(1, 3)):
                work.reserve(chance.choice([5, 20, 100, 300]))
                peaks.append(budget.reserved)
                time.sleep(chance.random() / 1000)
            return seed

        return Work(budget).perform(task)

    assert list(threads.map(perform, range(400), timeout=60)) == list(range(400))
    assert 800 < max(peaks) <= 1000
    assert budget.reserved == 0
