"""What each family of options does to a fit, seen from outside."""

from collections import Counter
from typing import get_args

import numpy as np
import pytest
from sklearn import metrics

from partita.choices import Algorithm, Effort, KMethod
from tests.api.calls import NPY, blobs, cluster, evaluate, fit, npy, post, predict, refusal

THREE_GROUPS = [0, 1, 2, 10, 11, 12, 20, 21, 22]


@pytest.mark.parametrize(
    "options",
    [
        *({"algorithm": algorithm} for algorithm in get_args(Algorithm)),
        *({"effort": effort, "algorithm": name} for effort in get_args(Effort) for name in ("kmeans", "kmedoids")),
        *({"init": init, "n_init": 3} for init in ("k-means||", "random", "random-partition", "farthest")),
        *({"algorithm": "kmedoids", "metric": name} for name in ("cosine", "sqeuclidean", "manhattan", "gower")),
        {"algorithm": "kmedoids", "metric": "haversine"},
        {"algorithm": "minibatch", "batch_size": 32},
        {"algorithm": "clara", "batch_size": 50},
        {"algorithm": "kmedoids", "trim": 0.1},
        {"metric": "cosine"},
        {"scale": "robust", "trim": 0.1},
    ],
    ids=str,
)
def test_labels_are_what_predict_gives(client, options):
    rows, _ = blobs(200, 4)
    model = fit(client, rows, k=4, **options)
    assert predict(client, model, rows)["labels"] == model["labels"]
    assert np.bincount(model["labels"]).tolist() == model["sizes"]
    assert evaluate(client, model, rows)["sse"] == pytest.approx(model["sse"], rel=1e-9)
    assert model["params"].items() >= {name: value for name, value in options.items() if value != "auto"}.items()


def test_the_papers_seeding_draws_by_squared_distance(client):
    rows, draws = [[0, 0], [1, 0], [5, 0], [0, 5], [-5, 0], [0, -8]], 400
    options = {"k": 2, "init_indices": [0], "init": "k-means++", "init_trials": 1, "max_iter": 0}
    seconds = Counter(tuple(cluster(client, rows, seed=seed, **options)["centers"][1]) for seed in range(draws))
    assert seconds[0, 0] == 0
    shares = [seconds[tuple(row)] / draws for row in rows[1:]]
    chances = np.array([1, 25, 25, 25, 64]) / 140
    standard_errors = np.sqrt(chances * (1 - chances) / draws)
    assert (np.abs(shares - chances) < 3.5 * standard_errors).all()


def test_farthest_first_takes_an_outlier_and_trimming_does_not(client):
    rows = [0, 1, 2, 3, 4, 20, 21, 22, 23, 24, 500]
    assert [500] in cluster(client, rows, k=2, init="farthest", max_iter=0)["centers"]
    trimmed = cluster(client, rows, k=2, trim=0.1)
    assert (trimmed["centers"], trimmed["cost"], trimmed["labels"][-1]) == ([[2], [22]], 20, 1)
    assert trimmed["sse"] == 20 + 478**2


def test_pam_escapes_where_the_alternating_heuristic_sticks(client):
    result = cluster(client, THREE_GROUPS, k=3, algorithm="pam", init_indices=[0, 1, 5])
    assert (sorted(result["centers"]), result["cost"]) == ([[1], [11], [21]], 6)
    assert cluster(client, THREE_GROUPS, k=1, algorithm="pam")["centers"] == [[11]]
    assert cluster(client, THREE_GROUPS, k=9, algorithm="pam")["cost"] == 0


