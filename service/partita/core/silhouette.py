"""The silhouette (Rousseeuw), in memory that is linear in the number of rows."""

from collections.abc import Callable, Sequence

import numpy as np

from partita.choices import Metric
from partita.core import pool
from partita.core.arrays import Floats, Indices, Labels, Matrix
from partita.core.control import Control
from partita.core.costs import Costs, padded
from partita.core.metrics import distances_to
from partita.core.points import Points
from partita.kernels import silhouette as kernels

_SCORED_AT_ONCE = 64
_SLAB = 4096
# Up to this many rows, distances are float64.
EXACT_ROWS = 500


def silhouette_table(matrix: Matrix, labelings: Sequence[Labels], metric: Metric, control: Control) -> Floats:
    """(labelings, n): each row's width. Every labeling has two clusters or more."""
    n = len(matrix)
    atoms, labels = _atoms(labelings)
    k = int(labels.max()) + 1
    sizes = np.array([np.bincount(labeling, minlength=k) for labeling in labelings])
    exact = metric == "precomputed" or n <= EXACT_ROWS
    costs = None if exact else Costs(Points(matrix), metric)

    def widths(chunk: tuple[int, int]) -> Floats:
        scored = np.arange(*chunk)
        distances = _exact_distances(matrix, scored, metric) if costs is None else _tiled_distances(costs, scored)
        sums = np.zeros((labels.shape[1], padded(len(scored))))
        for start in range(0, n, _SLAB):
            control.check(chunk[0] / n)
            others = slice(start, min(start + _SLAB, n))
            kernels.sum_by_atom(distances(others), atoms[others], sums)
        out = np.empty((len(labels), len(scored)))
        kernels.silhouette_widths(sums, labels, sizes, atoms[scored], np.empty((k, sums.shape[1])), out)
        return out

    return np.concatenate(pool.run(widths, pool.chunks(n, pool.CHUNK_WORK, _SCORED_AT_ONCE)), axis=1)


def _tiled_distances(costs: Costs, scored: Indices) -> Callable[[slice], Matrix]:
    columns = costs.columns(scored)
    return lambda others: costs.table(np.arange(others.start, others.stop), columns)


def _exact_distances(matrix: Matrix, scored: Indices, metric: Metric) -> Callable[[slice], Matrix]:
    # A precomputed matrix need not be symmetric: a row's distances are those in its own line, but for the diagonal.
    lines = matrix[scored] if metric == "precomputed" else distances_to(matrix[scored], matrix, metric)
    table = np.zeros((len(matrix), padded(len(scored))))
    table[:, : len(scored)] = lines.T
    table[scored, np.arange(len(scored))] = 0
    return lambda others: table[others]


def _atoms(labelings: Sequence[Labels]) -> tuple[Indices, Indices]:
    """Each row's atom, and (labelings, atoms) labels. The rows of an atom share their label in every labeling."""
    atoms = np.zeros(len(labelings[0]), np.int64)
    for labels in labelings:
        atoms = np.unique(atoms * (int(labels.max()) + 1) + labels, return_inverse=True)[1]
    examples = np.empty(atoms.max() + 1, np.int64)
    examples[atoms] = np.arange(len(atoms))
    return atoms, np.array([labels[examples] for labels in labelings], np.int64)
