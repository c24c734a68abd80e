"""The default fit must find the right clusters, not merely some."""

import csv

import numpy as np
import pytest

from partita.core.control import Control
from partita.core.means.appraisal import halve_clusters, neighbours
from partita.core.means.assignment import Assignment
from partita.core.numbering import matching_order
from partita.core.points import Points
from partita.core.spec import Start
from partita.kernels import hartigan
from tests.core import means_twins as twins
from tests.core.means_twins import cluster


def test_a_hartigan_sweep_matches_its_twin():
    rng = np.random.default_rng(0)
    rows, weights, labels = rng.normal(size=(40, 3)), rng.random(40) + 0.1, np.arange(40, dtype=np.int32) % 9
    state = hartigan.Partition(labels.copy(), np.full((6, 16), np.inf))
    state.table[hartigan.MASS :] = 1
    before = hartigan.restate(rows, weights, state, 9)
    assert before == pytest.approx(twins.sse_of(rows, labels, weights, 9))
    room = hartigan.Room(np.ones(9, np.int8), np.zeros(9, np.int8), np.empty(9))
    change, _ = hartigan.sweep(rows, weights, state, room, -1)
    np.testing.assert_array_equal(state.labels, twins.hartigan_sweep(rows, labels, weights, 9))
    assert before + change == pytest.approx(twins.sse_of(rows, state.labels, weights, 9))


@pytest.mark.parametrize("seed", range(10))
def test_swaps_find_what_trying_every_partition_finds(seed):
    rows = np.random.default_rng(seed).normal(size=(8, 2))
    every = np.array(list(np.ndindex((3,) * 8)))
    members = (every[:, None] == np.arange(3)[:, None]).astype(float)
    explained = ((members @ rows) ** 2).sum(axis=2) / np.maximum(members.sum(axis=2), 1)
    assert cluster(rows, 3, seed=seed).sse == pytest.approx((rows**2).sum() - explained.sum(axis=1).max())


@pytest.mark.parametrize("name", ["s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance", "birch1", "birch2"])
def test_the_default_finds_the_true_clusters(reference_data, name):
    truth = twins.read_csv(reference_data / "sipu" / f"{name}.centroids.csv")
    rows = twins.read_csv(reference_data / "sipu" / (name + (".csv.gz" if "birch" in name else ".csv")))
    assert [twins.centroid_index(cluster(rows, len(truth), seed=seed).centers, truth) for seed in range(3)] == [0] * 3


def test_the_default_is_within_a_thousandth_of_proven_optima(reference_data):
    with (reference_data / "reference.csv").open() as file:
        cases = [case for case in csv.DictReader(file) if case["problem"] == "kmeans"]
    ratios = [
        cluster(twins.read_csv(reference_data / case["file"]), int(case["k"])).sse / float(case["value"])
        for case in cases
    ]
    assert 1 - 1e-5 < min(ratios) <= np.mean(ratios) < 1.001


@pytest.mark.parametrize(("n", "d", "k"), [(40_000, 3, 60), (6000, 80, 70)])
def test_many_separate_groups_are_all_found(n, d, k):
    rows, truth = twins.blobs(n, d, k, spread=60 / d**0.5 * 3)
    assert twins.centroid_index(cluster(rows, k).centers, truth) == 0


def test_a_few_far_rows_are_not_lost_to_sampling():
    rows, truth = twins.blobs(100_000, 2, 3, spread=30)
    far = np.array([[1e4, 0], [0, 1e6], [-1e9, 0]])
    rows[500:503] = far
    assert twins.centroid_index(cluster(rows, 6).centers, np.concatenate([truth, far])) == 0


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_rare_distinct_rows_among_duplicates_each_get_a_cluster(effort):
    rows = np.zeros(50_000)
    rows[[10, 20_000, 49_999]] = 1, 2, 3
    assert cluster(rows, 4, effort=effort).centers.ravel().tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(8))
def test_trim_keeps_centres_off_outliers(seed):
    rows, truth = twins.blobs(200, 2, 4, spread=40)
    rows[:6] = np.random.default_rng(seed).normal(size=(6, 2)) * 1e4
    fitted = cluster(rows, 4, trim=0.03, seed=seed)
    assert twins.squared_distances(truth, fitted.centers).min(axis=1).max() < 0.5
    assert fitted.cost == pytest.approx(np.sort(fitted.distances**2)[:-6].sum())


def test_a_refit_takes_the_numbers_of_matching_centres():
    rows = twins.blobs(1000, 3, 7, spread=30)[0]
    earlier = cluster(rows, 7).centers[[3, 0, 6, 1, 5, 2, 4]]
    np.testing.assert_allclose(cluster(rows[50:], 7, match=earlier).centers, earlier, atol=0.2)


