"""Iterated local search: force a few random swaps, descend again, and go back if that ends worse."""

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.pointers import at
from partita.kernels.swaps import COST, SWAPS, WORK, Ledger, eager_swaps, swap

Indices = NDArray[np.int64]


@inline
def _cheapest_slot(ledger: Ledger, candidate: int) -> int:
    best, least = np.int64(0), np.inf
    for slot in range(len(ledger.medoids)):
        loss = at(ledger.removal)[slot] + at(ledger.loss, slot)[candidate]
        if loss < least:
            best, least = slot, loss
    return best


@kernel
def shake(ledger: Ledger, trials: Indices, saved: Indices, work_limit: float) -> int:
    """Each row of `trials` lists the candidates to force in, up to a -1. Returns how many trials the work allowed."""
    medoids, totals = ledger.medoids, ledger.totals
    for trial in range(len(trials)):
        cost, slot = totals[COST], np.int64(0)
        for j in range(len(medoids)):
            saved[j] = medoids[j]
        for candidate in trials[trial]:
            if candidate < 0:
                break
            slot = _cheapest_slot(ledger, candidate)
            swap(ledger, slot, candidate, cost)
        # The other medoids adapt first, or the last forced swap would simply be undone.
        eager_swaps(ledger, slot + 1, np.inf)
        swaps = -1.0
        while totals[SWAPS] > swaps:
            swaps = totals[SWAPS]
            eager_swaps(ledger, np.int64(0), np.inf)
        if totals[COST] > cost * (1 + 1e-12):
            for j in range(len(medoids)):
                if medoids[j] != saved[j]:
                    swap(ledger, j, saved[j], np.inf)
        if totals[WORK] > work_limit:
            return trial + 1
    return len(trials)
