"""Against FastAPI, pydantic and scikit-learn.

Both sides are servers with one worker, and get the same requests; `baseline.py` is the peer. Bodies are encoded before
the clock starts. Partita logs every request and stores its models on disk, and the peer does neither. Requests a second
come from wrk, over 16 connections.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.data import mixture
from benchmarks.fits import centers_of
from benchmarks.harness import Run
from benchmarks.objectives import sse
from benchmarks.processes import settle
from benchmarks.rows import Cases, Measure, Row, race
from benchmarks.servers import NPY, Server, baseline_server, to_json, to_npy
from benchmarks.wrk import bombard

K = 10
SMALL_FITS = 40  # for each seed


def cases(run: Run) -> Cases:
    yield "Fit from JSON, 100k x 16, k=10", partial(both_sides, run, json_fit, 5)
    yield "`/v1/cluster`, 150 x 4, k=3", partial(both_sides, run, small_fit, 1)
    yield "One-row predict, 16 columns", partial(both_sides, run, one_row_predict, 3)
    yield "Predict 1M x 16, npy against JSON", partial(both_sides, run, large_predict, 20)


def both_sides(run: Run, measure: Callable[[Run, str, Server], Measure], ratio: float) -> Row:
    partita, peers = measure(run, "Partita", run.server), []
    if run.has_peers("sklearn"):
        with baseline_server() as server:
            peers.append(measure(run, "FastAPI + scikit-learn", server))
    return race(partita, peers, ratio)


def predict_path(server: Server) -> str:
    return f"/v1/models/{server.post('/v1/models', data=mixture(1000, 16, K), k=K)['id']}/predict"


def fits(run: Run, name: str, server: Server, path: str, matrix: np.ndarray, k: int, count: int) -> Measure:
    """The mean time of a fit, with `count` fits for each seed."""
    bodies = [to_json(data=matrix, k=k, seed=seed) for seed in range(run.seeds)]
    server.post(path, data=matrix[:1000], k=k)  # starts the server's threads

    def fit(seed: int) -> list[bytes]:
        return [server.request("POST", path, bodies[seed]) for _ in range(count)]

    measure, _ = run.over_seeds(name, fit, lambda answers: sse(matrix, centers_of(answers[0])), pid=server.pid)
    measure.value /= count
    return measure


def json_fit(run: Run, name: str, server: Server) -> Measure:
    return fits(run, name, server, "/v1/models", mixture(run.size(100_000, 2000), 16, K), K, 1)


def small_fit(run: Run, name: str, server: Server) -> Measure:
    return fits(run, name, server, "/v1/cluster", mixture(150, 4, 3), 3, run.size(SMALL_FITS, 2))


def one_row_predict(run: Run, name: str, server: Server) -> Measure:
    path = predict_path(server)
    calls = [(path, to_json(data=[row])) for row in mixture(100, 16, K)]
    server.request("POST", *calls[0])
    settle()
    return Measure(name, bombard(server, calls, run.size(4, 1))[1], "per second")


def large_predict(run: Run, name: str, server: Server) -> Measure:
    matrix = mixture(run.size(1_000_000, 2000), 16, K)
    body = (to_npy(matrix), NPY, NPY) if server is run.server else (to_json(data=matrix),)
    return run.best_of(name, partial(server.request, "POST", predict_path(server), *body), pid=server.pid)
