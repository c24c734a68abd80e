"""Lloyd on older CPUs.

The fit of the `lloyd` suite, by a server whose kernels are compiled for AVX2 or for Numba's generic CPU (on x86-64:
SSE2, no FMA), beside one with the machine's own vectors. The ratio shows what that costs. The SSE must not change.
"""

import math
from functools import partial

from benchmarks.data import LARGE_SHAPES, Shape
from benchmarks.fits import partita_lloyd
from benchmarks.harness import Run
from benchmarks.peers import start_centers
from benchmarks.rows import Cases, Row
from benchmarks.servers import partita_server

CPUS = {
    "AVX2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"},
    "generic": {"NUMBA_CPU_NAME": "generic"},
}


def cases(run: Run) -> Cases:
    for cpu, environment in CPUS.items():
        for shape in LARGE_SHAPES[1::2]:
            yield f"{cpu}: {shape.name}", partial(older_row, run, shape, environment)


def older_row(run: Run, shape: Shape, environment: dict[str, str]) -> Row:
    matrix, k = shape.load(run)
    start = start_centers(matrix, k, seed=0)
    with partita_server(**environment) as server:
        older = partita_lloyd(run, server, matrix, start)
    native = partita_lloyd(run, run.server, matrix, start)
    native.name = "Partita, native CPU"
    return Row(older, [native], "the same SSE to 1e-9", math.isclose(older.objective, native.objective))
