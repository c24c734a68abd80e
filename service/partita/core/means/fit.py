"""A k-means fit from start to converged centres."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from partita.core.arrays import Floats
from partita.core.control import Control
from partita.core.distinct import distinct_rows
from partita.core.means.assignment import Assignment
from partita.core.means.lloyd import Outcome, Rules, converge, means_of
from partita.core.means.minibatch import default_batch_size, minibatch
from partita.core.means.sampling import Sample, plain_sample
from partita.core.means.search import first_centers, search, stand_in
from partita.core.means.starts import seed_centers
from partita.core.numbering import matching_order
from partita.core.points import Points
from partita.core.result import History, Solution, Step
from partita.core.screens import bounds_bytes
from partita.core.spec import FitSpec
from partita.errors import Notice

_RECOUNTED_CELLS = 1 << 18  # beyond this, tidy last digits are not worth a pass
_FAST_TOL, _FAST_ROWS_PER_CENTER, _FAST_LEAST_ROWS = 1e-3, 512, 8192


def fit_means(points: Points, spec: FitSpec, weights: Floats | None, control: Control) -> tuple[Solution, Assignment]:
    """The solution, and the rows' assignment, whose bounds make the final labelling cheap."""
    rows, rng = Sample(points, weights), np.random.default_rng(spec.seed)
    assignment = Assignment(points, weights, control, spec.trim)
    # All starts share one sample, so that their costs can be compared.
    fitted = _fast_rows(rows, spec.k, rng) if spec.effort == "fast" and spec.max_iter else rows
    on, runs = assignment if fitted is rows else Assignment(*fitted, control, spec.trim), []
    for run in range(spec.n_init):
        with control.stage(run / spec.n_init, (run + 1) / spec.n_init):
            with control.stage(0, 0.5):
                centers = _starting_point(rows, fitted, spec, rng, control)
            history = History(centers, []) if spec.return_history else None
            steps = history.steps if history else None
            with control.stage(0.5, 1):
                runs.append((_solve(on, fitted, centers, spec, rng, control, steps), history))
        runs = [min(runs, key=lambda done: done[0].cost)]
        if control.timed_out:
            break
    outcome, history = runs[0]
    dropped = spec.k - len(outcome.centers)
    message = f"{dropped} of the {spec.k} clusters lost all their rows and were dropped, as `empty_cluster` asks."
    solution = Solution(
        outcome.centers,
        outcome.n_iter,
        outcome.converged,
        "lloyd" if spec.algorithm == "kmeans" else spec.algorithm,
        history=history,
        warnings=[Notice("empty_clusters_dropped", message)] if dropped else [],
    )
    return solution, assignment


def sweep_means(
    points: Points, spec: FitSpec, ks: Sequence[int], weights: Floats | None, control: Control
) -> Iterator[Floats]:
    """Good centres for each of the ascending `ks`, each grown from the one before, on one sample."""
    rng = np.random.default_rng(spec.seed)
    sample, few = stand_in(Sample(points, weights), replace(spec, k=ks[-1]), rng, control)
    centers = first_centers(sample, few, replace(spec, k=ks[0]), rng, control)
    # Each k inherits the searches before it, so the next lighter effort does as well as a full one from nothing.
    lighter = replace(spec, effort="balanced" if spec.effort == "best" else "fast")
    for k in ks:
        with control.stage(0, 0):
            centers = search(sample, centers, replace(lighter, k=k), rng, control)
        yield centers


def means_memory(n: int, d: int, itemsize: int, spec: FitSpec) -> int:
    """The bytes that grow with the columns or with k: a sample, the rows' layouts and bounds, and the sums."""
    pairs = min(32 * spec.k**2, 1 << 23)  # of centres, compared in chunks
    copies = 20  # of the centres: the search overshoots k, and holds sums, halves and its best so far
    return n * d * itemsize * 3 // 2 + n * bounds_bytes(d, 2 * spec.k) + 8 * copies * spec.k * d + pairs


def _starting_point(rows: Sample, fitted: Sample, spec: FitSpec, rng: np.random.Generator, control: Control) -> Floats:
    """The centres that the solver starts from. It will run on `fitted`; a given start refers to `rows`."""
    if spec.effort == "plain" or spec.max_iter == 0:
        return seed_centers(rows, spec, rng, control)
    with control.stage(0, 0.1):
        sample, few = stand_in(fitted, spec, rng, control)
        start = seed_centers(rows, spec, rng, control) if spec.start else first_centers(sample, few, spec, rng, control)
    with control.stage(0.1, 1):
        centers = search(sample, start, spec, rng, control)
    return centers[matching_order(centers, start)] if spec.start else centers


def _fast_rows(rows: Sample, k: int, rng: np.random.Generator) -> Sample:
    size = max(_FAST_ROWS_PER_CENTER * k, _FAST_LEAST_ROWS)
    sample = plain_sample(rows, size, rng) if rows.points.n > 1.5 * size else rows
    return sample if len(distinct_rows(*sample, k)) == k else rows


def _solve(
    assignment: Assignment,
    rows: Sample,
    centers: Floats,
    spec: FitSpec,
    rng: np.random.Generator,
    control: Control,
    steps: list[Step] | None,
) -> Outcome:
    tol = max(spec.tol, _FAST_TOL) if spec.effort == "fast" else spec.tol
    rules = Rules(spec.max_iter, tol, spec.metric == "cosine", spec.empty_cluster, momentum=spec.effort != "plain")
    if spec.algorithm == "minibatch" and spec.max_iter:
        batched = minibatch(rows, centers, spec.batch_size or default_batch_size(spec.k), rules, rng, control, steps)
        # A centre that no batch reached is empty; iterations on all rows apply the rule for that.
        whole = assignment.assign(batched.centers)
        if whole.counts.all():
            return batched._replace(cost=float(whole.costs.sum()))
        return converge(assignment, batched.centers, replace(rules, tol=1.0), control)._replace(n_iter=batched.n_iter)
    outcome = converge(assignment, centers, rules, control, steps)
    if outcome.settled and rows.points.rows.size <= _RECOUNTED_CELLS:
        # Summed afresh, the same clusters give the same last digits whichever way they were reached.
        return outcome._replace(centers=means_of(outcome.centers, assignment.recount(), rules.spherical))
    return outcome
