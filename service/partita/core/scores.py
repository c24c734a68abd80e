"""How good a partition is. Every row counts once, and a score is None where it is not defined."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partita.choices import Metric
from partita.core.arrays import Floats, Indices, Labels, Matrix
from partita.core.control import Control
from partita.core.silhouette import silhouette_table
from partita.core.spread import Spread

# By default the silhouette is exact up to this many rows, and scores this many beyond.
SILHOUETTE_ROWS = 20_000


@dataclass(frozen=True)
class Scores:
    silhouette: float | None
    davies_bouldin: float | None
    calinski_harabasz: float | None
    n_scored: int  # the rows that the silhouette used


def evaluate(
    matrix: Matrix, labels: Labels, k: int, metric: Metric, *, sample_size: int | None, seed: int, control: Control
) -> Scores:
    """`sample_size` is None for the default and 0 for all rows. Only a square precomputed matrix is scored."""
    n, silhouette, n_scored = len(matrix), None, 0
    if not _is_partition(labels):
        return Scores(None, None, None, 0)
    if metric != "precomputed" or matrix.shape[1] == n:
        size = SILHOUETTE_ROWS if sample_size is None else sample_size or n
        rows, shares = _stratified(labels, size, seed) if size < n else (np.arange(n), np.ones(n))
        sample = matrix if size >= n else matrix[np.ix_(rows, rows)] if metric == "precomputed" else matrix[rows]
        silhouette = float(np.average(silhouette_values(sample, labels[rows], k, metric, control), weights=shares))
        n_scored = len(rows)
    if metric == "precomputed":
        return Scores(silhouette, None, None, n_scored)
    spread = Spread.of(matrix, labels, k, control)
    return Scores(silhouette, spread.davies_bouldin(), spread.calinski_harabasz(), n_scored)


def silhouette_values(matrix: Matrix, labels: Labels, k: int, metric: Metric, control: Control) -> Floats:
    """Each row's exact width; 0 for a row alone in its cluster, and for all rows if there is one cluster."""
    if np.count_nonzero(np.bincount(labels, minlength=k)) < 2:
        return np.zeros(len(labels))
    return silhouette_table(matrix, [labels], metric, control)[0]


def silhouettes(matrix: Matrix, labelings: Sequence[Labels], metric: Metric, control: Control) -> list[float | None]:
    """The exact mean silhouette of each labeling, for little more than the price of one."""
    defined = [position for position, labels in enumerate(labelings) if _is_partition(labels)]
    if not defined:
        return [None] * len(labelings)
    table = silhouette_table(matrix, [labelings[position] for position in defined], metric, control)
    means = {position: float(widths.mean()) for position, widths in zip(defined, table, strict=True)}
    return [means.get(position) for position in range(len(labelings))]


def davies_bouldin(matrix: Matrix, labels: Labels, k: int) -> float | None:
    return Spread.of(matrix, labels, k).davies_bouldin() if _is_partition(labels) else None


def calinski_harabasz(matrix: Matrix, labels: Labels, k: int) -> float | None:
    return Spread.of(matrix, labels, k).calinski_harabasz() if _is_partition(labels) else None


def _is_partition(labels: Labels) -> bool:
    return 1 < int(np.count_nonzero(np.bincount(labels))) < len(labels)


def _stratified(labels: Labels, size: int, seed: int) -> tuple[Indices, Floats]:
    """About `size` rows, each cluster in proportion but with two at least, and how many rows each stands for."""
    sizes = np.bincount(labels)
    quotas = np.diff(np.round(sizes.cumsum() * (size / len(labels))), prepend=0)
    quotas = np.minimum(np.maximum(quotas, 2), sizes)
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    ranks = np.arange(len(labels)) - (sizes.cumsum() - sizes)[labels[order]]
    rows = np.sort(order[ranks < quotas[labels[order]]])
    return rows, sizes[labels[rows]] / quotas[labels[rows]]
