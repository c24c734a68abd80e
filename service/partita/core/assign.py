"""Labelling rows with fitted centres, and adding up what the labels say."""

from typing import NamedTuple

import numpy as np

from partita.choices import Metric
from partita.core import pool
from partita.core.arrays import Floats, Indices, Labels, Matrix
from partita.core.control import Control
from partita.core.means.assignment import Assignment
from partita.core.metrics import distances_to
from partita.core.points import Points
from partita.kernels import exact, sums
from partita.kernels.rows import as_rows, frozen
from partita.kernels.vector import LANES

EUCLIDEAN_FAMILY: frozenset[Metric] = frozenset({"euclidean", "sqeuclidean", "cosine"})

_WORTH_A_SCREEN = 1_000_000  # rows x centres x work; below it, setting one up takes longer than float64 does


class Assigner:
    """Finds the nearest of fixed centres, exactly as the fit did. Safe to share between threads."""

    def __init__(self, centers: Floats, metric: Metric, medoid_indices: Indices | None = None) -> None:
        self._centers = np.array(centers, np.float64, order="C")
        self._metric, self._medoid_indices = metric, medoid_indices
        self._row_work = len(centers) * (centers.shape[1] + 16)

    def nearest(self, matrix: Matrix, control: Control | None = None) -> tuple[Labels, Floats]:
        """Each row's label, the lower in a tie, and its distance to that centre."""
        if self._metric not in EUCLIDEAN_FAMILY:
            labels, distances = self.top(matrix, 1, control)
            return labels[:, 0], distances[:, 0]
        labels, squared = self.nearest_squared(matrix, control)
        return labels, from_squared(squared, self._metric)

    def nearest_squared(self, matrix: Matrix, control: Control | None = None) -> tuple[Labels, Floats]:
        """Labels and squared Euclidean distances."""
        if len(matrix) >= 8 and len(matrix) * self._row_work >= _WORTH_A_SCREEN:
            rows = Assignment(Points(matrix), None, control or Control())
            return rows.finish(self._centers, np.arange(len(self._centers)))
        labels, squared = np.empty(len(matrix), np.int32), np.empty(len(matrix))
        exact.label_rows(as_rows(matrix), self._centers, labels, squared)
        return labels, squared

    def top(self, matrix: Matrix, n: int, control: Control | None = None) -> tuple[Labels, Floats]:
        """The n nearest centres of each row, nearest first, and their distances."""
        n, squares = min(n, len(self._centers)), self._metric in EUCLIDEAN_FAMILY
        labels, distances = np.empty((len(matrix), n), np.int32), np.empty((len(matrix), n))

        def rank(chunk: tuple[int, int]) -> None:
            part = slice(*chunk)
            # Ranked before the root is taken, which can round two different distances to one.
            every = distances_to(
                matrix[part], self._centers, "sqeuclidean" if squares else self._metric, self._medoid_indices
            )
            labels[part] = every.argmin(axis=1)[:, None] if n == 1 else every.argsort(axis=1, kind="stable")[:, :n]
            distances[part] = np.take_along_axis(every, labels[part], axis=1)

        pool.run(rank, pool.chunks(len(matrix), self._row_work), control)
        return labels, from_squared(distances, self._metric) if squares else distances


def from_squared(squared: Floats, metric: Metric) -> Floats:
    """Squared Euclidean distances as distances in a metric of that family."""
    return np.sqrt(squared) if metric == "euclidean" else squared / 2 if metric == "cosine" else squared


class Tally(NamedTuple):
    """One entry per cluster."""

    sizes: Indices
    weights: Floats
    sse: Floats
    costs: Floats  # weighted sum of distances
    radii: Floats


def tally(
    labels: Labels, distances: Floats, weights: Floats | None, k: int, metric: Metric, squared: Floats | None = None
) -> Tally:
    """Add up rows labelled 0 to k - 1. `squared`, each row's part of the SSE, is by default from `distances`."""
    if squared is None:
        squared = distances if metric == "sqeuclidean" else 2 * distances if metric == "cosine" else distances**2
    labels = frozen(np.ascontiguousarray(labels, np.int32))
    per_row = [
        frozen(np.ascontiguousarray(values, np.float64))
        for values in (distances, squared, () if weights is None else weights)
    ]

    def add_up(chunk: tuple[int, int]) -> Floats:
        part, totals = slice(*chunk), np.zeros((k, 5))
        exact.tally_rows(labels[part], *(values[part] for values in per_row), totals)
        return totals

    parts = np.array(pool.run(add_up, pool.chunks(len(labels), 32, multiple=8 * k) or [(0, 0)]))
    columns = parts.sum(axis=0).T.copy()
    return Tally(
        columns[exact.SIZE].astype(np.int64),
        columns[exact.WEIGHT],
        columns[exact.SQUARED],
        columns[exact.DISTANCE],
        parts[:, :, exact.RADIUS].max(axis=0),
    )


def cluster_means(matrix: Matrix, labels: Labels, weights: Floats | None, k: int) -> Floats:
    """The weighted mean of the rows with each label; NaN where they weigh nothing."""
    n, d = matrix.shape
    padded = np.zeros(n + LANES, np.int32)
    padded[:n] = labels
    # Summed about a member, so that rows far from the origin keep their digits.
    members = np.zeros(k, np.int64)
    members[labels] = np.arange(n)
    anchors, lines = matrix[members].astype(np.float64, order="C"), np.zeros((k, d + sums.FIGURES))
    sums.count_moves(as_rows(matrix, weights), anchors, padded, np.full_like(padded, sums.UNCOUNTED), 0, n, lines)
    return anchors + lines[:, :d] / np.where(lines[:, sums.COUNT] > 0, lines[:, sums.WEIGHT], np.nan)[:, None]
