"""The extra memory of a k-means fit.

A new server stores the dataset. The figure is the peak growth of its resident set during the first default fit, with
the kernels' cached layout and the answer. The target is twice the input, plus 32 bytes a row and 64 MB.
"""

from functools import partial

import numpy as np

from benchmarks.data import Shape, mixture_shape
from benchmarks.harness import Run
from benchmarks.rows import Cases, Measure, Row
from benchmarks.servers import partita_server
from benchmarks.tables import duration, megabytes

SHAPES = [
    mixture_shape(5_000_000, 1, 10),
    mixture_shape(1_000_000, 16, 100),
    mixture_shape(50_000, 16, 2048, np.float32),
    mixture_shape(40_000, 1536, 32, np.float32),
]


def cases(run: Run) -> Cases:
    for shape in SHAPES:
        yield shape.name, partial(memory_row, run, shape)


def memory_row(run: Run, shape: Shape) -> Row:
    matrix, k = shape.load(run)
    with partita_server() as server, server.dataset(matrix) as dataset_id:
        fit = partial(server.post, "/v1/models", dataset_id=dataset_id, k=k)
        measure = run.best_of("Partita", fit, pid=server.pid, repeats=1)
    allowed = 2 * matrix.nbytes + 32 * len(matrix) + 64e6
    return Row(
        Measure("Partita", measure.memory, "bytes"),
        target=f"at most {megabytes(allowed)}",
        met=measure.memory <= allowed,
        note=f"input {megabytes(matrix.nbytes)}; fit {duration(measure.value)}",
    )
