"""The silhouette (Rousseeuw), in memory that is linear in the number of rows."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from partita.choices import Metric
from partita.core import pool
from partita.core.arrays import Floats, Indices, Labels, Matrix
from partita.core.control import Control
from partita.core.costs import Columns, Costs, padded
from partita.core.metrics import distances_to
from partita.core.points import Points
from partita.kernels import silhouette as kernels

_SCORED_AT_ONCE = 64
_SLAB = 4096
# From this many columns on, computing a distance twice costs more than transposing it.
_MIRRORED_COLUMNS = 128
_BLOCK = 384
# Up to this many rows, distances are float64.
EXACT_ROWS = 500


def silhouette_table(matrix: Matrix, labelings: Sequence[Labels], metric: Metric, control: Control) -> Floats:
    """(labelings, n): each row's width. Every labeling has two clusters or more."""
    n, d = matrix.shape
    atoms, labels = _atoms(labelings)
    k = int(labels.max()) + 1
    sizes = np.array([np.bincount(labeling, minlength=k) for labeling in labelings])
    exact = metric == "precomputed" or n <= EXACT_ROWS
    costs = None if exact else Costs(Points(matrix), metric)

    wide = d >= _MIRRORED_COLUMNS and labels.shape[1] <= d  # the sums of all rows then take no more room than the rows
    mirrored = _mirrored_sums(costs, atoms, control) if costs and wide else None

    def sums_of(scored: Indices) -> Floats:
        sums = np.zeros((labels.shape[1], padded(len(scored))))
        if mirrored is not None:
            sums[:, : len(scored)] = mirrored[:, scored]
            return sums
        distances = _exact_distances(matrix, scored, metric) if costs is None else _tiled_distances(costs, scored)
        for start in range(0, n, _SLAB):
            control.check(int(scored[0]) / n)
            others = slice(start, min(start + _SLAB, n))
            kernels.sum_by_atom(distances(others), atoms[others], sums)
        return sums

    def widths(chunk: tuple[int, int]) -> Floats:
        scored = np.arange(*chunk)
        sums, out = sums_of(scored), np.empty((len(labels), len(scored)))
        kernels.silhouette_widths(sums, labels, sizes, atoms[scored], np.empty((k, sums.shape[1])), out)
        return out

    return np.concatenate(pool.run(widths, pool.chunks(n, pool.CHUNK_WORK, _SCORED_AT_ONCE)), axis=1)


def _mirrored_sums(costs: Costs, atoms: Indices, control: Control) -> Floats:
    """(atoms, n): each row's total distance to each atom. A distance is computed once, and counts for both its rows."""
    n = len(atoms)
    sums = np.zeros((atoms.max() + 1, n))
    blocks = [np.arange(start, min(start + _BLOCK, n)) for start in range(0, n, _BLOCK)]

    def by_atom(table: Matrix, rows: Indices) -> Floats:
        part = np.zeros((len(sums), table.shape[1]))
        kernels.sum_by_atom(np.ascontiguousarray(table[: len(rows)]), atoms[rows], part)
        return part

    def exchange(own: Indices, columns: Columns, others: Indices) -> Floats:
        table = costs.table(np.resize(others, padded(len(others))), columns)
        if others is not own:
            sums[:, others[0] : others[-1] + 1] += by_atom(table.T, own)[:, : len(others)]
        return by_atom(table, others)[:, : len(own)]

    for done, own in enumerate(blocks):
        control.check(1 - (1 - done / len(blocks)) ** 2)
        sums[:, own] += sum(pool.run(partial(exchange, own, costs.columns(own)), blocks[done:], control))
    return sums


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
