"""All rows of a dataset in model space, and the passes that Lloyd's iteration and the final count make over them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from partita.choices import Metric
from partita.core.arrays import Floats, Indices, Labels, Matrix
from partita.core.assign import EUCLIDEAN_FAMILY, Assigner, Tally, from_squared, tally
from partita.core.means.assignment import FarRows, Sums
from partita.distributed.chunks import Chunk, Chunks, held_bytes
from partita.distributed.cluster import Workers
from partita.distributed.learning import Learnt, narrowed
from partita.distributed.partitions import Partition

_Nearest = dict[int, tuple[float, int]]  # for each cluster, a row's distance and its number


class NoRowToSpare(Exception):
    """A centre has no rows, and every row lies on another."""


class _Pass(NamedTuple):
    sums: Sums
    digest: bytes  # of the labels: only the driver can tell whether they changed, as a worker may be new


class _Count(NamedTuple):
    totals: Tally
    labels: list[tuple[Indices, Labels]]


class SpreadRows:
    """`Assignable`, for rows that are spread over the workers."""

    def __init__(self, workers: Workers, partitions: Sequence[Partition], learnt: Learnt) -> None:
        plan = learnt.plan
        self.control, self.metric = workers.control, plan.metric
        self.n_given, self.n, self.d = sum(partition.n_rows for partition in partitions), learnt.n_kept, plan.width
        self.weight, self._workers = learnt.weight, workers
        self._partitions = workers.keep(
            [Chunks(partition, plan) for partition in narrowed(partitions, plan.selection)],
            [held_bytes(partition.n_rows, plan.width) for partition in partitions],
        )
        self._centers, self._digest = np.empty((0, self.d)), b""

    def fold(self, function: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any]) -> Any:
        return self._workers.fold(self._partitions, function, merge)

    def assign(self, centers: Floats) -> Sums:
        with self.control.stage(0, 0):  # progress is by the iteration
            sums, digest = self.fold(partial(_assign, centers), _add_passes)
        changed, self._centers, self._digest = digest != self._digest, centers, digest
        return replace(sums, changed=changed)

    def farthest(self, count: int) -> FarRows:
        with self.control.stage(0, 0):
            found = self.fold(partial(_farthest, self._centers, count), partial(_farther, self._centers, count))
        if not len(found.rows):
            raise NoRowToSpare
        return found

    def count(self, centers: Floats, *, with_labels: bool) -> tuple[Tally, Labels | None]:
        """Each cluster's totals, and if asked a label for every row of the dataset."""
        found: _Count = self.fold(partial(_count, centers, self.metric, with_labels), _add_counts)
        if not with_labels:
            return found.totals, None
        labels = np.full(self.n_given, -1, np.int32)
        for numbers, part in found.labels:
            labels[numbers] = part
        return found.totals, labels

    def nearest_rows(self, centers: Floats, clusters: Indices) -> Indices:
        """The number of the most central row of each of these clusters, none of which is empty."""
        found = self.fold(partial(_nearest_rows, centers, self.metric, clusters), _nearer)
        return np.array([number for _, number in found.values()])

    def total_distances(self, rivals: Sequence[Floats]) -> Floats:
        """For each set of medoids, its cost over all rows."""
        return self.fold(partial(_total_distances, rivals, self.metric), np.add)


def _assign(centers: Floats, chunk: Chunk) -> _Pass:
    with chunk.assigned(centers) as (assignment, sums):
        copy = Sums(sums.residuals.copy(), sums.weights.copy(), sums.costs.copy(), sums.counts.copy(), True)
        labels = assignment.labels if chunk.weights is None else assignment.labels[chunk.weights > 0]
        return _Pass(copy, hashlib.sha256(labels.astype(np.min_scalar_type(len(centers))).data).digest())


def _add_passes(earlier: _Pass, later: _Pass) -> _Pass:
    a, b = earlier.sums, later.sums
    sums = Sums(a.residuals + b.residuals, a.weights + b.weights, a.costs + b.costs, a.counts + b.counts, True)
    return _Pass(sums, hashlib.sha256(earlier.digest + later.digest).digest())


def _farthest(centers: Floats, count: int, chunk: Chunk) -> FarRows:
    with chunk.assigned(centers) as (assignment, _):
        return assignment.farthest(count)


def _farther(centers: Floats, count: int, earlier: FarRows, later: FarRows) -> FarRows:
    rows, labels = np.concatenate([earlier.rows, later.rows]), np.concatenate([earlier.labels, later.labels])
    weights = np.concatenate([earlier.weights, later.weights])
    order = np.argsort(-np.square(rows - centers[labels]).sum(axis=1), kind="stable")
    picked = order[first_of_each(rows[order])[:count]]
    return FarRows(rows[picked], labels[picked], weights[picked])


def first_of_each(matrix: Matrix) -> Indices:
    """The rows that differ from all before them."""
    return np.sort(np.unique(matrix + 0.0, axis=0, return_index=True)[1])


def _tally(centers: Floats, metric: Metric, chunk: Chunk) -> tuple[Tally, Labels]:
    assigner, squared = Assigner(centers, metric), None
    if metric in EUCLIDEAN_FAMILY:
        labels, squared = assigner.nearest_squared(chunk.matrix)
        distances = from_squared(squared, metric)
    else:
        labels, distances = assigner.nearest(chunk.matrix)
    return tally(labels, distances, chunk.weights, len(centers), metric, squared), labels


def _count(centers: Floats, metric: Metric, with_labels: bool, chunk: Chunk) -> _Count:
    totals, labels = _tally(centers, metric, chunk)
    return _Count(totals, [(chunk.numbers(np.arange(len(labels))), labels)] if with_labels else [])


def _add_counts(earlier: _Count, later: _Count) -> _Count:
    a, b = earlier.totals, later.totals
    totals = Tally(a.sizes + b.sizes, a.weights + b.weights, a.sse + b.sse, a.costs + b.costs, a.radii.clip(b.radii))
    return _Count(totals, earlier.labels + later.labels)


def _nearest_rows(centers: Floats, metric: Metric, clusters: Indices, chunk: Chunk) -> _Nearest:
    labels, distances = Assigner(centers, metric).nearest(chunk.matrix)
    members = np.flatnonzero(np.isin(labels, clusters))
    members = members[np.argsort(distances[members], kind="stable")]
    rows = members[np.unique(labels[members], return_index=True)[1]]
    return dict(zip(labels[rows].tolist(), zip(distances[rows], chunk.numbers(rows), strict=True), strict=True))


def _nearer(earlier: _Nearest, later: _Nearest) -> _Nearest:
    return earlier | {cluster: min(row, earlier.get(cluster, row)) for cluster, row in later.items()}


def _total_distances(rivals: Sequence[Floats], metric: Metric, chunk: Chunk) -> Floats:
    return np.array([_tally(centers, metric, chunk)[0].costs.sum() for centers in rivals])
