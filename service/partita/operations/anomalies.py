"""Anomaly scores: a row's distance in units of its own cluster's spread."""

import numpy as np

from partita.core.arrays import Floats, Labels
from partita.core.assign import tally
from partita.core.result import Clustering
from partita.core.trimming import trimmed_weights
from partita.model import Model

MAX_SCORE = 1e12  # JSON has no infinity


def root_mean_square(sse: Floats, weights: Floats) -> Floats:
    return np.sqrt(np.divide(sse, weights, out=np.zeros_like(sse), where=weights > 0))


def cluster_spreads(found: Clustering, weights: Floats | None) -> Floats:
    """Trimmed rows are left out: they would widen the very spread that they are to be judged by."""
    if not found.spec.trim:
        return root_mean_square(found.cluster_sse, found.cluster_weights)
    kept = trimmed_weights(found.distances, weights, found.spec.trim)
    totals = tally(found.labels, found.distances, kept, len(found.centers), found.spec.metric)
    return root_mean_square(totals.sse, totals.weights)


def anomaly_scores(model: Model, labels: Labels, distances: Floats) -> Floats:
    # A cluster of equal rows has no spread of its own, and borrows the typical one.
    positive = model.spreads[model.spreads > 0]
    spreads = np.where(model.spreads > 0, model.spreads, np.median(positive) if len(positive) else 0.0)
    # Spreads come from SSE, so these two distances, which are squares already, need their roots.
    if model.metric in ("cosine", "sqeuclidean"):
        distances = np.sqrt(np.maximum(distances, 0) * (2 if model.metric == "cosine" else 1))
    with np.errstate(divide="ignore", over="ignore"):
        scores = np.divide(distances, spreads[labels], out=np.zeros_like(distances), where=distances > 0)
    return np.minimum(scores, MAX_SCORE)
