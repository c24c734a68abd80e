"""What cutting each cluster in two would save, and what merging it with another would cost."""

import numpy as np

from partita.core import pool
from partita.core.arrays import Floats, Indices
from partita.core.control import Control
from partita.core.means.assignment import Assignment
from partita.kernels import halving
from partita.kernels.rows import as_rows
from partita.kernels.seeding import squared_distances

_POWER_STEPS = 3


def halve_clusters(rows: Assignment, rng: np.random.Generator, control: Control) -> tuple[Floats, Floats]:
    """The offsets (k, 2, d) from each centre to the means of its cluster's halves, and the SSE that they would save."""
    n, (k, d) = rows.points.n, rows.centers.shape
    order = np.argsort(rows.labels.astype(np.min_scalar_type(k)), kind="stable")
    starts = np.concatenate([[0], np.bincount(rows.labels, minlength=k).cumsum()])
    members = halving.Members(order, starts.astype(np.int64), rng.uniform(-0.5, 0.5, (n,)))
    halves, gains, rounds = np.zeros((k, 2, d)), np.zeros(k), min(d, _POWER_STEPS)
    weighted = as_rows(rows.points.rows, rows.weights)
    pool.run(
        lambda chunk: halving.halve(weighted, rows.centers, members, rounds, *chunk, halves, gains),
        pool.chunks(k, n / k * (d + 16) * 2 * rounds),
        control,
    )
    return halves, gains


def neighbours(centers: Floats, masses: Floats, control: Control) -> tuple[Indices, Indices, Floats]:
    """For each cluster: the nearest, the one whose merging raises the SSE least (Ward's criterion), and that rise."""
    k, d = centers.shape
    (nearest, partners), rises, rows = np.empty((2, k), np.int64), np.empty(k), as_rows(centers)

    def appraise(chunk: tuple[int, int]) -> None:
        own, costs = np.arange(*chunk), np.empty((chunk[1] - chunk[0], k))
        squared_distances(rows, 0, centers[own], costs)
        itself = own[:, None] == np.arange(k)
        nearest[own] = np.where(itself, np.inf, costs).argmin(axis=1)
        costs *= masses[own, None] * (masses / (masses[own, None] + masses + 1e-300))
        costs[itself | (masses <= 0)] = np.inf
        partners[own], rises[own] = costs.argmin(axis=1), costs.min(axis=1)

    pool.run(appraise, pool.chunks(k, k * (d + 32)), control)
    return nearest, partners, rises
