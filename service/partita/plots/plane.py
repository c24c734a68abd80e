"""Laying a model's rows, centres and outlines out in two dimensions."""

from dataclasses import dataclass

import numpy as np

from partita.core.arrays import Floats
from partita.core.metrics import ABSOLUTE_METRICS
from partita.errors import Invalid
from partita.model import Model
from partita.plots.contrast import proportions
from partita.plots.geometry import rings, rings_on_globe
from partita.plots.style import shortened
from partita.sample import Sample
from partita.tables.wording import listed, quoted

_SKETCH_WIDTH, _SKETCH_STEPS = 12, 6
_FAIR_PART = 0.35


@dataclass(frozen=True)
class Axis:
    """A position p stands for the value p * divisor + offset, or with `logged` for the expm1 of that."""

    name: str
    offset: float = 0.0
    divisor: float = 1.0
    logged: bool = False
    wraps: bool = False  # a longitude


@dataclass(frozen=True)
class Plane:
    x: Axis
    y: Axis | None  # None for a single column, whose clusters get a strip each
    points: Floats  # (m, 2)
    centers: Floats  # (k, 2)
    outlines: Floats  # (k, points, 2)
    aspect: float = 1.0  # the length of a step in y over that of one in x
    has_cells: bool = False  # whether the nearest centre in the picture is the nearest in the model


def lay_out(model: Model, sample: Sample, x: str | None, y: str | None) -> Plane:
    chosen = _chosen_columns(model, x, y)
    if chosen is None:
        return _scaled_distances(model, sample) if model.metric == "precomputed" else _components(model, sample)
    points, centers = sample.rows[:, chosen].astype(np.float64), model.centers[:, chosen]
    axes = [_axis(model, column) for column in chosen]
    if len(chosen) == 1:
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(points))
        centers = np.column_stack([centers, np.arange(model.k)])
        spans = centers[:, None] + _radii(model)[:, None, None] * np.array([[-1, 0], [1, 0]])
        return Plane(axes[0], None, np.column_stack([points, sample.labels + jitter]), centers, spans)
    if model.metric == "haversine" and chosen == [1, 0]:
        return _map(model, axes, points, centers)
    if model.plan.width > 2 or model.metric == "haversine":
        return _projected(model, sample, axes, points, centers)
    outlines = rings(centers, _radii(model), model.metric in ABSOLUTE_METRICS)
    return Plane(axes[0], axes[1], points, centers, outlines, has_cells=model.metric in ("euclidean", "sqeuclidean"))


def _chosen_columns(model: Model, x: str | None, y: str | None) -> list[int] | None:
    columns = model.plan.columns
    if x is None and y is None:
        if model.metric == "precomputed" or len(columns) > 2:
            return None
        return [1, 0] if model.metric == "haversine" else list(range(len(columns)))
    if model.metric == "precomputed":
        raise Invalid("ignored_option", "Precomputed distances have no columns to choose. Leave out `x` and `y`.")
    if x is None or y is None or x == y:
        raise Invalid("invalid_option", "Give two different columns as `x` and `y`, or neither.")
    for name in (x, y):
        if name not in columns:
            raise Invalid("unknown_column", f"{quoted(name)} is no feature of this model. It has {listed(columns)}.")
    return [columns.index(x), columns.index(y)]


def _axis(model: Model, column: int) -> Axis:
    plan = model.plan
    name, logged = plan.columns[column], plan.options.transform == "log1p" and bool(plan.is_numeric[column])
    if model.metric == "cosine":
        return Axis(f"{name} (rows at unit length)")
    if plan.offset is None or plan.divisor is None:
        return Axis(name, logged=logged)
    return Axis(name, float(plan.offset[column]), float(plan.divisor[column]), logged)


def _radii(model: Model) -> Floats:
    """As lengths in model space: two of the metrics are squares of those."""
    radii = model.radii.clip(max=1e250)
    if model.metric in ("sqeuclidean", "cosine"):
        return np.sqrt(radii * (2 if model.metric == "cosine" else 1))
    return radii.clip(max=1e125)


