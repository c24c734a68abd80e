"""Slow and obvious versions of the metrics, the medoid solvers and the silhouette."""

import numpy as np

METRICS = ["euclidean", "sqeuclidean", "cosine", "manhattan", "gower", "haversine", "precomputed"]


def rows_for(metric, n, d=3, seed=0):
    """Random rows in the form that the metric takes. The precomputed matrix is not symmetric."""
    rng = np.random.default_rng(seed)
    if metric == "haversine":
        return rng.uniform([-90, -180], [90, 180], (n, 2))
    rows = rng.normal(size=(n, d))
    if metric == "precomputed":
        return distances(rows, rows, "euclidean") * rng.uniform(1, 2, (n, n))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True) if metric == "cosine" else rows


def distances(rows, centers, metric):
    rows, centers = rows.astype(float)[:, None], centers.astype(float)[None]
    if metric == "haversine":
        halves = np.sin(np.radians(rows - centers) / 2) ** 2
        rings = np.cos(np.radians(rows[..., 0])) * np.cos(np.radians(centers[..., 0]))
        return 2 * 6371.0088 * np.arcsin(np.sqrt(np.minimum(halves[..., 0] + rings * halves[..., 1], 1)))
    if metric in ("manhattan", "gower"):
        return np.abs(rows - centers).sum(axis=2)
    squares = ((rows - centers) ** 2).sum(axis=2)
    return {"euclidean": np.sqrt(squares), "sqeuclidean": squares, "cosine": squares / 2}[metric]


def all_pairs(rows, metric):
    return rows if metric == "precomputed" else distances(rows, rows, metric)


def cost(pairs, medoids, weights=1):
    return (pairs[:, medoids].min(axis=1) * weights).sum()


def swap_changes(pairs, medoids, weights=1, ceiling=np.inf):
    """(k, candidates): what each swap would do to the cost."""
    pairs = np.minimum(pairs, ceiling)
    others = [pairs[:, np.delete(medoids, slot)].min(axis=1, initial=np.inf) for slot in range(len(medoids))]
    after = [(np.minimum(pairs, rest[:, None]).T * weights).sum(axis=1) for rest in others]
    return np.array(after) - cost(pairs, medoids, weights)


def build(pairs, k, weights=1):
    medoids = []
    for _ in range(k):
        medoids.append(min(range(len(pairs)), key=lambda row: cost(pairs, [*medoids, row], weights)))
    return medoids


def pam_steps(pairs, medoids, weights=1):
    """The medoids after each best swap."""
    medoids = list(medoids)
    while (changes := swap_changes(pairs, medoids, weights)).min() < -1e-9:
        slot, medoids[slot] = np.unravel_index(changes.argmin(), changes.shape)
        yield list(medoids)


def silhouette_widths(pairs, labels):
    widths = np.zeros(len(labels))
    for row, label in enumerate(labels):
        mates = (labels == label) & (np.arange(len(labels)) != row)
        if mates.any():
            within = pairs[row, mates].mean()
            beside = min(pairs[row, labels == other].mean() for other in set(labels) - {label})
            widths[row] = (beside - within) / (max(within, beside) or 1)
    return widths
