"""How many different rows there are, up to the number that matters."""

import numpy as np

from partita.choices import Metric
from partita.core.arrays import Floats, Indices, Matrix
from partita.core.points import Points
from partita.kernels.exact import find_distinct
from partita.kernels.rows import as_rows


def distinct_rows(points: Points, weights: Floats | None, limit: int) -> Indices:
    """The first `limit` rows of some weight that differ from each other, or all there are."""
    found = np.empty(limit, np.int64)
    count = find_distinct(as_rows(points.rows, weights), np.full(4 << limit.bit_length(), -1), found)
    return found[:count]


def distinct_in(metric: Metric, points: Points, weights: Floats | None, limit: int) -> Indices:
    """`distinct_rows`, as the metric sees them. Scaled to unit length, rows of one direction differ by rounding."""
    found = distinct_rows(points, weights, limit)
    if metric != "cosine" or len(distinct_rows(_rounded(points.rows[found]), None, limit)) == len(found):
        return found
    return distinct_rows(_rounded(points.rows), weights, limit)


def _rounded(matrix: Matrix) -> Points:
    return Points(matrix.astype(np.float32, copy=False))
