"""Requests that the server tests share."""

import io
import json

import numpy as np

from tests.waiting import eventually

PAIRS = {"data": [[0, 0], [0, 1], [10, 0], [10, 1]], "k": 2}
ASYNC = {"prefer": "respond-async"}
NPY = {"content-type": "application/x-npy"}


def npy(matrix):
    file = io.BytesIO()
    np.save(file, matrix)
    return file.getvalue()


NOISE = npy(np.random.default_rng(0).random((40_000, 8)))


def slow_options(seconds):
    """A fit of NOISE with these options goes on until its deadline."""
    return {"k": 400, "algorithm": "lloyd", "n_init": 1000, "tol": 0, "max_seconds": seconds, "return_labels": False}


def slow_fit(server, seconds, headers=None, **more):
    headers = NPY | (headers or {})
    return server.client.post("/v1/models", params=slow_options(seconds), content=NOISE, headers=headers, **more)


def created(answer):
    assert answer.status_code in (201, 202), answer.text
    return answer.json()["id"]


def predict(server, model):
    return server.client.post(f"/v1/models/{model}/predict", json={"data": [[9, 0]]})


def job_when(server, job_id, *statuses):
    def probe():
        job = server.client.get(f"/v1/jobs/{job_id}").json()
        return job if job["status"] in statuses else None

    return eventually(probe)


def metric(server, name):
    lines = server.client.get("/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def log_lines(server):
    return [json.loads(line) for line in server.log.read_text().split("\n")[:-1]]


def stop(server):
    server.process.terminate()
    return server.process.wait(60)


def kill(server):
    server.process.kill()
    server.process.wait()
