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
    """Holds the two nearest medoids of each of `rows`, which judge the candidates."""

    def __init__(self, problem: Problem, medoids: Indices, rows: Indices, weights: Floats) -> None:
        self.problem, self.k, self.rows = problem, len(medoids), rows
        self.slots, self.costs = np.empty((len(rows), 2), np.int64), np.empty((len(rows), 2))
        columns = problem.costs.columns(medoids)

        def rank(chunk: tuple[int, int]) -> None:
            part = slice(*chunk)
            cells = problem.costs.table(rows[part], columns)
            ledger = new_ledger(cells, weights[part], np.arange(self.k), 0)
            kernels.rank_rows(ledger._replace(slots=self.slots[part], costs=self.costs[part]), 0, len(cells))

        pool.run(rank, pool.chunks(len(rows), (problem.costs.work + 8) * len(columns.rows)), problem.control)
        self.weights = problem.kept(self.costs[:, 0], weights)
        self.total = float((self.weights * self.costs[:, 0]).sum())

    def best_swaps(self, candidates: Indices) -> tuple[Indices, Floats, Floats]:
        """For each candidate: the slot that it would best take, the change in cost, and that if it joined the medoids.

        All are 0 once the deadline has come.
        """
        problem = self.problem
        slots, (changes, additions) = np.zeros(len(candidates), np.int64), np.zeros((2, len(candidates)))
        reach = TRUSTED_RANGE * self.total / float(self.weights.sum())

        def judge(start: int) -> None:
            stripe = slice(start, start + _STRIPE)
            columns = problem.costs.columns(candidates[stripe])
            cells = np.empty((_SLAB, len(columns.rows)), np.float32)
            ledger = new_ledger(cells, self.weights, np.arange(self.k), len(columns.rows))._replace(reach=reach)
            for first in range(0, len(self.rows), _SLAB):
                if problem.control.out_of_time():
                    return
                part = slice(first, first + _SLAB)
                rows = self.rows[part]
                problem.costs.fill(rows, columns, cells)
                slab = ledger._replace(
                    table=cells[: len(rows)], weights=self.weights[part], slots=self.slots[part], costs=self.costs[part]
                )
                kernels.post_rows(slab, 0, len(columns.rows))
            every = (ledger.loss + ledger.removal[:, None] + ledger.addition)[:, : len(changes[stripe])]
            slots[stripe], changes[stripe] = every.argmin(axis=0), every.min(axis=0)
            additions[stripe] = ledger.addition[: every.shape[1]]

        pool.run(judge, range(0, len(candidates), _STRIPE))
        return slots, changes, additions
