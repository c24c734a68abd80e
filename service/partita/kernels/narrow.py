"""The screen for rows of few columns: float32, one lane per row, and one bound per row (Hamerly's).

`slack[i]` is at most how much nearer row i is to its centre than to any other. While it is positive the row is skipped.
A row that a packed block leaves in doubt is gathered, and screened again in float32.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partita.kernels.blocks import BLOCK_SIZE, LENGTH, PACKED_COLUMNS, SHORTEST, fill_block, squared_lengths
from partita.kernels.compiler import inline, kernel
from partita.kernels.exact import nearest_two
from partita.kernels.frame import FAR_CENTER, FAR_ROW, FAR_SCORE, GROW, NO_CENTER, SHRINK, TINY, TRUSTED_SCORE, Frame
from partita.kernels.pointers import after, as_type, at, prefetch, stack
from partita.kernels.rows import Rows, prefetch_row
from partita.kernels.tile import PROBES, packed_tile, tile_of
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
    where,
)

_BATCH = 4096
_BLOCKS, _LIST_SIZE = _BATCH // LANES, _BATCH + 2 * LANES


class Targets(NamedTuple):
    """The centres as `relabel` reads them. The float32 arrays are padded to a multiple of PROBES."""

    centers: NDArray[np.float64]  # (k, d)
    doubled: NDArray[np.float32]  # (padded, d): -2 * centre, in the frame
    norms: NDArray[np.float32]  # (2, padded): squared lengths, less their share of the error in float32 and packed
    decay: NDArray[np.float32]  # (k,): the slack that a member lost in the last move
    digits: NDArray[np.int32]  # (padded, pairs): two int16 in each; no pairs where blocks are not packed
    units: NDArray[np.float32]  # (padded,): `doubled` is about unit * digits


@inline
def _rounding(d: int) -> float:
    """A score is off by at most this share of |row|^2 + |centre|^2."""
    return (3 * d + 10) * 2.0**-24


@inline
def _packing_error(d: int) -> float:
    """The same for packed vectors, whose digits are each off by a half at most."""
    return _rounding(d) + 1.02 * np.sqrt(d) / LENGTH


@inline
def _pack_center(targets: Targets, j: int, length: float) -> None:
    doubled, d = at(targets.doubled, j), targets.doubled.shape[1]
    targets.units[j] = unit = 2 * max(length, float(SHORTEST)) / LENGTH
    for pair in range(targets.digits.shape[1]):
        second = doubled[2 * pair + 1] if 2 * pair + 1 < d else 0.0
        targets.digits[j, pair] = int(np.rint(doubled[2 * pair] / unit)) & 0xFFFF | int(np.rint(second / unit)) << 16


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
        targets.norms[0, j], targets.norms[1, j] = norm * (1 - _rounding(d)), norm * (1 - _packing_error(d))
        if not norm < FAR_CENTER:
            targets.norms[0, j] = targets.norms[1, j] = FAR_SCORE
            for column in range(d):
                targets.doubled[j, column] = 0
        _pack_center(targets, j, np.sqrt(norm) if norm < FAR_CENTER else 0.0)
    for j in range(k, len(targets.units)):
        targets.norms[0, j] = targets.norms[1, j] = NO_CENTER


@inline
def _dot_term(running: Any, lanes: Any, probe: Any) -> Any:
    return multiply_add(lanes, probe, running)


_tile = tile_of(_dot_term)


@inline
def _rank(scores: Any, label: int, keep: int, best: Any, second: Any) -> Any:
    # With the label in a score's lowest bits, integer minima track the best, its label and the runner-up at once.
    keys = reinterpret(scores, np.int32) & keep | label
    return lesser(best, keys), lesser(second, greater(best, keys))


@inline
def _rank_centers(block: Any, d: int, floor: Any, targets: Targets, keep: int) -> Any:
    best = second = reinterpret(splat(NO_CENTER), np.int32)
    for j in range(0, len(targets.units), PROBES):
        probe, norms = after(at(targets.doubled), j * d), at(targets.norms, 0, j)
        s0, s1, s2, s3 = _tile(
            block,
            d,
            (probe, after(probe, d), after(probe, 2 * d), after(probe, 3 * d)),
            (floor + norms[0], floor + norms[1], floor + norms[2], floor + norms[3]),
        )
        best, second = _rank(s0, j, keep, best, second)
        best, second = _rank(s1, j + 1, keep, best, second)
        best, second = _rank(s2, j + 2, keep, best, second)
        best, second = _rank(s3, j + 3, keep, best, second)
    return best, second


@inline
def _verdict(best: Any, second: Any, norms: Any, error: float, label_span: int) -> Any:
    """The labels of a block's rows, and their slack, which is not positive where the scores cannot be sure."""
    keep = -label_span
    low = greater(reinterpret(best & keep, np.float32), 0)
    high = (low * (1 + label_span * 2.0**-23) + norms * (6 * error) + 2 * TINY) * (1 + 5 * error)
    slack = root(greater(reinterpret(second & keep, np.float32), 0)) * SHRINK - root(high) * GROW
    return best & (label_span - 1), where((norms < FAR_ROW) & (low < TRUSTED_SCORE), slack, 0)


