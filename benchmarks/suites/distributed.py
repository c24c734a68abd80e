"""Parquet files by reference, on a Dask cluster.

The cluster has one single-threaded worker process for each core, up to four, and serves both sides. Each side is given
only k and a seed. Partita's time includes reading the files; dask-ml's rows are already in the workers' memory.
The last row fits files of three times the workers' total memory limit, which are read again in every pass.
"""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.data import Shape, mixture, mixture_shape
from benchmarks.harness import Run, clock
from benchmarks.objectives import sse
from benchmarks.processes import status_bytes
from benchmarks.rows import Cases, Measure, Row, Skip, race
from benchmarks.servers import HOST, Server, partita_server
from benchmarks.tables import duration, megabytes

WORKERS = min(len(os.sched_getaffinity(0)), 4)
SHAPES = [mixture_shape(2_000_000, 16, 10), mixture_shape(200_000, 128, 50, np.float32)]
GROUP_BYTES = 16 << 20
CHUNKS_PER_WORKER = 2  # of dask-ml's array
ROOMY_WORKER_BYTES = 4 << 30
TIGHT_WORKER_BYTES = 600 * 10**6
LARGE_COLUMNS, LARGE_K = 32, 20


def cases(run: Run) -> Cases:
    for shape in SHAPES:
        yield shape.name, partial(race_row, run, shape)
    yield "three times the workers' memory", partial(large_row, run)


def race_row(run: Run, shape: Shape) -> Row:
    with_peer = run.has_peers("dask_ml")
    matrix, k = shape.load(run)
    with cluster_and_server(ROOMY_WORKER_BYTES) as (client, server, root):
        write_rows(root / "rows.parquet", matrix)
        fit = partial(partita_fit, server, server.post("/v1/datasets", uri=str(root))["id"], k)
        first, _ = clock(partial(fit, 0))
        partita, _ = run.over_seeds("Partita", fit, lambda model: sse(matrix, model["centers"]))
        partita.first = first
        peers = [dask_ml_side(run, client, matrix, k)] if with_peer else []
    for side in (partita, *peers):
        side.memory = None  # the work is in other processes
    return race(partita, peers, 3, slack=0)


def dask_ml_side(run: Run, client: Any, matrix: np.ndarray, k: int) -> Measure:
    import dask.array as da
    from dask_ml.cluster import KMeans
    from distributed import wait

    with client.as_current():
        rows = client.persist(da.from_array(matrix, (-(-len(matrix) // (CHUNKS_PER_WORKER * WORKERS)), -1)))
        wait(rows)
        KMeans(2, init="random", max_iter=1).fit(rows)  # the workers import it and compile its kernel
        return run.over_seeds(
            "dask-ml", lambda seed: KMeans(k, random_state=seed).fit(rows).cluster_centers_, partial(sse, matrix)
        )[0]


def large_row(run: Run) -> Row:
    limit = WORKERS * TIGHT_WORKER_BYTES
    base = mixture(run.size(GROUP_BYTES // LARGE_COLUMNS, 2000), LARGE_COLUMNS, LARGE_K)
    files = run.size(-(-3 * limit // base.nbytes), 3)
    with cluster_and_server(TIGHT_WORKER_BYTES) as (client, server, root):
        for part in range(files):
            write_rows(root / f"part-{part}.parquet", base + np.random.default_rng(part).normal(0, 0.1, LARGE_COLUMNS))
        workers = client.run(os.getpid)
        registering, dataset = clock(partial(server.post, "/v1/datasets", uri=str(root)))
        models: list[Any] = []
        measure = run.best_of(
            "Partita", lambda: models.append(partita_fit(server, dataset["id"], LARGE_K, 0)), pid=server.pid, repeats=1
        )
        survived = client.run(os.getpid) == workers
        peak = max(status_bytes(pid, "VmHWM") for pid in client.run(os.getpid).values())
    note = (
        f"{dataset['n_rows']:,} x {LARGE_COLUMNS}, k={LARGE_K}: {megabytes(files * base.nbytes)} on {WORKERS} workers "
        f"of {megabytes(TIGHT_WORKER_BYTES)}, which peaked at {megabytes(peak)}; {models[0]['n_iter']} iterations; "
        f"registering {duration(registering)}"
    )
    met = survived and models[0]["converged"] and sum(models[0]["sizes"]) == files * len(base)
    return Row(measure, target="converges, no worker lost", met=met, note=note)


def partita_fit(server: Server, dataset_id: str, k: int, seed: int) -> Any:
    return server.post("/v1/models", dataset_id=dataset_id, k=k, seed=seed, return_labels=False)


def write_rows(file: Path, matrix: np.ndarray) -> None:
    table = pa.table({f"x{at}": column for at, column in enumerate(matrix.T)})
    pq.write_table(table, file, row_group_size=GROUP_BYTES // matrix[0].nbytes, use_dictionary=False)


@contextmanager
def cluster_and_server(worker_bytes: int) -> Iterator[tuple[Any, Server, Path]]:
    """A Dask client, a server that uses the same cluster, and the server's empty data root."""
    if find_spec("distributed") is None:
        raise Skip("the `distributed` extra is not installed")
    from distributed import Client, LocalCluster

    with (
        tempfile.TemporaryDirectory() as root,
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=worker_bytes,
            host=HOST,
            dashboard_address=f"{HOST}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
        partita_server(PARTITA_DATA_ROOTS=root, PARTITA_DASK_SCHEDULER=cluster.scheduler_address) as server,
    ):
        yield client, server, Path(root)
