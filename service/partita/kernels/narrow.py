"""The screen for rows of few columns: float32, one lane per row, and one bound per row (Hamerly's).

`slack[i]` is at most how much nearer row i is to its centre than to any other. While it is positive the row is skipped.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.exact import nearest_two
from partita.kernels.frame import FAR_CENTER, FAR_ROW, FAR_SCORE, GROW, NO_CENTER, SHRINK, TINY, TRUSTED_SCORE, Frame
from partita.kernels.pointers import after, at, prefetch, stack
from partita.kernels.rows import Rows, eight_cells, load8, prefetch_row
from partita.kernels.tile import PROBES, tile_of
from partita.kernels.vector import (
    LANES,
    bits,
    convert,
    count_bits,
    first_bit,
    gather,
    greater,
    lesser,
    load,
    multiply_add,
    reinterpret,
    root,
    splat,
    store,
    transpose_square,
    where,
)

MAX_COLUMNS = 64
_BLOCK_SIZE = MAX_COLUMNS * LANES
_BATCH = 4096
_BLOCKS, _LIST_SIZE = _BATCH // LANES, _BATCH + 2 * LANES


class Targets(NamedTuple):
    """The centres as `relabel` reads them. The float32 arrays are padded to a multiple of PROBES."""

    centers: NDArray[np.float64]  # (k, d)
    doubled: NDArray[np.float32]  # (padded, d): -2 * centre, in the frame
    norms: NDArray[np.float32]  # (padded,)
    decay: NDArray[np.float32]  # (k,): the slack that a member lost in the last move


@inline
def _rounding(d: int) -> float:
    """A score is off by at most this share of |row|^2 + |centre|^2."""
    return (3 * d + 8) * 2.0**-24


@kernel
def aim(frame: Frame, drift: NDArray[np.float64], targets: Targets) -> None:
    """Derive the rest of `targets` from its centres, which have just moved by `drift`."""
    k, d = targets.centers.shape
    most, runner_up = 0.0, 0.0
    for j in range(k):
        runner_up, most = max(runner_up, min(most, drift[j])), max(most, drift[j])
    for j in range(k):
        targets.decay[j] = (drift[j] + (runner_up if drift[j] == most else most)) * frame.scale * GROW
        norm = 0.0
        for column in range(d):
            value = (targets.centers[j, column] - frame.origin[column]) * frame.scale
            norm += value * value
            targets.doubled[j, column] = -2 * value
        targets.norms[j] = norm * (1 - _rounding(d))
        if not norm < FAR_CENTER:
            targets.norms[j] = FAR_SCORE
            for column in range(d):
                targets.doubled[j, column] = 0
    for j in range(k, len(targets.norms)):
        targets.norms[j] = NO_CENTER


@inline
def _dot_term(running: Any, lanes: Any, probe: Any) -> Any:
    return multiply_add(lanes, probe, running)


_tile = tile_of(_dot_term)


@inline
def _fill_block(rows: Rows, frame: Frame, listed: Any, block: Any) -> None:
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


@kernel
def lay_out(rows: Rows, frame: Frame, start: int, stop: int, blocks: NDArray[np.float32]) -> None:
    """Fill `blocks` (n / LANES, d, LANES) with these rows. `start` is a multiple of LANES."""
    listed = stack(np.int64, LANES)
    for first in range(start, stop, LANES):
        for lane in range(LANES):
            listed[lane] = min(first + lane, stop - 1)
            prefetch_row(rows, first + LANES + lane)
        _fill_block(rows, frame, listed, at(blocks, first // LANES))


@inline
def _rank(scores: Any, label: int, keep: int, best: Any, second: Any) -> Any:
    # With the label in a score's lowest bits, integer minima track the best, its label and the runner-up at once.
    keys = reinterpret(scores, np.int32) & keep | label
    return lesser(best, keys), lesser(second, greater(best, keys))


@inline
def _rank_centers(block: Any, d: int, floor: Any, targets: Targets, keep: int) -> Any:
    best = second = reinterpret(splat(NO_CENTER), np.int32)
    offset = at(targets.norms)
    for j in range(0, len(targets.norms), PROBES):
        probe = after(at(targets.doubled), j * d)
        s0, s1, s2, s3 = _tile(
            block,
            d,
            (probe, after(probe, d), after(probe, 2 * d), after(probe, 3 * d)),
            (floor + offset[j], floor + offset[j + 1], floor + offset[j + 2], floor + offset[j + 3]),
        )
        best, second = _rank(s0, j, keep, best, second)
        best, second = _rank(s1, j + 1, keep, best, second)
        best, second = _rank(s2, j + 2, keep, best, second)
        best, second = _rank(s3, j + 3, keep, best, second)
    return best, second


@inline
def _screen_block(block: Any, targets: Targets, label_span: int) -> Any:
    """The labels of a block's rows, and their slack, which is not positive where float32 cannot be sure."""
    d, keep = targets.doubled.shape[1], -label_span
    rounding, norms = _rounding(d), splat(np.float32(0))
    for column in range(d):
        norms = multiply_add(load(block, column * LANES), load(block, column * LANES), norms)
    floor = norms * (1 - rounding) - TINY
    # Places and colours: with the depth a constant, the block stays in registers and the tile has no loop.
    if d == 2:
        best, second = _rank_centers(block, np.int64(2), floor, targets, keep)
    elif d == 3:
        best, second = _rank_centers(block, np.int64(3), floor, targets, keep)
    else:
        best, second = _rank_centers(block, d, floor, targets, keep)
    low = greater(reinterpret(best & keep, np.float32), 0)
    high = (low * (1 + label_span * 2.0**-23) + norms * (6 * rounding) + 2 * TINY) * (1 + 5 * rounding)
    slack = root(greater(reinterpret(second & keep, np.float32), 0)) * SHRINK - root(high) * GROW
    return best & (label_span - 1), where((norms < FAR_ROW) & (low < TRUSTED_SCORE), slack, 0)


