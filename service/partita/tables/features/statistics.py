"""What a plan learns from the rows. All but the quantiles merge across the parts of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from partita.kernels.ranges import widen_ranges
from partita.kernels.rows import frozen
from partita.tables.blocks import FOLD, Array, row_blocks

_LANES = 256


@dataclass(frozen=True, slots=True)
class Summary:
    """For each column, over the cells that are not NaN in rows whose weight is not 0."""

    weight: Array
    mean: Array
    low: Array
    high: Array
    squares: Array | None  # the weighted sum of squared deviations from the mean

    @staticmethod
    def of(matrix: Array, weights: Array | None = None, spread: bool = False) -> "Summary":
        """One pass over at least one row; `spread` adds `squares`."""
        with np.errstate(over="ignore", invalid="ignore"):  # infinities show in `low` and `high`
            if weights is None and not spread and (summary := _of_complete(matrix)):
                return summary
            blocks = row_blocks(*matrix.shape)
            parts = (_of_block(matrix[rows], None if weights is None else weights[rows], spread) for rows in blocks)
            return reduce(Summary.merge, parts)

    def merge(self, other: "Summary") -> "Summary":
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1)
        step = other.mean - self.mean
        squares = None
        if self.squares is not None and other.squares is not None:
            squares = self.squares + other.squares + step * step * (self.weight * share)
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Summary(weight, self.mean + step * share, low, high, squares)

    @property
    def center(self) -> Array:
        """The mean, which for a constant column is exactly that constant."""
        return np.minimum(np.maximum(self.mean, self.low), self.high)

    @property
    def deviation(self) -> Array:
        assert self.squares is not None
        return np.where(self.high > self.low, np.sqrt(self.squares / np.where(self.weight > 0, self.weight, 1)), 0)


def _of_complete(matrix: Array) -> Summary | None:
    """None as soon as a cell turns out to be NaN."""
    rows, columns = matrix.shape
    # Short rows are laid side by side, to fill the vector registers.
    lanes = np.empty((3, min(rows, _LANES // columns + 1), columns))
    lanes[0], lanes[1], lanes[2] = np.inf, -np.inf, 0
    dtype = np.float32 if matrix.dtype == np.float32 else np.float64
    for block in row_blocks(rows, columns):
        if not widen_ranges(frozen(np.require(matrix[block], dtype, ["C", "A"]).ravel()), *lanes.reshape(3, -1)):
            return None
    return Summary(np.full(columns, float(rows)), lanes[2].sum(0) / rows, lanes[0].min(0), lanes[1].max(0), None)


def _of_block(block: Array, weights: Array | None, spread: bool) -> Summary:
    if weights is None and (summary := _of_complete(block)):
        return replace(summary, squares=_down(np.add, np.square(block - summary.mean))) if spread else summary
    counts = np.where(np.isnan(block), 0.0, 1.0 if weights is None else weights[:, None])
    present = counts > 0
    weight = _down(np.add, counts)
    values = np.where(present, block, 0)
    mean = _down(np.add, values * counts) / np.where(weight > 0, weight, 1)
    squares = _down(np.add, np.square(values - mean) * counts) if spread else None
    low, high = (
        _down(np.minimum, np.where(present, block, np.inf)),
        _down(np.maximum, np.where(present, block, -np.inf)),
    )
    return Summary(weight, mean, low, high, squares)


def _down(operation: np.ufunc, block: Array) -> Array:
    """Reduce each column. NumPy is slow on short rows, so many are first laid side by side."""
    rows, columns = block.shape
    if columns < FOLD and rows >= FOLD * FOLD and rows % FOLD == 0 and block.flags.c_contiguous:
        block = operation.reduce(block.reshape(-1, FOLD * columns), 0).reshape(FOLD, columns)
    return operation.reduce(block, 0).astype(np.float64, copy=False)


def quantiles(matrix: Array, weights: Array | None, shares: Sequence[float]) -> Array:
    """(len(shares), d), skipping NaN and interpolating linearly. A weight of 2 counts as the row twice."""
    result = np.zeros((len(shares), matrix.shape[1]))
    for at in range(matrix.shape[1]):
        values = matrix[:, at].astype(np.float64)
        present = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
        values = values[present]
        if not len(values):
            continue
        if weights is None:
            result[:, at] = np.quantile(values, shares)
            continue
        order = np.argsort(values)
        counts = weights[present][order]
        ends = np.cumsum(counts / max(min(counts.min(), 1), counts.max() * 1e-15))  # the lightest row counts as one
        ranks = np.asarray(shares) * max(ends[-1] - 1, 0)
        below, above = (
            values[order[np.searchsorted(ends, rank, side="right").clip(max=len(order) - 1)]]
            for rank in (np.floor(ranks), np.ceil(ranks))
        )
        result[:, at] = below + (above - below) * (ranks % 1)
    return result
