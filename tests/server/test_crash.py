"""kill -9 at random moments. PARTITA_TEST_KILLS sets how many."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np

from tests.server.calls import ASYNC, NPY, created, job_when, kill, npy
from tests.waiting import eventually

KILLS = int(os.environ.get("PARTITA_TEST_KILLS", "2"))


def rows(seed):
    generator = np.random.default_rng(seed)
    return generator.random((generator.integers(100, 20_000), 4))


def fit(http, matrix, headers=()):
    return http.post("/v1/models?k=3&effort=fast", content=npy(matrix), headers=NPY | dict(headers))


def upload(http, matrix):
    return http.post("/v1/datasets", content=npy(matrix), headers=NPY)


def submit(http, matrix):
    time.sleep(0.03)
    return fit(http, matrix, ASYNC)


def until_killed(server, send, first_seed):
    """The ID and the seed of everything that was acknowledged."""
    acknowledged = {}
    with suppress(httpx.TransportError):
        for seed in range(first_seed, first_seed + 100_000):
            acknowledged[created(send(server.client, rows(seed)))] = seed
    return acknowledged


def listed(server, kind):
    page = {"next_cursor": ""}
    while (cursor := page["next_cursor"]) is not None:
        page = server.client.get(f"/v1/{kind}", params={"cursor": cursor} if cursor else {}).json()
        yield from page["items"]


def whole_model(server, model_id):
    model = server.client.get(f"/v1/models/{model_id}").json()
    labels = server.client.get(f"/v1/models/{model_id}/labels").json()["labels"]
    assert np.bincount(labels).tolist() == model["sizes"]
    return model


def mean_of_dataset(server, dataset_id):
    answer = server.client.post("/v1/cluster", json={"dataset_id": dataset_id, "k": 1, "return_labels": False})
    assert answer.status_code == 200, answer.text
    return answer.json()["centers"][0]


def test_nothing_acknowledged_is_lost_and_nothing_half_written_is_seen(start_server):
    chance, acknowledged = random.Random(0), {fit: {}, upload: {}, submit: {}}
    senders = [fit, fit, upload, upload, submit]
    for life in range(KILLS):
        server = start_server("--job-lease-seconds", 1)
        with ThreadPoolExecutor(len(senders)) as threads:
            loads = [
                threads.submit(until_killed, server, send, (10 * life + n) << 20) for n, send in enumerate(senders)
            ]
            time.sleep(chance.uniform(0.1, 0.9))
            kill(server)
        for send, load in zip(senders, loads, strict=True):
            acknowledged[send] |= load.result()
    assert all(acknowledged.values())

    server = start_server()
    eventually(lambda: all(job["status"] == "succeeded" for job in listed(server, "jobs")), 60)
    models = {item["id"]: whole_model(server, item["id"]) for item in listed(server, "models")}
    means = {item["id"]: mean_of_dataset(server, item["id"]) for item in listed(server, "datasets")}
    from_jobs = {job_when(server, job, "succeeded")["model_id"]: seed for job, seed in acknowledged[submit].items()}
    for model_id, seed in (acknowledged[fit] | from_jobs).items():
        assert models[model_id]["n_rows"] == len(rows(seed))
    for dataset_id, seed in acknowledged[upload].items():
        np.testing.assert_allclose(means[dataset_id], rows(seed).mean(axis=0))
    print(KILLS, "kills:", {send.__name__: len(found) for send, found in acknowledged.items()})
