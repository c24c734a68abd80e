"""Blocks of rows in model space, as the workers hold them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from partita.core.arrays import Floats, Indices, Matrix
from partita.core.control import Control
from partita.core.means.assignment import Assignment, Sums
from partita.core.points import Points
from partita.distributed.learning import features_of
from partita.distributed.partitions import Partition
from partita.tables import FeaturePlan


def held_bytes(n: int, d: int, itemsize: int = 8) -> int:
    """About what rows take with the kernels' layout, labels and bounds."""
    return n * (d * (itemsize + 4) + 32)


class Chunk:
    """What it remembers of the last assignment only saves work: a copy that lacks it gives the same bits."""

    def __init__(self, matrix: Matrix, weights: Floats | None, first_row: int, kept: Indices | None) -> None:
        self.matrix, self.weights, self.first_row, self._kept = matrix, weights, first_row, kept
        self._assignment: Assignment | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Chunk, (self.matrix, self.weights, self.first_row, self._kept)

    def __sizeof__(self) -> int:
        return held_bytes(len(self.matrix), self.matrix.shape[1], self.matrix.itemsize)

    def numbers(self, rows: Indices) -> Indices:
        """The numbers in the dataset of these rows of the matrix."""
        return self.first_row + (rows if self._kept is None else self._kept[rows])

    @contextmanager
    def assigned(self, centers: Floats) -> Iterator[tuple[Assignment, Sums]]:
        """Both are overwritten by the next call, so they are for use inside."""
        with self._lock:
            assignment, self._assignment = self._assignment, None  # an interrupted one is not used again
            if assignment is None:
                assignment = Assignment(Points(self.matrix), self.weights, Control())
                sums = assignment.assign(np.array(centers))
            else:
                assignment.assign(np.array(centers))
                sums = assignment.recount()  # running sums would differ in their last digits
            yield assignment, sums
            self._assignment = assignment


@dataclass(frozen=True)
class Chunks:
    """A partition that is taken to model space as it is read."""

    partition: Partition
    plan: FeaturePlan

    def __iter__(self) -> Iterator[Chunk]:
        for block in self.partition:
            rows = features_of(self.plan, block)
            if len(rows.matrix):
                yield Chunk(rows.matrix, rows.weights, block.first_row, rows.kept)
