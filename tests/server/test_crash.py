"""kill -9 at random moments."""

import itertools
import json
import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np

from tests.server.calls import ASYNC, NPY, created, npy
from tests.waiting import eventually

KILLS = 50


def rows(seed):
    """A few are large enough to pass through the spool folder."""
    generator = np.random.default_rng(seed)
    return generator.random((150_000 if generator.random() < 0.05 else generator.integers(100, 10_000), 4))


def fit(http, matrix, headers=()):
    return http.post("/v1/models?k=3&effort=fast", content=npy(matrix), headers=NPY | dict(headers))


def upload(http, matrix):
    return http.post("/v1/datasets", content=npy(matrix), headers=NPY)


def submit(http, matrix):
    time.sleep(0.03)
    return fit(http, matrix, ASYNC)


@contextmanager
def lives(folder):
    """Two functions: `with life() as http` starts a server on `folder`, and `kill()` ends it."""
    command = [sys.executable, Path(__file__).with_name("forking.py"), folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:

        def order():
            os.write(parent.stdin.fileno(), b"\n")

        @contextmanager
        def life():
            order()
            url = next(entry["url"] for entry in map(json.loads, parent.stdout) if "url" in entry)
            with httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False) as http:
                http.get("/livez")
                yield http

        yield life, order


def until_killed(http, answers, send, first_seed):
    """The ID and the seed of everything that was acknowledged."""
    acknowledged = {}
    with suppress(httpx.TransportError):
        for seed in range(first_seed, first_seed + 100_000):
            acknowledged[created(send(http, rows(seed)))] = seed
            answers.release()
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


def test_nothing_acknowledged_is_lost_and_nothing_half_written_is_seen(start_server, tmp_path):
    chance, acknowledged = random.Random(0), {fit: {}, upload: {}, submit: {}}
    senders, seeds = [fit, fit, upload, upload, submit], itertools.count(0, 100_000)
    with lives(tmp_path / "data") as (life, kill), ThreadPoolExecutor(len(senders)) as threads:
        for _ in range(KILLS):
            with life() as http:
                answers = threading.Semaphore(0)
                loads = [threads.submit(until_killed, http, answers, send, next(seeds)) for send in senders]
                # Counted in answers, so that a slow machine tests as much as a fast one.
                answered = all(answers.acquire(timeout=120) for _ in range(chance.randrange(12)))
                time.sleep(chance.uniform(0, 0.05))
                kill()
                for send, load in zip(senders, loads, strict=True):
                    acknowledged[send] |= load.result()
                assert answered
    assert all(acknowledged.values())

    server = start_server()
    eventually(lambda: all(job["finished_at"] for job in listed(server, "jobs")), 120)
    jobs = {job["id"]: job for job in listed(server, "jobs")}
    assert all(job["model_id"] or job["error"]["code"] == "job_crashed" for job in jobs.values())
    models = {item["id"]: whole_model(server, item["id"]) for item in listed(server, "models")}
    means = {item["id"]: mean_of_dataset(server, item["id"]) for item in listed(server, "datasets")}
    from_jobs = {jobs[job]["model_id"]: seed for job, seed in acknowledged[submit].items() if not jobs[job]["error"]}
    for model_id, seed in (acknowledged[fit] | from_jobs).items():
        assert models[model_id]["n_rows"] == len(rows(seed))
    for dataset_id, seed in acknowledged[upload].items():
        np.testing.assert_allclose(means[dataset_id], rows(seed).mean(axis=0))
    print(KILLS, "kills:", {send.__name__: len(found) for send, found in acknowledged.items()})
