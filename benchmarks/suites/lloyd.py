"""20 Lloyd iterations.

Every side starts from the same jittered rows, apart from SuperKMeans, which takes no start. All rows count in every
iteration, with no tolerance. faiss and SuperKMeans get float32 rows, converted before the clock starts, and are not
asked for labels.
"""

from functools import partial

from benchmarks.data import LARGE_SHAPES
from benchmarks.fits import lloyd_row
from benchmarks.harness import Run
from benchmarks.rows import Cases

MEAN_TARGET = 5


def cases(run: Run) -> Cases:
    for shape in LARGE_SHAPES:
        yield shape.name, partial(lloyd_row, run, shape)
