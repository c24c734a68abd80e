"""Swapping medoids on a table of costs, `table[row, candidate]`.

The ledger holds what every swap would change, split as in FasterPAM (Schubert and Rousseeuw): putting candidate c in
slot j changes the cost by `removal[j] + loss[j, c] + addition[c]`, where `addition` is never positive. A swap corrects
the ledger for just the rows whose two nearest medoids changed (Resende and Werneck).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.pointers import at
from partita.kernels.rows import load8
from partita.kernels.vector import LANES, bits, convert, first_bit, greater, lesser, load, lowest, multiply_add, store

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

# Positions in `Ledger.totals`. Work is counted in table cells.
COST, WORK, SWAPS = range(3)
# What visiting one cell of a column counts as: each is on another cache line.
_STRIDED = 16
# A swap must lower the cost of the rows that it touches by this share, so that rounding cannot cause a cycle.
_MARGIN = 1e-12


class Ledger(NamedTuple):
    table: NDArray[np.float32]  # (m, at least c)
    weights: Floats  # (m,)
    medoids: Indices  # (k,) the candidate in each slot
    slots: Indices  # (m, 2) each row's nearest and second nearest slot
    costs: Floats  # (m, 2) and what they cost it
    addition: Floats  # (c,), c a multiple of LANES
    loss: Floats  # (k, c)
    removal: Floats  # (k,)
    column: Floats  # (m,) scratch
    totals: Floats
    ceiling: float  # no row costs more than this
    reach: float  # a second nearest beyond this stays out of `removal`, where it would swamp the small terms


@inline
def _rank(ledger: Ledger, row: int) -> None:
    costs, medoids = at(ledger.table, row), at(ledger.medoids)
    near, far, nearest, second = ledger.ceiling, ledger.ceiling, 0, 0
    for slot in range(len(ledger.medoids)):
        cost = np.float64(costs[medoids[slot]])
        if cost < far:
            if cost < near:
                near, far, nearest, second = cost, near, slot, nearest
            else:
                far, second = cost, slot
    at(ledger.slots, row)[0], at(ledger.slots, row)[1] = nearest, second
    at(ledger.costs, row)[0], at(ledger.costs, row)[1] = near, far


@inline
def _add_band(
    sums: Any, costs: Any, span: tuple[int, int], band: tuple[float, float], base: float, weight: float
) -> None:
    """sums += weight * (the cost clamped to `band` - base), for the candidates in `span`."""
    low, high = band
    limit = high if base == high else np.inf
    for c in range(span[0], span[1], LANES):
        lanes = load(costs, c)
        if bits(lanes < limit):
            term = convert(lesser(greater(lanes, low), high), np.float64) - base
            store(sums, c, multiply_add(term, weight, load(sums, c)))


@inline
def _post_loss(ledger: Ledger, row: int, span: tuple[int, int], weight: float) -> None:
    """Enter what the row loses with its nearest medoid; a negative weight takes that out."""
    slot, near, far = at(ledger.slots, row)[0], at(ledger.costs, row)[0], at(ledger.costs, row)[1]
    base = far if far < ledger.reach else near
    if span[0] == 0:
        at(ledger.removal)[slot] += weight * (base - near)
    _add_band(at(ledger.loss, slot), at(ledger.table, row), span, (near, far), base, weight)


@inline
def _move_edge(sums: Any, ledger: Ledger, row: int, old: float, new: float) -> None:
    """Each sum holds `weight * (min(cost, old) - old)` for the row: make that `new`."""
    weight = at(ledger.weights)[row] if new > old else -at(ledger.weights)[row]
    _add_band(
        sums, at(ledger.table, row), (0, len(ledger.addition)), (min(old, new), max(old, new)), max(old, new), weight
    )


@inline
def _repost(ledger: Ledger, row: int, slot: int, cost: float) -> None:
    """Correct the ledger for a row to which the new medoid in `slot` costs `cost`."""
    slots, costs, weight = at(ledger.slots, row), at(ledger.costs, row), at(ledger.weights)[row]
    nearest, near, far, span = slots[0], costs[0], costs[1], (0, len(ledger.addition))
    stays = nearest != slot and cost > near and max(far, cost) < ledger.reach
    if not stays:
        _post_loss(ledger, row, span, -weight)
    if cost >= far:
        _rank(ledger, row)
    elif nearest == slot:
        costs[0] = cost
    elif cost < near:
        slots[0], slots[1], costs[0], costs[1] = slot, nearest, cost, near
    else:
        slots[1], costs[1] = slot, cost
    if stays:
        slots[0], slots[1] = nearest, slots[1] if slots[0] == nearest else slots[0]
        at(ledger.removal)[nearest] += weight * (costs[1] - far)
        _move_edge(at(ledger.loss, nearest), ledger, row, far, costs[1])
    else:
        _post_loss(ledger, row, span, weight)
        _move_edge(at(ledger.addition), ledger, row, near, costs[0])


@kernel
def rank_rows(ledger: Ledger, start: int, stop: int) -> None:
    for row in range(start, stop):
        _rank(ledger, row)


@kernel
def post_rows(ledger: Ledger, start: int, stop: int) -> None:
    for row in range(len(ledger.table)):
        weight, near = at(ledger.weights)[row], at(ledger.costs, row)[0]
        _add_band(at(ledger.addition), at(ledger.table, row), (start, stop), (0.0, near), near, weight)
        _post_loss(ledger, row, (start, stop), weight)


@kernel
def swap(ledger: Ledger, slot: int, candidate: int, allowance: float) -> bool:
    """Put `candidate` in `slot` if that changes the cost, summed afresh, by less than `allowance`."""
    m, width = len(ledger.table), len(ledger.addition)
    column, weights = at(ledger.column), at(ledger.weights)
    for row in range(m):
        column[row] = at(ledger.table, row)[candidate]
    change, size = 0.0, 0.0
    for row in range(m):
        costs = at(ledger.costs, row)
        step = weights[row] * (min(column[row], costs[np.int64(at(ledger.slots, row)[0] == slot)]) - costs[0])
        change += step
        size += abs(step)
    ledger.totals[WORK] += _STRIDED * m
    if not change + _MARGIN * size < allowance:
        return False
    ledger.medoids[slot] = candidate
    for row in range(m):
        slots = at(ledger.slots, row)
        if (slots[0] == slot) | (slots[1] == slot) | (column[row] < at(ledger.costs, row)[1]):
            _repost(ledger, row, slot, column[row])
            ledger.totals[WORK] += width + 4 * len(ledger.medoids)
    ledger.totals[COST] += change
    ledger.totals[SWAPS] += 1
    return True


@inline
def _best_for(ledger: Ledger, slot: int) -> tuple[int, float]:
    """The best candidate for a slot, the first of equals, and the change in cost."""
    addition, loss = at(ledger.addition), at(ledger.loss, slot)
    best, least = 0, np.inf
    for c in range(0, len(ledger.addition), LANES):
        changes = load(loss, c) + load(addition, c)
        if bits(changes < least):
            least = lowest(changes)
            best = c + first_bit(bits(changes == least))
    ledger.totals[WORK] += len(ledger.addition) // 4
    return best, least + ledger.removal[slot]


@kernel
def best_swap(ledger: Ledger) -> tuple[int, int, float]:
    """The slot, the candidate and the change in cost of the best of all swaps."""
    best = (0, 0, np.inf)
    for slot in range(len(ledger.medoids)):
        candidate, change = _best_for(ledger, slot)
        if change < best[2]:
            best = (slot, candidate, change)
    return best


@kernel
def eager_swaps(ledger: Ledger, start: int, work_limit: float) -> int:
    """Give each slot from `start` on its best candidate, if that helps. Returns the first slot not reached."""
    for slot in range(start, len(ledger.medoids)):
        candidate, change = _best_for(ledger, slot)
        if change < 0 and candidate != ledger.medoids[slot]:
            swap(ledger, slot, candidate, 0.0)
        if ledger.totals[WORK] > work_limit:
            return slot + 1
    return len(ledger.medoids)


@kernel
def add_savings(table: NDArray[np.float32], weights: Floats, old: Floats, new: Floats, out: Floats, start: int) -> None:
    """For each candidate from `start` on, add what rows that also have it save by paying `new` instead of `old`."""
    sums = at(out)
    for row in range(len(table)):
        before, after, weight, costs = old[row], new[row], weights[row], at(table, row, start)
        if after < before:
            for c in range(0, len(out), 8):
                cost = convert(load8(costs, c), np.float64)
                store(sums, c, multiply_add(lesser(cost, before) - lesser(cost, after), weight, load8(sums, c)))
