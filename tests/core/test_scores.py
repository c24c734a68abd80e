import numpy as np
import pytest
from sklearn import metrics as sklearn

from partita.core import scores
from partita.core.control import Control
from tests.core import medoid_twins as twins


def evaluate(rows, labels, metric="euclidean", sample_size=None, seed=0):
    rows, labels = np.asarray(rows, float).reshape(len(rows), -1), np.asarray(labels, np.int32)
    return scores.evaluate(
        rows, labels, labels.max() + 2, metric, sample_size=sample_size, seed=seed, control=Control()
    )


def labels_for(n, k, seed=0):
    return np.random.default_rng(seed).integers(k, size=n, dtype=np.int32)


def test_the_silhouette_by_hand():
    widths = scores.silhouette_values(np.array([[0.0], [2], [10]]), np.array([0, 0, 1]), 2, "euclidean", Control())
    assert widths.tolist() == [0.8, 0.75, 0]
    assert evaluate([0, 2, 10], [0, 0, 1]).silhouette == pytest.approx(1.55 / 3, rel=1e-15)


@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 1, 2], [2, 2, 2]])
def test_one_cluster_or_one_for_each_row_has_no_scores(labels):
    assert evaluate([0, 2, 10], labels) == scores.Scores(None, None, None, 0)


def test_clusters_of_equal_rows():
    assert evaluate([1, 1, 5, 5], [0, 0, 1, 1]) == scores.Scores(1, 0, None, 4)


@pytest.mark.parametrize(("n", "d", "tolerance"), [(100, 3, 1e-12), (700, 3, 1e-6)])
@pytest.mark.parametrize("metric", twins.METRICS)
def test_widths_match_the_twin(metric, n, d, tolerance):
    rows, labels = twins.rows_for(metric, n, d), labels_for(n, 4) * 2
    labels[0] = 1
    expected = twins.silhouette_widths(twins.all_pairs(rows, metric), labels)
    np.testing.assert_allclose(scores.silhouette_values(rows, labels, 9, metric, Control()), expected, atol=tolerance)


@pytest.mark.parametrize(("n", "d"), [(200, 4), (4200, 4), (1100, 70), (901, 130)])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_scores_match_scikit_learn(n, d, offset):
    labels = labels_for(n, 6)
    rows = (twins.rows_for("euclidean", n, d) + labels[:, None] + offset) - offset
    found = evaluate(rows + offset, labels)
    assert found.n_scored == n
    assert found.silhouette == pytest.approx(sklearn.silhouette_score(rows, labels), abs=1e-7)
    assert found.davies_bouldin == pytest.approx(sklearn.davies_bouldin_score(rows, labels))
    assert found.calinski_harabasz == pytest.approx(sklearn.calinski_harabasz_score(rows, labels))
    assert found.davies_bouldin == scores.davies_bouldin(rows + offset, labels, 6)
    assert found.calinski_harabasz == scores.calinski_harabasz(rows + offset, labels, 6)


def test_widths_match_r_on_ruspini(reference_data):
    rows = np.loadtxt(reference_data / "r_cluster/ruspini.csv", delimiter=",", skiprows=1)[:, 1:].copy()
    table = np.loadtxt(reference_data / "r_cluster/ruspini.k4_silhouette.csv", delimiter=",", skiprows=1)
    table = table[table[:, 0].argsort()]
    widths = scores.silhouette_values(rows, table[:, 1].astype(np.int32) - 1, 4, "euclidean", Control())
    np.testing.assert_allclose(widths, table[:, 3], atol=1e-7)


@pytest.mark.parametrize(("n", "d"), [(150, 2), (1800, 2), (600, 70), (770, 130)])
def test_many_labelings_at_once_score_as_one_by_one(n, d):
    rows = twins.rows_for("euclidean", n, d)
    labelings = [np.digitize(rows[:, 0], np.linspace(-1, 1, k - 1)).astype(np.int32) for k in range(1, 8)]
    expected = [None, *(pytest.approx(sklearn.silhouette_score(rows, labels), abs=1e-7) for labels in labelings[1:])]
    assert scores.silhouettes(rows, labelings, "euclidean", Control()) == expected


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_keeps_a_tiny_cluster_in_sight(seed):
    rows, labels = twins.rows_for("euclidean", 5002), np.repeat([0, 1], [5000, 2])
    rows[5000:] += 10
    sampled = evaluate(rows, labels, sample_size=200, seed=seed)
    assert sampled.n_scored == 202
    assert sampled.silhouette == pytest.approx(evaluate(rows, labels, sample_size=0).silhouette, abs=0.01)


def test_the_default_samples_above_its_limit(monkeypatch):
    monkeypatch.setattr(scores, "SILHOUETTE_ROWS", 100)
    rows, labels = twins.rows_for("euclidean", 300), labels_for(300, 3)
    assert [evaluate(rows, labels, sample_size=size).n_scored for size in (None, 0, 50, 999)] == [100, 300, 50, 300]


def test_distances_to_other_rows_have_no_silhouette():
    assert evaluate(np.ones((4, 6)), [0, 0, 1, 1], "precomputed") == scores.Scores(None, None, None, 0)
