"""Which cluster gets which number. An order lists the present numbers, first to last."""

import numpy as np

from partita.core.arrays import Floats, Indices
from partita.core.assign import Assigner


def coordinate_order(centers: Floats) -> Indices:
    by_first = np.argsort(centers[:, 0], kind="stable")
    firsts = centers[by_first, 0]
    return by_first if (firsts[1:] != firsts[:-1]).all() else np.lexsort(centers.T[::-1])


def matching_order(centers: Floats, earlier: Floats) -> Indices:
    """Give each centre the number of the earlier one it lies near, closest pairs first.

    Unlike a matching of least total distance, this lets one cluster move far without renumbering those it passes.
    """
    k = len(centers)
    numbers, unmatched = np.arange(k), np.arange(k)
    order, number_wanted = _nearest(earlier, centers, unmatched), _nearest(centers, earlier, numbers)
    while True:
        mutual = number_wanted[order[numbers]] == numbers
        numbers, unmatched = numbers[~mutual], np.setdiff1d(unmatched, order[numbers[mutual]])
        if not len(numbers):
            return order
        # Only those whose choice has been taken choose again.
        again = numbers[~np.isin(order[numbers], unmatched)]
        order[again] = _nearest(earlier[again], centers, unmatched)
        again = unmatched[~np.isin(number_wanted[unmatched], numbers)]
        number_wanted[again] = _nearest(centers[again], earlier, numbers)


def _nearest(rows: Floats, targets: Floats, among: Indices) -> Indices:
    return among[Assigner(targets[among], "sqeuclidean").nearest_squared(np.ascontiguousarray(rows, np.float64))[0]]
