"""What swapping in each of many candidates would bring, without keeping their costs."""

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats, Indices
from partita.core.medoids.problem import Problem
from partita.core.medoids.table import TRUSTED_RANGE, new_ledger
from partita.kernels import swaps as kernels

_STRIPE = 256
_SLAB = 1024


class Screen:
    """Holds each row's two nearest medoids."""

    def __init__(self, problem: Problem, medoids: Indices) -> None:
        self.problem, self.k = problem, len(medoids)
        self.slots, self.costs = np.empty((problem.n, 2), np.int64), np.empty((problem.n, 2))
        columns = problem.costs.columns(medoids)

        def rank(chunk: tuple[int, int]) -> None:
            part = slice(*chunk)
            cells = problem.costs.table(np.arange(*chunk), columns)
            ledger = new_ledger(cells, problem.weights[part], np.arange(self.k), 0)
            kernels.rank_rows(ledger._replace(slots=self.slots[part], costs=self.costs[part]), 0, len(cells))

        pool.run(rank, pool.chunks(problem.n, (problem.costs.work + 8) * len(columns.rows)), problem.control)
        self.weights = problem.kept(self.costs[:, 0], problem.weights)
        self.total = float((self.weights * self.costs[:, 0]).sum())

    def best_swaps(self, candidates: Indices) -> tuple[Indices, Floats]:
        """For each candidate, the slot that it would best take and the change in cost; 0 once the deadline has come."""
        problem = self.problem
        slots, changes = np.zeros(len(candidates), np.int64), np.zeros(len(candidates))
        reach = TRUSTED_RANGE * self.total / float(self.weights.sum())

        def judge(start: int) -> None:
            stripe = slice(start, start + _STRIPE)
            columns = problem.costs.columns(candidates[stripe])
            cells = np.empty((_SLAB, len(columns.rows)), np.float32)
            ledger = new_ledger(cells, self.weights, np.arange(self.k), len(columns.rows))._replace(reach=reach)
            for first in range(0, problem.n, _SLAB):
                if problem.control.out_of_time():
                    return
                rows, part = np.arange(first, min(first + _SLAB, problem.n)), slice(first, first + _SLAB)
                problem.costs.fill(rows, columns, cells)
                slab = ledger._replace(
                    table=cells[: len(rows)], weights=self.weights[part], slots=self.slots[part], costs=self.costs[part]
                )
                kernels.post_rows(slab, 0, len(columns.rows))
            every = (ledger.loss + ledger.removal[:, None] + ledger.addition)[:, : len(changes[stripe])]
            slots[stripe], changes[stripe] = every.argmin(axis=0), every.min(axis=0)

        pool.run(judge, range(0, len(candidates), _STRIPE))
        return slots, changes
