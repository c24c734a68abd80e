"""Running sums per cluster, kept up to date from the rows that changed cluster and the centres that moved.

A cluster's line is its residual, sum(weight * (row - centre)), followed by the figures named below. Residuals are small
where sums of rows would be large, so the mean keeps its digits however far the data lies from the origin.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline, kernel
from partita.kernels.pointers import after, at, stack
from partita.kernels.rows import Rows, load8, prefetch_cells, weight_of
from partita.kernels.vector import LANES, bits, convert, first_bit, load, multiply_add, store, total

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]

# From the end of a line. MOVES is above 0 if a row came or went; the peaks are the most that WEIGHT and COST have been.
WEIGHT, COST, COUNT, MOVES, PEAK_WEIGHT, PEAK_COST = range(-6, 0)
FIGURES = 6
UNCOUNTED = -1

# A sum that has fallen this far below its peak has lost too many digits to cancellation.
_CANCELLED = 1e-5

# Moved rows are listed first, so that each can be fetched from memory a few rows ahead of its turn.
_BATCH, _AHEAD = 512, 12
_LIST_SIZE = _BATCH + LANES + _AHEAD


@inline
def _enter(cells: Any, d: int, center: Any, line: Any, weight: float) -> None:
    """Add a row to a cluster's line, or with a negative weight take it out."""
    squared, column = 0.0, 0
    if d >= 8:
        squares = load8(center, 0) * 0.0
        while column + 8 <= d:
            offset = convert(load8(cells, column), np.float64) - load8(center, column)
            store(line, column, multiply_add(offset, weight, load8(line, column)))
            squares = multiply_add(offset, offset, squares)
            column += 8
        squared = total(squares)
    for step in range(7):
        if column + step >= d:
            break
        gap = cells[column + step] - center[column + step]
        line[column + step] += weight * gap
        squared += gap * gap
    figures = after(line, d + FIGURES)
    figures[WEIGHT] += weight
    figures[COST] += weight * squared
    figures[COUNT] += 1 if weight > 0 else -1
    figures[MOVES] = 1


@inline
def _enter_each(cells: Any, d: int, rows: Rows, moves: Any, centers: Any, sums: Any) -> None:
    listed, count, labels, counted = moves
    per_line, width = 16 if len(rows.single) else 8, d + FIGURES
    for position in range(count):
        i = listed[position]
        prefetch_cells(after(cells, listed[position + _AHEAD] * d), d, per_line)
        weight, new, old = weight_of(rows, i), labels[i], counted[i]
        counted[i] = new
        if weight != 0:
            _enter(after(cells, i * d), d, after(centers, new * d), after(sums, new * width), weight)
            if old != UNCOUNTED:
                _enter(after(cells, i * d), d, after(centers, old * d), after(sums, old * width), -weight)


@inline
def _enter_listed(matrix: Any, rows: Rows, moves: Any, centers: Floats, sums: Floats) -> None:
    # With so few columns, a constant count leaves half the instructions.
    d = centers.shape[1]
    if d == 2:
        _enter_each(at(matrix), np.int64(2), rows, moves, at(centers), at(sums))
    elif d == 3:
        _enter_each(at(matrix), np.int64(3), rows, moves, at(centers), at(sums))
    else:
        _enter_each(at(matrix), d, rows, moves, at(centers), at(sums))


@kernel
def count_moves(
    rows: Rows, centers: Floats, all_labels: Labels, all_counted: Labels, start: int, stop: int, sums: Floats
) -> None:
    """Move into `sums` each row whose label is not the one it was counted under. Both may be read LANES past `stop`."""
    labels, counted, listed = at(all_labels), at(all_counted), stack(np.int64, _LIST_SIZE)
    count = 0
    for first in range(start, stop, LANES):
        moved = ~bits(load(labels, first) == load(counted, first)) & (1 << min(LANES, stop - first)) - 1
        while moved:
            listed[count], count, moved = first + first_bit(moved), count + 1, moved & moved - 1
        if count >= _BATCH or first + LANES >= stop:
            for spare in range(_AHEAD):
                listed[count + spare] = first
            if len(rows.single):
                _enter_listed(rows.single, rows, (listed, count, labels, counted), centers, sums)
            else:
                _enter_listed(rows.double, rows, (listed, count, labels, counted), centers, sums)
            count = 0


@kernel
def merge_parts(parts: NDArray[np.float64], sums: Floats, stale: NDArray[np.bool_]) -> tuple[bool, bool]:
    """Empty `parts` (parts, k, width) into `sums`, in order, and mark the clusters that must be summed afresh.

    Returns whether any row moved, and whether any cluster is marked.
    """
    width, moves, any_stale = sums.shape[1], 0.0, False
    for j in range(len(sums)):
        line = at(sums, j)
        line[width + MOVES] = 0
        for part in range(len(parts)):
            change = at(parts, part, j)
            if change[width + MOVES]:
                for column in range(width):
                    line[column] += change[column]
                    change[column] = 0
        moves += line[width + MOVES]
        line[width + PEAK_WEIGHT] = max(line[width + PEAK_WEIGHT], line[width + WEIGHT])
        line[width + PEAK_COST] = max(line[width + PEAK_COST], line[width + COST])
        stale[j] = not (
            line[width + WEIGHT] >= _CANCELLED * line[width + PEAK_WEIGHT]
            and line[width + COST] >= _CANCELLED * line[width + PEAK_COST]
        )
        any_stale |= stale[j]
    return moves > 0, any_stale


@kernel
def move_centers(centers: Floats, moved: Floats, sums: Floats, drift: Floats) -> None:
    """Overwrite `centers` with `moved`, restate `sums` about them, and record how far each went."""
    width = sums.shape[1]
    for j in range(len(centers)):
        center, goal, line = at(centers, j), at(moved, j), at(sums, j)
        weight, squared, along = line[width + WEIGHT], 0.0, 0.0
        for column in range(centers.shape[1]):
            step = goal[column] - center[column]
            squared += step * step
            along += step * line[column]
            line[column] -= weight * step
            center[column] = goal[column]
        line[width + COST] += weight * squared - 2 * along
        line[width + PEAK_COST] = max(line[width + PEAK_COST], line[width + COST])
        drift[j] = np.sqrt(squared)
