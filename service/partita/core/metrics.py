"""The distances that have the last word: float64, from coordinate differences."""

import numpy as np

from partita.choices import Metric
from partita.core.arrays import Floats, Indices, Matrix
from partita.kernels.metrics import great_circles, summed_gaps
from partita.kernels.rows import as_rows
from partita.kernels.seeding import squared_distances

ABSOLUTE_METRICS: frozenset[Metric] = frozenset({"manhattan", "gower"})


def distances_to(matrix: Matrix, centers: Matrix, metric: Metric, medoid_indices: Indices | None = None) -> Floats:
    """(m, k), in any memory order. A row gets the same bits alone as in a batch. Runs on the calling thread."""
    if metric == "precomputed":
        return matrix[:, medoid_indices].astype(np.float64, copy=False)
    rows, (k, d) = as_rows(matrix), centers.shape
    # Below eight columns both kernels add squares in the same order, and the one with a lane per centre is faster.
    if d >= 8 and metric not in ABSOLUTE_METRICS:
        result = np.empty((k, len(matrix))).T
        squared_distances(rows, 0, np.require(centers, np.float64, ["C", "W"]), result.T)
    else:
        columns = np.zeros((d + (metric == "haversine"), -(-k // 8) * 8))
        columns[:d, :k] = centers.T
        padded = np.empty((len(matrix), columns.shape[1]))
        if metric == "haversine":
            columns[2] = np.cos(np.radians(columns[0]))
            great_circles(rows, columns, padded)
        else:
            summed_gaps(rows, columns, metric not in ABSOLUTE_METRICS, padded)
        result = padded[:, :k]
    if metric == "euclidean":
        np.sqrt(result, out=result)
    elif metric == "cosine":
        result *= 0.5
    return result


def on_unit_sphere(degrees: Matrix) -> Floats:
    """Rows of latitude and longitude as rows of x, y and z."""
    latitude, longitude = np.radians(degrees.T, dtype=np.float64)
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], 1)