def _map(model: Model, axes: list[Axis], points: Floats, centers: Floats) -> Plane:
    """The map is cut in the widest gap between longitudes, which keeps the Pacific's islands together."""
    longitudes = np.sort((np.concatenate([points[:, 0], centers[:, 0]]) + 180) % 360 - 180)
    gaps = np.diff(longitudes, prepend=longitudes[-1] - 360)
    west = longitudes[gaps.argmax() if gaps.max() > gaps[0] + 45 else 0] - 1e-6
    for places in (points, centers):
        places[:, 0] = (places[:, 0] - west) % 360 + west
    aspect = 1 / max(float(np.cos(np.radians(centers[:, 1].mean()))), 0.2)
    return Plane(Axis(axes[0].name, wraps=True), axes[1], points, centers, rings_on_globe(centers, model.radii), aspect)


def _projected(model: Model, sample: Sample, axes: list[Axis], points: Floats, centers: Floats) -> Plane:
    """A cluster's radius spans columns that are out of sight, so its circle goes to the farthest member in view."""
    radii = np.zeros(model.k) if len(points) or model.metric == "haversine" else _radii(model)
    np.maximum.at(radii, sample.labels, np.hypot(*(points - centers[sample.labels]).T))
    return Plane(axes[0], axes[1], points, centers, rings(centers, radii))


def _components(model: Model, sample: Sample) -> Plane:
    has_draw = len(sample.drawn) > 2
    rows, shares = (sample.rows, proportions(sample.shares)) if has_draw else (model.centers, proportions(model.sizes))
    middle = shares @ rows
    spread = (rows - middle) * np.sqrt(shares)[:, None]
    spread /= np.abs(spread).max() or 1
    directions = _leading_directions(spread)
    explained = ((spread @ directions) ** 2).sum(axis=0) / ((spread**2).sum() or 1)
    whose = "" if has_draw else "centres' "
    axes = [
        Axis(f"PC{at + 1}, {explained[at]:.0%} of {whose}variance{_leading_columns(model, directions[:, at])}")
        for at in range(2)
    ]
    return _projected(model, sample, axes, (sample.rows - middle) @ directions, (model.centers - middle) @ directions)


def _leading_columns(model: Model, direction: Floats) -> str:
    """What a component mostly measures, where two columns or fewer say a fair part of it."""
    first, second = np.argsort(-np.abs(direction), kind="stable")[:2]
    leading = [first, second] if abs(direction[second]) >= abs(direction[first]) / 2 else [first]
    if (direction[leading] ** 2).sum() < _FAIR_PART:
        return ""
    trends = (f"{'more' if direction[at] > 0 else 'less'} {shortened(model.plan.columns[at], 22)}" for at in leading)
    return f" ({', '.join(trends)})"


def _scaled_distances(model: Model, sample: Sample) -> Plane:
    """Classical multidimensional scaling. Each medoid is its cluster's first typical row."""
    require_distances(sample, "scatter")
    squares = ((sample.rows.astype(np.float64) + sample.rows.T) / 2) ** 2
    size = squares.max() or 1
    products = (squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares.mean() - squares) / (2 * size)
    values, vectors = np.linalg.eigh(products)
    points = np.zeros((len(squares), 2))
    points[:, : len(values)] = (vectors * np.sqrt(values.clip(min=0) * size))[:, :-3:-1]
    centers, nearest_last = np.zeros((model.k, 2)), sample.typical.places[::-1]
    centers[sample.labels[nearest_last]] = points[nearest_last]
    return _projected(model, sample, [Axis(f"Principal coordinate {at}") for at in (1, 2)], points, centers)


def require_distances(sample: Sample, kind: str) -> None:
    if not len(sample.rows):
        cause = "an imported model has none. Fit it on this server to get one"
    elif not sample.rows.size:
        cause = "with this many clusters their precomputed distances are not kept"
    else:
        return
    raise Invalid("plot_unavailable", f"The {kind} plot needs training rows, and {cause}.")


def _leading_directions(spread: Floats) -> Floats:
    """(d, 2), by subspace iteration: a full SVD of 1,536 columns takes longer than the rest of the plot."""
    basis = np.random.default_rng(0).normal(size=(spread.shape[1], _SKETCH_WIDTH))
    for _ in range(_SKETCH_STEPS):
        basis = np.linalg.qr(spread.T @ (spread @ basis))[0]
    narrow = spread @ basis
    directions = basis @ np.linalg.eigh(narrow.T @ narrow)[1][:, :-3:-1]
    return directions * np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]])
