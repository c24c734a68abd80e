"""Breathing k-means (Fritzke): add centres where the error is highest, then take away the least useful."""

from dataclasses import replace

import numpy as np

from partita.core.arrays import Floats
from partita.core.control import Control
from partita.core.means.assignment import Assignment
from partita.core.means.lloyd import Outcome, Rules, converge, unit_length

_SPLIT_OFFSET = 0.02
_STRAY = 12  # a row this many times costlier than its cluster's average gets a centre of its own


class Breather:
    """Moves centres among one set of rows, and counts the passes over them that this takes."""

    def __init__(self, rows: Assignment, spherical: bool, rng: np.random.Generator, control: Control) -> None:
        self.passes = 0
        self._rows, self._rng, self._control = rows, rng, control
        self._rules = Rules(max_iter=12, tol=2e-3, spherical=spherical, momentum=True)

    def relax(self, centers: Floats, max_iter: int | None = None) -> Outcome:
        rules = self._rules if max_iter is None else replace(self._rules, max_iter=max_iter)
        with self._control.stage(0, 0):
            outcome = converge(self._rows, centers, rules, self._control)
        self.passes += outcome.n_iter + 1
        return outcome

    def grow(self, centers: Floats, k: int) -> Floats:
        """k centres from fewer, by splitting the costliest clusters in rounds, a little too far, and pruning."""
        goal = k if k - len(centers) < 8 else k + k // 8
        while len(centers) < goal:
            centers = self.relax(centers, max_iter=2).centers
            centers = self._split(min(goal - len(centers), -(-len(centers) // 2)))
        return self._prune(self.relax(centers).centers, goal - k) if goal > k else centers

    def improve(self, centers: Floats, depth: int, passes: float, retries: int = 0) -> Outcome:
        """Breathe `depth` centres in and out, halving the depth at a failure, until it is 0 or `passes` are spent."""
        best = self.relax(centers)
        start, failures = self.passes, 0
        while depth and best.cost > 0 and self.passes - start < passes:
            if self._control.out_of_time((self.passes - start) / passes):
                break
            if not np.array_equal(self._rows.centers, best.centers):
                self._rows.assign(best.centers)
            trial = self.relax(self._prune(self.relax(self._split(depth)).centers, depth))
            if trial.cost > best.cost * (1 - 0.03 / len(centers)):
                failures += 1
                depth = depth if failures % (retries + 1) else depth // 2
            best = trial if trial.cost < best.cost else best
        return best

    def _split(self, count: int) -> Floats:
        """The present centres plus `count`: each costly cluster is cut in two, facing one of its costly rows."""
        rows, k = self._rows, len(self._rows.centers)
        squared = rows.squared()
        costs = squared if rows.weights is None else squared * rows.weights
        cluster_costs = np.bincount(rows.labels, costs, k)
        chosen = np.argsort(-cluster_costs, kind="stable")[:count]
        # Each cluster's winner in a race of exponential clocks is a draw in proportion to cost.
        speeds, fastest = costs / self._rng.standard_exponential(len(costs)), np.zeros(k)
        np.maximum.at(fastest, rows.labels, speeds)
        winners, faced = np.flatnonzero(speeds == fastest[rows.labels]), np.zeros(k, np.int64)
        faced[rows.labels[winners]] = winners
        faced = faced[chosen]
        offsets = rows.points.rows[faced] - rows.centers[chosen]
        masses = np.bincount(rows.labels, rows.weights, k)[chosen]
        stray = (squared[faced] * masses > _STRAY * cluster_costs[chosen]) | (costs[faced] > cluster_costs[chosen] / 4)
        centers = np.concatenate(
            [rows.centers, rows.centers[chosen] + offsets * np.where(stray, 1, _SPLIT_OFFSET)[:, None]]
        )
        centers[chosen] -= offsets * np.where(stray, 0, _SPLIT_OFFSET)[:, None]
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
