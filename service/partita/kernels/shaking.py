"""Iterated local search: force a few random swaps, descend again, and go back if that ends worse."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.pointers import at
from partita.kernels.swaps import COST, SWAPS, WORK, Ledger, eager_swaps, swap


@inline
def _cheapest_slot(ledger: Ledger, candidate: int) -> int:
    best, least = 0, np.inf
    for slot in range(len(ledger.medoids)):
        loss = at(ledger.removal)[slot] + at(ledger.loss, slot)[candidate]
        if loss < least:
            best, least = slot, loss
    return best


@inline
def _copy_array(source: NDArray[Any], target: NDArray[Any]) -> None:
    read, write = at(source), at(target)
    for position in range(source.size):
        write[position] = read[position]


@inline
def _copy_ledger(source: Ledger, target: Ledger) -> None:
    """Everything that a swap changes, but for the counts of work and swaps."""
    _copy_array(source.medoids, target.medoids)
    _copy_array(source.slots, target.slots)
    _copy_array(source.costs, target.costs)
    _copy_array(source.addition, target.addition)
    _copy_array(source.loss, target.loss)
    _copy_array(source.removal, target.removal)
    target.totals[COST] = source.totals[COST]


@kernel
def shake(ledger: Ledger, saved: Ledger, trials: NDArray[np.int64], work_limit: float) -> int:
    """Each row of `trials` lists the candidates to force in, up to a -1. Returns how many trials the work allowed."""
    totals = ledger.totals
    _copy_ledger(ledger, saved)
    for trial in range(len(trials)):
        cost, slot = totals[COST], 0
        for candidate in trials[trial]:
            if candidate < 0:
                break
            slot = _cheapest_slot(ledger, candidate)
            swap(ledger, slot, candidate, cost)
        # The other medoids adapt first, or the last forced swap would simply be undone.
        start, swaps = slot + 1, -1.0
        while start or totals[SWAPS] > swaps:
            swaps = -1.0 if start else totals[SWAPS]
            eager_swaps(ledger, start, np.inf)
            start = 0
        worse = totals[COST] > cost * (1 + 1e-12)
        _copy_ledger(saved if worse else ledger, ledger if worse else saved)
        if totals[WORK] > work_limit:
            return trial + 1
    return len(trials)
