"""The few rows that are kept beside a model, for its plots and its clusters' profiles."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from partita.core.arrays import Floats, Indices, Labels, Matrix
from partita.model import Model, dump_json

_PREFIX = struct.Struct("<II")  # version, length of the header
_VERSION = 1


@dataclass(frozen=True)
class Typical:
    """The rows nearest to their centres, by cluster and then by distance."""

    places: Indices  # in the sample
    numbers: list[int | None]  # in the input, where that is known
    names: list[str]
    cells: Any  # one line for each row, as a matrix or as lists


@dataclass(frozen=True)
class Sample:
    """An even draw from each cluster, and its nearest and farthest rows. An imported model's sample is empty."""

    rows: Matrix  # (m, d) in model space; with precomputed distances, (m, m) or, past the limit, (m, 0)
    labels: Labels
    distances: Floats
    shares: Floats  # how many rows each stands for: 0 for one that is here only as nearest or farthest
    weights: Floats  # each row's own
    typical: Typical

    @classmethod
    def empty(cls, width: int) -> "Sample":
        none, typical = np.empty(0), Typical(np.empty(0, np.int64), [], [], [])
        return cls(np.empty((0, width)), np.empty(0, np.int32), none, none, none, typical)

    @property
    def drawn(self) -> Indices:
        """The places of the rows that estimates may use."""
        return np.flatnonzero(self.shares)

    def is_all_of(self, model: Model) -> bool:
        return 0 < len(self.drawn) == model.sizes.sum()

    def to_bytes(self) -> bytes:
        typical = vars(self.typical)
        cells = typical["cells"]
        if isinstance(cells, np.ndarray) and np.array_equal(cells, self.rows[self.typical.places]):
            typical = typical | {"cells": None}  # as JSON, wide rows would cost more than all the rest
        header = dump_json({"shape": self.rows.shape, "dtype": self.rows.dtype.str, "typical": typical})
        header += b" " * (-len(header) % 8)
        figures = np.array([self.labels, self.distances, self.shares, self.weights], "<f8")
        rows = np.ascontiguousarray(self.rows)
        return b"".join([_PREFIX.pack(_VERSION, len(header)), header, figures.data, rows.data])

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Sample":
        start = _PREFIX.size + _PREFIX.unpack_from(packed)[1]
        header = orjson.loads(packed[_PREFIX.size : start])
        count, typical = header["shape"][0], header["typical"]
        labels, distances, shares, weights = np.frombuffer(packed, "<f8", 4 * count, start).reshape(4, count)
        rows = np.frombuffer(packed[start + 32 * count :], header["dtype"]).reshape(header["shape"])
        typical["places"] = np.array(typical["places"], np.int64)
        if typical["cells"] is None:
            typical["cells"] = orjson.loads(dump_json(rows[typical["places"]]))  # a float32 keeps its short spelling
        return cls(rows, labels.astype(np.int32), distances, shares, weights, Typical(**typical))
