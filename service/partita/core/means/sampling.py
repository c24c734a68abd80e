"""Samples that stand in for the rows while a search runs."""

from typing import NamedTuple

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats
from partita.core.assign import tally
from partita.core.control import Control
from partita.core.means.assignment import Assignment
from partita.core.points import Points
from partita.core.seeding import spaced_draws


class Sample(NamedTuple):
    points: Points
    weights: Floats | None


def plain_sample(rows: Sample, size: int, rng: np.random.Generator) -> Sample:
    """About `size` rows, each as likely as its weight."""
    if rows.points.n <= size:
        return rows
    if rows.weights is None:
        picked = np.sort(rng.choice(rows.points.n, size, replace=False, shuffle=False))
        return Sample(Points(rows.points.rows.take(picked, axis=0)), None)
    return _weighted_sample(rows, rows.weights, size, rng)


def important_samples(
    rows: Sample, rough: Floats, sizes: tuple[int, int], rng: np.random.Generator, control: Control
) -> list[Sample]:
    """Samples of these sizes that favour rows which are far from `rough` centres, or share their centre with few.

    A uniform sample would miss the outliers and small far groups that decide the SSE.
    """
    labels, odds = Assignment(*rows, control).finish(rough, np.arange(len(rough)))
    totals = tally(labels, odds, rows.weights, len(rough), "sqeuclidean")
    cost, masses = totals.sse.sum() or 1.0, totals.weights
    floors = 2 / masses.sum() + 1 / (len(rough) * np.where(masses > 0, masses, 1))

    def squared_to_odds(chunk: tuple[int, int]) -> None:
        part = odds[slice(*chunk)]
        part /= cost
        part += floors.take(labels[slice(*chunk)], mode="clip")
        if rows.weights is not None:
            part *= rows.weights[slice(*chunk)]

    pool.run(squared_to_odds, pool.chunks(len(odds), 64), control)
    return [_weighted_sample(rows, odds, size, rng) for size in sizes]


def _weighted_sample(rows: Sample, odds: Floats, size: int, rng: np.random.Generator) -> Sample:
    """Up to `size` rows drawn in proportion to `odds`, weighted so that any sum over them is unbiased."""
    if rows.points.n <= size:
        return rows
    picked, stands_for = spaced_draws(odds, size, rng)
    weights = stands_for if rows.weights is None else stands_for * rows.weights[picked]
    return Sample(Points(rows.points.rows.take(picked, axis=0)), weights)
