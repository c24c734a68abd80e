"""The least value, the greatest value and the sum of each column, in one pass."""

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import kernel

Floats = NDArray[np.float64]


@kernel
def widen_ranges(cells: NDArray[np.floating], low: Floats, high: Floats, total: Floats) -> bool:
    """Take in the cells, cell i in lane i % len(low). Returns whether every total is still a number."""
    for start in range(0, len(cells), len(low)):
        part = cells[start : start + len(low)]
        for lane in range(len(part)):
            value = np.float64(part[lane])
            low[lane] = value if value < low[lane] else low[lane]
            high[lane] = value if value > high[lane] else high[lane]
            total[lane] += value
    are_numbers = True
    for lane in range(len(total)):
        are_numbers &= not np.isnan(total[lane])
    return are_numbers
