"""How every side of every row is timed."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from statistics import fmean
from typing import Any, TypeVar

from benchmarks.processes import settle, watch_memory
from benchmarks.rows import Measure, Skip
from benchmarks.servers import Server

T = TypeVar("T")

# A call that always does the same work is repeated this often, but not once the repeats have taken this long.
REPEATS = 5
REPEAT_SECONDS = 2.0


def clock(call: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


@dataclass
class Run:
    """What a suite is given. Each row runs in a process of its own, and all of them share `server`."""

    seeds: int
    patience: float  # the seconds that one side of one row may spend on its seeds
    quick: bool
    partita_only: bool
    server: Server = field(init=False)

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def has_peers(self, *modules: str) -> bool:
        """Whether peers are wanted. Skips the row if they are, and one of these is not installed."""
        if self.partita_only:
            return False
        if missing := [module for module in modules if find_spec(module) is None]:
            raise Skip(f"{', '.join(missing)} is not installed")
        return True

    def best_of(
        self,
        name: str,
        call: Callable[[], T],
        objective: Callable[[T], float] | None = None,
        *,
        pid: int | None = None,
        repeats: int = REPEATS,
    ) -> Measure:
        """The shortest time of a call that always does the same work. `pid` is who does it, if not this process."""
        settle()
        peak = watch_memory(pid or os.getpid())
        seconds, result = clock(call)
        memory, times = peak(), [seconds]
        while len(times) < self.size(repeats, 1) and sum(times) < REPEAT_SECONDS:
            times.append(clock(call)[0])
        return Measure(name, min(times), objective=objective(result) if objective else None, memory=memory)

    def over_seeds(
        self,
        name: str,
        call: Callable[[int], T],
        objective: Callable[[T], float],
        *,
        pid: int | None = None,
        patience: float | None = None,
    ) -> tuple[Measure, list[T]]:
        """Mean time and objective of `call(seed)`, and its results. Seeds stop when the next would pass `patience`."""
        settle()
        peak = watch_memory(pid or os.getpid())
        times: list[float] = []
        results: list[Any] = []
        for seed in range(self.seeds):
            if times and sum(times) + fmean(times) > (patience or self.patience):
                break
            seconds, result = clock(lambda seed=seed: call(seed))
            times.append(seconds)
            results.append(result)
        memory = peak()
        seeds = len(times) if len(times) < self.seeds else None
        return Measure(
            name, fmean(times), objective=fmean(map(objective, results)), memory=memory, seeds=seeds
        ), results
