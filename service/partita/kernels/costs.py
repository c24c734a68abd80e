"""Tables of float32 costs, `out[row, offset + candidate]`, for the medoid search and the silhouette."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.pointers import at
from partita.kernels.rows import Rows, cell
from partita.kernels.sphere import half_angle_to
from partita.kernels.tile import PROBES, tile_of
from partita.kernels.vector import LANES, absolute, convert, lesser, load, multiply_add, root, store

Table = NDArray[np.float32]
Indices = NDArray[np.int64]

SQUARES, ROOTS, ARCS, GAPS = range(4)
LARGEST_COST = 1e37

# The blocks that one sweep over the rows visits should stay in the second-level cache.
_PANEL_NUMBERS = 32_768

_half_angle = half_angle_to(10)


@inline
def _add_square(sums: Any, lanes: Any, number: Any) -> Any:
    gap = lanes - number
    return multiply_add(gap, gap, sums)


@inline
def _add_gap(sums: Any, lanes: Any, number: Any) -> Any:
    return sums + absolute(lanes - number)


_square_tile, _gap_tile = tile_of(_add_square), tile_of(_add_gap)


@kernel
def fill_costs(
    coordinates: NDArray[Any], rows: Indices, blocks: NDArray[Any], form: int, out: Table, offset: int
) -> None:
    """Costs from `coordinates[rows]` to the candidates in `blocks` (count, d, LANES), both float32 or both float64."""
    d, last = blocks.shape[1], len(rows) - 1
    panel = _PANEL_NUMBERS // (d * LANES) + 1
    zero = load(at(blocks), 0) - load(at(blocks), 0)
    zeros = (zero, zero, zero, zero)
    for first in range(0, len(blocks), panel):
        for i in range(0, len(rows), PROBES):
            i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            row = at(rows)
            probes = (
                at(coordinates, row[i]),
                at(coordinates, row[i1]),
                at(coordinates, row[i2]),
                at(coordinates, row[i3]),
            )
            for block in range(first, min(first + panel, len(blocks))):
                if form == GAPS:
                    s0, s1, s2, s3 = _gap_tile(at(blocks, block), d, probes, zeros)
                else:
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
