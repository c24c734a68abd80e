"""The coordinates in which rows are screened, and the margins that make a screen's verdict certain.

A screen works on (row - origin) * scale in low precision. Its scores are lower bounds on squared distances, with a
known gap to an upper bound. Wherever those leave the nearest centre in doubt, float64 decides.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Squared lengths, in the frame, beyond which float32 could overflow or underflow.
FAR_ROW = np.float32(1e30)  # such a row is left to float64
FAR_CENTER = 1e32  # such a centre is scored FAR_SCORE, which is a lower bound for every row that is not far
FAR_SCORE = np.float32(1e31)
TRUSTED_SCORE = np.float32(5e30)
NO_CENTER = np.float32(1e37)  # the score of padding
TINY = np.float32(1e-20)

# Each float32 step on a bound is pushed past its own rounding, in the safe direction.
GROW = np.float32(1 + 2**-21)
SHRINK = np.float32(1 - 2**-21)


class Frame(NamedTuple):
    origin: NDArray[np.float64]  # (d,)
    scale: float


def frame_of(matrix: NDArray[np.floating]) -> Frame:
    """A frame that puts typical rows near unit length, whatever the outliers. Any frame gives the same labels."""
    sample = matrix[:: len(matrix) // 64 + 1].astype(np.float64)
    quarter = len(sample) // 4
    middle = np.sort(sample, axis=0)[quarter : len(sample) - quarter]
    origin = middle.sum(axis=0) / len(middle)
    reach = np.sort(np.abs(sample - origin).max(axis=1))
    return Frame(origin, 1 / max(float(reach[len(reach) // 2] or reach[-1] or 1.0), 1e-120))
