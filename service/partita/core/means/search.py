"""What each `effort` does to find good centres before they converge on all rows. Every budget is in work, not time."""

from dataclasses import dataclass

import numpy as np

from partita.choices import Effort
from partita.core.arrays import Floats
from partita.core.assign import Assigner
from partita.core.control import Control
from partita.core.distinct import distinct_rows
from partita.core.means.assignment import Assignment
from partita.core.means.breathing import BREATH, FEW_NEW, Breather
from partita.core.means.lloyd import unit_length
from partita.core.means.sampling import Sample, important_samples, plain_sample
from partita.core.means.starts import seed_centers
from partita.core.means.swaps import swap_search
from partita.core.spec import FitSpec
from partita.kernels.hartigan import Budget

_SEEDED_CENTERS = 32  # the rest come from splitting, which is cheaper and starts closer to a good end
_SEEDING_ROWS = 1024
_CHEAP_PASS = 8e6  # arithmetic operations
_TINY = 2e4  # rows x columns x k, below which breathing costs more in calls than swaps do in work


@dataclass(frozen=True)
class _Plan:
    rows_per_center: tuple[int, int]  # the sample's size, where rows are costly and where they are cheap
    least_rows: tuple[int, int]  # likewise, however few the centres
    breaths: float  # in passes over the sample, for the largest problems
    breathing_work: float  # smaller ones may go on for this long
    retries: int
    swap_work: float
    swap_rows: int  # beyond this many, that work falls off quickly
    patience: int  # per centre; less where there are so few that the swaps soon repeat
    tolerances: tuple[float, ...]  # one chain of swaps for each


_PLANS: dict[Effort, _Plan] = {
    "fast": _Plan((80, 192), (2048, 2048), 0, 1e6, 0, 0, 0, 0, ()),
    "balanced": _Plan((128, 512), (4096, 8192), 0, 3e8, 0, 6e7, 2500, 50, (0.1,)),
    "best": _Plan((4096, 4096), (65_536, 65_536), 400, 1e9, 3, 1.2e9, 50_000, 3000, (0.15, 0.4)),
}


def _row_work(k: int, d: int) -> float:
    return 40 + 2 * d + k * (d + 6) / 20


def stand_in(rows: Sample, spec: FitSpec, rng: np.random.Generator, control: Control) -> tuple[Sample, Sample]:
    """The rows to search on, and the fewer rows to seed from."""
    plan = _PLANS[spec.effort]
    fewest, most = np.maximum(np.multiply(plan.rows_per_center, spec.k), plan.least_rows).tolist()
    size = min(max(int(_CHEAP_PASS / _row_work(spec.k, rows.points.d)), fewest), most)
    size = size if rows.points.n > 1.5 * size else rows.points.n
    if spec.effort == "fast" or spec.trim or rows.points.n <= 2 * _SEEDING_ROWS:
        sample = plain_sample(rows, size, rng)
        few = plain_sample(sample, 2 * _SEEDING_ROWS, rng) if spec.effort == "fast" else sample
    else:
        rough = seed_centers(
            plain_sample(rows, _SEEDING_ROWS // 2, rng), FitSpec(min(spec.k, 16), init_trials=1), rng, control
        )
        sample, few = important_samples(rows, rough, (size, _SEEDING_ROWS), rng, control)
    if sample is not rows and len(distinct_rows(*sample, spec.k)) < spec.k:
        sample = rows
    return sample, few


def first_centers(sample: Sample, few: Sample, spec: FitSpec, rng: np.random.Generator, control: Control) -> Floats:
    """Up to k centres for `search` to begin with."""
    if spec.init != "k-means++":
        return seed_centers(sample, spec, rng, control)
    count = len(distinct_rows(*few, min(spec.k, _SEEDED_CENTERS)))
    # The search mends what more trials would have avoided.
    trials = spec.init_trials or (1 if spec.effort == "fast" else 2)
    return seed_centers(few, FitSpec(count, init_trials=trials, trim=spec.trim), rng, control)


def search(sample: Sample, centers: Floats, spec: FitSpec, rng: np.random.Generator, control: Control) -> Floats:
    """k good centres for the sample, from up to k."""
    plan, k, (n, d) = _PLANS[spec.effort], spec.k, sample.points.rows.shape
    rows = Assignment(*sample, control, spec.trim)
    breather = Breather(rows, spec.metric == "cosine", rng, control)
    # Growing far ends in a breath of its own. Every other start gets at least one.
    least_passes = max(plan.breaths, BREATH if k - len(centers) < FEW_NEW else 0)
    if len(centers) < k:
        centers = breather.grow(centers, k)
    if len(centers) < k:  # the deadline has come
        return np.concatenate([centers, seed_centers(sample, FitSpec(k - len(centers), init="random"), rng, control)])
    if control.out_of_time():
        return centers
    pass_work = n * _row_work(k, d) + 1e5
    # A few rows around a few centres have few ways to go wrong.
    swap_work = plan.swap_work * min(1.0, max(k / 25, n / 1500)) ** 2
    # Swaps gain most where clusters are small, so with few centres they give way to breathing sooner.
    swap_work *= min(1.0, plan.swap_rows * min(1.0, 0.6 + k / 125) / n) ** 3
    swaps = k > 1 and not spec.trim and swap_work >= 20 * n * (30 + (k + 4) * (d + 2) / 4)
    depth = 0 if k == 1 or (swaps and n * d * k < _TINY) else min(k, max(4, k // 10))
    passes = max(least_passes, plan.breathing_work / pass_work)
    with control.stage(0, 0.5 if swaps else 1):
        centers = centers if swaps and not depth else breather.improve(centers, depth, passes, plan.retries).centers
    if not swaps or control.timed_out:
        return centers
    labels, _ = Assigner(centers, "euclidean").nearest_squared(sample.points.rows, control)
    if not np.bincount(labels, sample.weights, k).all():
        return centers
    patience = int(plan.patience * k * min(1, k / 7) ** 2)
    budgets = [Budget(swap_work, patience, tolerance) for tolerance in plan.tolerances]
    with control.stage(0.5, 1):
        swapped = swap_search(sample.points.rows, sample.weights, labels, k, budgets, rng, control)
    return unit_length(swapped, centers) if spec.metric == "cosine" else swapped