@kernel
def relabel(
    rows: Rows,
    frame: Frame,
    blocks: NDArray[np.float32],
    targets: Targets,
    all_labels: NDArray[np.int32],
    all_slack: NDArray[np.float32],
    start: int,
    stop: int,
) -> None:
    """Bring the labels and slack of these rows up to date with the centres' last move.

    Rows in doubt are gathered into blocks, except where so many share one of `blocks` (which may be empty) that
    screening it whole is quicker. `start` is a multiple of LANES, and labels and slack are padded to one.
    """
    labels, slack, decay = at(all_labels), at(all_slack), at(targets.decay)
    whole, listed = stack(np.int64, _BLOCKS), stack(np.int64, _LIST_SIZE)
    room, new_labels, new_slack = stack(np.float32, _BLOCK_SIZE), stack(np.int32, LANES), stack(np.float32, LANES)
    padded, d = targets.doubled.shape
    label_span = PROBES
    while label_span < padded:
        label_span *= 2
    screening, gathering = 2 * d + padded * (d + 6) // 16, 24 + (10 if d < 8 else 4) * d
    crowd = LANES * screening // (screening + gathering) if len(blocks) else LANES
    for first in range(start, stop, _BATCH):
        n_whole = n_listed = 0
        for base in range(first, min(first + _BATCH, stop), LANES):
            left = load(slack, base) * SHRINK - gather(decay, after(labels, base))
            store(slack, base, left)
            doubts = ~bits(left > 0) & (1 << min(LANES, stop - base)) - 1
            if count_bits(doubts) > crowd:
                whole[n_whole], n_whole, doubts = base, n_whole + 1, 0
            while doubts:
                listed[n_listed], n_listed, doubts = base + first_bit(doubts), n_listed + 1, doubts & doubts - 1
        for spare in range(2 * LANES):
            listed[n_listed + spare] = first
        for task in range(n_whole + (n_listed + LANES - 1) // LANES):
            position = (task - n_whole) * LANES
            if task < n_whole:
                block, size = at(blocks, whole[task] // LANES), min(LANES, stop - whole[task])
                upcoming = at(blocks, whole[min(task + 2, n_whole - 1)] // LANES)
                for line in range(0, d * LANES, 16):
                    prefetch(upcoming, line)
            else:
                block, size = room, min(LANES, n_listed - position)
                _fill_block(rows, frame, after(listed, position), room)
            if task >= n_whole - 1:
                for lane in range(LANES):
                    prefetch_row(rows, listed[position + LANES + lane])
            block_labels, block_slack = _screen_block(block, targets, label_span)
            if task < n_whole:
                store(labels, whole[task], block_labels)
                store(slack, whole[task], block_slack)
            else:
                store(new_labels, 0, block_labels)
                store(new_slack, 0, block_slack)
                for lane in range(size):
                    labels[listed[position + lane]], slack[listed[position + lane]] = new_labels[lane], new_slack[lane]
            unsure = ~bits(block_slack > 0) & (1 << size) - 1
            while unsure:
                i = whole[task] + first_bit(unsure) if task < n_whole else listed[position + first_bit(unsure)]
                labels[i], best, second = nearest_two(rows, i, targets.centers)
                slack[i] = min((np.sqrt(second) * SHRINK - np.sqrt(best) * GROW) * frame.scale, 1e30)
                unsure &= unsure - 1
