"""Predicting, and the forms that its answer takes."""

import io
import json
import time

import numpy as np
import openpyxl
import polars as pl
import pytest

from partita.api.negotiation import MEDIA_TYPES
from partita.model import dump_json
from partita.schemas.predict import Prediction
from tests.api.calls import CSV, NPY, PAIRS, answer, assign, blobs, evaluate, fit, npy, post, predict, refusal

TABLE = "id;note;x;y\n007;=1+1;0;0\n7;b;0;1\n8;c;;\n9;d;10;0\n10;e;10;1\n"


@pytest.fixture(scope="module")
def model(client):
    return fit(client, [{"x": x, "y": y} for x, y in PAIRS], k=2)


def send_table(client, path, accept):
    return client.post(path, content=TABLE, headers=CSV | {"accept": MEDIA_TYPES.get(accept, accept)})


def test_predict_gives_labels_and_distances(client, model):
    expected = {"model_id": model["id"], "labels": [0, 1, 0], "distances": [3, 0.5, 5], "warnings": []}
    assert predict(client, model, [[3, 0.5], [10, 0], [5, 0.5]]) == expected


def test_columns_are_matched_by_name(client, model):
    assert predict(client, model, [{"y": 0, "extra": 99, "x": 10}])["labels"] == [1]
    refusal(post(client, f"/v1/models/{model['id']}/predict", data=[{"y": 0}]), 422, "x")
    refusal(post(client, f"/v1/models/{model['id']}/predict", data=[[1, 2, 3]]), 422, "3", "2")


def test_a_tiny_prediction_needs_no_thread_and_a_large_one_gets_one(client, model, monkeypatch):
    runtime, runs = client.app.state.runtime, []
    while not runtime.ready:
        time.sleep(0.05)
    expected = predict(client, model, [[1, 2]], top_n=2, anomalies=True)
    run = runtime.runner.run
    monkeypatch.setattr(runtime.runner, "run", lambda *given: runs.append(1) or run(*given))
    assert predict(client, model, [[1, 2]], top_n=2, anomalies=True) == expected
    assert not runs
    predict(client, model, [[1, 2]] * 20_000)
    assert runs


@pytest.mark.parametrize("rows", [[{str(at): 1} for at in range(100)], [["a"] * 100], [[[1]] * 100]])
def test_a_tiny_body_of_many_columns_is_not_read_on_the_event_loop(client, model, monkeypatch, rows):
    while not client.app.state.runtime.ready:
        time.sleep(0.05)
    predict(client, model, [[1, 2]])
    monkeypatch.delattr("partita.api.shortcut.read_json_request")
    assert post(client, f"/v1/models/{model['id']}/predict", data=rows).status_code == 422


def test_top_n_lists_the_nearest_clusters_in_order(client):
    model = fit(client, [0, 10, 20], k=3)
    result = predict(client, model, [12, 5], top_n=2)
    assert (result["top_labels"], result["top_distances"]) == ([[1, 2], [0, 1]], [[2, 8], [5, 5]])
    assert predict(client, model, [12], top_n=99)["top_labels"] == [[1, 2, 0]]


def test_anomalies_are_judged_by_their_own_clusters_spread(client):
    model = fit(client, [-1, 1, 90, 110], k=2)
    result = predict(client, model, [5, 105, 100], anomalies=True)
    assert (result["anomaly_scores"], result["is_anomaly"]) == ([5, 0.5, 0], [True, False, False])
    assert predict(client, model, [5], anomalies=True, anomaly_threshold=6)["is_anomaly"] == [False]
    refusal(post(client, f"/v1/models/{model['id']}/predict", data=[5], anomaly_threshold=6), 422, "`anomalies")


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "sqeuclidean", "manhattan", "haversine", "gower"])
def test_training_rows_score_one_in_the_mean_square(client, metric):
    rows, _ = blobs(200, 3)
    model = fit(client, rows, k=3, algorithm="kmedoids", metric=metric)
    assert np.square(predict(client, model, rows, anomalies=True)["anomaly_scores"]).mean() == pytest.approx(1)


def test_trimmed_rows_do_not_widen_the_spread(client):
    model = fit(client, [-1, 1, -1, 1, 1000], k=1, trim=0.2)
    assert predict(client, model, [1000], anomalies=True)["anomaly_scores"] == [1000]


def test_a_cluster_without_spread_still_scores(client):
    assert predict(client, fit(client, [-1, 1, 50], k=2), [52], anomalies=True)["anomaly_scores"] == [2]
    assert predict(client, fit(client, [0, 50], k=2), [0, 1], anomalies=True)["is_anomaly"] == [False, True]


