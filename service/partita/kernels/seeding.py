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
def draw_rows(closest: Floats, weights: Floats, shares: Floats, drawn: NDArray[np.int64]) -> bool:
    """For each ascending share in [0, 1), the row at that point of the running cost. False if all costs are 0."""
    cost, weight = at(closest), at(weights)
    n = len(closest)
    whole = 0.0
    for i in range(0, n - 7, 8):
        whole += total(load8(cost, i) * load8(weight, i))
    for i in range(n // 8 * 8, n):
        whole += cost[i] * weight[i]
    running, last, i = 0.0, -1, 0
    for draw in range(len(shares)):
        while i < n and running <= shares[draw] * whole:
            if cost[i] * weight[i] > 0:
                running += cost[i] * weight[i]
                last = i
            i += 1
        drawn[draw] = last
    return last >= 0
