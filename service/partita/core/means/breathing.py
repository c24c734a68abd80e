"""Breathing k-means (Fritzke): add centres where they help most, then take away the least useful.

The paper splits the clusters of highest error. With many columns that error is mostly noise that no centre can remove,
so here the clusters are ranked by what a trial cut saves.
"""

from dataclasses import replace

import numpy as np

from partita.core.arrays import Floats
from partita.core.assign import tally
from partita.core.control import Control
from partita.core.means.appraisal import halve_clusters, neighbours
from partita.core.means.assignment import Assignment
from partita.core.means.lloyd import Outcome, Rules, converge, unit_length

BREATH = 5  # passes over the rows, at the least
FEW_NEW = 8  # growing by fewer centres than this does not overshoot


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
        """k centres from fewer, by splitting clusters in rounds, a little too far, and pruning.

        At the deadline it returns as many as it has, up to k.
        """
        goal = k if k - len(centers) < FEW_NEW else k + k // 8
        while len(centers) < goal and not self._control.out_of_time():
            centers = self.relax(centers, max_iter=2).centers
            if self._control.timed_out:
                break
            centers = self._split(min(goal - len(centers), -(-len(centers) // 2)))
            if len(centers) == goal > k and not self._control.out_of_time():
                more = np.concatenate([centers, self._toward_strays(k // 16)])
                return self._prune(self.relax(more).centers, k)
        return centers[:k]

    def improve(self, centers: Floats, depth: int, passes: float, retries: int = 0) -> Outcome:
        """Breathe `depth` centres in and out, halving the depth at a failure, until it is 0 or `passes` are spent."""
        best = self.relax(centers)
        start, failures = self.passes, 0
        while depth and best.cost > 0 and self.passes - start + BREATH <= passes:
            if self._control.out_of_time((self.passes - start) / passes):
                break
            if not np.array_equal(self._rows.centers, best.centers):
                self._rows.assign(best.centers)
            more = [self._split(depth, noise=0.5 if failures else 0), self._toward_strays(max(depth // 2, 2))]
            inhaled = self.relax(np.concatenate(more)).centers
            if self._control.timed_out:
                break
            trial = self.relax(self._prune(inhaled, len(centers)))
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

    def _toward_strays(self, count: int) -> Floats:
        """Up to `count` new centres, each halfway out to a row that lies unusually far from its own.

        They gather a small group whose rows are shared among several clusters, which no single cut would find.
        """
        rows, squared = self._rows, self._rows.squared()
        totals = tally(rows.labels, squared, rows.weights, len(rows.centers), "sqeuclidean")
        usual = totals.sse / np.where(totals.weights > 0, totals.weights, 1)
        excess = (squared - usual[rows.labels]) / np.sqrt(usual + usual.mean() + 1e-300)[rows.labels]
        excess = excess if rows.weights is None else excess * (rows.weights > 0)
        among = min(max(2 * count, len(excess) // 100), len(excess))
        strays = self._rng.permutation(np.sort(np.argpartition(-excess, among - 1)[:among]))[:count]
        centers = (rows.points.rows[strays] + rows.centers[rows.labels[strays]]) / 2
        return unit_length(centers, centers) if self._rules.spherical else centers

    def _prune(self, centers: Floats, k: int) -> Floats:
        """k of the centres. Those go that cost least to merge with a neighbour, or to share out among all of them."""
        rows, count = self._rows, len(centers) - k
        masses = rows.assign(centers, afresh=True).weights.copy()
        self.passes += 1
        squared = rows.squared()
        fallback = rows.runner_up(squared)
        if rows.trim and rows.weights is not None:
            # A row that loses its centre may be trimmed instead, so a centre on an outlier is worth little.
            fallback = np.minimum(fallback, squared[rows.weights > 0].max())
        losses = fallback - squared if rows.weights is None else (fallback - squared) * rows.weights
        sharing = np.bincount(rows.labels, losses, len(centers))
        nearest, partners, merging = neighbours(centers, masses, self._control)
        centers, kept, changed = centers.copy(), np.ones(len(centers), np.bool_), np.zeros(len(centers), np.bool_)
        for choice in np.argsort(np.concatenate([sharing, merging]), kind="stable").tolist():
            merges, j = divmod(choice, len(centers))
            other = partners[j] if merges else nearest[j]
            # The costs of a cluster that has changed no longer hold.
            if count and not changed[j] and not (merges and changed[other]):
                kept[j], changed[j], changed[other], count = False, True, True, count - 1
                if merges and masses[j] > 0:
                    centers[other] += (centers[j] - centers[other]) * (masses[j] / (masses[j] + masses[other]))
        kept[np.argsort(np.where(kept, sharing, np.inf), kind="stable")[:count]] = False  # if too many had changed
        return unit_length(centers, rows.centers)[kept] if self._rules.spherical else centers[kept]
