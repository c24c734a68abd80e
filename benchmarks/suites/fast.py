"""`effort: fast`.

faiss trains with its defaults (a sample of 256 rows for each centre) on float32 rows, then searches its index to label
every row, as Partita does.
"""

from functools import partial

from benchmarks.data import LARGE_SHAPES, Shape
from benchmarks.fits import seeded_sides
from benchmarks.harness import Run
from benchmarks.peers import FAISS
from benchmarks.rows import Cases, Row, race

MEAN_TARGET = 2


def cases(run: Run) -> Cases:
    for shape in LARGE_SHAPES:
        yield shape.name, partial(fast_row, run, shape)


def fast_row(run: Run, shape: Shape) -> Row:
    return race(*seeded_sides(run, shape, [FAISS], effort="fast"), 1, slack=0)
