"""The loops of seeding. `costs[t, i]` is what row i would cost with trial t as its centre, and `closest[i]` now."""

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import kernel
from partita.kernels.pointers import at
from partita.kernels.rows import Rows, load8, squared_distance
from partita.kernels.vector import lesser, total

Floats = NDArray[np.float64]


@kernel
def squared_distances(rows: Rows, start: int, centers: Floats, costs: Floats) -> None:
    """Fill `costs` (centres, m) for the m rows from `start` on."""
    for i in range(costs.shape[1]):
        for j in range(len(centers)):
            at(costs, j)[i] = squared_distance(rows, start + i, at(centers, j))


@kernel
def score_trials(costs: Floats, closest: Floats, weights: Floats, scores: Floats) -> None:
    """The total cost that each trial would leave."""
    now, weight = at(closest), at(weights)
    whole = len(closest) // 8 * 8
    for trial in range(len(costs)):
        cost = at(costs, trial)
        score = 0.0
        for i in range(0, whole, 8):
            score += total(lesser(load8(cost, i), load8(now, i)) * load8(weight, i))
        for i in range(whole, len(closest)):
            score += min(cost[i], now[i]) * weight[i]
        scores[trial] = score


@kernel
def draw_rows(odds: Floats, shares: Floats, drawn: NDArray[np.int64]) -> float:
    """For each ascending share in [0, 1), the row at that point of the running `odds`. Returns their sum."""
    n, odd = len(odds), at(odds)
    whole = 0.0
    for i in range(0, n - 7, 8):
        whole += total(load8(odd, i))
    for i in range(n // 8 * 8, n):
        whole += odd[i]
    running, first = 0.0, 0
    for draw in range(len(shares)):
        goal = shares[draw] * whole
        while first + 8 < n and running + total(load8(odd, first)) <= goal:
            running, first = running + total(load8(odd, first)), first + 8
        i, reached = first, running + odd[first]
        while i < n - 1 and reached <= goal:
            i, reached = i + 1, reached + odd[i + 1]
        # Rounding may leave the goal just past the last row that has any odds.
        while i > 0 and odd[i] == 0:
            i -= 1
        drawn[draw] = i
    return whole
