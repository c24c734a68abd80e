"""Breathing k-means (Fritzke): add centres where they help most, then take away the least useful.

The paper splits the clusters of highest error. With many columns that error is mostly noise that no centre can remove,
so here the clusters are ranked by what a trial cut saves.
"""

from dataclasses import replace

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats
from partita.core.control import Control
from partita.core.means.assignment import Assignment
from partita.core.means.lloyd import Outcome, Rules, converge, unit_length
from partita.kernels import halving
from partita.kernels.rows import as_rows

BREATH = 5  # passes over the rows, at the least
FEW_NEW = 8  # growing by fewer centres than this does not overshoot
_POWER_STEPS = 3


def halve_clusters(rows: Assignment, rng: np.random.Generator, control: Control) -> tuple[Floats, Floats]:
    """The offsets (k, 2, d) from each centre to the means of its cluster's halves, and the SSE that they would save."""
    n, (k, d) = rows.points.n, rows.centers.shape
    order = np.argsort(rows.labels.astype(np.min_scalar_type(k)), kind="stable")
    starts = np.concatenate([[0], np.bincount(rows.labels, minlength=k).cumsum()])
    members = halving.Members(order, starts, rng.random(n) - 0.5)
    halves, gains, rounds = np.zeros((k, 2, d)), np.zeros(k), min(d, _POWER_STEPS)
    weighted = as_rows(rows.points.rows, rows.weights)
    pool.run(
        lambda chunk: halving.halve(weighted, rows.centers, members, rounds, *chunk, halves, gains),
        pool.chunks(k, n / k * (d + 16) * 2 * rounds),
        control,
    )
    return halves, gains


class Breather:
    """Moves centres among one set of rows, and counts the passes over them that this takes."""

    def __init__(self, rows: Assignment, spherical: bool, rng: np.random.Generator, control: Control) -> None:
        self.passes = 0
        self._rows, self._rng, self._control = rows, rng, control
        self._rules = Rules(max_iter=12, tol=1e-3, spherical=spherical, momentum=True)

    def relax(self, centers: Floats, max_iter: int | None = None) -> Outcome:
        rules = self._rules if max_iter is None else replace(self._rules, max_iter=max_iter)
        with self._control.stage(0, 0):
            outcome = converge(self._rows, centers, rules, self._control)
        self.passes += outcome.n_iter + 1
        return outcome

    def grow(self, centers: Floats, k: int) -> Floats:
        """k centres from fewer, by splitting clusters in rounds, a little too far, and pruning."""
        goal = k if k - len(centers) < FEW_NEW else k + k // 8
        while len(centers) < goal:
            centers = self.relax(centers, max_iter=2).centers
            centers = self._split(min(goal - len(centers), -(-len(centers) // 2)))
        return self._prune(self.relax(centers).centers, goal - k) if goal > k else centers

    def improve(self, centers: Floats, depth: int, passes: float, retries: int = 0) -> Outcome:
        """Breathe `depth` centres in and out, halving the depth at a failure, until it is 0 or `passes` are spent."""
        best = self.relax(centers)
        start, failures = self.passes, 0
        while depth and best.cost > 0 and self.passes - start + BREATH <= passes:
            if self._control.out_of_time((self.passes - start) / passes):
                break
            if not np.array_equal(self._rows.centers, best.centers):
                self._rows.assign(best.centers)
            inhaled = self.relax(self._split(depth, noise=0.5 if failures else 0))
            trial = self.relax(self._prune(inhaled.centers, depth))
            if trial.cost > best.cost * (1 - 0.03 / len(centers)):
                failures += 1
                depth = depth if failures % (retries + 1) else depth // 2
            best = trial if trial.cost < best.cost else best
        return best

    def _split(self, count: int, noise: float = 0.0) -> Floats:
        """The present centres plus `count`: the clusters that gain most, give or take `noise`, are cut in two."""
        centers = self._rows.centers
        halves, gains = halve_clusters(self._rows, self._rng, self._control)
        chosen = np.argsort(-gains * (1 - noise * self._rng.random(len(gains))), kind="stable")[:count]
        centers = np.concatenate([centers, centers[chosen] + halves[chosen, 1]])
        centers[chosen] += halves[chosen, 0]
        return unit_length(centers, centers) if self._rules.spherical else centers

    def _prune(self, centers: Floats, count: int) -> Floats:
        """Without the `count` centres whose rows would lose least. The nearest neighbour of each must stay."""
        rows = self._rows
        rows.assign(centers, afresh=True)
        self.passes += 1
        squared = rows.squared()
        fallback = rows.runner_up(squared)
        if rows.trim and rows.weights is not None:
            # A row that loses its centre may be trimmed instead, so a centre on an outlier is worth little.
            fallback = np.minimum(fallback, squared[rows.weights > 0].max())
        losses = fallback - squared if rows.weights is None else (fallback - squared) * rows.weights
        kept, needed = np.ones(len(centers), np.bool_), np.zeros(len(centers), np.bool_)
        for j in np.argsort(np.bincount(rows.labels, losses, len(centers)), kind="stable"):
            if count and not needed[j]:
                kept[j], count = False, count - 1
                offsets = centers - centers[j]
                needed[np.where(kept, np.einsum("ij,ij->i", offsets, offsets), np.inf).argmin()] = True
        return centers[kept]
