"""The default k-means fit.

Each side is given only k and a seed. Times and SSE are means over the seeds.
"""

from functools import partial

from benchmarks.data import LARGE_SHAPES
from benchmarks.fits import default_row
from benchmarks.harness import Run
from benchmarks.rows import Cases

MEAN_TARGET = 10


def cases(run: Run) -> Cases:
    for shape in LARGE_SHAPES:
        yield shape.name, partial(default_row, run, shape)
