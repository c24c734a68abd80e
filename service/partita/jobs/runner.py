"""Running a request's work off the event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from partita.errors import Busy
from partita.jobs.budget import Budget, Work

T = TypeVar("T")
Receive = Callable[[], Awaitable[Mapping[str, Any]]]

# Each request gets a thread of its own, so that a small one never queues behind a large one.
WORKING_THREADS = 64
MAX_IN_FLIGHT = 1024
STORE_THREADS = 16
# Most work is over sooner, and is spared the cost of a watcher.
WATCH_AFTER_SECONDS = 0.05


class Runner:
    def __init__(self, budget: Budget, max_waiting: int) -> None:
        self._budget = budget
        self._max_in_flight = MAX_IN_FLIGHT + max_waiting
        self._threads = ThreadPoolExecutor(WORKING_THREADS + max_waiting, "partita-work")
        self._store_threads = ThreadPoolExecutor(STORE_THREADS, "partita-store")
        self.working: set[Work] = set()

    async def run(self, task: Callable[[Work], T], memory: int = 0, receive: Receive | None = None) -> T:
        """Call `task` in a thread once `memory` bytes are free.

        With the `receive` of a request whose body has been read, the work is canceled when the caller hangs up.
        """
        if len(self.working) >= self._max_in_flight:
            raise Busy("queue_full", "Too many requests are in progress. Try again later.")
        loop, work = asyncio.get_running_loop(), Work(self._budget)
        watchers: list[asyncio.Task[None]] = []

        def watch() -> None:
            if receive:
                watchers.append(loop.create_task(_cancel_on_hang_up(receive, work)))

        timer = loop.call_later(WATCH_AFTER_SECONDS, watch)
        self.working.add(work)
        try:
            return await loop.run_in_executor(self._threads, work.perform, task, memory)
        finally:
            self.working.remove(work)
            work.cancel()  # stops the thread if this request itself was canceled
            timer.cancel()
            for watcher in watchers:
                watcher.cancel()

    async def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Make a short blocking call, such as one to the store."""
        return await asyncio.get_running_loop().run_in_executor(self._store_threads, function, *arguments)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._store_threads.shutdown(cancel_futures=True)


async def _cancel_on_hang_up(receive: Receive, work: Work) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    work.cancel()
