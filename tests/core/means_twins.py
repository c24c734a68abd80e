"""Slow, obvious versions of the k-means kernels, and small ways to call the real ones."""

import numpy as np

from partita.core.control import Control
from partita.core.fit import fit
from partita.core.points import Points
from partita.core.spec import FitSpec


def squared_distances(rows, centers):
    return ((np.asarray(rows, float)[:, None] - centers) ** 2).sum(axis=2)


def nearest(rows, centers):
    return squared_distances(rows, centers).argmin(axis=1)


def means(rows, labels, weights, k):
    weights = np.ones(len(rows)) if weights is None else weights
    return np.array([np.average(rows[labels == j].astype(float), 0, weights[labels == j]) for j in range(k)])


def lloyd(rows, centers, weights, n_iter):
    for _ in range(n_iter):
        centers = means(rows, nearest(rows, centers), weights, len(centers))
    return centers


def sse_of(rows, labels, weights, k):
    return (weights * ((rows - means(rows, labels, weights, k)[labels]) ** 2).sum(axis=1)).sum()


def hartigan_sweep(rows, labels, weights, k):
    """Move each row in turn to the cluster that leaves the lowest SSE, by computing every SSE."""
    labels = labels.copy()
    for i in range(len(rows)):
        if (labels == labels[i]).sum() > 1:
            options = [sse_of(rows, np.where(np.arange(len(rows)) == i, j, labels), weights, k) for j in range(k)]
            labels[i] = np.argmin(options)
    return labels


def centroid_index(centers, truth):
    gaps = squared_distances(centers, truth)
    return max(len(truth) - len(set(gaps.argmin(axis=1))), len(centers) - len(set(gaps.argmin(axis=0))))


def blobs(n, d, k, spread=10.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(k, d)) * spread
    return truth[rng.integers(k, size=n)] + rng.normal(size=(n, d)), truth


def cluster(rows, k, weights=None, control=None, k_range=None, match=None, **options):
    rows = np.asarray(rows)
    matrix = rows.reshape(len(rows), -1).astype(np.float32 if rows.dtype == np.float32 else float)
    weights = None if weights is None else np.asarray(weights, float)
    return fit(Points(matrix), FitSpec(k, **options), weights, control or Control(), k_range=k_range, match=match)


def read_csv(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)
