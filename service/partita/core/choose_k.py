"""Choosing k: fit every candidate, score it, and say when the winner should not be trusted."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from partita.choices import KMethod, Metric
from partita.core import scores
from partita.core.arrays import Floats, Indices, Labels, Matrix
from partita.core.assign import Assigner, tally
from partita.core.control import Control
from partita.core.distinct import distinct_rows
from partita.core.means.fit import sweep_means
from partita.core.medoids.fit import sweep_medoids
from partita.core.points import Points
from partita.core.result import Clustering, CurvePoint, KSelection
from partita.core.spec import FitSpec, KRange
from partita.errors import Invalid, Notice

Fitter = Callable[[Points, FitSpec, Floats | None, Control], Clustering]

SCORED_ROWS = 10_000
_REFERENCE_ROWS = 1000
_NO_STRUCTURE = 0.25  # Kaufman and Rousseeuw's reading of the mean silhouette
_FEW = 0.03


def choose_k(
    points: Points, spec: FitSpec, k_range: KRange, weights: Floats | None, control: Control, fit_k: Fitter
) -> tuple[int, KSelection, list[Notice]]:
    most = min(len(distinct_rows(points, weights, k_range.high + 1)), points.n - 1)
    ks = range(k_range.low, min(k_range.high, most) + 1)
    if not ks:
        if points.n <= k_range.low:
            raise Invalid(
                "too_few_rows", f"Choosing k from {k_range.low} up needs more than {points.n} rows. Give `k`."
            )
        return k_range.low, KSelection(k_range.method, []), []  # the fit says that there are too few distinct rows
    rng = np.random.default_rng(spec.seed)
    scored = _scored_rows(points.n, weights, rng)
    matrix = points.rows[np.ix_(scored, scored)] if spec.metric == "precomputed" else points.rows[scored]
    curve, labelings = [], []
    with control.stage(0, 0.7):
        for k, (centers, medoids) in zip(ks, _candidates(points, spec, ks, weights, control, fit_k), strict=False):
            labels, distances = Assigner(centers, spec.metric, medoids).nearest(points.rows, control)
            totals = tally(labels, distances, weights, len(centers), spec.metric)
            curve.append(CurvePoint(k, float(totals.sse.sum()), None, totals.sizes.tolist()))
            labelings.append(labels[scored])
            if control.out_of_time(len(curve) / len(ks)):
                break
    with control.stage(0.7, 1):
        values = _scores(k_range.method, matrix, labelings, curve, spec.metric, control)
    curve = [replace(point, score=value) for point, value in zip(curve, values, strict=True)]
    sign = 1 if k_range.method == "davies_bouldin" else -1
    ranking = sorted(range(len(curve)), key=lambda i: np.inf if (value := values[i]) is None else sign * value)
    best = curve[ranking[0]]
    silhouette = best.score
    if k_range.method != "silhouette":
        silhouette = scores.silhouettes(matrix, [labelings[ranking[0]]], spec.metric, control)[0]
    doubt = _doubt(best, silhouette, k_range, most, lambda: _chance_silhouette(matrix, best.k, spec.metric, rng, fit_k))
    runner_up = f" The runner-up is k={curve[ranking[1]].k}." if len(curve) > 1 else ""
    return best.k, KSelection(k_range.method, curve), [Notice(doubt.code, doubt.message + runner_up)] if doubt else []


def _scored_rows(n: int, weights: Floats | None, rng: np.random.Generator) -> Indices:
    rows = np.arange(n) if weights is None else np.flatnonzero(weights)
    return rows if len(rows) <= SCORED_ROWS else np.sort(rng.choice(rows, SCORED_ROWS, replace=False))


def _candidates(
    points: Points, spec: FitSpec, ks: range, weights: Floats | None, control: Control, fit_k: Fitter
) -> Iterator[tuple[Floats, Indices | None]]:
    """The centres and medoids for each k. A textbook fit starts afresh; the others build on the k before."""
    if spec.effort == "plain":
        for done, k in enumerate(ks):
            with control.stage(done / len(ks), (done + 1) / len(ks)):
                fitted = fit_k(points, replace(spec, k=k, return_history=False), weights, control)
            yield fitted.centers, fitted.medoid_indices
    elif spec.uses_medoids:
        yield from (
            (found.centers, found.medoid_indices) for found in sweep_medoids(points, spec, ks, weights, control)
        )
    else:
        yield from ((centers, None) for centers in sweep_means(points, spec, ks, weights, control))


def _scores(
    method: KMethod, matrix: Matrix, labelings: list[Labels], curve: list[CurvePoint], metric: Metric, control: Control
) -> list[float | None]:
    if method == "silhouette":
        return scores.silhouettes(matrix, labelings, metric, control)
    if method == "elbow":
        return list(_bends(np.array([point.sse for point in curve])))
    score = scores.davies_bouldin if method == "davies_bouldin" else scores.calinski_harabasz
    return [score(matrix, labels, point.k) for labels, point in zip(labelings, curve, strict=True)]


def _bends(sse: Floats) -> list[float]:
    """How far each point of the log SSE curve lies below the straight line between its ends, as a share of the fall."""
    heights = np.log(np.maximum(sse, max(sse.max() * 1e-15, 1e-300)))
    return ((np.linspace(heights[0], heights[-1], len(sse)) - heights) / (np.ptp(heights) or 1.0)).tolist()


def _doubt(
    best: CurvePoint, silhouette: float | None, k_range: KRange, most: int, by_chance: Callable[[], float]
) -> Notice | None:
    outside = sum(best.sizes) - max(best.sizes)
    if 0 < outside <= _FEW * sum(best.sizes):
        advice = "Remove them, or try `trim` or `transform: log1p`."
        return Notice("k_splits_outliers", f"k={best.k} wins only by splitting off {outside} outlying rows. {advice}")
    if silhouette is not None and silhouette < (chance := by_chance()):
        figures = f"the silhouette at k={best.k} is {silhouette:.2f}, and data without any reaches {chance:.2f}"
        return Notice("no_clusters", f"The data shows no clear clusters: {figures}.")
    if best.k == k_range.high and k_range.low < best.k < most:
        return Notice("k_at_edge", f"The best k, {best.k}, is the largest tried. Raise `k_max` to look further.")
    if best.k == k_range.low and 2 < best.k < k_range.high:
        return Notice("k_at_edge", f"The best k, {best.k}, is the smallest tried. Lower `k_min` to look further.")
    return None


def _chance_silhouette(matrix: Matrix, k: int, metric: Metric, rng: np.random.Generator, fit_k: Fitter) -> float:
    """What k clusters score, with a margin for luck, on evenly spread rows with the same principal variances."""
    n = min(len(matrix), max(_REFERENCE_ROWS, 10 * k))
    if metric == "precomputed" or k >= n:
        return _NO_STRUCTURE
    sample = matrix[rng.choice(len(matrix), min(n, 300), replace=False)].astype(np.float64)
    spreads = np.linalg.svd(sample - sample.mean(axis=0), compute_uv=False)
    even = rng.random((n, len(spreads))) * (spreads / (spreads[0] or 1.0))
    fitted = fit_k(Points(even), FitSpec(k, effort="fast").resolved(), None, Control())
    like: Metric = "sqeuclidean" if metric in ("sqeuclidean", "cosine") else "euclidean"
    return (scores.silhouettes(even, [fitted.labels], like, Control())[0] or 0.0) + 0.02 + 0.3 / n**0.5
