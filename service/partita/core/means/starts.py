"""The first centres of a k-means fit: given by the caller, or seeded."""

import numpy as np

from partita.core.arrays import Floats, Labels
from partita.core.assign import cluster_means
from partita.core.control import Control
from partita.core.means.lloyd import unit_length
from partita.core.means.sampling import Sample
from partita.core.seeding import Space, pick_rows
from partita.core.spec import FitSpec, Start


def seed_centers(rows: Sample, spec: FitSpec, rng: np.random.Generator, control: Control) -> Floats:
    matrix, start = rows.points.rows, spec.start or Start()
    given = () if start.indices is None else start.indices
    if start.centers is not None:
        centers = np.array(start.centers, np.float64)
    elif start.labels is not None:
        centers = _means(rows, start.labels, spec.k)
    elif spec.init == "random-partition":
        centers = _means(rows, rng.permutation(len(matrix)).astype(np.int32) % spec.k, spec.k)
        centers[: len(given)] = matrix[np.asarray(given, np.int64)]
    else:
        space = Space.of_squared_distances(matrix, rows.weights)
        picked = pick_rows(space, spec.k, spec.init, rng, control, given=given, trials=spec.init_trials, trim=spec.trim)
        return matrix[picked].astype(np.float64)
    if spec.metric == "cosine":
        return unit_length(centers, np.tile(matrix[0].astype(np.float64), (spec.k, 1)))
    return centers


def _means(rows: Sample, labels: Labels, k: int) -> Floats:
    means = cluster_means(rows.points.rows, labels, rows.weights, k)
    # A group of weightless rows still says where its centre should start.
    return (
        np.where(np.isnan(means), cluster_means(rows.points.rows, labels, None, k), means)
        if np.isnan(means).any()
        else means
    )
