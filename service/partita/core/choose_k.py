"""Choosing k: fit every candidate, score it, and say when the winner should not be trusted."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from partita.choices import KMethod, Metric
from partita.core import scores
from partita.core.arrays import Floats, Indices, Labels, Matrix
from partita.core.assign import Assigner, tally
from partita.core.control import Control
from partita.core.distinct import distinct_in
from partita.core.means.fit import sweep_means
from partita.core.medoids.fit import sweep_medoids
from partita.core.points import Points
from partita.core.result import Clustering, CurvePoint, KSelection, Solution
from partita.core.spec import FitSpec, KRange
from partita.core.trimming import rows_left, trimmed_weights
from partita.errors import Invalid, Notice

Fitter = Callable[[Points, FitSpec, Floats | None, Control], Clustering]

SCORED_ROWS = 10_000
_REFERENCE_ROWS = 1000
_NO_STRUCTURE = 0.25  # Kaufman and Rousseeuw's reading of the mean silhouette
_FEW = 0.03  # the share of rows that count as outliers
_TRIMMED = -1


class Choice(NamedTuple):
    k: int
    selection: KSelection
    warnings: list[Notice]
    draft: Solution | None = None  # the winner as it was scored, for when no time is left to fit it in full


class _Candidate(NamedTuple):
    solution: Solution
    point: CurvePoint  # without its score
    kept_sse: float  # without trimmed rows
    labels: Labels  # of the scored rows, with _TRIMMED for those that `trim` leaves out


def choose_k(
    points: Points, spec: FitSpec, k_range: KRange, weights: Floats | None, control: Control, fit_k: Fitter
) -> Choice:
    method, distinct = k_range.method, len(distinct_in(spec.metric, points, weights, k_range.high + 1))
    most = min(distinct, points.n - 1, rows_left(points.n, spec.trim))
    if most < k_range.low:
        if points.n <= k_range.low:
            raise Invalid(
                "too_few_rows", f"Choosing k from {k_range.low} up needs more than {points.n} rows. Give `k`."
            )
        return Choice(k_range.low, KSelection(method, []), [])  # the fit says that there are too few distinct rows
    # A curve cannot bend at its end, so the elbow's begins one k early.
    first = max(k_range.low - 1, 1) if method == "elbow" else k_range.low
    ks, rng = range(first, min(k_range.high, most) + 1), np.random.default_rng(spec.seed)
    scored = _scored_rows(points.n, weights, rng)
    matrix = _subset(points.rows, scored, spec.metric)
    candidates = []
    with control.stage(0, 0.7):
        for k, solution in zip(ks, _solutions(points, spec, ks, weights, control, fit_k), strict=False):
            candidates.append(_candidate(points, replace(spec, k=k), solution, weights, scored, control))
            if control.out_of_time(len(candidates) / len(ks)) and k >= k_range.low:
                break
    # The early point stays only if the bend is right after it. Its steep fall would pull any other toward small k.
    if method == "elbow" and np.argmax(_bends(candidates)) != k_range.low - first:
        candidates, first = candidates[k_range.low - first :], k_range.low
    with control.stage(0.7, 1):
        widths = _silhouettes(matrix, [candidate.labels for candidate in candidates], spec.metric, control)
        values = widths if method == "silhouette" else _scores(method, matrix, candidates)
    early = k_range.low - first
    candidates, widths, values = candidates[early:], widths[early:], values[early:]
    curve = [replace(candidate.point, score=value) for candidate, value in zip(candidates, values, strict=True)]
    ranking = sorted(range(len(curve)), key=lambda i: _rank(method, curve[i], distinct))
    winner = candidates[ranking[0]]
    # Whether there are clusters at all is a question about the data, whichever k this method prefers.
    clearest = max(range(len(curve)), key=lambda i: -np.inf if (width := widths[i]) is None else width)

    def by_chance() -> float:
        kept = np.flatnonzero(candidates[clearest].labels != _TRIMMED)
        return _chance_silhouette(matrix, kept, curve[clearest].k, spec.metric, rng, fit_k)

    doubt: Notice | None
    if curve[-1].k < ks[-1]:
        doubt = Notice("k_at_edge", f"`max_seconds` ended the search at k={curve[-1].k}. Raise it to look further.")
    else:
        doubt = _doubt(winner.point, curve[clearest].k, widths[clearest], k_range, most, by_chance)
    runner_up = f" The runner-up is k={curve[ranking[1]].k}." if len(curve) > 1 else ""
    warnings = [Notice(doubt.code, doubt.message + runner_up)] if doubt else []
    return Choice(winner.point.k, KSelection(method, curve), warnings, winner.solution)


def choosing_memory(n: int, d: int, k_max: int) -> int:
    """The bytes for every candidate's centres and labels, and for scoring them."""
    return 4 * k_max * (k_max + 1) * (d + 2) + min(n, SCORED_ROWS) * (48 * k_max + 32 * d + 2048)


def _scored_rows(n: int, weights: Floats | None, rng: np.random.Generator) -> Indices:
    rows = np.arange(n) if weights is None else np.flatnonzero(weights)
    return rows if len(rows) <= SCORED_ROWS else np.sort(rng.choice(rows, SCORED_ROWS, replace=False))


def _subset(matrix: Matrix, rows: Indices, metric: Metric) -> Matrix:
    if len(rows) == len(matrix):
        return matrix
    return matrix[np.ix_(rows, rows)] if metric == "precomputed" else matrix[rows]


