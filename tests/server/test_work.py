"""Jobs, hanging up and draining, against a real server."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

from tests.server.calls import ASYNC, NOISE, NPY, PAIRS, created, job_when, metric, slow_fit, slow_options, stop
from tests.waiting import eventually


def is_idle(server):
    return metric(server, "partita_memory_reserved_bytes") == 0


def test_a_job_makes_the_model_that_a_synchronous_fit_makes(server):
    accepted = server.client.post("/v1/models", json=PAIRS, headers=ASYNC)
    assert (accepted.status_code, accepted.headers["location"]) == (202, f"/v1/jobs/{accepted.json()['id']}")
    job = job_when(server, created(accepted), "succeeded")
    assert (job["progress"], job["error"]) == (1, None)
    model = server.client.get(f"/v1/models/{job['model_id']}").json()
    assert model["centers"] == server.client.post("/v1/cluster", json=PAIRS).json()["centers"]
    assert server.client.post(f"/v1/jobs/{job['id']}/cancel").status_code == 409


def test_a_failed_job_says_why(server):
    job_id = created(server.client.post("/v1/models", json=PAIRS | {"k": 5}, headers=ASYNC))
    assert job_when(server, job_id, "failed")["error"]["status"] == 422


def test_the_queue_is_bounded_and_canceled_jobs_stop(start_server):
    server = start_server("--job-slots", 1, "--max-queue", 2)
    running = [created(slow_fit(server, 100, ASYNC)) for _ in range(2)]
    for job_id in running:
        job_when(server, job_id, "running")
    waiting = [created(slow_fit(server, 100, ASYNC)) for _ in range(2)]
    refused = slow_fit(server, 100, ASYNC)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert server.client.post("/v1/models", json=PAIRS).status_code == 201
    for job_id in waiting + running:
        assert server.client.post(f"/v1/jobs/{job_id}/cancel").json()["status"] == "canceled"
    eventually(lambda: is_idle(server))
    canceled = server.client.get("/v1/jobs?status=canceled").json()["items"]
    assert [job["model_id"] for job in canceled] == [None] * 4


def test_a_fit_stops_when_its_caller_hangs_up(server):
    before = server.client.get("/v1/models").json()
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as caller:
        caller.request("POST", f"/v1/models?{urlencode(slow_options(100))}", NOISE, NPY)
        eventually(lambda: not is_idle(server))
    eventually(lambda: metric(server, "partita_work_in_progress") == 0 and is_idle(server))
    assert server.client.get("/v1/models").json() == before


def test_sigterm_lets_requests_and_jobs_finish(start_server):
    server = start_server()
    job_id = created(slow_fit(server, 2, ASYNC))
    job_when(server, job_id, "running", "succeeded")
    with ThreadPoolExecutor() as threads:
        request = threads.submit(slow_fit, server, 1)
        eventually(lambda: metric(server, "partita_work_in_progress") or request.done())
        assert stop(server) == 0
    assert request.result().status_code == 201
    assert start_server().client.get(f"/v1/jobs/{job_id}").json()["status"] == "succeeded"


def test_work_that_outlasts_the_drain_is_handed_back(start_server):
    server = start_server("--drain-seconds", 0)
    job_id = created(slow_fit(server, 100, ASYNC))
    job_when(server, job_id, "running")
    with ThreadPoolExecutor() as threads:
        request = threads.submit(slow_fit, server, 100)
        eventually(lambda: metric(server, "partita_work_in_progress"))
        assert stop(server) == 0
    assert (request.result().status_code, request.result().json()["code"]) == (503, "stopping")
    assert job_when(start_server("--drain-seconds", 0), job_id, "running")["attempts"] == 1
