"""Several workers on SQLite, and replicas on PostgreSQL."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from tests.postgres import Cable, empty_database
from tests.server.calls import (
    ASYNC,
    NOISE,
    NPY,
    PAIRS,
    created,
    job_when,
    kill,
    log_lines,
    metric,
    predict,
    slow_options,
    stop,
)
from tests.waiting import eventually


@pytest.fixture
def postgres():
    with empty_database() as url:
        yield url


def test_workers_share_models_names_deletes_updates_and_metrics(start_server):
    server = start_server("--workers", 2)
    eventually(lambda: sum(line["message"] == "Ready." for line in log_lines(server)) == 2, 300)
    server.client.headers["connection"] = "close"  # so that any worker may take the next request

    def answers(model):
        return {predict(server, model).json().get("model_id") for _ in range(20)}

    first = created(server.client.post("/v1/models", json=PAIRS | {"name": "shop"}))
    assert answers(first) == answers("shop") == {first}
    assert metric(server, 'partita_http_requests_total{method="POST",route="/v1/models/{id}/predict"') == 40
    second = created(server.client.post("/v1/models", json=PAIRS | {"name": "shop"}))
    eventually(lambda: answers("shop") == {second})
    server.client.delete(f"/v1/models/{second}")
    eventually(lambda: answers(second) == {None} and answers("shop") == {first})

    def update(_):
        return created(server.client.post("/v1/models/shop/update", json={"data": [[1, 1]]}))

    with ThreadPoolExecutor(4) as threads:
        updates = list(threads.map(update, range(16)))
    n_rows = sorted(server.client.get(f"/v1/models/{model}").json()["n_rows"] for model in updates)
    assert n_rows == list(range(5, 21))
    assert stop(server) == 0


def test_workers_do_not_outlive_a_killed_supervisor(start_server):
    server = start_server("--workers", 2)
    kill(server)

    def port_is_free():
        with suppress(OSError), socket.create_server(("127.0.0.1", server.client.base_url.port)):
            return True

    eventually(port_is_free, 60)


def test_a_dead_replicas_job_is_finished_once_by_another(postgres, start_server, tmp_path):
    shared = "--store", postgres, "--bodies", f"local://{tmp_path}/bodies", "--job-lease-seconds", 3
    with ThreadPoolExecutor() as threads:
        replicas = list(threads.map(lambda name: start_server(*shared, "--data-dir", tmp_path / name), "ab"))
    dataset = created(replicas[0].client.post("/v1/datasets", content=NOISE, headers=NPY))
    fit = slow_options(2) | {"dataset_id": dataset}
    job_id = created(replicas[0].client.post("/v1/models", json=fit, headers=ASYNC))
    doomed = eventually(lambda: [each for each in replicas if metric(each, "partita_memory_reserved_bytes")])[0]
    kill(doomed)
    (survivor,) = (each for each in replicas if each is not doomed)

    job = job_when(survivor, job_id, "succeeded", "failed")
    assert (job["status"], job["attempts"] > 1) == ("succeeded", True)
    assert [model["id"] for model in survivor.client.get("/v1/models").json()["items"]] == [job["model_id"]]
    assert survivor.client.get(f"/v1/datasets/{dataset}").json()["n_rows"] == 40_000


def test_an_outage_gives_503_and_heals_while_cached_models_predict(postgres, start_server):
    with closing(Cable(postgres)) as cable:
        server = start_server("--store", cable.url)
        model = created(server.client.post("/v1/models", json=PAIRS | {"name": "shop"}))
        assert predict(server, "shop").is_success

        cable.unplug()
        eventually(lambda: server.client.get("/readyz").json()["store"] == "unreachable")
        for headers in ({}, ASYNC):
            refused = server.client.post("/v1/models", json=PAIRS, headers=headers)
            assert (refused.status_code, refused.json()["code"]) == (503, "store_unavailable")
        assert predict(server, model).json()["labels"] == predict(server, "shop").json()["labels"] == [1]
        assert metric(server, "partita_store_reachable") == 0

        cable.plug_in()
        job_when(server, created(server.client.post("/v1/models", json=PAIRS, headers=ASYNC)), "succeeded")
        assert len(server.client.get("/v1/models").json()["items"]) == 2
