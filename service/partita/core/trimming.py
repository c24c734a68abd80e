"""Trimming: the farthest share of the rows may not pull on any centre."""

import numpy as np

from partita.core.arrays import Floats


def rows_left(n: int, trim: float) -> int:
    """How many of n rows of equal weight stay."""
    return n - int(trim * n + 1e-9)


def trimmed_weights(costs: Floats, weights: Floats | None, trim: float) -> Floats:
    """`weights` with the costliest share `trim` of the total taken away, in whole rows where weights are counts."""
    kept = np.ones(len(costs)) if weights is None else weights.copy()
    budget = trim * kept.sum()
    if weights is None or (weights % 1 == 0).all():
        budget = np.floor(budget + 1e-9)
    if budget == 0:
        return kept
    if weights is None:
        threshold = np.partition(costs, -int(budget))[-int(budget)]
        suspects = np.flatnonzero(costs >= threshold)
    else:
        suspects = np.arange(len(costs))
    suspects = suspects[np.argsort(-costs[suspects], kind="stable")]
    suspects = suspects[costs[suspects] > 0]  # a row on its centre pulls nothing, and may be all that its cluster has
    kept[suspects] = np.clip(np.cumsum(kept[suspects]) - budget, 0, kept[suspects])
    return kept
