"""What every medoid solver is given, and the record of its progress."""

from dataclasses import dataclass, field

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats, Indices
from partita.core.control import Control
from partita.core.costs import Costs
from partita.core.medoids.budget import Budget, budget_for
from partita.core.points import Points
from partita.core.spec import FitSpec
from partita.core.trimming import trimmed_weights


@dataclass(frozen=True)
class Assignment:
    """Where some rows go, in the unit of `Costs`."""

    slots: Indices
    costs: Floats
    weights: Floats  # after trimming

    @property
    def total(self) -> float:
        return float((self.costs * self.weights).sum())


@dataclass(frozen=True)
class Problem:
    costs: Costs
    weights: Floats  # (n,), all positive
    spec: FitSpec
    rng: np.random.Generator
    control: Control

    @property
    def n(self) -> int:
        return len(self.weights)

    @property
    def budget(self) -> Budget:
        return budget_for(self.n, self.costs.points.d, self.spec)

    def kept(self, costs: Floats, weights: Floats) -> Floats:
        return trimmed_weights(costs, weights, self.spec.trim) if self.spec.trim else weights

    def assign(self, medoids: Indices) -> Assignment:
        """Every row to its nearest medoid."""
        columns = self.costs.columns(medoids)
        slots, costs = np.empty(self.n, np.int64), np.empty(self.n)

        def nearest(chunk: tuple[int, int]) -> None:
            table, part = self.costs.table(np.arange(*chunk), columns), slice(*chunk)
            table.argmin(axis=1, out=slots[part])
            costs[part] = table[np.arange(len(table)), slots[part]]

        pool.run(nearest, pool.chunks(self.n, (self.costs.work + 8) * len(columns.rows)), self.control)
        return Assignment(slots, costs, self.kept(costs, self.weights))

    def sample(self, size: int, including: Indices) -> Indices:
        """`including`, then other rows at random, `size` in all."""
        drawn = self.rng.choice(self.n, min(size + len(including), self.n), replace=False)
        return np.concatenate([including, drawn[~np.isin(drawn, including)]])[: max(size, len(including))]

    def subset(self, rows: Indices) -> "Problem":
        costs = Costs(take(self.costs.points, rows, self.spec), self.spec.metric)
        return Problem(costs, self.weights[rows], self.spec, self.rng, self.control)


def take(points: Points, rows: Indices, spec: FitSpec) -> Points:
    return Points(points.rows[np.ix_(rows, rows)] if spec.metric == "precomputed" else points.rows[rows])


@dataclass
class Run:
    """One start and where it has led. Each medoid keeps its slot."""

    problem: Problem
    medoids: Indices  # rows
    n_iter: int = 0
    converged: bool = False
    trail: list[Indices] = field(init=False)  # the start, then each iteration if the history is wanted

    def __post_init__(self) -> None:
        self.trail = [self.medoids]

    def may_go_on(self, done: float = 0.0) -> bool:
        """Whether another iteration is allowed. If not, the run has not converged."""
        if self.problem.control.out_of_time(done) or self.n_iter >= self.problem.spec.max_iter:
            self.converged = False
            return False
        return True

    def step(self, medoids: Indices) -> None:
        self.medoids = medoids
        self.n_iter += 1
        if self.problem.spec.return_history:
            self.trail.append(medoids)
