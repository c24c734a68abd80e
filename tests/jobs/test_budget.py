import random
import threading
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
    with holding(budget, 800):
        second_granted = waiting(threads, budget, second, 850)
        third_granted = waiting(threads, budget, third, 100)  # it would fit, but could starve the second
        with holding(budget, 20):
            assert budget.reserved == 820
    with second:
        second_granted.result(10)
        assert not third_granted.done()
    third_granted.result(10)
    assert budget.reserved == 100


def test_of_two_that_wait_for_each_other_the_later_is_refused(threads):
    budget = Budget(1000, 10)
    first, second = holding(budget, 400), holding(budget, 400)
    granted = waiting(threads, budget, first, 300)
    with pytest.raises(Busy), second:
        second.reserve(300)
    granted.result(10)
    assert budget.reserved == 700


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


def test_random_work_never_overdraws_or_deadlocks(threads):
    budget, peaks, finished = Budget(1000, 100), [], threading.Semaphore(0)

    def perform(seed):
        chance = random.Random(seed)
        try:
            with Work(budget) as work:
                for _ in range(chance.randint(1, 3)):
                    work.reserve(chance.choice([5, 20, 100, 300]))
                    peaks.append(budget.reserved)
                    time.sleep(chance.random() / 1000)
            finished.release()
        except Busy:
            pass

    list(threads.map(perform, range(400), timeout=60))
    assert 800 < max(peaks) <= 1000
    assert budget.reserved == 0
    assert sum(finished.acquire(blocking=False) for _ in range(400)) > 200
