"""Trimming: the farthest share of the rows may not pull on any centre."""

import numpy as np

from partita.core.arrays import Floats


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
    kept[suspects] = np.clip(np.cumsum(kept[suspects]) - budget, 0, kept[suspects])
    return kept
