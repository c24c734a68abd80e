"""Cost against k, and beside it the score that chose k."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from partita.model import Model
from partita.plots.canvas import WIDTH, add_axes, new_figure
from partita.plots.curve import Curve
from partita.plots.style import INK, RULE, cluster_color

_SCORES = {
    "silhouette": "Silhouette (higher is better)",
    "elbow": "Bend of the curve (higher is better)",
    "calinski_harabasz": "Calinski-Harabasz (higher is better)",
    "davies_bouldin": "Davies-Bouldin (lower is better)",
}
_UNITS = ((1e6, ", in millions"), (1e9, ", in billions"), (1e12, ", in trillions"))
_LINE, _CHOSEN = cluster_color(0), cluster_color(3)


def elbow(model: Model, curve: Curve) -> Figure:
    figure = new_figure(f"{curve.measure} by number of clusters", curve.note, 4.4)
    selection = model.training.k_selection
    scores = {point.k: point.score for point in selection.curve if point.score is not None} if selection else {}
    axes = add_axes(figure, 1.15, WIDTH / 2 if scores else 0.3)
    _draw(axes, curve.ks, curve.costs, curve.measure, model.k, curve.own_cost)
    axes.set_ylim(bottom=0)
    if selection and scores:
        axes = add_axes(figure, WIDTH / 2 + 0.95, 0.3)
        _draw(axes, list(scores), list(scores.values()), _SCORES[selection.method], model.k, scores.get(model.k))
    return figure


def _draw(axes: Axes, ks: Sequence[int], values: Sequence[float], name: str, k: int, own: float | None) -> None:
    axes.plot(np.array(ks, float), np.clip(values, -1e300, 1e300), "o-", color=_LINE, markersize=4, linewidth=1.6)
    axes.axvline(k, color=_CHOSEN, linewidth=1, linestyle="--")
    if own is not None:
        axes.plot(k, min(own, 1e300), "o", color=_CHOSEN, markersize=8, clip_on=False)
    late = 2 * k > ks[0] + ks[-1]
    top, side = axes.get_xaxis_transform(), "right" if late else "left"
    axes.text(k, 1.005, f"  this model: k = {k}  ", transform=top, ha=side, va="bottom", color=_CHOSEN, size=9)
    axes.xaxis.set_major_locator(MaxNLocator(11, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    unit, word = next(((unit, word) for unit, word in _UNITS if unit <= max(values) < 1000 * unit), (1, ""))
    axes.yaxis.set_major_formatter(lambda value, _: f"{value / unit:z,g}")
    axes.grid(axis="y", color=RULE, linewidth=0.5)
    axes.set_xlabel("k", size=10, color=INK)
    axes.set_ylabel(name + word, size=10, color=INK)
