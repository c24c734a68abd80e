"""Which cluster gets which number. An order lists the present numbers, first to last."""

import numpy as np

from partita.core.arrays import Floats, Indices
from partita.kernels.rows import as_rows
from partita.kernels.seeding import squared_distances


def coordinate_order(centers: Floats) -> Indices:
    by_first = np.argsort(centers[:, 0], kind="stable")
    firsts = centers[by_first, 0]
    return by_first if (firsts[1:] != firsts[:-1]).all() else np.lexsort(centers.T[::-1])


def matching_order(centers: Floats, earlier: Floats) -> Indices:
    """Give each centre the number of the earlier one it lies near, closest pairs first.

    Unlike a matching of least total distance, this lets one cluster move far without renumbering those it passes.
    """
    gaps = np.empty((len(earlier), len(centers)))
    squared_distances(as_rows(centers), 0, np.array(earlier, np.float64, order="C"), gaps)
    order = np.empty(len(centers), np.int64)
    numbers, unmatched = np.arange(len(earlier)), np.arange(len(centers))
    while len(numbers):
        nearest = gaps.argmin(axis=1)
        mutual = gaps.argmin(axis=0)[nearest] == np.arange(len(numbers))
        order[numbers[mutual]] = unmatched[nearest[mutual]]
        numbers, unmatched = numbers[~mutual], np.delete(unmatched, nearest[mutual])
        gaps = np.delete(gaps[~mutual], nearest[mutual], axis=1)
    return order
