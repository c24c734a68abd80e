"""Writing Parquet files, and using them by reference."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from partita.schemas.datasets import DatasetInfo
from partita.schemas.jobs import Job
from tests.api.calls import answer, post
from tests.waiting import eventually

ASYNC = {"prefer": "respond-async"}


def named(matrix):
    return {f"c{at}": column for at, column in enumerate(np.asarray(matrix).T)}


def write_parts(folder, columns, files=3, group_rows=700):
    table = pa.table(columns)
    folder.mkdir(exist_ok=True)
    size = -(-len(table) // files)
    for part in range(files):
        pq.write_table(table.slice(part * size, size), folder / f"part.{part}.parquet", row_group_size=group_rows)
    return table


def register(client, uri, **options):
    return answer(post(client, "/v1/datasets", uri=str(uri), **options), DatasetInfo, 201)


def both_ways(client, folder, columns, **layout):
    """The IDs of the same rows by reference and uploaded."""
    table, sink = write_parts(folder, columns, **layout), pa.BufferOutputStream()
    pq.write_table(table, sink)
    uploaded = answer(client.post("/v1/datasets", content=sink.getvalue().to_pybytes()), DatasetInfo, 201)
    return register(client, folder)["id"], uploaded["id"]


def job_when(client, job, holds):
    return eventually(lambda: holds(state := client.get(f"/v1/jobs/{job['id']}").json()) and state, 120)


def finished(client, response):
    return job_when(client, answer(response, Job, 202), lambda job: job["status"] not in ("queued", "running"))
