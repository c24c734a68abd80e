"""Silhouettes from sums of distances. A column is one scored row; an atom is a set of rows that no labeling splits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import kernel
from partita.kernels.pointers import at
from partita.kernels.rows import load8
from partita.kernels.vector import convert, store

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


@kernel
def sum_by_atom(table: NDArray[Any], atoms: Indices, sums: Floats) -> None:
    """sums[atoms[row]] += table[row]."""
    for row in range(len(table)):
        costs, target = at(table, row), at(sums, atoms[row])
        for c in range(0, table.shape[1], 8):
            store(target, c, load8(target, c) + convert(load8(costs, c), np.float64))


@kernel
def silhouette_widths(
    sums: Floats, labels: Indices, sizes: Indices, own: Indices, scratch: Floats, out: Floats
) -> None:
    """Fill `out` (labelings, columns).

    `sums` is (atoms, columns rounded up to 8), `labels` (labelings, atoms), `sizes` (labelings, k) and `own` each
    column's atom. `scratch` is (k, as wide as `sums`).
    """
    width, totals = sums.shape[1], at(scratch)
    for labeling in range(len(labels)):
        label, size = at(labels, labeling), at(sizes, labeling)
        for position in range(scratch.size):
            totals[position] = 0.0
        for atom in range(len(sums)):
            source, target = at(sums, atom), at(scratch, label[atom])
            for c in range(0, width, 8):
                store(target, c, load8(target, c) + load8(source, c))
        for c in range(len(own)):
            home, beside = label[own[c]], np.inf
            for cluster in range(len(scratch)):
                if size[cluster] and cluster != home:
                    beside = min(beside, totals[cluster * width + c] / size[cluster])
            within = totals[home * width + c] / (size[home] - 1)
            defined = size[home] > 1 and max(within, beside) > 0
            at(out, labeling)[c] = (beside - within) / max(within, beside) if defined else 0.0
