"""Running every kernel once, so that no request waits for the compiler."""

import numpy as np

from partita.core.assign import Assigner
from partita.core.control import Control
from partita.core.fit import fit
from partita.core.points import Points
from partita.core.spec import FitSpec


def warm() -> None:
    """Compile the kernels, or load them from the cache on disk."""
    rng = np.random.default_rng(0)
    for columns in (2, 80):
        rows = rng.normal(size=(40, columns))
        fitted = fit(Points(rows), FitSpec(3), None, Control())
        Assigner(fitted.centers, "euclidean").nearest(rows[:1])
