"""One half of a Lloyd iteration: label every row, and sum up each cluster."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats, Indices, Labels
from partita.core.control import Control
from partita.core.points import Points
from partita.core.screens import screen_for
from partita.core.trimming import trimmed_weights
from partita.kernels import exact, sums
from partita.kernels.rows import as_rows
from partita.kernels.vector import LANES

_SLICE_WORK = 25 * pool.CHUNK_WORK  # between two looks at the cancel flag


@dataclass(frozen=True)
class Sums:
    """Each cluster's rows, summed about the centres they were assigned to. Sums over separate rows add up."""

    residuals: Floats  # (k, d): sum of weight * (row - centre)
    weights: Floats  # (k,)
    costs: Floats  # (k,): sum of weight * squared distance
    counts: Floats  # (k,): rows of some weight
    changed: bool  # whether any row counts differently than in the pass before


class FarRows(NamedTuple):
    """Rows that are far from their centres and from each other, farthest first."""

    rows: Floats  # (m, d)
    labels: Labels
    weights: Floats


class Assignable(Protocol):
    """All that Lloyd's iteration needs of the rows, wherever they are held."""

    def assign(self, centers: Floats) -> Sums: ...

    def farthest(self, count: int) -> FarRows:
        """Up to `count` rows that would make good new centres, as of the last `assign`."""


