"""A model's life: fitting, naming, listing, updating, expiring and deleting."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from partita.api.upload import MEMORY_BYTES
from partita.operations import features
from partita.schemas.datasets import DatasetInfo, DatasetList
from partita.schemas.models import FittedModel, Labels, ModelInfo, ModelList
from tests.api.calls import PAIRS, answer, blobs, cluster, fit, new_name, npy, post, predict, refusal, upload


def update(client, reference, data, **options):
    return answer(post(client, f"/v1/models/{reference}/update", data=data, **options), FittedModel, 201)


def test_a_model_is_kept_until_it_is_deleted(client):
    created = post(client, "/v1/models", data=PAIRS, k=2)
    model, address = answer(created, FittedModel, 201), created.headers["location"]
    assert (model["centers"], model["sizes"], model["sse"]) == ([[0, 0.5], [10, 0.5]], [2, 2], 1)
    assert (model["params"]["effort"], model["converged"], model["warnings"]) == ("balanced", True, [])
    assert answer(client.get(f"{address}/labels"), Labels)["labels"] == model.pop("labels") == [0, 0, 1, 1]
    assert answer(client.get(address), ModelInfo) == model
    assert client.delete(address).status_code == 204
    for gone in (client.get(address), client.delete(address), post(client, f"{address}/predict", data=PAIRS)):
        refusal(gone, 404, model["id"], code="model_not_found")


def test_cluster_is_the_same_fit_with_nothing_stored(make_client):
    client = make_client()
    rows, _ = blobs(100, 3)
    result = cluster(client, rows, k=4)
    assert "id" not in result
    assert client.get("/v1/models").json()["items"] == []
    model = fit(client, rows, k=4)
    assert {name: model[name] for name in result} == result | {"fit_ms": model["fit_ms"]}


@pytest.mark.parametrize("k", [127, 128, 129])
def test_stored_labels_hold_any_k_and_rows_left_out(client, k):
    model = fit(client, [None, *range(k)], k=k, missing="drop", effort="plain")
    assert client.get(f"/v1/models/{model['id']}/labels").json()["labels"] == [-1, *range(k)]


def test_lists_page_from_the_newest(client):
    name = new_name()
    ids = [fit(client, PAIRS, k=2, name=name)["id"] for _ in range(3)]
    first = answer(client.get("/v1/models", params={"name": name, "limit": 2}), ModelList)
    second = answer(client.get("/v1/models", params={"name": name, "cursor": first["next_cursor"]}), ModelList)
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert second["next_cursor"] is None


def test_a_name_means_the_newest_model_and_deletes_nothing(client):
    name = new_name()
    old, new = (fit(client, PAIRS, k=k, name=name) for k in (2, 3))
    assert predict(client, {"id": name}, PAIRS)["model_id"] == new["id"]
    refusal(client.delete(f"/v1/models/{name}"), 404, "by its ID", new["id"])
    client.delete(f"/v1/models/{new['id']}")
    assert predict(client, {"id": name}, PAIRS)["model_id"] == old["id"]


@pytest.mark.parametrize("name", ["", "a/b", "a b", "mod_1", "x" * 65, "a\n"])
def test_a_name_must_suit_an_address(client, name):
    refusal(post(client, "/v1/models", data=PAIRS, k=2, name=name), 422, "`name`")


@pytest.mark.parametrize("options", [{}, {"algorithm": "kmedoids"}, {"scale": "standard"}, {"k": "auto"}], ids=str)
def test_a_refit_under_one_name_keeps_the_cluster_numbers(client, options):
    random = np.random.default_rng(1)
    # The groups share their first coordinate, so their own order would change from sample to sample.
    rows = np.column_stack([random.normal(size=1200), 15 * (np.arange(1200) % 6) + random.normal(size=1200)])
    options = {"k": 6, "name": new_name()} | options | ({"exclude": ["a"]} if "scale" in options else {})
    before = np.array(fit(client, [{"a": a, "b": b} for a, b in rows.tolist()], **options)["labels"])
    sample = random.permutation(1200)[:1140]
    after = fit(client, [{"b": b, "a": a} for a, b in rows[sample].tolist()], **options)["labels"]
    assert after == before[sample].tolist()


def test_numbers_are_kept_when_a_rare_category_is_gone(client):
    rows = [{"x": x, "kind": kind} for x, kind in zip([0, 1, 10, 11, 12], "aabbc", strict=True)]
    options = {"k": 2, "name": new_name(), "categorical": ["kind"]}
    assert fit(client, rows, init_indices=[2, 0], **options)["labels"] == [1, 1, 0, 0, 0]
    assert fit(client, rows[:4], **options)["labels"] == [1, 1, 0, 0]
    assert fit(client, rows[:4], init_indices=[0, 2], **options)["labels"] == [0, 0, 1, 1]


def test_things_with_a_ttl_expire(client):
    model, dataset = fit(client, PAIRS, k=2, ttl_seconds=1), upload(client, PAIRS, ttl_seconds=1)
    assert model["expires_at"] > model["created_at"]
    time.sleep(1.05)
    refusal(post(client, f"/v1/models/{model['id']}/predict", data=PAIRS), 404)
    refusal(post(client, "/v1/cluster", dataset_id=dataset["id"], k=2), 404, code="dataset_not_found")


def test_updates_by_name_add_up_to_the_mean_of_all_batches(client):
    rows, groups = blobs(900, 3)
    name = new_name()
    first = fit(client, rows[:300], k=3, name=name, init_indices=[2, 0, 1])
    second, third = (update(client, name, batch) for batch in (rows[300:600], rows[600:]))
    means = [rows[groups == group].mean(axis=0) for group in (2, 0, 1)]
    assert np.allclose(third["centers"], means, rtol=1e-9)
    assert third["sse"] == pytest.approx(cluster(client, rows, k=3)["sse"], rel=1e-9)
    assert (third["n_rows"], third["sizes"], third["parent_id"]) == (900, [300] * 3, second["id"])
    assert third["labels"] == predict(client, third, rows[600:])["labels"]
    assert client.get(f"/v1/models/{first['id']}").json()["centers"] == first["centers"]


def test_an_update_by_id_leaves_the_name_alone(client):
    model = fit(client, PAIRS, k=2, name=new_name())
    updated = update(client, model["id"], [[0, 2]], weights=[2])
    assert (updated["name"], updated["centers"]) == (None, [[0, 1.25], [10, 0.5]])
    assert client.get(f"/v1/models/{model['name']}").json()["id"] == model["id"]


def test_medoids_cannot_be_updated(client):
    model = fit(client, PAIRS, k=2, algorithm="pam")
    refusal(post(client, f"/v1/models/{model['id']}/update", data=PAIRS), 422, code="not_updatable")


def test_a_dataset_is_described_used_and_deleted(client):
    rows = [{"who": "ann", "x": 0}, {"who": "bo", "x": None}, {"who": "cy", "x": 9}]
    dataset = upload(client, rows)
    address = f"/v1/datasets/{dataset['id']}"
    described = [(column["name"], column["type"], column["missing"], column["max"]) for column in dataset["columns"]]
    assert described == [("who", "text", 0, None), ("x", "number", 1, 9)]
    assert (dataset["n_rows"], dataset["preview"]) == (3, rows)
    assert answer(client.get(address), DatasetInfo) == dataset
    assert answer(client.get("/v1/datasets?limit=1"), DatasetList)["items"][0]["id"] == dataset["id"]
    model = fit(client, dataset_id=dataset["id"], k=2, missing="drop")
    assert client.post(f"/v1/models/{model['id']}/predict?dataset_id={dataset['id']}").json()["labels"] == [0, -1, 1]
    assert client.delete(address).status_code == 204
    refusal(post(client, "/v1/models", dataset_id=dataset["id"], k=2, missing="drop"), 404)
    assert predict(client, model, rows)["labels"] == [0, -1, 1]


def test_a_refit_on_a_dataset_reuses_its_features(client, monkeypatch):
    learnt, learn_plan = [], features.learn_plan
    monkeypatch.setattr(features, "learn_plan", lambda *given: learnt.append(given[1].scale) or learn_plan(*given))
    dataset = upload(client, PAIRS)
    for options in ({"k": 2}, {"k": 3, "seed": 1}, {"k": 2, "scale": "minmax"}, {"k": 2, "algorithm": "pam"}):
        fit(client, dataset_id=dataset["id"], **options)
    assert learnt == ["none", "minmax"]
    assert fit(client, dataset_id=dataset["id"], k=1, weights=[1, 1, 0, 0])["centers"] == [[0, 0.5]]


def test_retries_with_one_key_make_one_model(client):
    name = new_name()

    def send(k):
        return post(client, "/v1/models", {"Idempotency-Key": name}, data=PAIRS, k=k, name=name)

    with ThreadPoolExecutor(4) as threads:
        first, *others = (answer(response, FittedModel, 201) for response in threads.map(send, [2] * 6))
    assert others == [first] * 5
    assert len(client.get("/v1/models", params={"name": name}).json()["items"]) == 1
    refusal(send(3), 409)


def test_a_key_tells_large_bodies_apart(client):
    rows, headers = np.zeros((MEMORY_BYTES // 4, 1)), {"Idempotency-Key": new_name()}

    def send():
        return client.post("/v1/models?k=1&return_labels=false", content=npy(rows), headers=headers)

    assert send().json()["id"] == send().json()["id"]
    rows[-1] = 1
    refusal(send(), 409)


def test_a_job_makes_the_same_model(client):
    rows, _ = blobs(100, 3)
    options = {"data": rows, "k": 3, "scale": "standard", "weights": list(range(100))}
    headers = {"Prefer": "wait=5, respond-async", "Idempotency-Key": new_name()}
    accepted = post(client, "/v1/models", headers, **options)
    assert accepted.status_code == 202
    while (job := client.get(accepted.headers["location"]).json())["status"] in ("queued", "running"):
        time.sleep(0.01)
    assert client.get(f"/v1/models/{job['model_id']}").json()["centers"] == fit(client, **options)["centers"]
    assert post(client, "/v1/models", headers, **options).json()["id"] == job["id"]
    refusal(post(client, "/v1/models", {"Prefer": "respond-async"}, data=rows, k=3, k_max=4), 422)


def test_a_trimmed_model_trims_its_updates(client):
    rows = [*np.linspace(-1, 1, 20).tolist(), *np.linspace(9, 11, 20).tolist(), 500]
    old = client.post("/v1/models", json={"data": rows, "k": 2, "trim": 0.03}).json()
    new = client.post(f"/v1/models/{old['id']}/update", json={"data": rows}).json()
    assert np.allclose(new["centers"], [[0], [10]])
    assert [new["sse"], new["cost"]] == pytest.approx([2 * old["sse"], 2 * old["cost"]])
    answer = client.post(f"/v1/models/{new['id']}/predict", json={"data": [10.5, 30], "anomalies": True}).json()
    assert answer["is_anomaly"] == [False, True]
