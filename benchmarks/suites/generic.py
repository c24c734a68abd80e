"""Lloyd on Numba's generic CPU.

The fit of the `lloyd` suite, by a server started with NUMBA_CPU_NAME=generic (on x86-64: SSE2, no FMA), beside the same
server with the machine's own vectors. The ratio shows what an old CPU costs. The SSE must not change.
"""

import math
from functools import partial

from benchmarks.data import LARGE_SHAPES, Shape
from benchmarks.fits import partita_lloyd
from benchmarks.harness import Run
from benchmarks.peers import start_centers
from benchmarks.rows import Cases, Row
from benchmarks.servers import partita_server


def cases(run: Run) -> Cases:
    for shape in LARGE_SHAPES[1::2]:
        yield shape.name, partial(generic_row, run, shape)


def generic_row(run: Run, shape: Shape) -> Row:
    matrix, k = shape.load(run)
    start = start_centers(matrix, k, seed=0)
    with partita_server(NUMBA_CPU_NAME="generic") as server:
        generic = partita_lloyd(run, server, matrix, start)
    native = partita_lloyd(run, run.server, matrix, start)
    native.name = "Partita, native CPU"
    return Row(generic, [native], "the same SSE to 1e-9", math.isclose(generic.objective, native.objective))