@inline
def _screen_block(block: Any, targets: Targets, label_span: int) -> Any:
    d, keep = targets.doubled.shape[1], -label_span
    norms, trust = squared_lengths(block, d), np.float32(1 - _rounding(d))
    floor = norms * trust - TINY
    # Places and colours: with the depth a constant, the block stays in registers and the tile has no loop.
    if d == 2:
        best, second = _rank_centers(block, np.int64(2), floor, targets, keep)
    elif d == 3:
        best, second = _rank_centers(block, np.int64(3), floor, targets, keep)
    else:
        best, second = _rank_centers(block, d, floor, targets, keep)
    return _verdict(best, second, norms, _rounding(d), label_span)


@inline
def _unpacked(products: Any, j: int, targets: Targets, units: Any, floor: Any) -> Any:
    cross = convert(products, np.float32) * at(targets.units)[j]
    return multiply_add(cross, units, floor + at(targets.norms, 1)[j])


@inline
def _screen_packed(block: Any, targets: Targets, label_span: int) -> Any:
    pairs, error, keep = targets.digits.shape[1], _packing_error(targets.doubled.shape[1]), -label_span
    norms, units, trust = load(block, pairs * LANES), load(block, (pairs + 1) * LANES), np.float32(1 - error)
    floor, zeros = norms * trust - TINY, splat(np.int32(0))
    best = second = reinterpret(splat(NO_CENTER), np.int32)
    for j in range(0, len(targets.units), PROBES):
        probe = after(at(targets.digits), j * pairs)
        probes = (probe, after(probe, pairs), after(probe, 2 * pairs), after(probe, 3 * pairs))
        s0, s1, s2, s3 = packed_tile(as_type(block, np.int32), pairs, probes, (zeros, zeros, zeros, zeros))
        best, second = _rank(_unpacked(s0, j, targets, units, floor), j, keep, best, second)
        best, second = _rank(_unpacked(s1, j + 1, targets, units, floor), j + 1, keep, best, second)
        best, second = _rank(_unpacked(s2, j + 2, targets, units, floor), j + 2, keep, best, second)
        best, second = _rank(_unpacked(s3, j + 3, targets, units, floor), j + 3, keep, best, second)
    return _verdict(best, second, norms, error, label_span)


@inline
def _append(listed: Any, count: int, base: int, lanes: int) -> int:
    while lanes:
        listed[count], count, lanes = base + first_bit(lanes), count + 1, lanes & lanes - 1
    return count


@inline
def _prefetch_block(block: Any, depth: int) -> None:
    for line in range(0, depth * LANES, 16):
        prefetch(block, line)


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
    room, new_labels, new_slack = stack(np.float32, BLOCK_SIZE), stack(np.int32, LANES), stack(np.float32, LANES)
    padded, d = targets.doubled.shape
    label_span = PROBES
    while label_span < padded:
        label_span *= 2
    packed, depth = d >= PACKED_COLUMNS, blocks.shape[1]
    gathered_cost = 24 + (12 if d < 8 else 6) * d + padded * (d + 6) // 16
    crowd = LANES * (2 * depth + padded * (depth + 6) // 16) // gathered_cost if len(blocks) else LANES
    for first in range(start, stop, _BATCH):
        n_whole = n_listed = 0
        for base in range(first, min(first + _BATCH, stop), LANES):
            left = load(slack, base) * SHRINK - gather(decay, after(labels, base))
            store(slack, base, left)
            doubts = ~bits(left > 0) & (1 << min(LANES, stop - base)) - 1
            if count_bits(doubts) > crowd:
                whole[n_whole], n_whole = base, n_whole + 1
            else:
                n_listed = _append(listed, n_listed, base, doubts)
        if packed:
            for task in range(n_whole):
                base = whole[task]
                _prefetch_block(at(blocks, whole[min(task + 2, n_whole - 1)] // LANES), depth)
                block_labels, block_slack = _screen_packed(at(blocks, base // LANES), targets, label_span)
                store(labels, base, block_labels)
                store(slack, base, block_slack)
                n_listed = _append(listed, n_listed, base, ~bits(block_slack > 0) & (1 << min(LANES, stop - base)) - 1)
            n_whole = 0
        for spare in range(2 * LANES):
            listed[n_listed + spare] = first
        for task in range(n_whole + (n_listed + LANES - 1) // LANES):
            position = (task - n_whole) * LANES
            if task < n_whole:
                block, size = at(blocks, whole[task] // LANES), min(LANES, stop - whole[task])
                _prefetch_block(at(blocks, whole[min(task + 2, n_whole - 1)] // LANES), depth)
            else:
                block, size = room, min(LANES, n_listed - position)
                fill_block(rows, frame, after(listed, position), room)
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
