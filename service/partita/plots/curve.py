"""Cost against k: as `k: auto` measured it, or else estimated by fitting the model's sample."""

from dataclasses import dataclass

import numpy as np

from partita.core.control import Control
from partita.core.fit import fit
from partita.core.points import Points
from partita.core.spec import FitSpec
from partita.errors import Invalid
from partita.model import Model
from partita.plots.contrast import proportions
from partita.plots.plane import require_distances
from partita.sample import Sample

_POINTS = 10
_ROWS_PER_CLUSTER = 5  # with fewer, a sample's cost says little about all rows
_MAX_WORK = 4e8  # rows x k x (columns + 16) of the largest fit


@dataclass(frozen=True)
class Curve:
    ks: list[int]
    costs: list[float]
    measure: str
    note: str
    own_cost: float  # the model's


def curve_of(model: Model, sample: Sample, control: Control) -> Curve:
    training = model.training
    if training.k_selection and (points := training.k_selection.curve):
        note = (
            f"Every k that the fit tried. The {training.k_selection.method.replace('_', '-')} score chose among them."
        )
        return Curve([point.k for point in points], [point.sse for point in points], "SSE", note, training.sse)
    require_distances(sample, "elbow")
    masses = sample.shares * sample.weights
    drawn = np.flatnonzero(masses)
    rows = sample.rows[np.ix_(drawn, drawn)] if model.metric == "precomputed" else sample.rows[drawn]
    affordable = int(_MAX_WORK / (rows.size + 16 * len(rows) + 1))
    most = min(len(rows) if sample.is_all_of(model) else len(rows) // _ROWS_PER_CLUSTER, affordable)
    if most < model.k:
        advice = "Fit with `k: auto` and a `k_min` and `k_max` around it to measure the curve."
        raise Invalid("plot_unavailable", f"k={model.k} is too large to estimate an elbow from the sample. {advice}")

    sampled, weights, costs = Points(rows), proportions(masses[drawn]) * model.cluster_weights.sum(), {}
    for k in _around(model.k, most):
        spec = FitSpec(k, "kmedoids" if model.uses_medoids else "kmeans", "fast", metric=model.metric, trim=model.trim)
        costs[k] = fit(sampled, spec, weights, control).cost
    source = "all rows" if sample.is_all_of(model) else f"a sample of {len(rows):,} rows, scaled to all rows"
    note = f"Quick fits of {source}. Look for the k after which the curve flattens."
    return Curve(
        list(costs), list(costs.values()), "Total distance" if model.uses_medoids else "SSE", note, training.cost
    )


def _around(k: int, most: int) -> list[int]:
    """Evenly spaced up to about twice k, and k among them."""
    step = max(1, 2 * k // _POINTS)
    return list(range(k % step or step, min(max(2 * k, _POINTS), most) + 1, step))
