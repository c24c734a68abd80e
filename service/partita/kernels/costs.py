"""Tables of float32 costs, `out[row, offset + candidate]`, for the medoid search and the silhouette."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.pointers import at
from partita.kernels.rows import Rows, cell
from partita.kernels.sphere import half_angle_to
from partita.kernels.tile import PROBES, tile_of
from partita.kernels.vector import LANES, absolute, bits, convert, lesser, load, multiply_add, root, splat, store

Table = NDArray[np.float32]
Indices = NDArray[np.int64]

SQUARES, ROOTS, ARCS, GAPS = range(4)
LARGEST_COST = 1e37

# The blocks that one sweep over the rows visits should stay in the second-level cache.
_PANEL_NUMBERS = 32_768

_CANCELLED = 1 / 64

_half_angle = half_angle_to(10)


class Side(NamedTuple):
    """Rows (n, d), or candidates in blocks (count, d * LANES). All float32 or all float64."""

    coordinates: NDArray[Any]
    lengths: NDArray[Any]  # squared; empty where distances are to come from differences alone


@inline
def _add_square(sums: Any, lanes: Any, number: Any) -> Any:
    gap = lanes - number
    return multiply_add(gap, gap, sums)


@inline
def _add_gap(sums: Any, lanes: Any, number: Any) -> Any:
    return sums + absolute(lanes - number)


@inline
def _add_product(sums: Any, lanes: Any, number: Any) -> Any:
    return multiply_add(lanes, number, sums)


_square_tile, _gap_tile, _product_tile = tile_of(_add_square), tile_of(_add_gap), tile_of(_add_product)


@inline
def _square_from(product: Any, lengths: Any) -> tuple[Any, int]:
    """The squared distance, and the lanes in which it has lost too many digits to cancellation."""
    square = multiply_add(product, -2.0, lengths)
    return square, bits(square < lengths * _CANCELLED)


@kernel
def fill_costs(side: Side, rows: Indices, columns: Side, form: int, out: Table, offset: int) -> None:
    """Costs from the given rows of `side` to the candidates in `columns`."""
    coordinates, blocks, lengths, row = side.coordinates, columns.coordinates, at(side.lengths), at(rows)
    d, last = coordinates.shape[1], len(rows) - 1
    panel = _PANEL_NUMBERS // (d * LANES) + 1
    zero = splat(coordinates.dtype.type(0))
    zeros = (zero, zero, zero, zero)
    for first in range(0, len(blocks), panel):
        for i in range(0, len(rows), PROBES):
            i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            r0, r1, r2, r3 = row[i], row[i1], row[i2], row[i3]
            probes = (at(coordinates, r0), at(coordinates, r1), at(coordinates, r2), at(coordinates, r3))
            for block in range(first, min(first + panel, len(blocks))):
                (s0, s1, s2, s3), unsure = zeros, True
                if form != GAPS and len(side.lengths):
                    s0, s1, s2, s3 = _product_tile(at(blocks, block), d, probes, zeros)
                    theirs = load(at(columns.lengths), block * LANES)
                    s0, u0 = _square_from(s0, theirs + lengths[r0])
                    s1, u1 = _square_from(s1, theirs + lengths[r1])
                    s2, u2 = _square_from(s2, theirs + lengths[r2])
                    s3, u3 = _square_from(s3, theirs + lengths[r3])
                    unsure = (u0 | u1 | u2 | u3) != 0
                if form == GAPS:
                    s0, s1, s2, s3 = _gap_tile(at(blocks, block), d, probes, zeros)
                elif unsure:
                    s0, s1, s2, s3 = _square_tile(at(blocks, block), d, probes, zeros)
                if form == ROOTS:
                    s0, s1, s2, s3 = root(s0), root(s1), root(s2), root(s3)
                column = offset + block * LANES
                store(at(out, i), column, convert(lesser(s0, LARGEST_COST), np.float32))
                store(at(out, i1), column, convert(lesser(s1, LARGEST_COST), np.float32))
                store(at(out, i2), column, convert(lesser(s2, LARGEST_COST), np.float32))
                store(at(out, i3), column, convert(lesser(s3, LARGEST_COST), np.float32))
                if form == ARCS:
                    for done in range(i, i3 + 1):
                        store(at(out, done), column, _half_angle(load(at(out, done), column)))


@kernel
def copy_costs(matrix: Rows, rows: Indices, candidates: Indices, scale: float, out: Table, offset: int) -> None:
    """The same from a precomputed matrix."""
    for i in range(len(rows)):
        row, costs = rows[i], at(out, i, offset)
        for j in range(len(candidates)):
            costs[j] = min(cell(matrix, row, at(candidates)[j]) * scale, LARGEST_COST)
