"""The frame that all plots share. Margins are set by hand, since a layout engine draws everything twice."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from partita.plots.style import INK, MUTED, RULE
from partita.schemas.clusters import PlotFormat

WIDTH = 9.0  # inches, as every length here
DPI = 130
HEADING = 0.9


def new_figure(title: str, note: str, height: float) -> Figure:
    figure = Figure((WIDTH, height), DPI, facecolor="white")
    figure.text(0.25 / WIDTH, 1 - 0.38 / height, title, size=13, weight="bold", color=INK)
    figure.text(0.25 / WIDTH, 1 - 0.63 / height, note, size=9, color=MUTED)
    return figure


def add_axes(figure: Figure, left: float, right: float, bottom: float = 0.65) -> Axes:
    """Axes under the heading, with these margins."""
    height = figure.get_figheight()
    axes = figure.add_axes((left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, 1 - (bottom + HEADING) / height))
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(RULE)
    axes.tick_params(color=RULE, labelcolor=MUTED, labelsize=9)
    return axes


def encoded(figure: Figure, format: PlotFormat) -> bytes:
    file = io.BytesIO()
    if format == "png":
        figure.savefig(file, format="png", dpi=DPI, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    else:
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return file.getvalue()
