"""A model's plots, drawn when first asked for. Matplotlib is imported only then, which keeps the start quick."""

import threading
from functools import partial
from typing import TYPE_CHECKING

from partita.errors import Invalid
from partita.model import Model
from partita.operations.context import Context
from partita.operations.sampling import stored_sample
from partita.schemas.clusters import PlotFormat, PlotKind

if TYPE_CHECKING:
    from collections.abc import Callable

    from matplotlib.figure import Figure

_DRAWING_BYTES = 32 << 20
# Matplotlib is not safe in two threads at once, and holds the interpreter's lock anyway.
_drawing = threading.Lock()


def plot(
    context: Context, model: Model, kind: PlotKind, format: PlotFormat, x: str | None = None, y: str | None = None
) -> bytes:
    if kind != "scatter" and (x, y) != (None, None):
        raise Invalid("ignored_option", "`x` and `y` choose the columns of the scatter plot only.")

    def build() -> bytes:
        from partita.plots.canvas import encoded

        context.reserve(_DRAWING_BYTES + 6 * model.centers.nbytes)
        draw = _prepared(context, model, kind, x, y)
        with _drawing:
            context.control.check()
            return encoded(draw(), format)

    return context.store.derived(model.id, ("plot", kind, format, x, y), build, len)


def _prepared(context: Context, model: Model, kind: PlotKind, x: str | None, y: str | None) -> "Callable[[], Figure]":
    """Do the arithmetic, which need not wait for other plots, and return the drawing that is left."""
    from partita.plots import curve, elbow, plane, profile, scatter, silhouette

    sample = stored_sample(context, model)
    match kind:
        case "scatter":
            return partial(scatter.scatter, model, sample, plane.lay_out(model, sample, x, y))
        case "elbow":
            return partial(elbow.elbow, model, curve.curve_of(model, sample, context.control))
        case "silhouette":
            return partial(silhouette.silhouette, silhouette.Widths.of(model, sample, context.control))
        case "profile":
            return partial(profile.profile, model, sample)
