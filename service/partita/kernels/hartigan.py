"""Random swap (Fränti and Kivijärvi) repaired by Hartigan's moves: the thorough search for small problems.

Hartigan moves one row at a time and counts the shift of both means, so it escapes many of Lloyd's fixed points. A trial
closes one cluster, opens it again at a row elsewhere, repairs the clusters nearby, and is kept if the SSE fell.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.pointers import at
from partita.kernels.rows import load8
from partita.kernels.vector import bits, first_bit, multiply_add

Floats = NDArray[np.float64]

# In a `Partition`'s table, below the d lines of coordinates.
MASS, COUNT, SSE = range(-3, 0)

_MAX_SWEEPS = 60
_NEARBY = 1.5  # a cluster that would take a changed cluster's row at under this ratio of its cost is looked at too
_ASLEEP, _AWAKE, _CHANGED = range(3)


class Partition(NamedTuple):
    labels: NDArray[np.int32]  # (n,)
    table: Floats  # (d + 3, k padded to a multiple of 8): a column per cluster; padding has infinite coordinates


class Room(NamedTuple):
    """Scratch space, one entry per cluster."""

    now: NDArray[np.int8]  # the state in this sweep
    next: NDArray[np.int8]  # and in the following one
    worth: Floats  # the SSE that merging with the best neighbour would add


class Budget(NamedTuple):
    work: float  # arithmetic operations
    patience: int  # trials in a row without a gain
    tolerance: float  # a trial may raise the SSE by up to this share of an average cluster's


@inline
def _uniform(state: NDArray[np.uint64]) -> float:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (state[0] >> np.uint64(11)) * 2.0**-53


@inline
def _squared(row: Any, table: Floats, j: int) -> float:
    result = 0.0
    for column in range(len(table) - 3):
        gap = row[column] - at(table, column)[j]
        result += gap * gap
    return result


@inline
def _join(row: Any, weight: float, table: Floats, j: int) -> None:
    """Add a row to cluster j, or with a negative weight take it away."""
    d = len(table) - 3
    mass = at(table, d)[j] = at(table, d)[j] + weight
    at(table, d + 1)[j] += 1 if weight > 0 else -1
    share = weight / mass
    for column in range(d):
        at(table, column)[j] += (row[column] - at(table, column)[j]) * share


@inline
def _best_other(row: Any, weight: float, table: Floats, own: int, limit: float, reach: float, wake: Any) -> Any:
    """The cluster that takes the row at the least cost per weight below `limit`, or `own`. Wakes those in `reach`."""
    d = len(table) - 3
    masses, best = at(table, d), own
    for first in range(0, table.shape[1], 8):
        gap = load8(at(table), first) - row[0]
        squares = gap * gap
        for column in range(1, d):
            gap = load8(at(table, column), first) - row[column]
            squares = multiply_add(gap, gap, squares)
        near = bits(squares * load8(masses, first) < (load8(masses, first) + weight) * reach)
        if first == own & -8:
            near &= ~(1 << own - first)
        while near:
            j = first + first_bit(near)
            wake[j] |= _AWAKE
            cost = _squared(row, table, j) * masses[j] / (masses[j] + weight)
            if cost < limit:
                best, limit = j, cost
            near &= near - 1
    return best, limit


@kernel
def sweep(rows: Floats, weights: Floats, state: Partition, room: Room, closing: int) -> tuple[float, int]:
    """Offer each row of a cluster that is awake a better one; cluster `closing`, if any, must give up all of its rows.

    Returns the change in SSE and the number of rows looked at.
    """
    labels, table, now, following = at(state.labels), state.table, at(room.now), at(room.next)
    masses, change, looked_at = at(table, len(table) + MASS), 0.0, 0
    for i in range(len(rows)):
        own = labels[i]
        if now[own] == _ASLEEP:
            continue
        row, weight = at(rows, i), at(weights)[i]
        looked_at += 1
        if own == closing:
            saving, limit = 0.0, np.inf
        elif _can_spare(table, own, weight):
            saving = _squared(row, table, own) * masses[own] / (masses[own] - weight)
            limit = saving * (1 - 1e-12)
        else:
            continue
        reach = limit * _NEARBY if now[own] & _CHANGED else limit
        best, cost = _best_other(row, weight, table, own, limit, reach, following)
        if best != own:
            if own != closing:
                _join(row, -weight, table, own)
            _join(row, weight, table, best)
            labels[i] = best
            following[own] = following[best] = _CHANGED
            change += weight * (cost - saving)
    for j in range(len(room.now)):
        now[j], following[j] = following[j], _ASLEEP
    return change, looked_at


@kernel
def restate(rows: Floats, weights: Floats, state: Partition, k: int) -> float:
    """Fill the table from the labels alone, and return the SSE."""
    table, labels, d = state.table, at(state.labels), rows.shape[1]
    for line in range(len(table)):
        for j in range(k):
            at(table, line)[j] = 0
    for i in range(len(rows)):
        _join(at(rows, i), at(weights)[i], table, labels[i])
    sse = 0.0
    for i in range(len(rows)):
        cost = at(weights)[i] * _squared(at(rows, i), table, labels[i])
        at(table, d + 2)[labels[i]] += cost
        sse += cost
    return sse


@inline
def _copy(source: Partition, target: Partition) -> None:
    for i in range(len(source.labels)):
        at(target.labels)[i] = at(source.labels)[i]
    for position in range(source.table.size):
        at(target.table)[position] = at(source.table)[position]


@inline
def _appraise(table: Floats, worth: Floats) -> None:
    masses = at(table, len(table) + MASS)
    for j in range(len(worth)):
        worth[j] = np.inf
        for other in range(j):
            squared = 0.0
            for column in range(len(table) - 3):
                squared += (at(table, column)[j] - at(table, column)[other]) ** 2
            cost = squared * masses[j] * masses[other] / (masses[j] + masses[other])
            at(worth)[j], at(worth)[other] = min(at(worth)[j], cost), min(at(worth)[other], cost)


@inline
def _tournament(values: Any, sign: float, k: int, random: NDArray[np.uint64]) -> int:
    """The best of a few clusters drawn at random; how few is random too, so that any cluster can win."""
    winner = int(_uniform(random) * k)
    for _ in range(int(_uniform(random) ** 3 * k)):
        rival = int(_uniform(random) * k)
        if sign * values[rival] > sign * values[winner]:
            winner = rival
    return winner


@inline
def _costly_row(rows: Floats, weights: Floats, state: Partition, j: int, share: float) -> int:
    """The row of cluster j at which its running SSE passes that share."""
    left, found = share * state.table[SSE, j], 0
    for i in range(len(rows)):
        if at(state.labels)[i] == j:
            left, found = left - at(weights)[i] * _squared(at(rows, i), state.table, j), i
            if left < 0:
                break
    return found


@inline
def _can_spare(table: Floats, j: int, weight: float) -> bool:
    return at(table, len(table) + COUNT)[j] > 1 and at(table, len(table) + MASS)[j] > weight * (1 + 1e-9)


@inline
def _shift_in_sse(row: Any, weight: float, table: Floats, j: int) -> float:
    """What `_join` would add to the SSE."""
    mass = at(table, len(table) + MASS)[j]
    return _squared(row, table, j) * weight * mass / (mass + weight)


@inline
def _reopen(rows: Floats, weights: Floats, state: Partition, seed: int, j: int, alone: bool) -> float:
    """Start cluster j from row `seed`, and unless `alone` from the rows of its cluster that are nearer to that row.

    Alone, it drifts to whichever rows are served worst. Returns the change in SSE.
    """
    table, labels, donor = state.table, at(state.labels), state.labels[seed]
    for column in range(rows.shape[1]):
        at(table, column)[j] = at(rows, seed)[column]
    table[MASS, j] = table[COUNT, j] = change = 0.0
    for i in range(seed if alone else 0, seed + 1 if alone else len(rows)):
        row, weight = at(rows, i), at(weights)[i]
        if labels[i] == donor and _can_spare(table, donor, weight):
            squared = 0.0
            for column in range(rows.shape[1]):
                squared += (row[column] - at(rows, seed)[column]) ** 2
            if squared < _squared(row, table, donor):
                change += _shift_in_sse(row, -weight, table, donor) + _shift_in_sse(row, weight, table, j)
                _join(row, -weight, table, donor)
                _join(row, weight, table, j)
                labels[i] = j
    return change if table[COUNT, j] else np.inf


@kernel
def search(
    rows: Floats,
    weights: Floats,
    current: Partition,
    trial: Partition,
    best: Partition,
    room: Room,
    budget: Budget,
    random: NDArray[np.uint64],
    failures: int,
) -> int:
    """Go on from `current`, keeping the lowest SSE seen in `best`. Takes and returns the count of failures in a row."""
    (n, d), k = rows.shape, len(room.worth)
    row_work = 30 + current.table.shape[1] * (d + 2) / 4
    sse, lowest = 0.0, 0.0
    for j in range(k):
        sse, lowest = sse + current.table[SSE, j], lowest + best.table[SSE, j]
    _appraise(current.table, room.worth)
    work = 0.0
    while work < budget.work and failures < budget.patience:
        failures += 1
        work += 10 * k
        closed = _tournament(at(room.worth), -1.0, k, random)
        donor = _tournament(at(current.table, len(current.table) + SSE), 1.0, k, random)
        # Where clusters lie far apart, closing one costs far more than splitting another could gain.
        if room.worth[closed] * _uniform(random) > 2 * current.table[SSE, donor] or current.table[COUNT, donor] < 2:
            continue
        i = _costly_row(rows, weights, current, donor, _uniform(random))
        allowed = budget.tolerance * _uniform(random) * sse / k
        _copy(current, trial)
        for j in range(k):
            room.now[j] = _AWAKE if j == closed else _ASLEEP
        change, step = -current.table[SSE, closed], 0.0
        for count in range(_MAX_SWEEPS):
            step, looked_at = sweep(rows, weights, trial, room, closed if count == 0 else np.int64(-1))
            change, work = change + step, work + 2 * n + looked_at * row_work
            if count == 0:
                donor = trial.labels[i]
                change += _reopen(rows, weights, trial, i, closed, _uniform(random) < 0.3)
                if change == np.inf:
                    break
                for j in range(k):
                    room.now[j] &= _CHANGED
                room.now[closed] = room.now[donor] = _CHANGED
            elif step == 0 or (count > 1 and change + 4 * step > allowed) or work > 2 * budget.work:
                break
        if not change < allowed - 1e-10 * sse:
            continue
        reached = restate(rows, weights, trial, k)
        work += n * (4 * d + 20) + k * k * (d + 4)
        if reached < sse + allowed:
            sse = reached
            _copy(trial, current)
            _appraise(current.table, room.worth)
            if sse < lowest * (1 - 1e-12):
                failures = 0 if sse < lowest * (1 - 1e-4) else failures
                lowest = sse
                _copy(trial, best)
    return failures