def test_a_row_left_out_keeps_its_place_in_every_list(client, model):
    result = assign(client, model, [[None, None], [0, 0]], top_n=2, anomalies=True)
    fields = ("labels", "distances", "top_labels", "top_distances", "anomaly_scores", "is_anomaly")
    assert [result[field][0] for field in fields] == [-1, None, [-1, -1], [None, None], None, False]
    assert result["sizes"] == [1, 0]


def test_rows_that_are_all_left_out_are_no_error(client):
    model = fit(client, PAIRS, k=2, missing="drop")
    assert assign(client, model, [[1, None]], top_n=1, anomalies=True)["labels"] == [-1]
    assert evaluate(client, model, [[1, None]])["n_scored"] == 0


def test_assign_adds_the_totals_of_these_rows(client, model):
    result = assign(client, model, [[0, 0.5], [4, 0.5]], weights=[3, 1])
    assert (result["centers"], result["sizes"], result["sse"]) == ([[1, 0.5], None], [2, 0], 16)


def test_assign_averages_places_across_the_date_line(client):
    places = [[0, 179], [0, -179]]
    model = fit(client, places, k=1, algorithm="kmedoids", metric="haversine")
    assert np.abs(assign(client, model, places)["centers"][0]) == pytest.approx([0, 180])


def test_long_answers_are_whole(client):
    rows, groups = blobs(70_001, 3)
    model = fit(client, rows[:300], k=3)
    response = client.post(f"/v1/models/{model['id']}/predict?top_n=3", content=npy(rows), headers=NPY)
    result = answer(response, Prediction)
    assert result["labels"] == groups.tolist() == [ranks[0] for ranks in result["top_labels"]]
    assert np.allclose(result["distances"], np.linalg.norm(rows - np.array(model["centers"])[groups], axis=1))


@pytest.mark.parametrize("route", ["cluster?k=2", "models/{id}/predict", "models/{id}/assign"])
def test_the_table_comes_back_labelled(client, model, route):
    path, labels = "/v1/" + route.format(id=model["id"]), [0, 0, -1, 1, 1]
    text = send_table(client, path, "csv")
    assert text.headers["content-type"].startswith("text/csv")
    assert text.headers["content-disposition"] == 'attachment; filename="labelled.csv"'
    assert text.headers["partita-warnings"]
    header, first, *_ = text.text.removeprefix("\ufeff").splitlines()
    assert header == "id;note;x;y;cluster;distance"
    assert first.startswith("007;'=1+1;0;0;0;0")
    assert pl.read_parquet(send_table(client, path, "parquet").content)["cluster"].to_list() == labels
    sheet = openpyxl.load_workbook(io.BytesIO(send_table(client, path, "xlsx").content)).active
    assert [cell.value for cell in sheet["E"]] == ["cluster", *labels]
    assert np.load(io.BytesIO(send_table(client, path, "npy").content)).tolist() == labels


def test_extras_become_columns(client, model):
    path = f"/v1/models/{model['id']}/predict?top_n=2&anomalies=true"
    response = send_table(client, path, "parquet")
    added = ["cluster", "distance", "cluster_2", "distance_2", "anomaly_score", "is_anomaly"]
    assert pl.read_parquet(response.content).columns[4:] == added
    assert response.headers["partita-model-id"] == model["id"]
    refusal(send_table(client, path, "npy"), 422, code="ignored_option")


def test_npz_holds_the_whole_answer(client, model):
    path = f"/v1/models/{model['id']}/assign?top_n=2"
    expected = send_table(client, path, "json").json()
    with np.load(io.BytesIO(send_table(client, path, "npz").content)) as members:
        arrays = {name: members[name] for name in members.files if name != "fields.json"}
        assert json.loads(dump_json(arrays)) | json.loads(members["fields.json"]) == expected
    assert {"labels", "distances", "top_labels"} <= arrays.keys()


def test_training_labels_as_npy(client, model):
    response = client.get(f"/v1/models/{model['id']}/labels", headers={"accept": MEDIA_TYPES["npy"]})
    labels = np.load(io.BytesIO(response.content))
    assert (labels.tolist(), labels.dtype) == ([0, 0, 1, 1], np.int32)


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ("*/*", "json"),
        ("text/html", "json"),
        ("text/*", "csv"),
        ("TEXT/CSV; charset=utf-8", "csv"),
        ("text/csv, */*", "csv"),
        ("application/json, text/plain, */*", "json"),
        ("text/csv;q=0.5, application/json", "json"),
        ("application/json;q=0.1, application/x-npy;q=0.2", "npy"),
        ("text/csv;q=0", "json"),
        ("text/csv;q=x;;,", "json"),
    ],
)
def test_accept_picks_the_format(client, model, accept, expected):
    response = send_table(client, f"/v1/models/{model['id']}/predict", accept)
    assert response.headers["content-type"].startswith(MEDIA_TYPES[expected])