@pytest.mark.parametrize("scale", [1, 1e99, 1e-30])
@pytest.mark.parametrize("d", [1, 3, 8, 21])
def test_halving_finds_the_two_groups_in_each_cluster(d, scale):
    rng = np.random.default_rng(d)
    clusters, sides, weights = rng.integers(3, size=400), rng.random(400) < 0.3, rng.integers(3, size=400).astype(float)
    rows = rng.normal(size=(400, d)) * 0.01 + sides[:, None] * np.eye(d)[clusters % d] + 4 * clusters[:, None]
    rows[clusters == 2] = 8
    rows *= scale
    assignment = Assignment(Points(rows), weights, Control())
    assignment.assign(twins.means(rows, clusters, weights, 3))
    halves, gains = halve_clusters(assignment, rng, Control())
    for j in (0, 1):
        own, center = clusters == j, assignment.centers[j]
        means = twins.means(rows[own], sides[own].astype(int), weights[own], 2)
        found = center + halves[j]
        np.testing.assert_allclose(found[found[:, j % d].argsort()], means, atol=1e-9 * scale)
        before, after = (twins.squared_distances(rows[own], centers).min(axis=1) for centers in (center[None], means))
        assert gains[j] == pytest.approx(weights[own] @ (before - after), rel=1e-9, abs=0)
    assert gains[2] == 0


def test_neighbours_know_what_a_merge_costs():
    rng = np.random.default_rng(0)
    centers, masses = rng.normal(size=(9, 4)), rng.random(9) ** 3
    nearest, partners, rises = neighbours(centers, masses, Control())
    for j in range(9):
        pairs = [[j, other] for other in range(9) if other != j]
        merged = [np.average(centers[pair], axis=0, weights=masses[pair]) for pair in pairs]
        costs = [
            masses[pair] @ ((centers[pair] - mean) ** 2).sum(axis=1) for pair, mean in zip(pairs, merged, strict=True)
        ]
        assert (partners[j], rises[j]) == (pairs[np.argmin(costs)][1], pytest.approx(min(costs)))
        assert nearest[j] == twins.squared_distances(centers[[j]], centers).argsort()[0, 1]


def test_the_default_finds_overlapping_groups_of_unequal_size_in_many_columns():
    rng = np.random.default_rng(0)
    truth, groups = rng.normal(size=(12, 24)), rng.choice(12, 30_000, p=np.arange(1, 13) / 78)
    rows = truth[groups] + rng.normal(size=(len(groups), 24))
    from_truth = cluster(rows, 12, start=Start(centers=truth)).sse
    assert max(cluster(rows, 12, seed=seed).sse for seed in range(5)) < from_truth * 1.0001


@pytest.mark.parametrize(
    "start", [Start(indices=np.array([19_999, 10_000, 0])), Start(labels=2 - np.arange(20_000, dtype=np.int32) // 7000)]
)
def test_a_start_refers_to_all_rows_when_a_sample_is_fitted(start):
    rows = np.arange(20_000) // 7000 * 100 + np.random.default_rng(0).normal(size=20_000)
    np.testing.assert_allclose(cluster(rows, 3, effort="fast", start=start).centers[:, 0], [200, 100, 0], atol=0.2)


@pytest.mark.parametrize(("k", "d", "step"), [(1, 2, 1e-9), (60, 2, 1e-9), (60, 2, 1), (400, 70, 1e-9)])
def test_matching_takes_the_closest_pairs_first(k, d, step):
    centers, earlier = np.round(np.random.default_rng(0).normal(size=(2, k, d)) / step) * step
    gaps, expected = twins.squared_distances(earlier, centers), np.empty(k, int)
    for _ in range(k):
        number, center = np.unravel_index(gaps.argmin(), gaps.shape)
        expected[number], gaps[number], gaps[:, center] = center, np.inf, np.inf
    np.testing.assert_array_equal(matching_order(centers, earlier), expected)


@pytest.mark.parametrize("init", ["farthest", "random-partition", "k-means++"])
def test_trim_leaves_no_cluster_empty_among_few_distinct_rows(init):
    rows = np.repeat([0, 1, 2, 50, 90], [10, 10, 10, 1, 1])
    fitted = cluster(rows, 5, trim=0.1, init=init)
    assert (sorted(fitted.sizes), fitted.converged) == ([1, 1, 10, 10, 10], True)


@pytest.mark.parametrize("algorithm", ["kmeans", "kmedoids"])
def test_rows_of_one_direction_are_one_row_to_cosine(algorithm):
    rows = np.concatenate([np.outer(np.arange(1.0, 50), [1, 2, 3]), [[1, 0, 0]]])
    fitted = cluster(rows / np.linalg.norm(rows, axis=1, keepdims=True), 3, metric="cosine", algorithm=algorithm)
    assert (sorted(fitted.sizes), [warning.code for warning in fitted.warnings]) == ([1, 49], ["few_distinct_rows"])
