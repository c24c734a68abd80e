"""Rows as kernels see them, and the float64 distance that has the last word on every label."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import inline
from partita.kernels.pointers import at, prefetch
from partita.kernels.vector import convert, lane, loader

load8 = loader(8)


class Rows(NamedTuple):
    """One of `single` and `double` holds the rows and the other none, so that one compiled signature serves both."""

    single: NDArray[np.float32]  # (n or 0, d)
    double: NDArray[np.float64]  # (n or 0, d)
    weights: NDArray[np.float64]  # (n,), or empty where every row weighs 1


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view. Numba would compile a kernel once for writable arrays and again for memory-mapped ones."""
    view = array.view()
    view.setflags(write=False)
    return view


_UNWEIGHTED = frozen(np.empty(0))


def as_rows(matrix: NDArray[Any], weights: NDArray[np.float64] | None = None) -> Rows:
    matrix = frozen(np.ascontiguousarray(matrix))
    weights = _UNWEIGHTED if weights is None else frozen(np.ascontiguousarray(weights, np.float64))
    if matrix.dtype == np.float32:
        return Rows(matrix, _UNWEIGHTED.reshape(0, matrix.shape[1]), weights)
    return Rows(_UNWEIGHTED.view(np.float32).reshape(0, matrix.shape[1]), matrix, weights)


def aligned(shape: tuple[int, ...], dtype: type[np.generic]) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    spare = np.zeros(size + 64, np.uint8)
    return np.ndarray(shape, dtype, spare, -spare.ctypes.data % 64)


@inline
def weight_of(rows: Rows, i: int) -> float:
    return at(rows.weights)[i] if len(rows.weights) else 1.0


@inline
def cell(rows: Rows, i: int, column: int) -> float:
    return np.float64(at(rows.single, i)[column]) if len(rows.single) else at(rows.double, i)[column]


@inline
def eight_cells(rows: Rows, i: int, column: int) -> Any:
    if len(rows.single):
        return convert(load8(at(rows.single, i), column), np.float64)
    return load8(at(rows.double, i), column)


@inline
def prefetch_cells(cells: Any, d: int, per_line: int) -> None:
    """Start fetching the first cache lines of a row; the hardware follows on by itself."""
    prefetch(cells, 0)
    if d > 4:
        prefetch(cells, min(d - 1, per_line))
    if d > per_line:
        for line in range(2, 5):
            prefetch(cells, min(d - 1, line * per_line))


@inline
def prefetch_row(rows: Rows, i: int) -> None:
    if len(rows.single):
        prefetch_cells(at(rows.single, i), rows.double.shape[1], np.int64(16))
    else:
        prefetch_cells(at(rows.double, i), rows.double.shape[1], np.int64(8))


@inline
def _sum_of_eight(v: Any) -> float:
    return ((lane(v, 0) + lane(v, 1)) + (lane(v, 2) + lane(v, 3))) + (
        (lane(v, 4) + lane(v, 5)) + (lane(v, 6) + lane(v, 7))
    )


@inline
def squared_distance(rows: Rows, i: int, center: Any) -> float:
    """From row i to the float64 centre at that address, added in NumPy's order (to 128 columns) so that ties agree."""
    d = rows.double.shape[1]
    result, column = 0.0, 0
    if d >= 8:
        difference = eight_cells(rows, i, 0) - load8(center, 0)
        squares = difference * difference
        column = 8
        while column + 8 <= d:
            difference = eight_cells(rows, i, column) - load8(center, column)
            squares = squares + difference * difference
            column += 8
        result = _sum_of_eight(squares)
    # At most seven are left; saying so stops LLVM from building a vector loop for them.
    for step in range(7):
        if column + step >= d:
            break
        gap = cell(rows, i, column + step) - center[column + step]
        result += gap * gap
    return result
