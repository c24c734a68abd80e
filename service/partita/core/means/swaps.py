"""The driver of the thorough search for small problems."""

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats, Labels, Matrix
from partita.core.control import Control
from partita.kernels import hartigan
from partita.kernels.hartigan import Budget, Partition, Room

_SLICE_WORK = 1e8  # between two looks at the clock
_SETTLING_SWEEPS = 20


def swap_search(
    matrix: Matrix,
    weights: Floats | None,
    labels: Labels,
    k: int,
    budgets: list[Budget],
    rng: np.random.Generator,
    control: Control,
) -> Floats:
    """The best centres that one chain of trials per budget finds from `labels`, which leave no cluster weightless."""
    kept = slice(None) if weights is None else weights > 0
    rows = np.array(matrix[kept], np.float64)
    row_weights = np.ones(len(rows)) if weights is None else weights[kept]
    table = np.full((rows.shape[1] + 3, -(-k // 8) * 8), np.inf)
    table[hartigan.MASS :] = 1
    start = Partition(np.array(labels[kept]), table)
    seeds = rng.integers(1 << 63, size=(len(budgets), 1), dtype=np.uint64)

    def settle(state: Partition, room: Room) -> float:
        for _ in range(_SETTLING_SWEEPS):
            room.now[:] = 1
            if control.out_of_time() or hartigan.sweep(rows, row_weights, state, room, -1)[0] == 0:
                break
        return hartigan.restate(rows, row_weights, state, k)

    def chain(number: int) -> tuple[float, Floats]:
        current, trial, best = (Partition(start.labels.copy(), start.table.copy()) for _ in range(3))
        room, budget, failures = _room(k), budgets[number], 0
        slices = int(budget.work / _SLICE_WORK) + 1
        for done in range(slices):
            if failures >= budget.patience or control.out_of_time(done / slices):
                break
            cooled = Budget(budget.work / slices, budget.patience, budget.tolerance * (1 - done / slices))
            failures = hartigan.search(rows, row_weights, current, trial, best, room, cooled, seeds[number], failures)
        return settle(best, room), best.table[: hartigan.MASS, :k].T.copy()

    hartigan.restate(rows, row_weights, start, k)
    settle(start, _room(k))
    return min(pool.run(chain, range(len(budgets))), key=lambda result: result[0])[1]


def _room(k: int) -> Room:
    return Room(np.zeros(k, np.int8), np.zeros(k, np.int8), np.empty(k))
