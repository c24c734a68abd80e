"""The costs that a swap search reads: some rows against some candidates."""

from collections.abc import Callable

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats, Indices
from partita.core.costs import Table, padded
from partita.core.medoids.problem import Problem, Run
from partita.core.trimming import trimmed_weights
from partita.kernels import swaps as kernels
from partita.kernels.swaps import COST, Ledger
from partita.kernels.vector import LANES

# A ledger's sums keep the rounding of their largest terms, so they are trusted only this far below them.
TRUSTED_RANGE = 1e4
_STRIPE = 256


def new_ledger(cells: Table, weights: Floats, medoids: Indices, width: int, ceiling: float = np.inf) -> Ledger:
    """With nothing entered yet."""
    m, k = len(cells), len(medoids)
    return Ledger(
        table=cells,
        weights=weights,
        medoids=medoids,
        slots=np.empty((m, 2), np.int64),
        costs=np.empty((m, 2)),
        addition=np.zeros(width),
        loss=np.zeros((k, width)),
        removal=np.zeros(k),
        column=np.empty(m),
        totals=np.zeros(3),
        ceiling=ceiling,
        reach=0.0,
    )


class CostTable:
    """Candidates can be added up to `capacity`."""

    def __init__(self, problem: Problem, rows: Indices, weights: Floats, capacity: int) -> None:
        self.problem, self.rows, self.weights, self.capacity = problem, rows, weights, capacity
        self.cells = np.empty((len(rows), padded(capacity) + LANES), np.float32)
        self.candidates = np.empty(0, np.int64)
        self.column_of = np.full(problem.n, -1)

    @classmethod
    def of_all_pairs(cls, problem: Problem) -> "CostTable | None":
        """None if the deadline came first."""
        rows = np.arange(problem.n)
        table = cls(problem, rows, problem.weights, problem.n)
        return table if table.add(rows) else None

    @property
    def room(self) -> int:
        return self.capacity - len(self.candidates)

    def add(self, candidates: Indices) -> bool:
        """Add rows that are no candidates yet. False if the deadline came first, which leaves the table useless."""
        costs, control, offset = self.problem.costs, self.problem.control, len(self.candidates)
        if not len(candidates):
            return True
        columns = costs.columns(candidates)

        def fill(chunk: tuple[int, int]) -> None:
            if not control.out_of_time():
                costs.fill(self.rows[slice(*chunk)], columns, self.cells[slice(*chunk)], offset)

        pool.run(fill, pool.chunks(len(self.rows), costs.work * len(candidates), 64))
        self.column_of[candidates] = offset + np.arange(len(candidates))
        self.candidates = np.concatenate([self.candidates, candidates])
        if len(self.rows) < self.problem.n:
            # A sampled row stands for many, but as a medoid it would serve only itself for nothing.
            self.weights = np.where(self.column_of[self.rows] < 0, self.weights, self.problem.weights[self.rows])
        count = len(self.candidates)
        self.cells[:, count : padded(count)] = 0
        return not control.timed_out

    def stripes(self) -> list[tuple[int, int]]:
        return pool.chunks(padded(len(self.candidates)), len(self.rows), _STRIPE)

    def nearest_costs(self, medoids: Indices) -> Floats:
        return self._ranked(medoids, self.weights, np.inf).costs[:, 0]

    def ledger(self, medoids: Indices, weights: Floats, ceiling: float = np.inf) -> Ledger:
        ledger = self._ranked(medoids, weights, ceiling)
        ledger.totals[COST] = (weights * ledger.costs[:, 0]).sum()
        ledger = ledger._replace(reach=TRUSTED_RANGE * float(ledger.totals[COST] / weights.sum()))
        pool.run(lambda stripe: kernels.post_rows(ledger, *stripe), self.stripes(), self.problem.control)
        ledger.addition[len(self.candidates) :] = np.inf
        return ledger

    def _ranked(self, medoids: Indices, weights: Floats, ceiling: float) -> Ledger:
        ledger = new_ledger(self.cells, weights, self.column_of[medoids], padded(len(self.candidates)), ceiling)
        chunks = pool.chunks(len(self.rows), 8 * len(medoids))
        pool.run(lambda chunk: kernels.rank_rows(ledger, *chunk), chunks, self.problem.control)
        return ledger


Descent = Callable[[Run, CostTable, Ledger], None]
"""Lowers the ledger's cost, and records its iterations in the run."""


def descend(run: Run, table: CostTable, descent: Descent) -> Ledger:
    """Run `descent` on the trimmed cost until it has nothing left to do, and return its last ledger."""
    trim = run.problem.spec.trim
    if trim:
        _descend_below_ceiling(run, table, descent)
    while True:
        weights = trimmed_weights(table.nearest_costs(run.medoids), table.weights, trim) if trim else table.weights
        ledger = table.ledger(run.medoids, weights)
        before = ledger.totals[COST]
        descent(run, table, ledger)
        after = ledger.totals[COST]
        settled = after >= before if trim else after * TRUSTED_RANGE >= before
        if settled or not run.converged:
            return ledger


def _descend_below_ceiling(run: Run, table: CostTable, descent: Descent) -> None:
    """An outlier that is a medoid costs nothing and so is never trimmed. Capping every cost lets it go."""

    def judge(medoids: Indices) -> tuple[float, float]:
        costs = table.nearest_costs(medoids)
        kept = trimmed_weights(costs, table.weights, run.problem.spec.trim)
        return (costs * kept).sum(), float(costs[kept > 0].max())

    cost, ceiling = judge(run.medoids)
    trial = Run(run.problem, run.medoids)
    if cost > 0 and run.may_go_on():
        descent(trial, table, table.ledger(run.medoids, table.weights, ceiling))
        if judge(trial.medoids)[0] < cost:
            run.step(trial.medoids)
