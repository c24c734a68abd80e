import numpy as np
import pytest

from partita.core.control import Control
from partita.core.seeding import Space, pick_rows
from partita.core.spec import Start
from partita.core.trimming import trimmed_weights
from partita.kernels import seeding as kernels
from tests.core import means_twins as twins
from tests.core.means_twins import cluster

INITS = ["k-means++", "k-means||", "random", "farthest"]


def pick(rows, k, init, rng, weights=None, **options):
    space = Space.of_squared_distances(np.array(rows, float).reshape(len(rows), -1), weights)
    return pick_rows(space, k, init, rng, Control(), **options).tolist()


def test_kernels_match_numpy():
    rng = np.random.default_rng(0)
    rows, (closest, weights) = rng.normal(size=(45, 13)), rng.random((2, 45))
    costs = Space.of_squared_distances(rows, None).costs(np.array([3, 8]), 0, 45)
    np.testing.assert_array_equal(costs, twins.squared_distances(rows, rows[[3, 8]]).T)
    scores, shares, drawn = np.empty(2), np.sort(rng.random(30)), np.empty(30, np.int64)
    kernels.score_trials(costs, closest * 30, weights, scores)
    np.testing.assert_allclose(scores, np.minimum(costs, closest * 30) @ weights)
    assert kernels.draw_rows(closest * weights, shares, drawn)
    running = np.cumsum(closest * weights)
    np.testing.assert_array_equal(drawn, np.searchsorted(running, shares * running[-1], side="right"))


def test_the_papers_seeding_draws_by_squared_distance():
    rng = np.random.default_rng(0)
    rows = [[0, 0], [1, 0], [5, 0], [0, 5], [3, 4], [8, 0]]
    seconds = [pick(rows, 2, "k-means++", rng, given=[0], trials=1)[1] for _ in range(5000)]
    np.testing.assert_allclose(np.bincount(seconds) / 5000, np.array([0, 1, 25, 25, 25, 64]) / 140, atol=0.02)
    assert 0 not in seconds


def test_greedy_seeding_starts_lower_than_the_papers():
    rows = twins.blobs(500, 2, 15, spread=30)[0]
    costs = [
        [cluster(rows, 15, max_iter=0, init_trials=trials, seed=seed).sse for seed in range(10)] for trials in (None, 1)
    ]
    assert np.mean(costs[0]) < np.mean(costs[1])


@pytest.mark.parametrize("init", INITS)
def test_seeds_are_different_rows_of_some_weight(init):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(40, 2)), (np.arange(40) % 2).astype(float)
    picked = pick(rows, 20, init, rng, weights, given=[7, 3])
    assert picked[:2] == [7, 3]
    assert sorted(picked) == list(range(1, 40, 2))


@pytest.mark.parametrize("init", ["k-means++", "k-means||", "farthest"])
def test_spreading_seedings_find_far_groups(init):
    rows, truth = twins.blobs(2000, 5, 8, spread=1000)
    assert twins.centroid_index(cluster(rows, 8, init=init, max_iter=0).centers, truth) == 0


def test_random_partition_starts_near_the_overall_mean():
    rows = np.random.default_rng(0).normal(size=(3000, 2))
    assert np.abs(cluster(rows, 3, init="random-partition", max_iter=0).centers).max() < 0.15


def test_more_starts_keep_the_best():
    rows = twins.blobs(400, 2, 12)[0]
    costs = [cluster(rows, 12, init="random", n_init=n_init).sse for n_init in (1, 4, 30)]
    assert costs[0] >= costs[1] >= costs[2]
    assert costs[0] > costs[2]


@pytest.mark.parametrize("effort", ["plain", "balanced"])
@pytest.mark.parametrize(
    "start",
    [
        Start(centers=np.array([[9.0], [2.0]])),
        Start(indices=np.array([3, 0])),
        Start(labels=np.array([1, 1, 0, 0], np.int32)),
    ],
)
def test_a_start_sets_the_order(start, effort):
    assert cluster([0, 1, 10, 11], 2, start=start, effort=effort).centers.tolist() == [[10.5], [0.5]]


def test_trimming_takes_whole_rows_unless_weights_are_fractions():
    costs = np.array([1.0, 9, 5, 7])
    assert trimmed_weights(costs, None, 0.6).tolist() == [1, 0, 1, 0]
    assert trimmed_weights(costs, np.array([4.0, 1, 2, 3]), 0.25).tolist() == [4, 0, 2, 2]
    assert trimmed_weights(costs, np.full(4, 0.25), 0.375).tolist() == [0.25, 0, 0.25, 0.125]
