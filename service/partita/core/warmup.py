"""Running every kernel once, so that no request waits for the compiler.

The core hands kernels one type for each argument, whatever the rows' precision, order or writability. So a few tiny
jobs reach every signature there is.
"""

import numpy as np

from partita.choices import Algorithm, Metric
from partita.core.assign import Assigner
from partita.core.control import Control
from partita.core.costs import ALWAYS_DOUBLE_ROWS
from partita.core.fit import fit
from partita.core.picking import pick_rows
from partita.core.points import Points
from partita.core.scores import silhouette_values
from partita.core.silhouette import EXACT_ROWS
from partita.core.spec import FitSpec
from partita.kernels.ranges import widen_ranges
from partita.kernels.rows import frozen
from partita.kernels.spelling import spell_labels

_FITS: list[tuple[int, int, Algorithm, Metric]] = [
    (40, 2, "kmeans", "euclidean"),
    (100, 160, "kmeans", "euclidean"),
    (40, 2, "kmedoids", "haversine"),
    (40, 40, "pam", "precomputed"),
    (ALWAYS_DOUBLE_ROWS + 1, 2, "pam", "manhattan"),
]


def warm() -> None:
    """Compile the kernels, or load them from the cache on disk."""
    rng = np.random.default_rng(0)
    for n, d, algorithm, metric in _FITS:
        rows = rng.random((n, d))
        fitted = fit(Points(rows), FitSpec(3, algorithm, metric=metric), None, Control())
        Assigner(fitted.centers, metric, fitted.medoid_indices).nearest(rows[:1])
    pick_rows(fitted.labels, fitted.distances, fitted.sizes, fitted.sizes, 1)
    for n in (40, EXACT_ROWS + 1):
        silhouette_values(rng.random((n, 2)), np.arange(n, dtype=np.int32) % 2, 2, "euclidean", Control())
    for dtype in (np.float32, np.float64):
        widen_ranges(frozen(np.zeros(1, dtype)), *np.zeros((3, 1)))
    spell_labels(frozen(np.zeros(0, np.int32)), *np.zeros((2, 1), np.int64), np.zeros(1, np.uint8))
