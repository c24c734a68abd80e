"""The threads that all fits share. Work is cut by its shape alone, so results do not depend on how many there are."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from partita.core.control import Control

Task = TypeVar("Task")
Result = TypeVar("Result")

# In arithmetic operations. A chunk is about a millisecond's worth: far above the cost of handing it to a thread.
CHUNK_WORK = 4_000_000

_threads = os.cpu_count() or 1
_helpers = ThreadPoolExecutor(max(_threads - 1, 1), "kernel")


def configure(threads: int) -> None:
    global _threads, _helpers
    if threads != _threads:
        _threads, _helpers = threads, ThreadPoolExecutor(max(threads - 1, 1), "kernel")


def chunks(count: int, work_each: float, multiple: int = 1) -> list[tuple[int, int]]:
    """Cut `range(count)` into (start, stop) pairs of about CHUNK_WORK. Each start is a multiple of `multiple`."""
    size = (int(CHUNK_WORK / max(work_each, 1)) // multiple + 1) * multiple
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def run(function: Callable[[Task], Result], tasks: Sequence[Task], control: Control | None = None) -> list[Result]:
    """`function` of each task, in order. The caller works too, so it never waits for a thread that is busy."""
    if len(tasks) == 1:
        return [function(tasks[0])]
    results: list[Any] = [None] * len(tasks)
    remaining = iter(range(len(tasks)))

    def work() -> None:
        for position in remaining:
            if control is not None:
                control.check()
            results[position] = function(tasks[position])

    helpers = [_helpers.submit(work) for _ in range(min(_threads, len(tasks)) - 1)]
    try:
        work()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results
