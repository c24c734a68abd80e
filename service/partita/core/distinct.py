"""How many different rows there are, up to the number that matters."""

import numpy as np

from partita.core.arrays import Floats, Indices
from partita.core.points import Points
from partita.kernels.exact import find_distinct
from partita.kernels.rows import as_rows


def distinct_rows(points: Points, weights: Floats | None, limit: int) -> Indices:
    """The first `limit` rows of some weight that differ from each other, or all there are."""
    found = np.empty(limit, np.int64)
    count = find_distinct(as_rows(points.rows, weights), np.full(4 << limit.bit_length(), -1), found)
    return found[:count]