class Assignment:
    """Rows in memory. Each `assign` works only on what the centres' move may have changed, and overwrites its Sums."""

    def __init__(self, points: Points, weights: Floats | None, control: Control, trim: float = 0.0) -> None:
        self.points, self.trim = points, trim
        self.weights = weights  # as they count now: trimmed rows have none
        self.centers: Floats = np.empty((0, points.d))
        self._given_weights, self._control = weights, control
        self._rows = as_rows(points.rows, weights)

    @property
    def labels(self) -> Labels:
        return self._screen.labels[: self.points.n]

    def assign(self, centers: Floats, *, afresh: bool = False) -> Sums:
        if afresh or len(centers) != len(self.centers):
            self._reset(centers)
        else:
            sums.move_centers(self.centers, centers, self._sums, self._drift)
        self._screen.aim(self._drift)
        changed = self._sweep(relabel=True)
        if self.trim:
            before, self.weights = self.weights, trimmed_weights(self.squared(), self._given_weights, self.trim)
            self._rows = as_rows(self.points.rows, self.weights)
            changed |= before is None or not np.array_equal(before, self.weights)
            self._sum_again()
        return self._totals(changed)

    def recount(self) -> Sums:
        """The last `assign`'s sums, from the rows themselves."""
        self._sum_again()
        return self._totals(changed=False)

    def squared(self) -> Floats:
        """Each row's squared distance to its centre."""
        squared = np.empty(self.points.n)
        pool.run(
            lambda chunk: exact.measure_rows(self._rows, self.centers, self._screen.labels, *chunk, squared),
            pool.chunks(self.points.n, self.points.d + 16),
            self._control,
        )
        return squared

    def runner_up(self, squared: Floats) -> Floats:
        """About each row's squared distance to its second centre, if the last `assign` was afresh."""
        return self._screen.runner_up(np.sqrt(squared)) ** 2

    def farthest(self, count: int) -> FarRows:
        squared = self.squared()
        if self.trim and self.weights is not None and (kept := squared * (self.weights > 0)).any():
            squared = kept  # trimmed rows only if all others lie on their centres
        elif self._given_weights is not None:
            squared *= self._given_weights > 0
        shortlist = np.argpartition(-squared, min(32 * count, len(squared)) - 1)[: 32 * count]
        shortlist = shortlist[np.lexsort((shortlist, -squared[shortlist]))]
        shortlist = shortlist[squared[shortlist] > 0]
        _, firsts = np.unique(self.points.rows[shortlist] + 0.0, axis=0, return_index=True)
        picked = shortlist[np.sort(firsts)[:count]]
        weights = np.ones(len(picked)) if self.weights is None else self.weights[picked]
        return FarRows(self.points.rows[picked].astype(np.float64), self.labels[picked], weights)

    def finish(self, centers: Floats, order: Indices) -> tuple[Labels, Floats]:
        """The labels and squared distances for `centers[order]`, reusing any bounds. Nothing can be assigned after."""
        new_labels = None
        if len(centers) != len(self.centers):
            self.centers = np.array(centers[order], np.float64, order="C")
            self._screen = screen_for(self.points, self.centers, once=True)
            self._screen.aim(np.zeros(len(centers)))
        else:
            sums.move_centers(self.centers, centers, self._sums, self._drift)
            if (np.diff(order) < 0).any():
                self.centers[:], new_labels = centers[order], np.argsort(order).astype(np.int32)
                self._screen.renumber(new_labels)
            self._screen.aim(self._drift[order])
        labels, squared = self._screen.labels, np.empty(self.points.n)

        def finish_chunk(chunk: tuple[int, int]) -> None:
            if new_labels is not None:
                new_labels.take(labels[slice(*chunk)], out=labels[slice(*chunk)], mode="clip")
            self._screen.relabel(*chunk)
            exact.measure_rows(self._rows, self.centers, labels, *chunk, squared)

        # Chunks this small are still in the cache when they are measured.
        pool.run(finish_chunk, pool.chunks(self.points.n, self._screen.work + 4 * self.points.d, LANES), self._control)
        return self.labels, squared

    def _reset(self, centers: Floats) -> None:
        n, (k, d) = self.points.n, centers.shape
        if len(self.centers):
            del self._screen  # its bounds can be as large as the rows, so they go before the new ones come
        self.centers = np.array(centers, np.float64, order="C")
        self._screen = screen_for(self.points, self.centers, once=False)
        self._counted = np.full(len(self._screen.labels), sums.UNCOUNTED, np.int32)
        self._parts = _parts(n, k, self._screen.work)
        self._changes = np.zeros((len(self._parts), k, d + sums.FIGURES))
        self._sums = np.zeros((k, d + sums.FIGURES))
        self._drift, self._stale = np.zeros(k), np.zeros(k, np.bool_)

    def _sweep(self, *, relabel: bool) -> bool:
        def sweep_part(part: int) -> None:
            for start, stop in self._parts[part]:
                self._control.check()
                if relabel:
                    self._screen.relabel(start, stop)
                sums.count_moves(
                    self._rows, self.centers, self._screen.labels, self._counted, start, stop, self._changes[part]
                )

        pool.run(sweep_part, range(len(self._parts)))
        moved, any_stale = sums.merge_parts(self._changes, self._sums, self._stale)
        if any_stale and relabel:
            self._sums[self._stale] = 0
            self._counted[self._stale[self._counted]] = sums.UNCOUNTED
            self._sweep(relabel=False)
        return moved

    def _sum_again(self) -> None:
        self._sums[:] = 0
        self._counted[:] = sums.UNCOUNTED
        self._sweep(relabel=False)

    def _totals(self, changed: bool) -> Sums:
        lines = self._sums
        return Sums(
            lines[:, : -sums.FIGURES], lines[:, sums.WEIGHT], lines[:, sums.COST], lines[:, sums.COUNT], changed
        )


def _parts(n: int, k: int, work: float) -> list[list[tuple[int, int]]]:
    """The rows in parts that are summed apart, each in slices. Few enough that their sums are small beside the rows."""
    # Most rows are usually skipped, so a part is several chunks. Less work is still cut a few times, to even it out.
    chunks = n * work / pool.CHUNK_WORK
    wanted = min(max(chunks / 4, min(3 * chunks, 4), min(5 * chunks, 2)), max(n / (16 * k), 2))
    count = min(1 << max(int(wanted).bit_length() - 1, 0), 64, n)
    size, step = ((rows // LANES + 1) * LANES for rows in (n // count, int(_SLICE_WORK / work)))
    return [
        [(start, min(start + step, first + size, n)) for start in range(first, min(first + size, n), step)]
        for first in range(0, n, size)
    ]
