"""Responsiveness and memory under load.

Two callers repeat a large fit and a third repeats a large JSON upload, while small requests go out on a fixed schedule.
Each is timed from when it was due, so a stall counts against every request that it delays. The figure is the 99th
percentile. The last row is the growth of a new server's resident set over 100,000 requests from wrk, after a warm-up:
one-row predicts, with one small fit in every hundred.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from statistics import fmean

import numpy as np
import orjson

from benchmarks.data import mixture
from benchmarks.harness import Run, clock
from benchmarks.processes import status_bytes
from benchmarks.rows import Cases, Measure, Row
from benchmarks.servers import Server, partita_server, to_json
from benchmarks.tables import duration, megabytes
from benchmarks.wrk import bombard

Call = tuple[str, bytes]

PROMPT_SECONDS = 0.05
FLAT_BYTES = 10e6


def cases(run: Run) -> Cases:
    yield "`/livez`, p99", lambda: prompt_row(run, partial(run.server.request, "GET", "/livez"))
    yield "One-row predict, p99", lambda: prompt_row(run, partial(run.server.request, "POST", *predict(run.server)))
    yield "Fit of 150 x 4, p99", partial(small_fit_row, run)
    yield "Memory growth over 100,000 requests", partial(flat_memory_row, run)


def predict(server: Server) -> Call:
    matrix = mixture(1000, 16, 10)
    return f"/v1/models/{server.post('/v1/models', data=matrix, k=10)['id']}/predict", to_json(data=matrix[:1])


def small_fit() -> Call:
    return "/v1/cluster", to_json(data=mixture(150, 4, 3), k=3)


@contextmanager
def heavy_work(run: Run) -> Iterator[list[float]]:
    """Keeps the server busy. The list gains the seconds of each large fit."""
    server, stop, fit_seconds = run.server, threading.Event(), []
    upload_body = to_json(data=mixture(run.size(300_000, 2000), 16, 10))  # about 90 MB

    def fit() -> None:
        large = partial(server.post, "/v1/cluster", dataset_id=dataset_id, k=run.size(100, 10), return_labels=False)
        fit_seconds.append(clock(large)[0])

    def upload() -> None:
        answer = orjson.loads(server.request("POST", "/v1/datasets", upload_body))
        server.request("DELETE", f"/v1/datasets/{answer['id']}")

    def repeat(work: Callable[[], None]) -> None:
        while not stop.is_set():
            work()

    with server.dataset(mixture(run.size(500_000, 2000), 32, 100)) as dataset_id, ThreadPoolExecutor(3) as pool:
        callers = [pool.submit(repeat, work) for work in (fit, fit, upload)]
        try:
            yield fit_seconds
        finally:
            stop.set()
    for caller in callers:
        caller.result()


def probe(run: Run, call: Callable[[], object], interval: float) -> tuple[Measure, float, str]:
    """The 99th percentile of the call under load, the mean time of a large fit meanwhile, and a note."""
    call()
    latencies = []
    with heavy_work(run) as fit_seconds:
        for due in time.perf_counter() + np.arange(0, run.size(6, 0.3), interval):
            time.sleep(max(0, due - time.perf_counter()))
            call()
            latencies.append(time.perf_counter() - due)
    median, p99, slowest = map(float, np.percentile(latencies, [50, 99, 100]))
    note = f"{len(latencies)} requests, median {duration(median)}, slowest {duration(slowest)}"
    return Measure("Partita", p99), fmean(fit_seconds), f"{note}; a large fit took {duration(fmean(fit_seconds))}"


def prompt_row(run: Run, call: Callable[[], object]) -> Row:
    p99, _, note = probe(run, call, 0.02)
    return Row(p99, target=f"under {duration(PROMPT_SECONDS)}", met=p99.value < PROMPT_SECONDS, note=note)


def small_fit_row(run: Run) -> Row:
    p99, large_fit, note = probe(run, partial(run.server.request, "POST", *small_fit()), 0.1)
    return Row(p99, target="under a quarter of a large fit", met=p99.value < large_fit / 4, note=note)


def flat_memory_row(run: Run) -> Row:
    with partita_server() as server:
        calls = [predict(server)] * 99 + [small_fit()]
        bombard(server, calls, run.size(2, 1))
        before, sent = status_bytes(server.pid, "VmRSS"), 0
        while sent < run.size(100_000, 1):
            sent += bombard(server, calls, run.size(3, 1))[0]
        growth = status_bytes(server.pid, "VmRSS") - before
    note = f"{sent:,} requests, from {megabytes(before)}"
    return Row(Measure("Partita", growth, "bytes"), [], f"under {megabytes(FLAT_BYTES)}", growth < FLAT_BYTES, note)
