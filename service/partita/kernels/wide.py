"""The screen for rows of many columns: 16-bit integers, centres in the lanes, and one bound per group of centres.

Integers halve the memory traffic and do two products per lane. The bounds are Elkan's, shared by neighbouring centres
as in Yinyang k-means (Ding et al.), so that their memory stays below that of the rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.exact import nearest_two
from partita.kernels.frame import FAR_CENTER, FAR_ROW, FAR_SCORE, GROW, NO_CENTER, SHRINK, TINY, TRUSTED_SCORE, Frame
from partita.kernels.pointers import after, at, prefetch, stack
from partita.kernels.rows import Rows, cell, eight_cells, load8, squared_distance
from partita.kernels.tile import PROBES, packed_tile
from partita.kernels.vector import (
    LANES,
    add_neighbours,
    bits,
    convert,
    first_bit,
    greater,
    lesser,
    loader,
    lowest,
    multiply_add,
    root,
    splat,
    splatter,
    store,
    total,
    where,
)

BLOCK = LANES // 2  # centres; each takes two lanes, so that few are padding where k is small
MAX_GROUPS = 56  # a row's groups in doubt are the bits of an integer
MAX_BATCH = 256
UNIT, NORM, ERROR = range(3)

_LENGTH = 32767.0  # of every code, so that no product of two overflows
_ROUNDING = 2e-6  # float32's share of |row|^2 + |centre|^2
_QUEUE = MAX_BATCH + PROBES
_QUEUES_SIZE = MAX_GROUPS * _QUEUE
_load, _splat = loader(BLOCK), splatter(BLOCK)


class Codes(NamedTuple):
    """Vectors in the frame, each as UNIT * digits, off by a length of ERROR units. NORM is the squared length."""

    digits: NDArray[np.int64]  # (n, fours): four int16 in each; the columns are padded to a multiple of 8
    facts: NDArray[np.float32]  # (n, 3)


class Targets(NamedTuple):
    """The centres as `relabel` reads them. Neighbours fill the slots of a block, and a few blocks make a group."""

    centers: NDArray[np.float64]  # (k, d)
    blocks: NDArray[np.int32]  # (blocks, fours, LANES)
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
def _product_error(codes: Codes, i: int, targets: Targets) -> Any:
    """By Cauchy-Schwarz, the most by which the product of row i's digits with any centre's can be off."""
    error = at(codes.facts, i)[ERROR]
    return np.int32(_LENGTH * error + (_LENGTH + error) * targets.error + 2)


@inline
def _store_scores(sums: Any, error: Any, facts: Any, doubled_units: Any, norms: Any, scores: Any, least: Any) -> None:
    cross = convert(add_neighbours(sums) + error, np.float32) * doubled_units
    lanes = multiply_add(cross, facts[UNIT], norms + facts[NORM])
    store(scores, 0, lanes)
    least[0] = min(least[0], lowest(lanes))


@inline
def _score_queue(
    codes: Codes, first: int, errors: Any, queue: Any, count: int, targets: Targets, slot: int, scores: Any, least: Any
) -> None:
    """Score the queued rows, counted from `first`, against the block that starts at `slot`."""
    block, digits, facts, zeros = at(targets.blocks, slot // BLOCK), codes.digits, codes.facts, splat(np.int32(0))
    units, norms = _load(at(targets.doubled_units), slot), _load(at(targets.norms), slot)
    width = len(targets.group_drift)
    for position in range(0, count, PROBES):
        a, b, c, e = queue[position], queue[position + 1], queue[position + 2], queue[position + 3]
        s0, s1, s2, s3 = packed_tile(
            block,
            digits.shape[1],
            (at(digits, first + a), at(digits, first + b), at(digits, first + c), at(digits, first + e)),
            (zeros, zeros, zeros, zeros),
        )
        _store_scores(s0, errors[a], at(facts, first + a), units, norms, at(scores, a, slot), after(least, a * width))
        _store_scores(s1, errors[b], at(facts, first + b), units, norms, at(scores, b, slot), after(least, b * width))
        _store_scores(s2, errors[c], at(facts, first + c), units, norms, at(scores, c, slot), after(least, c * width))
        _store_scores(s3, errors[e], at(facts, first + e), units, norms, at(scores, e, slot), after(least, e * width))


@inline
def _slots_of(group: int, targets: Targets) -> Any:
    return range(group * targets.group_size, min((group + 1) * targets.group_size, len(targets.norms)), BLOCK)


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
def _least_in(group: int, targets: Targets, scores: Any) -> Any:
    least = _splat(NO_CENTER)
    for block in _slots_of(group, targets):
        least = lesser(least, _load(scores, block))
    return lowest(least)


@inline
def _groups_within(limit: Any, least: Any, targets: Targets) -> int:
    groups = 0
    for group in range(0, len(targets.group_drift), 8):
        groups |= bits(load8(least, group) <= limit) << group
    return groups


@inline
def _recheck(rows: Rows, i: int, scale: float, groups: int, targets: Targets, scores: Any, high: float) -> Any:
    """The slot and squared distance of the nearest, in float64, of the centres that score `high` or less."""
    label_in = at(targets.label_in)
    winner, best = 0, np.inf
    while groups:
        for block in _slots_of(first_bit(groups), targets):
            candidates = bits(_load(scores, block) <= high)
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
def _settle(rows: Rows, i: int, scale: float, codes: Codes, targets: Targets, room: Any, bounds: Bounds) -> None:
    """Label row i, and renew the bounds of its groups in doubt.

    `room` is the row's scores, the least of them in each group, and its `_product_error`.
    """
    scores, least, error = room
    facts, lower, eight = at(codes.facts, i), at(bounds.lower, i), load8(least, 0)
    for group in range(8, len(targets.group_drift), 8):
        eight = lesser(eight, load8(least, group))
    low = lowest(eight)
    if not (facts[NORM] < FAR_ROW and low < TRUSTED_SCORE):
        at(bounds.labels)[i], _, _ = nearest_two(rows, i, targets.centers)
        at(bounds.upper)[i] = 1e38
        for group in range((len(targets.norms) - 1) // targets.group_size + 1):
            lower[group] = 0
        return
    home, winner = first_bit(_groups_within(low, least, targets)), 0
    for block in _slots_of(home, targets):
        found = bits(_load(scores, block) == low)
        winner = block + first_bit(found) if found else winner
    scores[winner] = NO_CENTER
    least[home] = _least_in(home, targets, scores)
    high = low - 2 * facts[UNIT] * at(targets.doubled_units)[winner] * error
    high += 2 * _ROUNDING * (facts[NORM] + at(targets.norms)[winner]) + 4 * TINY
    rivals = _groups_within(high, least, targets)
    if rivals:
        rivals, scores[winner] = rivals | 1 << home, low
        winner, high = _recheck(rows, i, scale, rivals, targets, scores, high)
        scores[winner] = NO_CENTER
        while rivals:
            least[first_bit(rivals)] = _least_in(first_bit(rivals), targets, scores)
            rivals &= rivals - 1
    at(bounds.labels)[i] = at(targets.label_in)[winner]
    at(bounds.upper)[i] = np.sqrt(np.float32(high)) * GROW
    for group in range(0, len(targets.group_drift), 8):
        eight = load8(least, group)
        store(lower, group, where(eight < np.inf, root(greater(eight, 0)) * SHRINK, load8(lower, group)))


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
    """Bring these rows' labels and bounds up to date with the centres' last move. `scores` is room for a batch."""
    doubts, queued = stack(np.int64, MAX_BATCH), stack(np.int64, MAX_GROUPS)
    queues, errors = stack(np.int32, _QUEUES_SIZE), stack(np.int32, MAX_BATCH)
    least = stack(np.float32, _QUEUES_SIZE)  # each row's lowest score in each group; inf where it is not in doubt
    n_groups, width = (len(targets.norms) - 1) // targets.group_size + 1, len(targets.group_drift)
    for first in range(start, stop, len(scores)):
        size = min(len(scores), stop - first)
        for group in range(n_groups):
            queued[group] = 0
        for position in range(size * width):
            least[position] = np.inf
        for row in range(size):
            groups = doubts[row] = _groups_in_doubt(first + row, targets, bounds)
            if groups:
                for line in range(0, codes.digits.shape[1], 8):
                    prefetch(at(codes.digits, first + row), line)
                errors[row] = _product_error(codes, first + row, targets)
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
                    _score_queue(codes, first, errors, queue, count, targets, slot, scores, after(least, group))
        for row in range(size):
            if doubts[row]:
                room = (at(scores, row), after(least, row * width), errors[row])
                _settle(rows, first + row, scale, codes, targets, room, bounds)
