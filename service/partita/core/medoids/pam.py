"""PAM (Kaufman and Rousseeuw): BUILD, then the best of all swaps until none helps."""

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats, Indices
from partita.core.costs import padded
from partita.core.medoids.problem import Run
from partita.core.medoids.table import TRUSTED_RANGE, CostTable, descend
from partita.kernels import swaps as kernels
from partita.kernels.swaps import Ledger


def build(table: CostTable, k: int, given: Indices) -> Indices:
    """`given`, then each time the row that lowers the cost most. At the deadline, fewer than k."""
    control, m, count = table.problem.control, len(table.rows), len(table.candidates)
    chosen = table.column_of[given].tolist()
    costs = table.cells[:, chosen].min(axis=1, initial=np.inf).astype(np.float64)
    left = np.zeros(padded(count))  # the cost that each candidate would leave
    trusted = np.inf

    def lower(old: Floats, new: Floats, sign: float) -> None:
        weights = sign * table.weights
        stripes = pool.chunks(len(left), int(np.count_nonzero(new < old)), 256)
        pool.run(lambda s: kernels.add_savings(table.cells, weights, old, new, left[slice(*s)], s[0]), stripes)

    while len(chosen) < k and not control.out_of_time(len(chosen) / k):
        if (total := (costs * table.weights).sum()) <= trusted:
            left[:] = 0
            lower(costs, np.zeros(m), 1)
            trusted = min(total, left[:count].min()) / TRUSTED_RANGE
        left[chosen] = np.inf
        chosen.append(int(left[:count].argmin()))
        lowered = np.minimum(costs, table.cells[:, chosen[-1]])
        if len(chosen) < k:
            lower(costs, lowered, -1)
        costs = lowered
    return table.candidates[chosen]


def pam(run: Run, table: CostTable) -> None:
    descend(run, table, _best_swaps)


def _best_swaps(run: Run, table: CostTable, ledger: Ledger) -> None:
    run.converged = True
    while True:
        slot, candidate, change = kernels.best_swap(ledger)
        if change >= 0 or not kernels.swap(ledger, slot, candidate, 0.0) or not run.may_go_on():
            return
        run.step(table.candidates[ledger.medoids])
