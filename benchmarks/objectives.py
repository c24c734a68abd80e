"""The objectives of every side, from its centres alone and in float64. No side's own figure is trusted."""

import numpy as np

CHUNK_CELLS = 1 << 18


def nearest(matrix: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest centre, and the squared distance to it."""
    centers = np.asarray(centers, np.float64)
    origin = centers.mean(axis=0)  # the dot-product form is accurate only near the origin
    centers = centers - origin
    half_norms = (centers**2).sum(axis=1) / 2
    labels, squares = np.empty(len(matrix), np.intp), np.empty(len(matrix))
    step = max(1, CHUNK_CELLS // max(centers.shape))
    for start in range(0, len(matrix), step):
        chunk = slice(start, start + step)
        rows = matrix[chunk] - origin
        closeness = rows @ centers.T
        closeness -= half_norms
        labels[chunk] = closeness.argmax(axis=1)
        rows -= centers[labels[chunk]]
        squares[chunk] = np.einsum("ij,ij->i", rows, rows)
    return labels, squares


def sse(matrix: np.ndarray, centers: np.ndarray) -> float:
    return float(nearest(matrix, centers)[1].sum())


def total_distance(matrix: np.ndarray, centers: np.ndarray) -> float:
    return float(np.sqrt(nearest(matrix, centers)[1]).sum())


def centroid_index(centers: np.ndarray, truth: np.ndarray) -> int:
    """Map each centre to its nearest in the other set, both ways, and count those that are left out."""
    return max(len(b) - len(set(nearest(a, b)[0])) for a, b in ((centers, truth), (truth, centers)))
