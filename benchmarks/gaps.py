"""Comparing solvers on instances whose optimum is proven."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.harness import Run, clock
from benchmarks.rows import Measure, Row
from benchmarks.tables import duration

# Published optima are rounded to about this share.
ROUNDING = 1e-5
# One seed solves every instance, so it may take this many times as long as one fit.
PATIENCE_FACTOR = 4


@dataclass(frozen=True)
class Instance:
    matrix: np.ndarray
    k: int
    optimum: float
    cost: Callable[[Any], float]  # of a solution


@dataclass(frozen=True)
class Sweep:
    measure: Measure  # mean seconds and mean gap of an instance
    optimal: float  # the share of the runs
    slowest: float


def sweep(
    run: Run, name: str, instances: list[Instance], solve: Callable[[Instance, int], Any], pid: int | None = None
) -> Sweep:
    def solve_all(seed: int) -> list[tuple[float, Any]]:
        return [clock(partial(solve, instance, seed)) for instance in instances]

    def gaps(timed: list[tuple[float, Any]]) -> list[float]:
        pairs = zip(instances, timed, strict=True)
        return [instance.cost(solution) / instance.optimum - 1 for instance, (_, solution) in pairs]

    patience = PATIENCE_FACTOR * run.patience
    measure, runs = run.over_seeds(name, solve_all, lambda timed: fmean(gaps(timed)), pid=pid, patience=patience)
    measure.value /= len(instances)
    optimal = fmean(gap <= ROUNDING for timed in runs for gap in gaps(timed))
    return Sweep(measure, optimal, max(seconds for timed in runs for seconds, _ in timed))


def partita_sweep(run: Run, instances: list[Instance], solution: str, **options: Any) -> Sweep:
    """`solution` names the field of the model that an instance's cost takes."""
    server = run.server
    with ExitStack() as stack:
        ids = {id(instance): stack.enter_context(server.dataset(instance.matrix)) for instance in instances}

        def solve(instance: Instance, seed: int) -> Any:
            return server.post("/v1/models", dataset_id=ids[id(instance)], k=instance.k, seed=seed, **options)[solution]

        return sweep(run, "Partita", instances, solve, server.pid)


def gap_row(partita: Sweep, peers: list[Sweep], target: str, met: bool) -> Row:
    note = f"optimal in {partita.optimal:.0%} of runs; slowest {duration(partita.slowest)}"
    return Row(partita.measure, [peer.measure for peer in peers], target, met, note, objective_is_gap=True)


def balanced_row(partita: Sweep, peers: list[Sweep], mean_gap: float) -> Row:
    return gap_row(partita, peers, f"mean gap at most {mean_gap:.2%}", partita.measure.objective <= mean_gap)


def best_row(partita: Sweep, optimal: float, seconds: float) -> Row:
    met = partita.optimal >= optimal and partita.slowest <= seconds
    return gap_row(partita, [], f"optimal in {optimal:.0%}, each within {seconds:g} s", met)
