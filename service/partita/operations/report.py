"""One page about a model that needs nothing but a browser."""

from typing import get_args

from partita.errors import Invalid
from partita.model import Model
from partita.operations.clusters import describe_clusters
from partita.operations.context import Context
from partita.operations.plots import plot
from partita.schemas.clusters import PlotKind


def report(context: Context, model: Model) -> bytes:
    def build() -> bytes:
        from partita.plots.page import page

        pictures: dict[str, bytes] = {}
        absent: dict[str, str] = {}
        for kind in get_args(PlotKind):
            try:
                pictures[kind] = plot(context, model, kind, "png")
            except Invalid as error:
                absent[kind] = error.detail
        clusters, meaning = describe_clusters(context, model)
        return page(model, clusters, meaning, pictures, absent).encode()

    return context.store.derived(model.id, "report", build, len)
