"""Costs between rows in bulk: float32, in a unit of their own, for searching and for ratios."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from partita.choices import Metric
from partita.core import pool
from partita.core.arrays import Floats, Indices, Matrix
from partita.core.metrics import ABSOLUTE_METRICS, distances_to, on_unit_sphere
from partita.core.points import Points
from partita.kernels import costs as kernels
from partita.kernels.costs import Side
from partita.kernels.rows import as_rows
from partita.kernels.vector import LANES

Table = NDArray[np.float32]

_FORMS = {"euclidean": kernels.ROOTS, "haversine": kernels.ARCS} | dict.fromkeys(ABSOLUTE_METRICS, kernels.GAPS)
ALWAYS_DOUBLE_ROWS = 512
_PROBED_ROWS = 128
_FARTHEST = 1e3  # in typical distances from the middle; float32 blurs the neighbours of a row beyond
_WIDE = 16  # from this many columns on, a dot product is worth its check


def padded(count: int) -> int:
    """`count` rounded up to whole vectors."""
    return -(-count // LANES) * LANES


@dataclass(frozen=True)
class Columns:
    """Candidates, laid out once for many calls of `Costs.fill`."""

    rows: Indices
    blocks: Side


class Costs:
    """What each row would cost if another were its medoid, to about seven digits."""

    def __init__(self, points: Points, metric: Metric) -> None:
        self.points, self.metric = points, metric
        if metric == "precomputed":
            self._side = Side(np.empty((points.n, 0)), np.empty(0))
            self._scale = _unit_scale(_spaced(points.rows).max(axis=0, initial=0))
        else:
            self._side = _on_sphere(points.rows) if metric == "haversine" else _prepared(points.rows, rescale=True)
        self.work = self._side.coordinates.shape[1] / 4 + 4

    def columns(self, candidates: Indices) -> Columns:
        coordinates, lengths = self._side
        rows = candidates.take(np.arange(padded(len(candidates))), mode="clip")
        count, d = len(rows) // LANES, coordinates.shape[1]
        blocks = coordinates.take(rows, axis=0).reshape(count, LANES, d).transpose(0, 2, 1).reshape(count, d * LANES)
        return Columns(rows, Side(blocks, lengths[rows] if len(lengths) else lengths))

    def fill(self, rows: Indices, columns: Columns, out: Table, offset: int = 0) -> None:
        """Write `out[i, offset + j]`, repeating the last candidate up to a whole vector."""
        if self.metric == "precomputed":
            kernels.copy_costs(as_rows(self.points.rows), rows, columns.rows, self._scale, out, offset)
        else:
            form = _FORMS.get(self.metric, kernels.SQUARES)
            kernels.fill_costs(self._side, rows, columns.blocks, form, out, offset)

    def table(self, rows: Indices, columns: Columns) -> Table:
        out = np.empty((len(rows), len(columns.rows)), np.float32)
        self.fill(rows, columns, out)
        return out

    def exact(self, rows: Indices | slice, medoids: Indices) -> Floats:
        """(rows, medoids) in float64 and in the metric's own unit."""
        matrix = self.points.rows
        if self.metric == "precomputed" and not isinstance(rows, slice):
            return matrix[np.ix_(rows, medoids)].astype(np.float64, copy=False)
        return distances_to(matrix[rows], self.centers(medoids), self.metric, medoids)

    def centers(self, medoids: Indices) -> Floats:
        if self.metric == "precomputed":
            return np.empty((len(medoids), 0))
        return self.points.rows[medoids].astype(np.float64, copy=False)


def _spaced(matrix: Matrix) -> Floats:
    return matrix[:: -(-len(matrix) // _PROBED_ROWS)].astype(np.float64)


def _unit_scale(lengths: Floats) -> float:
    """The power of two that brings a typical length to about 1."""
    positive = np.sort(lengths[lengths > 0])
    return math.ldexp(1.0, min(-math.frexp(positive[len(positive) // 2])[1], 600)) if len(positive) else 1.0


def _on_sphere(matrix: Matrix) -> Side:
    """On a sphere of diameter 1, a squared chord is the haversine of its angle."""
    return _prepared(on_unit_sphere(matrix) / 2, rescale=False)


def _prepared(matrix: Matrix, *, rescale: bool) -> Side:
    """The rows centred in float32 where that keeps neighbours apart, and otherwise in float64."""
    probed = _spaced(matrix)
    middle = np.sort(probed, axis=0)[len(probed) // 2]
    reach = np.abs(probed - middle).max(axis=1)
    scale = _unit_scale(reach) if rescale else 1.0
    if len(matrix) > ALWAYS_DOUBLE_ROWS and reach.any():
        gaps = distances_to(probed, probed, "manhattan")
        blurred = np.count_nonzero((gaps > 0) & (gaps < 1e-5 * reach))
        single = np.empty(matrix.shape, np.float32)
        lengths, origin = np.empty(len(matrix), np.float32), middle.astype(matrix.dtype)

        def convert(chunk: tuple[int, int]) -> bool:
            part = single[slice(*chunk)]
            with np.errstate(over="ignore", invalid="ignore"):
                np.multiply(matrix[slice(*chunk)] - origin, scale, out=part)
                np.einsum("ij,ij->i", part, part, out=lengths[slice(*chunk)])
            return bool(np.maximum(part.max(), -part.min()) < _FARTHEST * scale / _unit_scale(reach))

        if blurred < 4 and all(pool.run(convert, pool.chunks(len(matrix), 16 * matrix.shape[1]))):
            return Side(single, lengths if matrix.shape[1] >= _WIDE else lengths[:0])
    return Side(np.multiply(matrix, scale, dtype=np.float64), np.empty(0))
