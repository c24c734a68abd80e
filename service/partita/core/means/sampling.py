"""Samples that stand in for the rows while a search runs."""

from typing import NamedTuple

import numpy as np

from partita.core.arrays import Floats
from partita.core.assign import tally
from partita.core.means.assignment import Assignment
from partita.core.points import Points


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
    return draw(rows, rows.weights, size, rng)


def importance(rows: Assignment, centers: Floats) -> Floats:
    """How much each row can matter: more where it is far from rough `centers`, or shares its centre with few.

    A uniform sample would miss the outliers and small far groups that decide the SSE.
    """
    labels, squared = rows.finish(centers, np.arange(len(centers)))
    totals = tally(labels, squared, rows.weights, len(centers), "sqeuclidean")
    masses = totals.weights
    squared /= totals.sse.sum() or 1.0
    squared += (2 / masses.sum() + 1 / (len(centers) * np.where(masses > 0, masses, 1))).take(labels)
    return squared if rows.weights is None else squared * rows.weights


def draw(rows: Sample, odds: Floats, size: int, rng: np.random.Generator) -> Sample:
    """Up to `size` rows drawn in proportion to `odds`, weighted so that any sum over them is unbiased."""
    if rows.points.n <= size:
        return rows
    running = np.cumsum(odds)
    step = running[-1] / size
    # One draw from each of `size` equal stretches: less noise than independent draws, and safe on sorted rows.
    hits = np.searchsorted(running, np.minimum((np.arange(size) + rng.random(size)) * step, running[-1]))
    picked, counts = np.unique(hits, return_counts=True)
    weights = counts * step / odds[picked] * (1 if rows.weights is None else rows.weights[picked])
    return Sample(Points(rows.points.rows.take(picked, axis=0)), weights)
