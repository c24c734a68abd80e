"""k-means|| (Bahmani et al.) over the partitions, and the samples that stand in for all rows.

Random numbers follow from the seed and a chunk's first row, so a task that is run again draws the same.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from partita.choices import Metric
from partita.core.arrays import Floats, Indices, Labels, Matrix
from partita.core.assign import Assigner
from partita.distributed.chunks import Chunk
from partita.distributed.rows import SpreadRows, first_of_each


class Drawn(NamedTuple):
    numbers: Indices  # in the dataset
    matrix: Matrix
    weights: Floats

    def take(self, rows: Indices | slice) -> "Drawn":
        return Drawn(self.numbers[rows], self.matrix[rows], self.weights[rows])


def joined(parts: list[Drawn]) -> Drawn:
    return Drawn(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Candidates:
    """Rough centres that cover the data."""

    rows: Drawn  # each weighs as much as the rows nearest to it
    cost: float
    metric: Metric  # in which a row's cost is its distance


class _Round(NamedTuple):
    masses: Floats
    cost: float
    leaders: Drawn  # with their finishing times as weights


def oversample(rows: SpreadRows, metric: Metric, k: int, seed: int, quotas: list[int]) -> Candidates:
    """Draw each quota of rows in proportion to their cost, and go on until k are distinct or no row costs anything.

    The paper draws each row on its own, for which it needs the total cost first. A race of exponential clocks draws a
    fixed number without it, so a round is one pass.
    """
    found = Drawn(np.empty(0, np.int64), np.empty((0, rows.d)), np.empty(0))
    turn = 0
    while True:
        enough = len(found.numbers) >= k and (turn >= len(quotas) or rows.control.out_of_time())
        quota = 0 if enough else quotas[min(turn, len(quotas) - 1)]
        with rows.control.stage(*np.minimum([turn, turn + 1], len(quotas) + 1) / (len(quotas) + 1)):
            race = partial(_race, found.matrix, metric, quota, (seed, turn))
            masses, cost, leaders = rows.fold(race, partial(_add_rounds, quota))
        grown = joined([found, leaders])
        grown = grown.take(first_of_each(grown.matrix))
        if len(grown.numbers) == len(found.numbers):
            return Candidates(found._replace(weights=masses), cost, metric)
        found, turn = grown, turn + 1


def draw(rows: SpreadRows, size: int, seed: int, candidates: Candidates | None = None) -> Drawn:
    """About `size` rows in row order, weighted so that any sum over them is unbiased.

    Each is as likely as its weight. With `candidates`, outliers and small far groups are sure to be among them.
    """
    per_weight = size / rows.weight if size < rows.n else None
    return joined(rows.fold(partial(_draw, size, per_weight, seed, candidates), list.__add__))


def _weights(chunk: Chunk) -> Floats:
    return np.ones(len(chunk.matrix)) if chunk.weights is None else chunk.weights


def _costs(centers: Matrix, metric: Metric, chunk: Chunk) -> tuple[Labels, Floats, Floats]:
    """Each row's nearest centre, its weight, and its weighted cost."""
    weights = _weights(chunk)
    labels, costs = Assigner(centers.astype(np.float64), metric).nearest(chunk.matrix)
    return labels, weights, costs * weights


def _race(centers: Matrix, metric: Metric, quota: int, seed: tuple[int, int], chunk: Chunk) -> _Round:
    odds, masses = _weights(chunk), np.zeros(len(centers))
    if len(centers):
        labels, weights, odds = _costs(centers, metric, chunk)
        masses += np.bincount(labels, weights, len(centers))
    running = np.flatnonzero(odds if quota else odds[:0])
    clocks = np.random.default_rng([*seed, chunk.first_row]).standard_exponential(len(running))
    with np.errstate(over="ignore"):
        clocks /= odds[running]
    first = np.argpartition(clocks, quota)[:quota] if len(running) > quota else np.arange(len(running))
    leaders = Drawn(chunk.numbers(running[first]), chunk.matrix[running[first]], clocks[first])
    return _Round(masses, float(odds.sum()), leaders)


def _add_rounds(quota: int, earlier: _Round, later: _Round) -> _Round:
    leaders = joined([earlier.leaders, later.leaders])
    first = np.argsort(leaders.weights, kind="stable")[:quota]
    return _Round(earlier.masses + later.masses, earlier.cost + later.cost, leaders.take(first))


def _draw(size: int, per_weight: float | None, seed: int, candidates: Candidates | None, chunk: Chunk) -> list[Drawn]:
    if candidates is None:
        weights = _weights(chunk)
        odds = np.ones(len(weights)) if per_weight is None else weights * per_weight
    else:
        # A quarter of the draws go by cost, a quarter evenly to the candidates, and half by weight.
        masses = candidates.rows.weights
        labels, weights, costs = _costs(candidates.rows.matrix, candidates.metric, chunk)
        shares = 2 / masses.sum() + 1 / (len(masses) * np.where(masses > 0, masses, 1))
        odds = (costs / (candidates.cost or 1.0) + weights * shares[labels]) * (size / 4)
    picked = np.flatnonzero(np.random.default_rng([seed, chunk.first_row]).random(len(odds)) < odds)
    return [Drawn(chunk.numbers(picked), chunk.matrix[picked], weights[picked] / np.minimum(odds[picked], 1))]
