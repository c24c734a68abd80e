"""The best way to cut each cluster in two: across its widest direction, where that lowers the SSE most."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.pointers import at, stack
from partita.kernels.rows import Rows, cell, eight_cells, load8, weight_of
from partita.kernels.vector import multiply_add, store, total

Floats = NDArray[np.float64]

_CUTS = 32


class Members(NamedTuple):
    """The rows, cluster after cluster."""

    rows: NDArray[np.int64]  # (n,)
    starts: NDArray[np.int64]  # (k + 1,)
    along: Floats  # (n,): random numbers, overwritten with places along each cluster's widest direction


@inline
def _add_offset(rows: Rows, i: int, center: Any, factor: float, sums: Any) -> None:
    d = rows.double.shape[1]
    for column in range(0, d - 7, 8):
        offset = eight_cells(rows, i, column) - load8(center, column)
        store(sums, column, multiply_add(offset, factor, load8(sums, column)))
    for step in range(7):
        column = (d & -8) + step
        if column >= d:
            break
        sums[column] += (cell(rows, i, column) - center[column]) * factor


@inline
def _place_along(rows: Rows, i: int, center: Any, direction: Any) -> float:
    d, place = rows.double.shape[1], 0.0
    if d >= 8:
        products = load8(center, 0) * 0.0
        for column in range(0, d - 7, 8):
            products = products + (eight_cells(rows, i, column) - load8(center, column)) * load8(direction, column)
        place = total(products)
    for step in range(7):
        column = (d & -8) + step
        if column >= d:
            break
        place += (cell(rows, i, column) - center[column]) * direction[column]
    return place


@inline
def _last_lower_bin(masses: Any, moments: Any) -> int:
    """Otsu's threshold of a histogram, or -1 if its weight is all in one bin."""
    mass, moment, filled = 0.0, 0.0, 0
    for place in range(_CUTS):
        mass, moment, filled = mass + masses[place], moment + moments[place], place if masses[place] else filled
    best, best_gain, lower_mass, lower_moment = -1, -1.0, 0.0, 0.0
    for place in range(filled):
        lower_mass, lower_moment = lower_mass + masses[place], lower_moment + moments[place]
        gap = lower_moment / lower_mass - (moment - lower_moment) / (mass - lower_mass)
        gain = gap * gap * (lower_mass / mass) * (mass - lower_mass)
        if gain > best_gain:
            best, best_gain = place, gain
    return best


@kernel
def halve(
    rows: Rows, centers: Floats, members: Members, rounds: int, first: int, stop: int, halves: Floats, gains: Floats
) -> None:
    """For these clusters, fill the zeros of `halves` (k, 2, d) with each half's mean less the centre, and `gains`.

    The direction comes from `rounds` steps of power iteration. A cluster that cannot be cut keeps its zeros.
    """
    d, listed, along = centers.shape[1], at(members.rows), at(members.along)
    masses, moments, sides = stack(np.float64, _CUTS), stack(np.float64, _CUTS), stack(np.float64, 2)
    for j in range(first, stop):
        center, direction, reach = at(centers, j), at(halves, j), 1.0
        positions = range(members.starts[j], members.starts[j + 1])
        for _ in range(rounds):
            # Both factors are kept near 1, or the products of large numbers would overflow.
            for position in positions:
                i = listed[position]
                _add_offset(rows, i, center, weight_of(rows, i) * (along[position] / reach), direction)
            longest, reach = 1e-300, 1e-300
            for column in range(d):
                longest = max(longest, abs(direction[column]))
            for column in range(d):
                direction[column] /= longest
            for position in positions:
                i = listed[position]
                along[position] = _place_along(rows, i, center, direction) if weight_of(rows, i) else 0.0
                reach = max(reach, abs(along[position]))
            for column in range(d):
                direction[column] = 0
        for place in range(_CUTS):
            masses[place] = moments[place] = 0
        for position in positions:
            in_bins = (along[position] / reach + 1) * (_CUTS / 2 - 1e-6)
            along[position] = in_bins if in_bins > 0 else 0.0  # NaN must not become an index
            masses[int(along[position])] += weight_of(rows, listed[position])
            moments[int(along[position])] += weight_of(rows, listed[position]) * along[position]
        cut = _last_lower_bin(masses, moments)
        if cut < 0:
            continue
        sides[0] = sides[1] = 0
        for position in positions:
            i, side = listed[position], int(int(along[position]) > cut)
            sides[side] += weight_of(rows, i)
            _add_offset(rows, i, center, weight_of(rows, i), at(halves, j, side))
        for column in range(d):
            halves[j, 0, column] /= sides[0]
            halves[j, 1, column] /= sides[1]
            gains[j] += (halves[j, 0, column] - halves[j, 1, column]) ** 2
        gains[j] *= sides[0] / (sides[0] + sides[1]) * sides[1]
