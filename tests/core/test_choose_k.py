"""`k: auto` finds the k that is there, and says when it should not be trusted."""

import numpy as np
import pytest

from partita.core.spec import KRange
from tests.core import means_twins as twins
from tests.core.means_twins import cluster

METHODS = ["silhouette", "elbow", "calinski_harabasz", "davies_bouldin"]


def groups(k):
    return np.eye(5)[:k].repeat(60, axis=0) * 20 + np.random.default_rng(0).normal(size=(60 * k, 5))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("algorithm", ["kmeans", "lloyd", "kmedoids"])
def test_k_auto_finds_clear_groups(method, algorithm):
    fitted = cluster(groups(5), 0, k_range=KRange(2, 9, method), algorithm=algorithm)
    assert (fitted.spec.k, fitted.warnings) == (5, [])
    assert [point.k for point in fitted.k_selection.curve] == list(range(2, 10))
    assert fitted.k_selection.curve[3].sse == fitted.sse


@pytest.mark.parametrize(
    ("name", "method", "k"),
    [("s3", "silhouette", 15), ("s4", "silhouette", 15), ("a3", "silhouette", 50), ("a2", "elbow", 35)],
)
def test_k_auto_finds_the_published_k(reference_data, name, method, k):
    fitted = cluster(twins.read_csv(reference_data / "sipu" / f"{name}.csv"), 0, k_range=KRange(2, 60, method))
    assert (fitted.spec.k, fitted.warnings) == (k, [])


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        (np.random.default_rng(0).random((800, 2)), "no_clusters"),
        (np.random.default_rng(0).normal(size=(800, 1)), "no_clusters"),
        (np.random.default_rng(0).normal(size=(150, 10)), "no_clusters"),
        (twins.blobs(900, 20, 30)[0], "k_at_edge"),
        (np.concatenate([twins.blobs(500, 2, 3)[0], [[900, 900], [901, 900]]]), "k_splits_outliers"),
    ],
)
def test_k_auto_says_when_to_doubt_it(rows, code):
    (warning,) = cluster(rows, 0, k_range=KRange()).warnings
    assert warning.code == code
    assert "runner-up is k=" in warning.message


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("algorithm", ["kmeans", "kmedoids"])
@pytest.mark.parametrize(
    ("rows", "trim", "k"),
    [
        pytest.param(groups(2), 0, 2, id="the smallest k"),
        pytest.param(np.repeat([0, 1, 5, 20], 50), 0, 4, id="as many as distinct rows"),
        pytest.param(np.concatenate([groups(5), [[1e4] * 5, [-1e4] * 5]]), 0.01, 5, id="trimmed outliers"),
    ],
)
def test_every_method_finds(rows, trim, k, method, algorithm):
    fitted = cluster(rows, 0, k_range=KRange(method=method), algorithm=algorithm, trim=trim)
    assert (fitted.spec.k, fitted.warnings, fitted.k_selection.curve[0].k) == (k, [], 2)


def test_a_poor_choice_of_k_is_not_blamed_on_the_data():
    rows = groups(3)[::15]
    fitted = cluster(rows, 0, k_range=KRange(2, 11, "davies_bouldin"))
    assert fitted.spec.k > 3
    assert "no_clusters" not in [warning.code for warning in fitted.warnings]
