"""Refining k-means centres with new rows, when the old rows are gone."""

from typing import NamedTuple

import numpy as np

from partita.choices import Metric
from partita.core.arrays import Floats, Labels, Matrix
from partita.core.assign import from_squared, tally
from partita.core.control import Control
from partita.core.means.assignment import Assignment, Sums
from partita.core.means.minibatch import absorb
from partita.core.points import Points

_MAX_ROUNDS = 20


class Updated(NamedTuple):
    centers: Floats
    cluster_weights: Floats
    cluster_sse: Floats
    radii: Floats  # upper bounds, since the old rows cannot be measured again
    labels: Labels  # of the new rows
    distances: Floats


def update_centers(
    matrix: Matrix,
    weights: Floats | None,
    centers: Floats,
    cluster_weights: Floats,
    cluster_sse: Floats,
    radii: Floats,
    metric: Metric,
    control: Control,
) -> Updated:
    """Lloyd's iteration over the new rows, with each cluster's old rows staying in it as one mass at their mean."""
    spherical, rows = metric == "cosine", Assignment(Points(matrix), weights, control)
    old_means = np.array(centers, np.float64)
    if spherical:
        # The mean of unit rows lies inside the sphere, by as much as their spread says.
        old_means *= (1 - cluster_sse / (2 * np.where(cluster_weights > 0, cluster_weights, np.inf)))[:, None]
    moved = np.array(centers, np.float64)
    for done in range(_MAX_ROUNDS):
        sums = rows.assign(moved)
        if not sums.changed or control.out_of_time(done / _MAX_ROUNDS):
            break
        residuals = sums.residuals + cluster_weights[:, None] * (old_means - moved)
        moved = absorb(moved, cluster_weights, Sums(residuals, sums.weights, sums.costs, sums.counts, True), spherical)
    labels, squared = rows.finish(moved, np.arange(len(moved)))
    distances = from_squared(squared, metric)
    new = tally(labels, distances, weights, len(moved), metric, squared)
    old_sse = cluster_sse + cluster_weights * (
        _squared_lengths(old_means - moved) - _squared_lengths(old_means - centers)
    )
    reach = np.sqrt(2 * radii if spherical else radii**2) + np.sqrt(_squared_lengths(moved - centers))
    radii = np.maximum(from_squared(reach**2, metric), new.radii)
    return Updated(moved, cluster_weights + new.weights, np.maximum(old_sse, 0) + new.sse, radii, labels, distances)


def _squared_lengths(vectors: Floats) -> Floats:
    return np.einsum("ij,ij->i", vectors, vectors)