def test_clara_gives_indices_into_all_rows(client):
    result = cluster(client, [0] * 500 + [100] * 500, k=2, algorithm="clara")
    assert [index // 500 for index in result["medoid_indices"]] == [0, 1]
    assert result["cost"] == 0


def test_pam_on_too_many_rows_points_to_kmedoids(client):
    response = client.post("/v1/cluster?k=3&algorithm=pam", content=npy(blobs(200_000, 3)[0]), headers=NPY)
    refusal(response, 422, "kmedoids")


def test_medoids_are_the_callers_own_rows(client):
    rows = [{"town": f"t{number}", "x": x} for number, x in enumerate([None, 0.1, 0.7, 1.3, 10.1, 10.7, 11.3])]
    model = fit(client, rows, k=2, algorithm="kmedoids", missing="drop", scale="standard")
    assert (model["medoid_indices"], model["centers"]) == ([2, 5], [[0.7], [10.7]])
    assert model["medoid_rows"] == [rows[2], rows[5]]
    assert model["labels"] == [-1, 0, 0, 0, 1, 1, 1]


def test_a_precomputed_matrix_predicts_from_distances_to_the_training_rows(client):
    line = np.array(THREE_GROUPS, float)
    matrix = np.abs(line[:, None] - line)
    model = fit(client, matrix, k=3, algorithm="kmedoids", metric="precomputed")
    assert (model["medoid_indices"], model["cost"]) == ([1, 4, 7], 6)
    new_rows = np.abs(np.array([[19.0], [4.0]]) - line)
    result = predict(client, model, new_rows)
    assert (result["labels"], result["distances"]) == ([2, 0], [2, 3])
    assert evaluate(client, model, new_rows)["silhouette"] is None
    expected = metrics.silhouette_score(matrix, model["labels"], metric="precomputed")
    assert evaluate(client, model, matrix)["silhouette"] == pytest.approx(expected)


def test_scores_match_scikit_learn(client):
    rows, _ = blobs(300, 3, d=4)
    model = fit(client, rows, k=4)
    scores = evaluate(client, model, rows, sample_size=0)
    for name in ("silhouette", "davies_bouldin", "calinski_harabasz"):
        assert scores[name] == pytest.approx(getattr(metrics, f"{name}_score")(rows, model["labels"]), rel=1e-6)
    assert (scores["n_scored"], scores["cost"]) == (300, scores["sse"])


def test_the_silhouette_of_a_lone_row_is_zero(client):
    model = fit(client, [0, 2, 10], k=2)
    assert evaluate(client, model, [0, 2, 10])["silhouette"] == pytest.approx(0.516667, abs=1e-6)


@pytest.mark.parametrize("k", [1, 3])
def test_an_undefined_silhouette_is_null(client, k):
    assert evaluate(client, fit(client, [0, 2, 10], k=k), [0, 2, 10])["silhouette"] is None


def test_a_sampled_silhouette_survives_a_tiny_cluster(client):
    rows = np.concatenate([np.linspace(0, 1, 5000), [100, 101]])
    scores = evaluate(client, fit(client, rows, k=2), rows, sample_size=100)
    assert scores["silhouette"] > 0.9
    assert scores["n_scored"] < 200


@pytest.mark.parametrize("algorithm", ["kmeans", "kmedoids"])
@pytest.mark.parametrize("method", get_args(KMethod))
def test_auto_finds_k_and_shows_the_curve(client, method, algorithm):
    result = cluster(client, blobs(300, 3)[0], k="auto", k_max=8, k_method=method, algorithm=algorithm)
    assert (result["k"], result["params"]["k"], result["warnings"]) == (3, 3, [])
    assert result["k_selection"]["method"] == method
    assert [point["k"] for point in result["k_selection"]["curve"]] == list(range(2, 9))


@pytest.mark.parametrize(
    ("rows", "k_max", "words"),
    [
        (blobs(600, 6)[0], 6, "k_max"),
        (np.random.default_rng(0).uniform(size=(500, 5)), 8, "cluster"),
        (np.vstack([blobs(600, 3)[0], [[2000, 2000], [2001, 2001]]]), 8, "outlying"),
    ],
    ids=["edge", "no clusters", "outliers"],
)
def test_auto_doubts_its_choice_and_names_the_runner_up(client, rows, k_max, words):
    messages = [warning["message"] for warning in cluster(client, rows, k="auto", k_max=k_max)["warnings"]]
    assert any(words in message and "runner-up" in message for message in messages), messages


def test_history_is_in_the_users_units_and_never_rises(client):
    options = {"k": 2, "init_centers": [0, 2], "scale": "standard", "tol": 0, "return_history": True}
    result = cluster(client, [0, 2, 3, 10], **options)
    assert np.ravel(result["initial_centers"]) == pytest.approx([0, 2], abs=1e-12)
    assert np.ravel(result["history"][0]["centers"]) == pytest.approx([0, 5], abs=1e-12)
    costs = [step["cost"] for step in result["history"]]
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] == pytest.approx(result["sse"])


def test_a_deadline_gives_the_best_so_far(client):
    rows = np.random.default_rng(0).normal(size=(5000, 8))
    result = cluster(client, rows, k=50, effort="best", max_seconds=1e-6)
    assert (result["converged"], len(result["labels"])) == (False, 5000)


def test_a_weight_of_two_is_the_row_twice(client):
    rows, _ = blobs(60, 3)
    options = {"k": 4, "init_centers": rows[:4], "scale": "standard", "tol": 0}
    weighted = cluster(client, rows, weights=[2] * 20 + [1] * 40, **options)
    repeated = cluster(client, np.vstack([rows, rows[:20]]), **options)
    assert np.allclose(weighted["centers"], repeated["centers"], rtol=1e-9)
    assert weighted["sse"] == pytest.approx(repeated["sse"], rel=1e-9)


def test_every_kind_of_start_sets_the_numbers(client):
    rows = [None, 0, 1, 10, 11]
    options = {"k": 2, "missing": "drop"}
    first = fit(client, rows, init_centers=[10, 0], **options)
    for start in ({"init_indices": [4, 1]}, {"init_labels": first["labels"]}, {"init_model": first["id"]}):
        assert cluster(client, rows, **start, **options)["labels"] == first["labels"] == [-1, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ({"init_centers": [1]}, "1 centres"),
        ({"init_centers": [[1, 2], [3, 4]]}, "2 coordinates"),
        ({"init_indices": [1, 1]}, "twice"),
        ({"init_indices": [1, 5]}, "0 to 4"),
        ({"init_indices": [1, 2, 3]}, "3 rows"),
        ({"init_indices": [0]}, "left out"),
        ({"init_labels": [0, 1]}, "5 rows"),
        ({"init_labels": [1, 0, 0, 0, 0]}, "every number"),
    ],
)
def test_an_unusable_start_is_explained(client, start, words):
    response = post(client, "/v1/cluster", data=[None, 0, 1, 10, 11], k=2, missing="drop", **start)
    refusal(response, 422, words, code="invalid_start")


def test_a_model_with_other_columns_or_k_is_no_start(client):
    model = fit(client, [{"a": 0}, {"a": 1}, {"a": 5}], k=2)
    refusal(post(client, "/v1/cluster", data=[{"b": 0}, {"b": 1}], k=2, init_model=model["id"]), 422, "are a")
    refusal(post(client, "/v1/cluster", data=[{"a": 0}, {"a": 1}], k=1, init_model=model["id"]), 422, "2 clusters")
    refusal(post(client, "/v1/cluster", data=[0, 1], k=2, init_model="nobody"), 404, "nobody")
