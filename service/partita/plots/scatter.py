"""The rows by cluster, with centres, circles and Voronoi cells."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from partita.core.arrays import Floats
from partita.model import Model
from partita.plots.canvas import WIDTH, add_axes, new_figure
from partita.plots.fonts import plain
from partita.plots.geometry import voronoi_edges
from partita.plots.plane import Axis, Plane
from partita.plots.style import INK, MUTED, cluster_color
from partita.sample import Sample
from partita.tables.wording import counted

HEIGHT = 6.4
MAX_IN_LEGEND, MAX_NUMBERED, MAX_OUTLINED = 20, 100, 256
_MAX_STRETCH = 5  # an axis is widened up to this many times to keep circles round


def scatter(model: Model, sample: Sample, plane: Plane) -> Figure:
    colors = to_rgba_array([cluster_color(cluster) for cluster in range(model.k)])
    figure = new_figure(counted(model.k, "cluster"), _note(model, sample, plane), HEIGHT)
    axes = add_axes(figure, 1.0, 1.5 if model.k <= MAX_IN_LEGEND else 0.3)
    low, high = _view(plane, axes)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))

    if model.k <= MAX_OUTLINED:
        if plane.has_cells:
            edges = voronoi_edges(plane.centers, float(np.hypot(*(high - low))))
            axes.add_collection(LineCollection(list(edges), colors=MUTED, linewidths=0.6, alpha=0.7), autolim=False)
        outlines = LineCollection(list(plane.outlines), colors=colors, linewidths=0.9, alpha=0.6)
        axes.add_collection(outlines, autolim=False)
    size = float(np.clip(500 / max(len(plane.points), 1) ** 0.5, 6, 40))
    x, y = plane.points.T
    axes.scatter(x, y, s=size, c=colors[sample.labels], linewidths=0, alpha=0.75, zorder=3)
    _mark_centers(axes, model, plane.centers, colors)

    axes.set_xticks(*_ticks(plane.x, low[0], high[0]))
    name, keywords = plain(plane.x.name, 10, 7.3)
    axes.set_xlabel(name, color=INK, **keywords)
    if plane.y is None:
        axes.set_yticks(range(0, model.k, model.k // 25 + 1))
    else:
        positions, labels = _ticks(plane.y, low[1], high[1])
        axes.set_yticks(positions, labels)
        if max(map(len, labels), default=0) > 7:
            axes.set_yticks(positions[::2], labels[::2], rotation=90, va="center")
    name, keywords = plain(plane.y.name if plane.y else "Cluster", 10, 5.2)
    axes.set_ylabel(name, color=INK, **keywords)
    if model.k <= MAX_IN_LEGEND:
        _legend(axes, model)
    return figure


def _note(model: Model, sample: Sample, plane: Plane) -> str:
    total = counted(int(model.sizes.sum(dtype=np.float64)), "row")
    rows = f"All {total}" if sample.is_all_of(model) else f"A sample of {len(sample.rows):,} of {total}"
    parts = [rows if len(sample.rows) else "An imported model has no rows to show"]
    parts.append("Squares mark the medoids" if model.uses_medoids else "Discs mark the centres")
    if model.k <= MAX_OUTLINED:
        parts[-1] += ", outlines reach the farthest member"
        parts[-1] += ", grey lines divide the clusters" * (plane.has_cells and model.k > 1)
    return ". ".join(parts) + "."


def _view(plane: Plane, axes: Axes) -> tuple[Floats, Floats]:
    """The corners: all points, as much of the outlines as leaves the points large, and true shape if there is room."""
    outlines = plane.outlines.reshape(-1, 2)
    shown = np.concatenate([plane.points if len(plane.points) else outlines, plane.centers])
    low, high = shown.min(axis=0), shown.max(axis=0)
    margin = 0.25 * (high - low)
    low, high = outlines.min(axis=0).clip(low - margin, low), outlines.max(axis=0).clip(high, high + margin)
    middle, spans = (low + high) / 2, 1.08 * (high - low)
    spans = np.maximum(np.where(spans > 1e-200, spans, spans.max() if spans.max() > 1e-200 else 1), 1e-12 * abs(middle))
    if plane.y is not None:
        box = axes.get_position()
        inches = np.array([box.width * WIDTH, box.height * HEIGHT / plane.aspect])
        true_to_shape = inches * (spans / inches).max()
        if (true_to_shape <= _MAX_STRETCH * spans).all():
            spans = true_to_shape
    return middle - spans / 2, middle + spans / 2


def _mark_centers(axes: Axes, model: Model, centers: Floats, colors: Floats) -> None:
    marker = "s" if model.uses_medoids else "o"
    xs, ys = centers.T
    if model.k > MAX_NUMBERED:
        axes.scatter(xs, ys, s=8 if model.k <= 500 else 3, c=INK, marker=marker, linewidths=0, zorder=4)
        return
    area, letters = (190, 8.5) if model.k <= MAX_IN_LEGEND else (115, 6.5)
    axes.scatter(xs, ys, s=area, c="white", edgecolors=list(colors), marker=marker, linewidths=1.4, alpha=0.9, zorder=4)
    for cluster, (x, y) in enumerate(centers):
        axes.text(x, y, str(cluster), size=letters, color=INK, ha="center", va="center_baseline", zorder=5)


def _legend(axes: Axes, model: Model) -> None:
    handles = [Line2D([], [], marker="o", linestyle="", color=cluster_color(cluster)) for cluster in range(model.k)]
    labels = [f"{cluster}: {size:,}" for cluster, size in enumerate(model.sizes.tolist())]
    looks: dict[str, Any] = {"alignment": "left", "handletextpad": 0.2, "fontsize": 9, "title_fontsize": 9}
    axes.legend(
        handles, labels, loc="upper left", bbox_to_anchor=(1.01, 1.02), title="Cluster: rows", frameon=False, **looks
    )


def _ticks(axis: Axis, low: float, high: float) -> tuple[Floats, list[str]]:
    """Round values in the user's units, at their places in model space."""
    ends = np.array([low, high]) * axis.divisor + axis.offset
    if axis.logged:
        ends = np.expm1(ends.clip(max=240))
    values = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(*ends))
    step = values[1] - values[0]
    if axis.logged and ends[1] + 1 > 30 * (ends[0] + 1):
        decades = np.arange(np.floor(np.log10(max(ends[0], 1))), np.log10(ends[1]))
        values, step = np.append(0, 10 ** decades[:: len(decades) // 8 + 1]), 1
    values = values[(values >= ends[0]) & (values <= ends[1]) & ((values > -1) | (not axis.logged))]
    positions = ((np.log1p(values) if axis.logged else values) - axis.offset) / axis.divisor
    if axis.wraps:
        values = np.where(np.abs(values) > 180, (values + 180) % 360 - 180, values)
    largest, last_digit = np.abs(values).max(initial=step), int(np.floor(np.log10(step * 1.001)))
    if 1e-5 < largest < 1e13:
        labels = [f"{value:z{',' if largest >= 1e4 else ''}.{max(-last_digit, 0)}f}" for value in values]
    else:
        labels = [f"{value:z.{min(max(int(np.log10(largest)) - last_digit + 1, 1), 17)}g}" for value in values]
    sparse = 2 if max(map(len, labels), default=0) > 11 else 1
    return positions[::sparse], labels[::sparse]
