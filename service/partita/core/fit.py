"""The way into the algorithms: check the request, solve, number the clusters, label the rows."""

from dataclasses import replace

import numpy as np

from partita.core.arrays import Floats, Indices
from partita.core.assign import EUCLIDEAN_FAMILY, Assigner, from_squared, tally
from partita.core.choose_k import choose_k, choosing_memory
from partita.core.control import Control
from partita.core.distinct import distinct_in
from partita.core.means.assignment import Assignment
from partita.core.means.fit import fit_means, means_memory
from partita.core.medoids.fit import fit_medoids, medoid_memory
from partita.core.numbering import coordinate_order, matching_order
from partita.core.points import Points
from partita.core.result import Clustering, CurvePoint, History, Solution
from partita.core.spec import FitSpec, KRange, Start
from partita.core.trimming import rows_left, trimmed_weights
from partita.errors import Invalid, Notice


def fit(
    points: Points,
    spec: FitSpec,
    weights: Floats | None,
    control: Control,
    *,
    k_range: KRange | None = None,
    match: Floats | None = None,
) -> Clustering:
    """Cluster the rows. With `k_range`, k is chosen; with `match`, clusters are numbered like those centres."""
    spec = spec.resolved()
    if k_range is None:
        return _fit_k(points, spec, weights, control, match)
    with control.stage(0, 0.8):
        k, selection, notices, draft = choose_k(points, spec, k_range, weights, control, _fit_k)
    spec, fits = replace(spec, k=k), []
    if draft is None or not control.out_of_time():
        with control.stage(0.8, 1):
            fits.append(_fit_k(points, spec, weights, control, match))
    if draft is not None and control.timed_out:
        draft = replace(draft, history=History(draft.centers, []) if spec.return_history else None)
        fits.append(_label(points, draft, cluster_order(draft, spec, match), None, spec, weights, control))
    fitted = min(fits, key=lambda found: found.cost)
    curve = [
        CurvePoint(k, fitted.sse, point.score, fitted.sizes.tolist()) if point.k == k else point
        for point in selection.curve
    ]
    return replace(fitted, k_selection=replace(selection, curve=curve), warnings=fitted.warnings + notices)


def memory_needed(n: int, d: int, itemsize: int, spec: FitSpec, *, chooses_k: bool = False) -> int:
    """The bytes that a fit may take beside its rows. With `chooses_k`, `spec.k` is the largest candidate."""
    history = 8 * spec.k * d * spec.max_iter if spec.return_history else 0
    solver = medoid_memory(n, d, spec) if spec.uses_medoids else means_memory(n, d, itemsize, spec)
    choosing = choosing_memory(n, d, spec.k) if chooses_k else 0
    return solver + history + choosing + 64 * n + (1 << 20)


def _fit_k(
    points: Points, spec: FitSpec, weights: Floats | None, control: Control, match: Floats | None = None
) -> Clustering:
    if spec.k > points.n:
        raise Invalid("k_too_large", f"k is {spec.k}, above the number of rows, {points.n}. Lower k or send more rows.")
    if weights is None and spec.k > (left := rows_left(points.n, spec.trim)):
        raise Invalid("k_too_large", f"k is {spec.k}, above the {left} rows that `trim` leaves. Lower either.")
    if spec.start is not None:
        _check_start(spec.start, spec.k, points)
    distinct, assignment = distinct_in(spec.metric, points, weights, spec.k), None
    with control.stage(0, 0.95):
        if len(distinct) < spec.k:
            solution, spec = _one_cluster_each(points, distinct, spec), replace(spec, start=None)
        elif spec.uses_medoids:
            solution = fit_medoids(points, spec, weights, control)
        else:
            solution, assignment = fit_means(points, spec, weights, control)
    return _label(points, solution, cluster_order(solution, spec, match), assignment, spec, weights, control)


def _check_start(start: Start, k: int, points: Points) -> None:
    if start.centers is not None and start.centers.shape != (k, points.d):
        given = " x ".join(map(str, start.centers.shape))
        raise Invalid("invalid_start", f"The starting centres are {given}; k and the features need {k} x {points.d}.")
    if start.indices is not None:
        indices = start.indices
        if not 0 < len(indices) <= k or len(np.unique(indices)) < len(indices):
            raise Invalid("invalid_start", f"`init_indices` must list 1 to {k} different rows.")
        if indices.min() < 0 or indices.max() >= points.n:
            raise Invalid("invalid_start", f"`init_indices` must lie between 0 and {points.n - 1}.")
    if start.labels is not None and (
        len(start.labels) != points.n or not np.array_equal(np.unique(start.labels), np.arange(k))
    ):
        raise Invalid(
            "invalid_start", f"`init_labels` needs one label per row, using each of 0 to {k - 1} and no other."
        )


def _one_cluster_each(points: Points, distinct: Indices, spec: FitSpec) -> Solution:
    count = len(distinct)
    centers = points.rows[distinct, : 0 if spec.metric == "precomputed" else None].astype(np.float64) + 0.0
    rows = "is only 1 distinct row" if count == 1 else f"are only {count} distinct rows"
    return Solution(
        centers,
        0,
        True,
        spec.algorithm,
        distinct if spec.uses_medoids else None,
        History(centers, []) if spec.return_history else None,
        [Notice("few_distinct_rows", f"There {rows}, so k is {count} rather than {spec.k}.")],
    )


def cluster_order(solution: Solution, spec: FitSpec, match: Floats | None) -> Indices:
    if spec.start is not None:
        return np.arange(len(solution.centers))
    if match is not None and match.size and match.shape == solution.centers.shape:
        return matching_order(solution.centers, match)
    return coordinate_order(solution.centers) if solution.medoid_indices is None else solution.medoid_indices.argsort()


def _label(
    points: Points,
    solution: Solution,
    order: Indices,
    assignment: Assignment | None,
    spec: FitSpec,
    weights: Floats | None,
    control: Control,
) -> Clustering:
    centers, k = solution.centers[order], len(order)
    medoids = None if solution.medoid_indices is None else solution.medoid_indices[order]
    squared = None
    if spec.metric not in EUCLIDEAN_FAMILY:
        labels, distances = Assigner(centers, spec.metric, medoids).nearest(points.rows, control)
    else:
        labels, squared = (assignment or Assignment(points, None, control)).finish(solution.centers, order)
        distances = from_squared(squared, spec.metric)
    totals = tally(labels, distances, weights, k, spec.metric, squared)
    cost = (totals.costs if spec.uses_medoids else totals.sse).sum()
    if spec.trim:
        costs = distances if spec.uses_medoids or squared is None else squared
        cost = (costs * trimmed_weights(costs, weights, spec.trim)).sum()
    return Clustering(
        spec=replace(spec, k=k),
        solver=solution.solver,
        centers=centers,
        medoid_indices=medoids,
        labels=labels,
        distances=distances,
        sizes=totals.sizes,
        cluster_weights=totals.weights,
        cluster_sse=totals.sse,
        radii=totals.radii,
        sse=float(totals.sse.sum()),
        cost=float(cost),
        n_iter=solution.n_iter,
        converged=solution.converged and not control.timed_out,
        history=solution.history,
        warnings=solution.warnings,
    )
