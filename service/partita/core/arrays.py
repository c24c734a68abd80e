"""Names for the array types that the algorithms pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating[Any]]
"""(n, d) rows, C-contiguous, finite, float32 or float64."""

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]
Indices = NDArray[np.int64]