def _solutions(
    points: Points, spec: FitSpec, ks: range, weights: Floats | None, control: Control, fit_k: Fitter
) -> Iterator[Solution]:
    """One for each k. A textbook fit starts afresh; the others build on the k before."""
    if spec.effort == "plain":
        for done, k in enumerate(ks):
            with control.stage(done / len(ks), (done + 1) / len(ks)):
                fitted = fit_k(points, replace(spec, k=k, return_history=False), weights, control)
            yield Solution(fitted.centers, fitted.n_iter, fitted.converged, fitted.solver, fitted.medoid_indices)
    elif spec.uses_medoids:
        yield from sweep_medoids(points, spec, ks, weights, control)
    else:
        yield from (Solution(centers, 0, False, "lloyd") for centers in sweep_means(points, spec, ks, weights, control))


def _candidate(
    points: Points, spec: FitSpec, solution: Solution, weights: Floats | None, scored: Indices, control: Control
) -> _Candidate:
    k = len(solution.centers)
    labels, distances = Assigner(solution.centers, spec.metric, solution.medoid_indices).nearest(points.rows, control)
    totals = kept_totals = tally(labels, distances, weights, k, spec.metric)
    if spec.trim:
        kept = trimmed_weights(distances, weights, spec.trim)
        kept_totals, labels = tally(labels, distances, kept, k, spec.metric), np.where(kept > 0, labels, _TRIMMED)
    point = CurvePoint(spec.k, float(totals.sse.sum()), None, totals.sizes.tolist())
    return _Candidate(solution, point, float(kept_totals.sse.sum()), labels[scored])


def _kept(matrix: Matrix, labels: Labels, metric: Metric) -> tuple[Matrix, Labels]:
    rows = np.flatnonzero(labels != _TRIMMED)
    return _subset(matrix, rows, metric), labels[rows]


def _silhouettes(matrix: Matrix, labelings: list[Labels], metric: Metric, control: Control) -> list[float | None]:
    if not any((labels == _TRIMMED).any() for labels in labelings):
        return scores.silhouettes(matrix, labelings, metric, control)
    # Each k trims other rows, so they cannot share the distances.
    widths: list[float | None] = []
    for done, labels in enumerate(labelings):
        with control.stage(done / len(labelings), (done + 1) / len(labelings)):
            rows, kept = _kept(matrix, labels, metric)
            widths += scores.silhouettes(rows, [kept], metric, control)
    return widths


def _scores(method: KMethod, matrix: Matrix, candidates: list[_Candidate]) -> list[float | None]:
    if method == "elbow":
        return list(_bends(candidates))
    score = scores.davies_bouldin if method == "davies_bouldin" else scores.calinski_harabasz
    return [score(*_kept(matrix, candidate.labels, "euclidean"), candidate.point.k) for candidate in candidates]


def _bends(candidates: list[_Candidate]) -> list[float]:
    """How far each point of the log SSE curve lies below the straight line between its ends, as a share of the fall."""
    sse = np.array([candidate.kept_sse for candidate in candidates])
    heights = np.log(np.maximum(sse, max(sse.max() * 1e-15, 1e-300)))
    return ((np.linspace(heights[0], heights[-1], len(sse)) - heights) / (np.ptp(heights) or 1.0)).tolist()


def _rank(method: KMethod, point: CurvePoint, distinct: int) -> float:
    """Lower is better."""
    if point.k == distinct and method in ("elbow", "calinski_harabasz"):
        return -np.inf  # an SSE of 0: the sharpest bend there is, and an infinite ratio
    return np.inf if point.score is None else point.score if method == "davies_bouldin" else -point.score


def _doubt(
    best: CurvePoint,
    clearest_k: int,
    silhouette: float | None,
    k_range: KRange,
    most: int,
    by_chance: Callable[[], float],
) -> Notice | None:
    """`silhouette` is the highest of any k, which `clearest_k` has."""
    outside = sum(best.sizes) - max(best.sizes)
    if 0 < outside <= _FEW * sum(best.sizes):
        advice = "Remove them, or try `trim` or `transform: log1p`."
        return Notice("k_splits_outliers", f"k={best.k} wins only by splitting off {outside} outlying rows. {advice}")
    if silhouette is not None and silhouette < (chance := by_chance()):
        figures = (
            f"the best silhouette, at k={clearest_k}, is {silhouette:.2f}, and data without any reaches {chance:.2f}"
        )
        return Notice("no_clusters", f"The data shows no clear clusters: {figures}.")
    if best.k == k_range.high and k_range.low < best.k < most:
        return Notice("k_at_edge", f"The best k, {best.k}, is the largest tried. Raise `k_max` to look further.")
    if best.k == k_range.low and 2 < best.k < k_range.high:
        return Notice("k_at_edge", f"The best k, {best.k}, is the smallest tried. Lower `k_min` to look further.")
    return None


def _chance_silhouette(
    matrix: Matrix, rows: Indices, k: int, metric: Metric, rng: np.random.Generator, fit_k: Fitter
) -> float:
    """What k clusters score, with a margin for luck, on evenly spread rows with the principal variances of `rows`."""
    n = min(len(rows), max(_REFERENCE_ROWS, 10 * k))
    if metric == "precomputed" or k >= n:
        return _NO_STRUCTURE
    sample = matrix[rng.choice(rows, min(n, 300), replace=False)].astype(np.float64)
    spreads = np.linalg.svd(sample - sample.mean(axis=0), compute_uv=False)
    even = rng.random((n, len(spreads))) * (spreads / (spreads[0] or 1.0))
    fitted = fit_k(Points(even), FitSpec(k, effort="fast").resolved(), None, Control())
    like: Metric = "sqeuclidean" if metric in ("sqeuclidean", "cosine") else "euclidean"
    return (scores.silhouettes(even, [fitted.labels], like, Control())[0] or 0.0) + 0.02 + 0.3 / n**0.5
