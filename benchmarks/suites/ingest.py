"""A file becomes a dataset.

`POST /v1/datasets` of 1M x 16 float64 as a raw body, on a new server; the answer comes once the dataset is on disk. The
peer is the format's own reader on the bytes in memory (polars, or `numpy.load`), plus the time to send the same body to
a server that discards it. The targets are twice that sum, and four times the matrix in peak memory.
"""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import orjson

from benchmarks.data import mixture
from benchmarks.harness import REPEATS, Run
from benchmarks.rows import Cases, Measure, Row, race
from benchmarks.servers import NPY, Server, baseline_server, partita_server, to_npy
from benchmarks.tables import duration, megabytes

MEDIA_TYPES = {"CSV": "text/csv", "npy": NPY, "Parquet": "application/vnd.apache.parquet"}
LINEAR = 13  # times the cost, for ten times the rows


def cases(run: Run) -> Cases:
    for kind in MEDIA_TYPES:
        yield f"{kind}, 1M x 16", partial(speed_row, run, kind)
    for kind in MEDIA_TYPES:
        yield f"{kind}, 1M rows against 100k", partial(scaling_row, run, kind)


def rows(run: Run) -> np.ndarray:
    return mixture(run.size(1_000_000, 2000), 16, 10).round(6)


def encode(matrix: np.ndarray, kind: str) -> tuple[bytes, Callable[[io.BytesIO], Any]]:
    """The file, and its own reader."""
    import polars  # not before the fork: it has threads

    if kind == "npy":
        return to_npy(matrix), np.load
    file, frame = io.BytesIO(), polars.DataFrame(matrix)
    (frame.write_csv if kind == "CSV" else frame.write_parquet)(file)
    return file.getvalue(), polars.read_csv if kind == "CSV" else polars.read_parquet


def upload(run: Run, server: Server, body: bytes, kind: str) -> Measure:
    """The best time, and the first upload's memory. Each dataset is deleted before the next, as the peer's frame is."""
    answers, measures = [], []

    def send() -> None:
        answers.append(server.request("POST", "/v1/datasets", body, MEDIA_TYPES[kind]))

    for _ in range(run.size(REPEATS, 1)):
        measures.append(run.best_of("Partita", send, pid=server.pid, repeats=1))
        server.request("DELETE", f"/v1/datasets/{orjson.loads(answers.pop())['id']}")
    return replace(measures[0], value=min(measure.value for measure in measures))


def speed_row(run: Run, kind: str) -> Row:
    matrix = rows(run)
    body, read = encode(matrix, kind)
    with partita_server() as server:
        partita = upload(run, server, body, kind)
    peers, note = [], f"file {megabytes(len(body))}"
    if run.has_peers("sklearn"):
        peers.append(run.best_of("Reader + transfer", lambda: read(io.BytesIO(body))))
        with baseline_server() as sink:
            transfer = run.best_of("transfer", partial(sink.request, "POST", "/discard", body, MEDIA_TYPES[kind]))
        peers[0].value += transfer.value
        note += f"; transfer {duration(transfer.value)}"
    row = race(partita, peers, 0.5, note=note)
    row.target += f", at most {megabytes(4 * matrix.nbytes)}"
    row.met = partita.memory <= 4 * matrix.nbytes and row.met
    return row


def scaling_row(run: Run, kind: str) -> Row:
    matrix = rows(run)
    small, large = (upload(run, run.server, encode(part, kind)[0], kind) for part in (matrix[::10], matrix))
    growth = large.value / small.value
    note = f"{growth:.1f} times the {duration(small.value)} of 100k rows"
    return Row(Measure("Partita", large.value), target=f"at most {LINEAR} times", met=growth <= LINEAR, note=note)
