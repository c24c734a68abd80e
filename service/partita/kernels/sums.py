"""Running sums per cluster, kept up to date from the rows that changed cluster and the centres that moved.

A cluster's line is its residual, sum(weight * (row - centre)), followed by the figures named below. Residuals are small
where sums of rows would be large, so the mean keeps its digits however far the data lies from the origin.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.pointers import at
from partita.kernels.rows import Rows, add_offset, squared_distance, weight_of
from partita.kernels.vector import LANES, bits, first_bit, load

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]

# From the end of a line. MOVES counts rows that came or went; the peaks are the most that WEIGHT and COST have been.
WEIGHT, COST, COUNT, MOVES, PEAK_WEIGHT, PEAK_COST = range(-6, 0)
FIGURES = 6
UNCOUNTED = -1

# A sum that has fallen this far below its peak has lost too many digits to cancellation.
_CANCELLED = 1e-5


@inline
def _enter(rows: Rows, i: int, center: Any, line: Any, width: int, sign: float) -> None:
    weight = sign * weight_of(rows, i)
    if weight != 0:
        cost = weight * squared_distance(rows, i, center)
        add_offset(line, rows, i, center, weight)
        line[width + WEIGHT] += weight
        line[width + COST] += cost
        line[width + COUNT] += sign
        line[width + MOVES] += 1


@kernel
def count_moves(
    rows: Rows, centers: Floats, all_labels: Labels, all_counted: Labels, start: int, stop: int, sums: Floats
) -> None:
    """Move into `sums` each row whose label is not the one it was counted under. Both may be read LANES past `stop`."""
    labels, counted, width = at(all_labels), at(all_counted), sums.shape[1]
    for first in range(start, stop, LANES):
        moved = ~bits(load(labels, first) == load(counted, first)) & (1 << min(LANES, stop - first)) - 1
        while moved:
            i = first + first_bit(moved)
            label, sign = labels[i], 1.0
            while True:
                _enter(rows, i, at(centers, label), at(sums, label), width, sign)
                if sign < 0 or counted[i] == UNCOUNTED:
                    break
                label, sign = counted[i], -1.0
            counted[i] = labels[i]
            moved &= moved - 1


@kernel
def merge_parts(parts: NDArray[np.float64], sums: Floats, stale: NDArray[np.bool_]) -> tuple[int, bool]:
    """Empty `parts` (parts, k, width) into `sums`, in order, and mark the clusters that must be summed afresh.

    Returns the number of moves, and whether any cluster is marked.
    """
    width, moves, any_stale = sums.shape[1], 0.0, False
    for j in range(len(sums)):
        line = at(sums, j)
        line[width + MOVES] = 0
        for part in range(len(parts)):
            change = at(parts, part, j)
            if change[width + MOVES]:
                for column in range(width):
                    line[column] += change[column]
                    change[column] = 0
        moves += line[width + MOVES]
        line[width + PEAK_WEIGHT] = max(line[width + PEAK_WEIGHT], line[width + WEIGHT])
        line[width + PEAK_COST] = max(line[width + PEAK_COST], line[width + COST])
        stale[j] = not (
            line[width + WEIGHT] >= _CANCELLED * line[width + PEAK_WEIGHT]
            and line[width + COST] >= _CANCELLED * line[width + PEAK_COST]
        )
        any_stale |= stale[j]
    return int(moves), any_stale


@kernel
def move_centers(centers: Floats, moved: Floats, sums: Floats, drift: Floats) -> None:
    """Overwrite `centers` with `moved`, restate `sums` about them, and record how far each went."""
    width = sums.shape[1]
    for j in range(len(centers)):
        center, goal, line = at(centers, j), at(moved, j), at(sums, j)
        weight, squared, along = line[width + WEIGHT], 0.0, 0.0
        for column in range(centers.shape[1]):
            step = goal[column] - center[column]
            squared += step * step
            along += step * line[column]
            line[column] -= weight * step
            center[column] = goal[column]
        line[width + COST] += weight * squared - 2 * along
        line[width + PEAK_COST] = max(line[width + PEAK_COST], line[width + COST])
        drift[j] = np.sqrt(squared)
