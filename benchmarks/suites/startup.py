"""Time to ready.

From starting `partita serve` on an empty data folder to the first 200 of `/readyz`: the best of three with the kernels
cached, and once with an empty cache.
"""

import tempfile
from functools import partial

from benchmarks.harness import Run
from benchmarks.rows import Cases, Measure, Row, within
from benchmarks.servers import partita_server


def cases(run: Run) -> Cases:
    yield "Kernels cached", partial(cached, run)
    yield "Nothing compiled", cold


def seconds_to_ready(**environment: str) -> float:
    with partita_server(**environment) as server:
        return server.ready_seconds


def cached(run: Run) -> Row:
    return within(3, Measure("Partita", min(seconds_to_ready() for _ in range(run.size(3, 1)))))


def cold() -> Row:
    with tempfile.TemporaryDirectory() as cache:
        return within(40, Measure("Partita", seconds_to_ready(NUMBA_CACHE_DIR=cache)))
