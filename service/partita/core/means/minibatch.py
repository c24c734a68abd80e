"""Mini-batch k-means (Sculley): each centre is the running mean of the sampled rows it has been given."""

import numpy as np

from partita.core.arrays import Floats
from partita.core.control import Control
from partita.core.means.assignment import Assignment, Sums
from partita.core.means.lloyd import Outcome, Rules, unit_length
from partita.core.means.sampling import Sample
from partita.core.points import Points
from partita.core.result import Step

_PATIENCE = 10  # batches without a lower smoothed cost


def default_batch_size(k: int) -> int:
    return max(2048, 16 * k)


def absorb(centers: Floats, masses: Floats, sums: Sums, spherical: bool) -> Floats:
    """Centres that stand for `masses` of earlier rows, moved to stand for the summed rows too."""
    total = masses + sums.weights
    moved = centers + sums.residuals / np.where(total > 0, total, 1)[:, None]
    return unit_length(moved, centers) if spherical else moved


def minibatch(
    rows: Sample,
    centers: Floats,
    batch_size: int,
    rules: Rules,
    rng: np.random.Generator,
    control: Control,
    steps: list[Step] | None = None,
) -> Outcome:
    """One iteration is one batch; its cost is estimated from that batch."""
    n = rows.points.n
    running = None if rows.weights is None else np.cumsum(rows.weights)
    total = float(n if running is None else running[-1])
    masses, smoothed, lowest, stalled = np.zeros(len(centers)), np.inf, np.inf, 0
    for n_iter in range(1, rules.max_iter + 1):
        if control.out_of_time(n_iter / rules.max_iter):
            return Outcome(centers, smoothed, n_iter - 1, False)
        batch, share = rows, 1.0
        if batch_size < n:
            marks = np.sort(rng.random(batch_size)) * total
            picked = marks.astype(np.int64) if running is None else np.searchsorted(running, marks, side="right")
            batch, share = Sample(Points(rows.points.rows.take(picked, axis=0, mode="clip")), None), batch_size / total
        sums = Assignment(*batch, control).assign(centers)
        centers, masses = absorb(centers, masses, sums, rules.spherical), masses + sums.weights
        cost = float(sums.costs.sum()) / share
        if steps is not None:
            steps.append(Step(centers, cost))
        smoothed = cost if n_iter <= 2 else 0.8 * smoothed + 0.2 * cost
        stalled = 0 if smoothed < lowest * (1 - rules.tol) else stalled + 1
        lowest = min(lowest, smoothed)
        if stalled == _PATIENCE:
            return Outcome(centers, smoothed, n_iter, True)
    return Outcome(centers, smoothed, rules.max_iter, False)
