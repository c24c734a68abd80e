"""Rows laid out for the narrow screen: LANES of them to a block, column by column, in the frame.

From PACKED_COLUMNS on, stored blocks hold 16-bit integers, which take half the memory and do two products per lane.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.frame import Frame
from partita.kernels.pointers import after, as_type, at, stack
from partita.kernels.rows import Rows, eight_cells, load8, prefetch_row
from partita.kernels.vector import (
    LANES,
    convert,
    gather,
    greater,
    load,
    multiply_add,
    reinterpret,
    root,
    splat,
    store,
    transpose_square,
)

MAX_COLUMNS = 128
PACKED_COLUMNS = 10
LENGTH = 32_000.0  # of a packed vector, so that no product of two overflows
SHORTEST = np.float32(1e-10)  # shorter vectors are packed as if this long; TINY covers their error
BLOCK_SIZE = MAX_COLUMNS * LANES


@inline
def fill_block(rows: Rows, frame: Frame, listed: Any, block: Any) -> None:
    """Lay LANES listed rows out column by column, in the frame."""
    d, origin = len(frame.origin), at(frame.origin)
    offsets, square = stack(np.int64, LANES), stack(np.float32, 64)
    if d < 8:
        for lane in range(LANES):
            offsets[lane] = listed[lane] * d
        for column in range(d):
            if len(rows.single):
                values = convert(gather(at(rows.single, 0, column), offsets), np.float64)
            else:
                values = gather(at(rows.double, 0, column), offsets)
            store(block, column * LANES, convert((values - origin[column]) * frame.scale, np.float32))
        return
    for lane in range(0, LANES, 8):
        for column in range(0, d, 8):
            first = min(column, d - 8)
            for line in range(8):
                eight = eight_cells(rows, listed[lane + line], first) - load8(origin, first)
                store(square, 8 * line, convert(eight * frame.scale, np.float32))
            transpose_square(square, after(block, first * LANES + lane))


@inline
def squared_lengths(block: Any, d: int) -> Any:
    norms = splat(np.float32(0))
    for column in range(d):
        norms = multiply_add(load(block, column * LANES), load(block, column * LANES), norms)
    return norms


@inline
def _pack_block(block: Any, d: int, packed: Any) -> None:
    """The digits in pairs, then the rows' squared lengths, then their units."""
    pairs, norms = (d + 1) // 2, squared_lengths(block, d)
    units = greater(root(norms), SHORTEST) * (1 / LENGTH)
    per_unit = splat(np.float32(1)) / units
    for pair in range(pairs):
        # Adding this rounds to a whole number, and leaves it in the lowest bits.
        first = multiply_add(load(block, 2 * pair * LANES), per_unit, 1.5 * 2.0**23)
        second = multiply_add(load(block, min(2 * pair + 1, d - 1) * LANES), per_unit, 1.5 * 2.0**23)
        store(packed, pair * LANES, reinterpret(first, np.int32) & 0xFFFF | reinterpret(second, np.int32) * 0x10000)
    store(packed, pairs * LANES, reinterpret(norms, np.int32))
    store(packed, (pairs + 1) * LANES, reinterpret(units, np.int32))


def block_depth(d: int) -> int:
    return d if d < PACKED_COLUMNS else (d + 1) // 2 + 2


@kernel
def lay_out(rows: Rows, frame: Frame, start: int, stop: int, blocks: NDArray[np.float32]) -> None:
    """Fill `blocks` (n / LANES, block_depth, LANES) with these rows. `start` is a multiple of LANES."""
    listed, room, d = stack(np.int64, LANES), stack(np.float32, BLOCK_SIZE), len(frame.origin)
    for first in range(start, stop, LANES):
        for lane in range(LANES):
            listed[lane] = min(first + lane, stop - 1)
            prefetch_row(rows, first + LANES + lane)
        block = at(blocks, first // LANES)
        fill_block(rows, frame, listed, block if d < PACKED_COLUMNS else room)
        if d >= PACKED_COLUMNS:
            _pack_block(room, d, as_type(block, np.int32))
