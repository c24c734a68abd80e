"""Swapping medoids on a table of costs, `table[row, candidate]`.

The ledger holds what every swap would change, split as in FasterPAM (Schubert and Rousseeuw): putting candidate c in
slot j changes the cost by `removal[j] + loss[j, c] - gain[c]`. A swap corrects the ledger for just the rows whose two
nearest medoids changed (Resende and Werneck).
"""

from typing import NamedTuple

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
    gain: Floats  # (c,), c a multiple of LANES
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
def _post(ledger: Ledger, row: int, weight: float, start: int, stop: int) -> None:
    """Enter a row's terms for the candidates from `start` to `stop`; a negative weight takes them out."""
    slot, near, far = at(ledger.slots, row)[0], at(ledger.costs, row)[0], at(ledger.costs, row)[1]
    base, limit = (far, far) if far < ledger.reach else (near, np.inf)
    if start == 0:
        at(ledger.removal)[slot] += weight * (base - near)
    costs, gain, loss = at(ledger.table, row), at(ledger.gain), at(ledger.loss, slot)
    for c in range(start, stop, LANES):
        if bits(load(costs, c) < limit):
            for half in range(c, c + LANES, 8):
                cost = convert(load8(costs, half), np.float64)
                kept = greater(cost, near)
                store(gain, half, multiply_add(kept - cost, weight, load8(gain, half)))
                store(loss, half, multiply_add(lesser(kept, far) - base, weight, load8(loss, half)))


@kernel
def rank_rows(ledger: Ledger, start: int, stop: int) -> None:
    for row in range(start, stop):
        _rank(ledger, row)


@kernel
def post_rows(ledger: Ledger, start: int, stop: int) -> None:
    for row in range(len(ledger.table)):
        _post(ledger, row, at(ledger.weights)[row], start, stop)


@kernel
def swap(ledger: Ledger, slot: int, candidate: int, allowance: float) -> bool:
    """Put `candidate` in `slot` if that changes the cost, summed afresh, by less than `allowance`."""
    m, width = len(ledger.table), len(ledger.gain)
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
            _post(ledger, row, -weights[row], 0, width)
            _rank(ledger, row)
            _post(ledger, row, weights[row], 0, width)
            ledger.totals[WORK] += width + 4 * len(ledger.medoids)
    ledger.totals[COST] += change
    ledger.totals[SWAPS] += 1
    return True


@inline
def _best_for(ledger: Ledger, slot: int) -> tuple[int, float]:
    """The best candidate for a slot, the first of equals, and the change in cost."""
    gain, loss = at(ledger.gain), at(ledger.loss, slot)
    best, least = 0, np.inf
    for c in range(0, len(ledger.gain), LANES):
        changes = load(loss, c) - load(gain, c)
        if bits(changes < least):
            least = lowest(changes)
            best = c + first_bit(bits(changes == least))
    ledger.totals[WORK] += len(ledger.gain) // 4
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
    """Give each slot from `start` on its best candidate, if that helps. Returns the slot that the work did not reach."""
    for slot in range(start, len(ledger.medoids)):
        candidate, change = _best_for(ledger, slot)
        if change < 0 and candidate != ledger.medoids[slot]:
            swap(ledger, slot, candidate, 0.0)
        if ledger.totals[WORK] > work_limit:
            return slot + 1
    return len(ledger.medoids)


@kernel
def add_savings(table: NDArray[np.float32], weights: Floats, old: Floats, new: Floats, out: Floats, start: int) -> None:
    """For each candidate from `start` on, add what rows save that may pay `new` instead of `old`, given that candidate."""
    sums = at(out)
    for row in range(len(table)):
        before, after, weight, costs = old[row], new[row], weights[row], at(table, row, start)
        if after < before:
            for c in range(0, len(out), 8):
                cost = convert(load8(costs, c), np.float64)
                store(sums, c, multiply_add(lesser(cost, before) - lesser(cost, after), weight, load8(sums, c)))
