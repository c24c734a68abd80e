"""Odd shapes.

The comparisons of the `lloyd` and `default` suites, on data that tuning tends to forget. A side whose labels stop
changing before the twentieth iteration may stop there.
"""

from functools import partial

import numpy as np

from benchmarks.data import Shape, mixture, mixture_shape, reference_rows
from benchmarks.fits import default_row, lloyd_row
from benchmarks.harness import Run
from benchmarks.rows import Cases


def duplicates(n: int) -> np.ndarray:
    return np.random.default_rng(0).choice(mixture(1000, 8, 50), n)


def uniform(n: int) -> np.ndarray:
    return np.random.default_rng(0).random((n, 16))


def ascending(n: int) -> np.ndarray:
    rows = mixture(n, 4, 50)
    return rows[rows[:, 0].argsort()]


SHAPES = [
    mixture_shape(1_000_000, 1, 10),
    mixture_shape(10_000, 1536, 32, np.float32),
    mixture_shape(1_000_000, 8, 2),
    mixture_shape(50_000, 16, 2048, np.float32),
    Shape("duplicates 300k x 8 (1,000 distinct), k=50", 300_000, 50, duplicates),
    Shape("no clusters 100k x 16, k=50", 100_000, 50, uniform),
    Shape("sorted 300k x 4, k=50", 300_000, 50, ascending),
    Shape("skin 245k x 3, k=5", 245_057, 5, lambda n: reference_rows("kmeans/skin.csv")[:n]),
    Shape("letter 20k x 16, k=26", 20_000, 26, lambda n: reference_rows("kmeans/letter.csv")[:n]),
]


def cases(run: Run) -> Cases:
    for work, row in (("Lloyd", lloyd_row), ("Default", default_row)):
        for shape in SHAPES:
            yield f"{work}: {shape.name}", partial(row, run, shape)
