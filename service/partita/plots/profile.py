"""Clusters by columns, as a table coloured by how far each lies from the overall mean."""

import numpy as np
from matplotlib.figure import Figure

from partita.errors import Invalid
from partita.model import Model
from partita.plots.canvas import HEADING, WIDTH, add_axes, new_figure
from partita.plots.contrast import Contrast, deviation, largest_clusters, proportions
from partita.plots.fonts import plain, width_of
from partita.plots.style import INK, MUTED, RULE, number, percent
from partita.sample import Sample

MAX_COLUMNS, MAX_CLUSTERS = 24, 60
_MAX_WRITTEN_CLUSTERS, _MAX_WRITTEN_CELLS = 12, 200
_FULL_COLOR = 2.5  # standard deviations
_RIGHT, _BOTTOM = 0.95, 0.75


def profile(model: Model, sample: Sample) -> Figure:
    if model.metric == "precomputed":
        raise Invalid("plot_unavailable", "The profile plot compares columns, and precomputed distances have none.")
    contrast, clusters = Contrast.of(model, sample), largest_clusters(model, MAX_CLUSTERS)
    written = len(clusters) <= _MAX_WRITTEN_CLUSTERS
    columns = contrast.most_telling(min(MAX_COLUMNS, _MAX_WRITTEN_CELLS // len(clusters)) if written else MAX_COLUMNS)
    z_scores = contrast.z_scores[np.ix_(clusters, columns)].T.clip(-_FULL_COLOR, _FULL_COLOR)

    note = "Red is above the overall mean, blue below." + f" Figures are {contrast.meaning}." * written
    if len(columns) < model.plan.width:
        note += f" The top {len(columns)} of {model.plan.width:,} columns."
    if len(clusters) < model.k:
        note += f" The {len(clusters)} largest clusters."
    figure = new_figure("What sets the clusters apart", note, HEADING + _BOTTOM + max(0.3 * len(columns), 1.5))
    names = [plain(model.plan.columns[column], 9, 2.6) for column in columns]
    left = 0.4 + max(width_of(*name) for name in names)
    axes = add_axes(figure, left, _RIGHT, _BOTTOM)
    edges = (np.arange(count + 1) - 0.5 for count in (len(clusters), len(columns)))
    mesh = axes.pcolormesh(*edges, z_scores, cmap="RdBu_r", clim=(-_FULL_COLOR, _FULL_COLOR), ec="white", lw=0.6)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.set_axis_off()  # ticks cost several times what plain text does

    for place, (name, keywords) in enumerate(names):
        axes.text(-0.01, place, name, transform=axes.get_yaxis_transform(), ha="right", va="center", **keywords)
    cell_inches, shares = (WIDTH - left - _RIGHT) / len(clusters), proportions(model.sizes)
    below = (_BOTTOM - 0.08) / figure.get_figheight()
    for place, cluster in enumerate(clusters):
        label = f"{cluster}\n{percent(shares[cluster])}" if written else str(cluster)
        turn = 90 if 0.085 * len(str(clusters[-1])) > cell_inches else 0
        size, across = min(9, 62 * cell_inches), (left + (place + 0.5) * cell_inches) / WIDTH
        figure.text(across, below, label, size=size, rotation=turn, ha="center", va="top", color=INK)
    caption = "Cluster, and its share of the rows" if written else "Cluster"
    figure.text((left + WIDTH - _RIGHT) / 2 / WIDTH, 0.12 / figure.get_figheight(), caption, size=10, ha="center")

    for (line, place), z_score in np.ndenumerate(z_scores) if written else ():
        cluster, column = int(clusters[place]), int(columns[line])
        value = contrast.values[cluster, column]
        spread = deviation(value, contrast.overall[column], contrast.z_scores[cluster, column])
        text = number(value, spread) if model.plan.is_numeric[column] else percent(value)
        size, color = min(9, 100 * cell_inches / len(text)), "white" if abs(z_score) > 1.5 else INK
        axes.text(place, line, text, size=size, color=color, ha="center", va="center_baseline")

    box = axes.get_position()
    tall = min(box.height, 2.2 / figure.get_figheight())
    bar = figure.colorbar(mesh, figure.add_axes((box.x1 + 0.02, box.y1 - tall, 0.014, tall)), ticks=[-2, 0, 2])
    bar.set_label("Standard deviations", size=8, color=MUTED)
    bar.ax.tick_params(color=RULE, labelcolor=MUTED, labelsize=8)
    bar.ax.spines[:].set_visible(False)
    return figure
