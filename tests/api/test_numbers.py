"""Values that trip clustering software, sent as a caller would send them."""

from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import numpy as np
import pytest

from partita.choices import Algorithm
from tests.api.calls import JSON, NPY, cluster, fit, npy, post, predict, refusal

LINE = np.array([0.0, 1, 10, 11])


def test_a_large_offset_costs_no_precision(client):
    model = fit(client, 1e9 + LINE, k=2)
    assert model["centers"] == [[1e9 + 0.5], [1e9 + 10.5]]
    assert model["sse"] == pytest.approx(1, rel=1e-9)
    assert predict(client, model, [1e9 + 5, 1e9 + 6])["labels"] == [0, 1]


@pytest.mark.parametrize("algorithm", ["kmeans", "kmedoids"])
@pytest.mark.parametrize("factor", [2.0**-100, 2.0**200])
def test_the_unit_does_not_matter(client, factor, algorithm):
    assert cluster(client, LINE * factor, k=2, algorithm=algorithm)["labels"] == [0, 0, 1, 1]


def test_one_huge_row_does_not_blur_the_others(client):
    result = cluster(client, [*LINE.tolist(), 1e12], k=3)
    assert result["centers"] == [[0.5], [10.5], [1e12]]
    assert result["sse"] == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize(("data", "cause"), [("[1e200,-1e200,0]", "1e"), ("[1e999,0]", "infini"), ("[NaN,0]", "nan")])
def test_numbers_beyond_reach_are_refused(client, data, cause):
    response = client.post("/v1/cluster", content=f'{{"k": 1, "data": {data}}}', headers=JSON)
    assert response.status_code in (400, 422)
    assert cause in refusal(response, response.status_code).detail.lower()


def test_one_iteration_from_given_centers(client):
    result = cluster(client, [0, 2, 3, 10], k=2, init_centers=[0, 2], max_iter=1)
    assert (result["centers"], result["labels"]) == ([[0], [5]], [0, 0, 1, 1])
    assert (result["sse"], result["converged"]) == (33, False)


def test_an_empty_cluster_is_relocated_or_dropped(client):
    relocated = cluster(client, LINE, k=3, init_centers=[0, 1, 100])
    assert min(relocated["sizes"]) == 1
    assert (relocated["k"], relocated["sse"]) == (3, 0.5)
    dropped = cluster(client, LINE, k=3, init_centers=[0, 1, 100], empty_cluster="drop")
    assert (dropped["k"], dropped["sse"], len(dropped["warnings"])) == (2, 1, 1)


@pytest.mark.parametrize("algorithm", get_args(Algorithm))
@pytest.mark.parametrize("data", [[5, 5, 5, 9], [0.0, -0.0, 0.0, 9.0]])
def test_k_falls_to_the_number_of_distinct_rows(client, algorithm, data):
    result = cluster(client, data, k=3, algorithm=algorithm)
    assert (result["k"], result["sse"], result["labels"]) == (2, 0, [0, 0, 0, 1])
    assert "2 distinct" in result["warnings"][0]["message"]


@pytest.mark.parametrize("algorithm", get_args(Algorithm))
def test_k_above_the_row_count_is_refused(client, algorithm):
    refusal(post(client, "/v1/cluster", data=[5, 5, 5, 9], k=5, algorithm=algorithm), 422, "5", "4")


def test_a_row_of_weight_zero_pulls_on_nothing(client):
    assert cluster(client, [0, 4, 1000], k=2, weights=[3, 1, 0])["centers"] == [[0], [4]]
    single = cluster(client, [0, 4, 1000], k=1, weights=[3, 1, 0])
    assert (single["centers"], single["sse"], single["sizes"]) == ([[1]], 12, [3])


@pytest.mark.parametrize("weights", [[1, -1, 1], [0, 0, 0], [1, 1], [1, True, 1]])
def test_unusable_weights_are_refused(client, weights):
    refusal(post(client, "/v1/cluster", data=[0, 4, 1000], k=1, weights=weights), 422, "weight")


def test_ties_give_one_answer_on_any_threads_and_under_load(client, start_server):
    corners = npy(np.tile([[0.0, 0], [0, 1], [1, 0], [1, 1]], (50_000, 1)))

    def outcome(http):
        result = http.post("/v1/cluster?k=2", content=corners, headers=NPY).json()
        return repr([result[field] for field in ("centers", "sse", "labels")])

    with ThreadPoolExecutor(8) as threads:
        outcomes = set(threads.map(outcome, [client] * 8))
    outcomes |= {outcome(start_server("--threads", threads).client) for threads in (1, 2)}
    assert len(outcomes) == 1


def test_a_constant_column_adds_nothing_when_scaled(client):
    rows = [[value, 0.1] for value in (0, 1, 2, 10, 11, 12, 13)]
    model = fit(client, rows, k=2, scale="standard")
    assert model["sse"] == pytest.approx(cluster(client, [row[:1] for row in rows], k=2, scale="standard")["sse"])
    assert [predict(client, model, [row])["labels"][0] for row in rows] == model["labels"]


def test_rows_outside_the_metric_are_named(client):
    refusal(post(client, "/v1/cluster", data=[[1, 0], [0, 1], [0, 0]], k=2, metric="cosine"), 422, "ow 2")
    places = {"data": [[10, 10], [122, 37], [0, 0]], "algorithm": "kmedoids", "metric": "haversine"}
    refusal(post(client, "/v1/cluster", k=2, **places), 422, "ow 1", "122")


def test_a_far_row_does_not_stop_the_others_converging(client, reference_data):
    rows = np.genfromtxt(reference_data / "sipu/s4.csv", delimiter=",")
    rows = rows[~np.isnan(rows).any(axis=1)]
    with_far_row = cluster(client, np.vstack([rows, [1e13, 1e13]]), k=16)
    assert with_far_row["sse"] <= cluster(client, rows, k=15)["sse"] * 1.001
