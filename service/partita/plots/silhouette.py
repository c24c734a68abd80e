"""Each row's silhouette width, in a band for each cluster."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from partita.core.arrays import Floats, Labels
from partita.core.control import Control
from partita.core.scores import silhouette_values
from partita.errors import Invalid
from partita.model import Model
from partita.plots.canvas import add_axes, new_figure
from partita.plots.plane import require_distances
from partita.plots.style import INK, RULE, cluster_color
from partita.sample import Sample

MAX_CLUSTERS = 60
_STEPS = 120  # in the outline of a band


@dataclass(frozen=True)
class Widths:
    values: Floats
    labels: Labels
    shares: Floats
    exact: bool

    @classmethod
    def of(cls, model: Model, sample: Sample, control: Control) -> "Widths":
        require_distances(sample, "silhouette")
        drawn = sample.drawn
        labels, shares = sample.labels[drawn], sample.shares[drawn]
        counts = np.bincount(labels, minlength=model.k)
        # A row that is alone only in the sample has no width that could be estimated.
        usable = (counts[labels] > 1) | (model.sizes[labels] == 1)
        if model.k == 1 or (sample.is_all_of(model) and not 1 < np.count_nonzero(counts) < len(labels)):
            raise Invalid("plot_unavailable", "A silhouette needs two clusters or more, and more rows than clusters.")
        if np.count_nonzero(counts) < 2 or 2 * usable.sum() <= len(labels):
            detail = "The model's sample holds too few rows of each cluster for a silhouette. Use `evaluate`."
            raise Invalid("plot_unavailable", detail)
        rows = sample.rows[np.ix_(drawn, drawn)] if model.metric == "precomputed" else sample.rows[drawn]
        values = silhouette_values(rows, labels, model.k, model.metric, control)
        return cls(values[usable], labels[usable], shares[usable], sample.is_all_of(model))

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.shares))


def silhouette(widths: Widths) -> Figure:
    masses = np.bincount(widths.labels, widths.shares)
    present = int(np.count_nonzero(masses))
    clusters = np.sort(np.argsort(-masses, kind="stable")[: min(present, MAX_CLUSTERS)])
    note = "Near 1, a row sits well inside its cluster; below 0, it is closer to another."
    note += "" if widths.exact else f" Estimated from {len(widths.values):,} rows."
    note += f" The {len(clusters)} largest clusters." * (len(clusters) < present)
    figure = new_figure(f"Silhouette: {widths.mean:.2f} on average", note, max(5.0, 1.6 + 0.16 * len(clusters)))
    axes = add_axes(figure, 0.8, 0.8)

    # Bands grow with their clusters, from a least height that has room for the label.
    least = 0.125 / (figure.get_figheight() - 1.55)
    heights = least + masses[clusters] / masses[clusters].sum() * (1 - least * len(clusters))
    tops, bands = heights.cumsum() - heights, []
    size = 9 if present <= 20 else 7.5
    beside = partial(axes.text, transform=axes.get_yaxis_transform(), ha="right", va="center_baseline", size=size)
    for cluster, top, height in zip(clusters, tops, heights, strict=True):
        members = widths.labels == cluster
        values = np.sort(widths.values[members])[::-1]
        steps = values[np.linspace(0, len(values) - 1, min(len(values), _STEPS)).round().astype(int)]
        levels = np.linspace(top + 0.1 * least, top + height - 0.1 * least, len(steps) + 1)
        bands.append(np.column_stack([np.r_[0, steps.repeat(2), 0], levels.repeat(2)]))
        mean = np.average(widths.values[members], weights=widths.shares[members])
        beside(-0.01, top + height / 2, str(cluster), color=INK)
        beside(1.07, top + height / 2, f"{mean:z.2f}", color=INK)
    axes.add_collection(PolyCollection(bands, facecolors=list(map(cluster_color, clusters)), linewidths=0))
    axes.axvline(0, color=RULE, linewidth=0.8)
    axes.axvline(widths.mean, color=INK, linewidth=1, linestyle="--")
    axes.set(xlim=(min(widths.values.min() - 0.03, -0.05), 1), ylim=(1, 0), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.text(1.07, 1.005, "Mean", transform=axes.transAxes, ha="right", va="bottom", size=9, color=INK)
    axes.set_xlabel("Silhouette width (dashed: the average)", size=10, color=INK)
    axes.set_ylabel("Cluster", size=10, color=INK, labelpad=28)
    return figure
