"""The screens and running sums must agree with float64 NumPy on every row, whatever the numbers."""

import numpy as np
import pytest

from partita.core import screens
from partita.core.assign import Assigner, cluster_means, tally
from partita.core.control import Control
from partita.core.distinct import distinct_rows
from partita.core.means.assignment import Assignment
from partita.core.points import Points
from tests.core import means_twins as twins

SHAPES = [(700, 1, 3), (900, 2, 70), (500, 7, 1), (600, 19, 9), (400, 64, 5), (500, 33, 40), (300, 100, 130)]
SCREENED = [(*shape, True) for shape in SHAPES] + [(*shape, False) for shape in SHAPES[3:]] + [(900, 128, 300, False)]

DISTORTIONS = {
    "plain": lambda rows, rng: rows,
    "float32": lambda rows, rng: rows.astype(np.float32),
    "offset": lambda rows, rng: rows + 1e9,
    "tiny": lambda rows, rng: rows * 2.0**-100,
    "huge": lambda rows, rng: rows * 2.0**200,
    "ties": lambda rows, rng: rows.round(),
    "two far groups": lambda rows, rng: rows + 1e7 * rng.integers(2, size=(len(rows), 1)),
    "outliers": lambda rows, rng: (
        rows * 10.0 ** (rng.integers(90, size=(len(rows), 1)) * (rng.random((len(rows), 1)) < 0.1))
    ),
    "every scale": lambda rows, rng: rows * 10.0 ** rng.integers(-40, 40, size=(len(rows), 1)),
    "one loud column": lambda rows, rng: rows * np.where(np.arange(rows.shape[1]) == 0, 1e5, 1),
}


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize(("n", "d", "k", "narrow"), SCREENED)
def test_labels_and_sums_follow_moving_centres(n, d, k, narrow, distortion, monkeypatch):
    monkeypatch.setattr(screens, "_is_narrow", lambda *shape, **options: narrow)
    rng = np.random.default_rng(n + d)
    rows = DISTORTIONS[distortion](rng.normal(size=(n, d)), rng)
    weights = rng.integers(4, size=n).astype(float)
    assignment, centers = Assignment(Points(rows), weights, Control()), rows[:k].astype(float)
    for step in [0, 0.3, 0.01, 0.01, 1, 1e-6, 0]:
        centers = centers + step * (rng.random((k, 1)) < 0.5) * (rows[rng.integers(n, size=k)] - centers)
        sums = assignment.assign(centers)
        every = twins.squared_distances(rows, centers)
        labels = every.argmin(axis=1)
        np.testing.assert_array_equal(assignment.labels, labels)
        np.testing.assert_array_equal(sums.counts, np.bincount(labels, weights > 0, k))
        costs = np.bincount(labels, weights * every.min(axis=1), k)
        np.testing.assert_allclose(sums.costs, costs, rtol=1e-8)
        residuals = np.zeros((k, d))
        np.add.at(residuals, labels, weights[:, None] * (rows - centers[labels]))
        assert (np.abs(sums.residuals - residuals) <= 1e-9 * np.sqrt(costs * sums.weights)[:, None]).all()

    order = rng.permutation(k)
    labels, squared = assignment.finish(centers, order)
    np.testing.assert_array_equal(labels, every[:, order].argmin(axis=1))
    np.testing.assert_array_equal(squared, every.min(axis=1))
    once = Assignment(Points(rows), None, Control()).finish(centers, order)
    np.testing.assert_array_equal(once, (labels, squared))


@pytest.mark.parametrize(("n", "d", "k"), [(9000, 3, 40), (1500, 40, 1000)])
def test_a_row_gets_the_same_answer_alone_as_in_a_batch(n, d, k):
    rows = np.random.default_rng(0).integers(5, size=(n, d)).astype(float)
    assigner = Assigner(rows[:k], "euclidean")
    labels, distances = assigner.nearest(rows)
    for i in range(0, n, 37):
        assert assigner.nearest(rows[i : i + 1]) == (labels[i], distances[i])
        assert labels[i] == twins.nearest(rows[i : i + 1], rows[:k])


def test_top_ranks_every_centre():
    rows, centers = twins.blobs(200, 3, 6)
    labels, distances = Assigner(centers, "euclidean").top(rows, 4)
    every = np.sqrt(twins.squared_distances(rows, centers))
    np.testing.assert_array_equal(labels, every.argsort(axis=1)[:, :4])
    np.testing.assert_array_equal(distances, np.sort(every, axis=1)[:, :4])


def test_tally_and_means_add_up_each_cluster():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(100, 11)), rng.integers(3, size=100, dtype=np.int32)
    distances, weights = rng.random((2, 100))
    totals = tally(labels, distances, weights, 4, "euclidean")
    np.testing.assert_array_equal(totals.sizes, np.bincount(labels, minlength=4))
    np.testing.assert_allclose(totals.weights, np.bincount(labels, weights, 4))
    np.testing.assert_allclose(totals.costs, np.bincount(labels, weights * distances, 4))
    np.testing.assert_allclose(totals.sse, np.bincount(labels, weights * distances**2, 4))
    np.testing.assert_array_equal(totals.radii, [distances[labels == j].max(initial=0) for j in range(4)])
    means = cluster_means(rows, labels, weights, 4)
    np.testing.assert_allclose(means[:3], twins.means(rows, labels, weights, 3))
    assert np.isnan(means[3]).all()


@pytest.mark.parametrize("limit", [1, 5, 100])
def test_distinct_rows_are_the_first_of_each_kind(limit):
    rng = np.random.default_rng(0)
    rows, weights = rng.integers(-1, 2, size=(300, 3)) * rng.choice([-1.0, 1.0], (300, 3)), rng.integers(2, size=300)
    firsts = {}
    for i in np.flatnonzero(weights):
        firsts.setdefault(tuple(rows[i]), i)
    assert distinct_rows(Points(rows), weights.astype(float), limit).tolist() == list(firsts.values())[:limit]
