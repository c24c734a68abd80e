"""Float64 distances from rows to centres. `columns` is the centres transposed, (d, k rounded up to 8), as is `out`."""

import math

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import kernel
from partita.kernels.pointers import at
from partita.kernels.rows import Rows, cell, load8
from partita.kernels.sphere import half_angle_to, haversine
from partita.kernels.vector import absolute, store

Floats = NDArray[np.float64]

EARTH_RADIUS_KM = 6371.0088

_half_angle = half_angle_to(24)


@kernel
def summed_gaps(rows: Rows, columns: Floats, squared: bool, out: Floats) -> None:
    """The sum of absolute or of squared differences, added column by column."""
    for i in range(len(out)):
        for j in range(0, out.shape[1], 8):
            gap = load8(at(columns), j) - cell(rows, i, 0)
            result = gap * gap if squared else absolute(gap)
            for column in range(1, len(columns)):
                gap = load8(at(columns, column), j) - cell(rows, i, column)
                result = result + (gap * gap if squared else absolute(gap))
            store(at(out, i), j, result)


@kernel
def great_circles(rows: Rows, columns: Floats, out: Floats) -> None:
    """Kilometres. `columns` holds latitudes, longitudes and the latitudes' cosines."""
    for i in range(len(out)):
        latitude, longitude = cell(rows, i, 0), cell(rows, i, 1)
        cosine = math.cos(math.radians(latitude))
        for j in range(0, out.shape[1], 8):
            across = haversine(load8(at(columns, 1), j) - longitude) * (load8(at(columns, 2), j) * cosine)
            square = haversine(load8(at(columns), j) - latitude) + across
            store(at(out, i), j, _half_angle(square) * (2 * EARTH_RADIUS_KM))
