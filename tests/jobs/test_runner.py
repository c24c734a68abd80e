import asyncio
import threading
import time
from contextlib import closing

import pytest

from partita.errors import Canceled
from partita.jobs.budget import Budget
from partita.jobs.runner import Runner
from tests.waiting import eventually


@pytest.fixture
def budget():
    return Budget(1000, 10)


@pytest.fixture
def runner(budget):
    with closing(Runner(budget, 10)) as runner:
        yield runner


def endless(work):
    while True:
        work.check()
        time.sleep(0.005)


def test_small_work_does_not_wait_for_large_work(runner, budget):
    release = threading.Event()

    async def scenario():
        large = [asyncio.create_task(runner.run(lambda work: release.wait(30), 400)) for _ in range(10)]
        await asyncio.to_thread(eventually, lambda: budget.waiting == 8)
        assert await runner.run(lambda work: work.reserved, 10) == 10
        assert not any(task.done() for task in large)
        release.set()
        assert all(await asyncio.gather(*large))

    asyncio.run(scenario())
    assert budget.reserved == 0


def test_hanging_up_cancels_the_work(runner, budget):
    async def hang_up():
        return {"type": "http.disconnect"}

    with pytest.raises(Canceled):
        asyncio.run(runner.run(endless, 500, hang_up))
    assert (budget.reserved, runner.working) == (0, set())


def test_canceling_the_request_cancels_the_work(runner, budget):
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(runner.run(endless, 500), 0.05))
    eventually(lambda: budget.reserved == 0)
