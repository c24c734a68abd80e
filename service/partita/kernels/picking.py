"""One pass that picks the rows worth showing: each cluster's nearest, its farthest, and an even draw."""

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.pointers import at

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

SIZE, QUOTA, TAKEN, SEEN, DUE = range(5)


@inline
def _next_due(line: Integers, salt: int) -> int:
    """The rank of the next member to draw: any one of the next stretch, so that no period in the rows shows."""
    if line[TAKEN] == line[QUOTA]:
        return -1
    low, high = line[TAKEN] * line[SIZE] // line[QUOTA], (line[TAKEN] + 1) * line[SIZE] // line[QUOTA]
    bits = np.uint64(salt + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return low + np.int64(bits >> np.uint64(20)) % (high - low)


@kernel
def pick_rows(
    labels: NDArray[np.int32], distances: Floats, counts: Integers, extremes: Floats, holders: Integers, drawn: Integers
) -> None:
    """Fill `drawn` with each cluster's quota of rows, ascending. `counts` (k, 5) comes with sizes and quotas.

    A line of `extremes` gets a cluster's least distances, ascending, and last its greatest; `holders` gets their rows.
    """
    far, filled = extremes.shape[1] - 1, 0
    for cluster in range(len(counts)):
        counts[cluster, DUE] = _next_due(at(counts, cluster), cluster)
    for i in range(len(labels)):
        cluster, distance = at(labels)[i], at(distances)[i]
        line, values, rows = at(counts, cluster), at(extremes, cluster), at(holders, cluster)
        if distance < values[far - 1]:
            place = far - 1
            while place > 0 and distance < values[place - 1]:
                values[place], rows[place] = values[place - 1], rows[place - 1]
                place -= 1
            values[place], rows[place] = distance, i
        if distance > values[far]:
            values[far], rows[far] = distance, i
        if line[SEEN] == line[DUE]:
            at(drawn)[filled] = i
            filled += 1
            line[TAKEN] += 1
            line[DUE] = _next_due(line, i)
        line[SEEN] += 1
