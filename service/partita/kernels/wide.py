"""The screen for rows of many columns: 16-bit integers, one lane per centre, and one bound per group of centres.

Integers halve the memory traffic and do two products per lane. The bounds are Elkan's, shared by neighbouring centres as
in Yinyang k-means (Ding et al.), so that their memory stays below that of the rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.exact import nearest_two
from partita.kernels.frame import FAR_CENTER, FAR_ROW, FAR_SCORE, GROW, NO_CENTER, SHRINK, TINY, TRUSTED_SCORE, Frame
from partita.kernels.pointers import after, at, prefetch, stack
from partita.kernels.rows import Rows, cell, eight_cells, load8, squared_distance
from partita.kernels.tile import PROBES, tile_of
from partita.kernels.vector import (
    LANES,
    bits,
    convert,
    first_bit,
    greater,
    lane,
    lesser,
    load,
    lowest,
    multiply_add,
    multiply_pairs,
    splat,
    store,
    total,
    where,
)

MAX_GROUPS = 56  # a row's groups in doubt are the bits of an integer
MAX_BATCH = 256
UNIT, NORM, ERROR = range(3)

_LENGTH = 32767.0  # of every code, so that no product of two overflows
_ROUNDING = 2e-6  # float32's share of |row|^2 + |centre|^2
_QUEUE = MAX_BATCH + PROBES
_QUEUES_SIZE = MAX_GROUPS * _QUEUE


class Codes(NamedTuple):
    """Vectors in the frame, each as UNIT * digits, off by a length of ERROR units. NORM is the squared length."""

    digits: NDArray[np.int32]  # (n, pairs): two int16 in each; the columns are padded to a multiple of 8
    facts: NDArray[np.float32]  # (n, 3)


class Targets(NamedTuple):
    """The centres as `relabel` reads them. Neighbours fill the slots of a block, and a few blocks make a group."""

    centers: NDArray[np.float64]  # (k, d)
    blocks: NDArray[np.int32]  # (blocks, pairs, LANES)
    doubled_units: NDArray[np.float32]  # (slots,): -2 * UNIT
    norms: NDArray[np.float32]  # (slots,)
    label_in: NDArray[np.int32]  # (slots,)
    group_of: NDArray[np.int32]  # (k,)
    drift: NDArray[np.float32]  # (k,): the last move, in the frame
    group_drift: NDArray[np.float32]  # (groups, padded to a multiple of 8,)
    group_size: int  # in slots
    error: float  # the largest ERROR


class Bounds(NamedTuple):
    labels: NDArray[np.int32]  # (n,)
    upper: NDArray[np.float32]  # (n,): on the distance to the row's centre
    lower: NDArray[np.float32]  # (n, padded groups): on the distance to a group's other centres; inf for padding


@kernel
def encode(
    rows: Rows,
    frame: Frame,
    start: int,
    stop: int,
    room: NDArray[np.float64],
    digits: NDArray[np.int16],
    facts: NDArray[np.float32],
) -> None:
    """Fill these rows of `digits` (n, padded d) and `facts`. `room` is as many zeros as a row has digits."""
    d, origin, values = len(frame.origin), at(frame.origin), at(room)
    zeros = load8(values, 0)
    for i in range(start, stop):
        squares, norm = zeros, 0.0
        for column in range(0, d - 7, 8):
            eight = (eight_cells(rows, i, column) - load8(origin, column)) * frame.scale
            store(values, column, eight)
            squares = multiply_add(eight, eight, squares)
        for column in range(d // 8 * 8, d):
            values[column] = (cell(rows, i, column) - origin[column]) * frame.scale
            norm += values[column] * values[column]
        norm += total(squares)
        unit = np.sqrt(norm) / _LENGTH if 1e-30 < norm < FAR_CENTER else np.inf
        squares, per_unit = zeros, 1 / unit
        for column in range(0, len(room), 8):
            exact = load8(values, column) * per_unit
            rounded = (exact + 1.5 * 2.0**52) - 1.5 * 2.0**52
            store(at(digits, i), column, convert(rounded, np.int16))
            squares = multiply_add(exact - rounded, exact - rounded, squares)
        facts[i, UNIT] = unit if per_unit else 0.0
        facts[i, NORM] = norm * (1 - _ROUNDING) - TINY if norm < FAR_CENTER else FAR_SCORE
        facts[i, ERROR] = np.sqrt(total(squares))


@inline
def _pair_term(running: Any, lanes: Any, probe: Any) -> Any:
    return running + multiply_pairs(lanes, probe)


_tile = tile_of(_pair_term)


@inline
def _product_error(codes: Codes, i: int, targets: Targets) -> Any:
    """By Cauchy-Schwarz, the most by which the product of row i's digits with any centre's can be off."""
    error = at(codes.facts, i)[ERROR]
    return np.int32(_LENGTH * error + (_LENGTH + error) * targets.error + 2)


@inline
def _store_scores(products: Any, codes: Codes, i: int, targets: Targets, slot: int, scores: Any) -> None:
    facts = at(codes.facts, i)
    cross = convert(products, np.float32) * load(at(targets.doubled_units), slot)
    store(scores, slot, multiply_add(cross, facts[UNIT], load(at(targets.norms), slot) + facts[NORM]))


@inline
def _score_queue(codes: Codes, first: int, queue: Any, count: int, targets: Targets, slot: int, scores: Any) -> None:
    """Score the queued rows, counted from `first`, against the block that starts at `slot`."""
    block, digits = at(targets.blocks, slot // LANES), codes.digits
    for position in range(0, count, PROBES):
        a, b, c, e = queue[position], queue[position + 1], queue[position + 2], queue[position + 3]
        s0, s1, s2, s3 = _tile(
            block,
            digits.shape[1],
            (at(digits, first + a), at(digits, first + b), at(digits, first + c), at(digits, first + e)),
            (
                splat(_product_error(codes, first + a, targets)),
                splat(_product_error(codes, first + b, targets)),
                splat(_product_error(codes, first + c, targets)),
                splat(_product_error(codes, first + e, targets)),
            ),
        )
        _store_scores(s0, codes, first + a, targets, slot, at(scores, a))
        _store_scores(s1, codes, first + b, targets, slot, at(scores, b))
        _store_scores(s2, codes, first + c, targets, slot, at(scores, c))
        _store_scores(s3, codes, first + e, targets, slot, at(scores, e))


@inline
def _slots_of(group: int, targets: Targets) -> Any:
    return range(group * targets.group_size, min((group + 1) * targets.group_size, len(targets.norms)), LANES)


@inline
def _groups_in_doubt(i: int, targets: Targets, bounds: Bounds) -> int:
    label, lower = at(bounds.labels)[i], at(bounds.lower, i)
    upper = (at(bounds.upper)[i] + at(targets.drift)[label]) * GROW
    at(bounds.upper)[i] = upper
    groups = 0
    for group in range(0, len(targets.group_drift), 8):
        eight = load8(lower, group) * SHRINK - load8(at(targets.group_drift), group)
        store(lower, group, eight)
        groups |= bits(eight <= upper) << group
    return groups | 1 << at(targets.group_of)[label] if groups else 0


@inline
def _recheck(rows: Rows, i: int, scale: float, groups: int, targets: Targets, scores: Any, high: float) -> Any:
    """The slot and squared distance of the nearest, in float64, of the centres that score `high` or less."""
    label_in = at(targets.label_in)
    winner, best = 0, np.inf
    while groups:
        for block in _slots_of(first_bit(groups), targets):
            candidates = bits(load(scores, block) <= high)
            while candidates:
                slot = block + first_bit(candidates)
                distance = squared_distance(rows, i, at(targets.centers, label_in[slot]))
                scores[slot] = distance * scale * scale * SHRINK
                if distance < best or (distance == best and label_in[slot] < label_in[winner]):
                    winner, best = slot, distance
                candidates &= candidates - 1
        groups &= groups - 1
    return winner, best * scale * scale + TINY


@inline
def _settle(
    rows: Rows, i: int, scale: float, codes: Codes, groups: int, targets: Targets, scores: Any, bounds: Bounds
) -> None:
    """Label row i from its scores against `groups`, and renew those groups' bounds."""
    best = second = splat(NO_CENTER)
    blocks, left = splat(np.int32(0)), groups
    while left:
        for block in _slots_of(first_bit(left), targets):
            lanes = load(scores, block)
            blocks = where(lanes < best, block, blocks)
            best, second = lesser(best, lanes), lesser(second, greater(best, lanes))
        left &= left - 1
    low, facts, lower = lowest(best), at(codes.facts, i), at(bounds.lower, i)
    if not (facts[NORM] < FAR_ROW and low < TRUSTED_SCORE):
        at(bounds.labels)[i], _, _ = nearest_two(rows, i, targets.centers)
        at(bounds.upper)[i] = 1e38
        for group in range((len(targets.norms) - 1) // targets.group_size + 1):
            lower[group] = 0
        return
    position = first_bit(bits(best == low))
    winner = lane(blocks, position) + position
    high = low - 2 * facts[UNIT] * at(targets.doubled_units)[winner] * _product_error(codes, i, targets)
    high += 2 * _ROUNDING * (facts[NORM] + at(targets.norms)[winner]) + 4 * TINY
    if bits(best <= high) != 1 << position or bits(second <= high):
        winner, high = _recheck(rows, i, scale, groups, targets, scores, high)
    at(bounds.labels)[i] = at(targets.label_in)[winner]
    at(bounds.upper)[i] = np.sqrt(np.float32(high)) * GROW
    scores[winner] = NO_CENTER
    while groups:
        best = splat(NO_CENTER)
        for block in _slots_of(first_bit(groups), targets):
            best = lesser(best, load(scores, block))
        lower[first_bit(groups)] = np.sqrt(max(lowest(best), np.float32(0))) * SHRINK
        groups &= groups - 1


@kernel
def relabel(
    rows: Rows,
    scale: float,
    codes: Codes,
    targets: Targets,
    bounds: Bounds,
    start: int,
    stop: int,
    scores: NDArray[np.float32],
) -> None:
    """Bring these rows' labels and bounds up to date with the centres' last move. `scores` is (batch, slots) room."""
    doubts, queued = stack(np.int64, MAX_BATCH), stack(np.int64, MAX_GROUPS)
    queues = stack(np.int32, _QUEUES_SIZE)
    n_groups = (len(targets.norms) - 1) // targets.group_size + 1
    for first in range(start, stop, len(scores)):
        size = min(len(scores), stop - first)
        for group in range(n_groups):
            queued[group] = 0
        for row in range(size):
            groups = doubts[row] = _groups_in_doubt(first + row, targets, bounds)
            if groups:
                prefetch(at(codes.digits, first + row), 0)
                prefetch(at(codes.digits, first + row), 16)
            while groups:
                group = first_bit(groups)
                queues[group * _QUEUE + queued[group]] = row
                queued[group] += 1
                groups &= groups - 1
        for group in range(n_groups):
            queue, count = after(queues, group * _QUEUE), queued[group]
            if count:
                for spare in range(PROBES):
                    queue[count + spare] = queue[count - 1]
                for slot in _slots_of(group, targets):
                    _score_queue(codes, first, queue, count, targets, slot, scores)
        for row in range(size):
            if doubts[row]:
                _settle(rows, first + row, scale, codes, doubts[row], targets, at(scores, row), bounds)
