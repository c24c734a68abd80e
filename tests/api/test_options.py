"""Where options may be given, and which are refused."""

import pytest

from partita.schemas.fit import FitOptions
from partita.schemas.models import Clustering, FittedModel
from tests.api.calls import CSV, PAIRS, answer, cluster, post, refusal, upload

TABLE = 'a,b,"c,d"\n0,0,0\n0,1,5\n10,0,-200\n10,1,7\n'


@pytest.mark.parametrize("k", [True, 2.5, 0, -1, "two", "2", None, [2], 10**19])
def test_k_must_be_a_count(client, k):
    refusal(post(client, "/v1/cluster", data=PAIRS, k=k), 422, "`k`", code="invalid_option")


@pytest.mark.parametrize("query", ["k=true", "k=2.5", "k=0", "k=", "k=2&tol=nan", "k=2&scale=z", "k=2&init_centers=[["])
def test_the_query_string_is_as_strict(client, query):
    refusal(post(client, f"/v1/cluster?{query}", data=PAIRS), 422, code="invalid_option")


def test_k_is_required(client):
    refusal(post(client, "/v1/cluster", data=PAIRS), 422, "`k` is required", code="missing_option")


def test_a_misspelt_option_gets_a_suggestion(client):
    refusal(post(client, "/v1/cluster", data=PAIRS, k=2, sead=1), 422, "`sead`", "`seed`", code="unknown_option")
    refusal(post(client, "/v1/cluster?sead=1", data=PAIRS, k=2), 422, "`seed`", code="unknown_option")


def test_a_fit_that_stores_nothing_takes_no_name(client):
    refusal(post(client, "/v1/cluster", data=PAIRS, k=2, name="x"), 422, "`name`")


def test_the_body_wins_over_the_query_string(client):
    result = answer(post(client, "/v1/cluster?k=3&seed=7", data=PAIRS, k=2), Clustering)
    assert (result["k"], result["seed"]) == (2, 7)


def test_form_fields_are_options_too(client):
    response = client.post("/v1/cluster", data={"k": "2", "columns": "a"}, files={"file": ("t.csv", TABLE)})
    assert answer(response, Clustering)["centers"] == [[0], [10]]


@pytest.mark.parametrize(
    ("query", "columns"),
    [
        ("columns=a,b", ["a", "b"]),
        ("columns=a&columns=c,d", ["a", "c,d"]),
        ('columns=["c,d"]', ["c,d"]),
        ("exclude=a,b", ["c,d"]),
        ("columns=a,b&init_centers=[[9,9],[0,0]]&weights=1,1,2,2.5", ["a", "b"]),
    ],
)
def test_lists_in_the_query_string(client, query, columns):
    response = client.post(f"/v1/cluster?k=2&{query}", content=TABLE, headers=CSV)
    assert answer(response, Clustering)["columns"] == columns


def test_a_missing_value_with_a_decimal_comma_is_not_split(client):
    text = "a;b\n0;1,5\n-200,0;2,5\n4;3,5\n"
    response = client.post("/v1/cluster?k=1&na_values=-200.0&missing=drop", content=text, headers=CSV)
    assert answer(response, Clustering)["labels"] == [0, -1, 0]


def test_na_values_may_be_numbers_and_work_on_a_dataset(client):
    dataset = upload(client, [0, -200, 4])
    response = post(client, "/v1/cluster", dataset_id=dataset["id"], k=1, na_values=[-200], missing="drop")
    assert answer(response, Clustering)["centers"] == [[2]]


@pytest.mark.parametrize(
    ("ignored", "options"),
    [
        ("k_max", {"k_max": 5}),
        ("k_method", {"k_method": "elbow"}),
        ("tol", {"tol": 0, "algorithm": "pam"}),
        ("empty_cluster", {"empty_cluster": "drop", "algorithm": "kmedoids"}),
        ("batch_size", {"batch_size": 10}),
        ("trim", {"trim": 0.1, "algorithm": "minibatch"}),
        ("init", {"init": "random", "init_centers": [[0, 0], [1, 1]]}),
        ("init", {"init": "random", "init_indices": [0, 1]}),
        ("init_trials", {"init_trials": 1, "init": "random"}),
        ("init_trials", {"init_trials": 1, "algorithm": "pam"}),
        ("n_init", {"n_init": 2, "init_labels": [0, 0, 1, 1]}),
        ("n_init", {"n_init": 2, "algorithm": "pam"}),
        ("n_init", {"n_init": 2, "effort": "best"}),
        ("delimiter", {"delimiter": ";"}),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(client, ignored, options):
    refusal(post(client, "/v1/cluster", data=PAIRS, k=2, **options), 422, f"`{ignored}`", code="ignored_option")


@pytest.mark.parametrize(
    "options",
    [
        {"init_indices": [0], "init_labels": [0, 0, 1, 1]},
        {"k": "auto", "init_indices": [0]},
        {"k": "auto", "k_min": 3, "k_max": 2},
        {"weights": [1, 1, 1, 1], "weight_column": "0"},
        {"metric": "manhattan"},
        {"init": "build"},
        {"init": "random-partition", "algorithm": "pam"},
        {"dataset_id": "ds_1"},
    ],
    ids=str,
)
def test_options_that_contradict_each_other_are_refused(client, options):
    refusal(post(client, "/v1/cluster", data=PAIRS, **{"k": 2} | options), 422, code="conflicting_options")


@pytest.mark.parametrize("algorithm", ["kmeans", "minibatch", "pam", "clarans"])
def test_defaults_may_always_be_sent(client, algorithm):
    defaults = {name: field.default for name, field in FitOptions.model_fields.items()}
    options = defaults | {"k": 2, "algorithm": algorithm}
    query = {name: value for name, value in options.items() if value is not None}
    assert answer(client.post("/v1/models", params=query, json={"data": PAIRS}), FittedModel, 201)["k"] == 2
    assert answer(post(client, "/v1/models", data=PAIRS, **options), FittedModel, 201)["k"] == 2


def test_labels_can_be_left_out(client):
    assert "labels" not in cluster(client, PAIRS, k=2, return_labels=False)


def test_k_has_a_limit(make_client):
    refusal(post(make_client(max_k=2), "/v1/cluster", data=PAIRS, k=3), 422, "PARTITA_MAX_K", code="too_many_clusters")


def test_history_is_for_small_fits(client):
    response = post(client, "/v1/cluster", data=[[0] * 6000, [1] * 6000], k=2, return_history=True)
    refusal(response, 422, code="history_too_large")


def test_na_values_with_a_comma_are_two_or_refused(client):
    text = "a\n999\n9999\n3\n"
    assert client.post("/v1/cluster?k=1&na_values=999,9999", content=text, headers=CSV).json()["centers"] == [[3]]
    refused = client.post("/v1/cluster?k=1&na_values=98,99", content=text, headers=CSV).json()
    assert "98.99 or [98,99]" in refused["detail"]
