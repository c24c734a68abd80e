"""Float64 work on whole rows: nearest centres, distances to own centres, and what adds up per cluster."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.pointers import at
from partita.kernels.rows import Rows, cell, squared_distance, weight_of

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]

SIZE, WEIGHT, DISTANCE, SQUARED, RADIUS = range(5)


@inline
def nearest_two(rows: Rows, i: int, centers: Floats) -> Any:
    """Row i's label (the lower number in a tie), and its squared distances to that centre and to the runner-up."""
    label, best, second = 0, np.inf, np.inf
    for j in range(len(centers)):
        distance = squared_distance(rows, i, at(centers, j))
        second = min(second, max(best, distance))
        if distance < best:
            label, best = j, distance
    return label, best, second


@kernel
def label_rows(rows: Rows, centers: Floats, labels: Labels, squared: Floats) -> None:
    for i in range(len(labels)):
        labels[i], squared[i], _ = nearest_two(rows, i, centers)


@kernel
def measure_rows(rows: Rows, centers: Floats, labels: Labels, start: int, stop: int, squared: Floats) -> None:
    """The squared distance from each row to the centre it is labelled with."""
    for i in range(start, stop):
        at(squared)[i] = squared_distance(rows, i, at(centers, at(labels)[i]))


@kernel
def tally_rows(labels: Labels, distances: Floats, squared: Floats, weights: Floats, totals: Floats) -> None:
    """Add each row to its cluster's line of `totals` (k, 5). Empty `weights` are all 1."""
    for i in range(len(labels)):
        line, distance = at(totals, at(labels)[i]), at(distances)[i]
        weight = at(weights)[i] if len(weights) else 1.0
        line[SIZE] += 1
        line[WEIGHT] += weight
        line[DISTANCE] += weight * distance
        line[SQUARED] += weight * at(squared)[i]
        line[RADIUS] = max(line[RADIUS], distance)


@kernel
def find_distinct(rows: Rows, table: NDArray[np.int64], found: NDArray[np.int64]) -> int:
    """Fill `found` with the first rows of some weight that differ from each other, and count them.

    `table` is a hash table of -1s whose length is a power of two above that of `found`.
    """
    count = 0
    for i in range(max(len(rows.single), len(rows.double))):
        if weight_of(rows, i) == 0:
            continue
        digest = np.uint64(0)
        for column in range(rows.double.shape[1]):
            value = np.float64(cell(rows, i, column) + 0.0)  # adding zero makes -0.0 positive
            digest = (digest ^ value.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            digest ^= digest >> np.uint64(32)
        slot = np.int64(digest >> np.uint64(1)) & (len(table) - 1)
        while table[slot] >= 0 and not _same(rows, i, table[slot]):
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot] = found[count] = i
            count += 1
            if count == len(found):
                break
    return count


@inline
def _same(rows: Rows, a: int, b: int) -> bool:
    differences = 0
    for column in range(rows.double.shape[1]):
        differences += cell(rows, a, column) != cell(rows, b, column)
    return differences == 0
