"""Looking at a model: its clusters in words, its plots and its report."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response

from partita.api.calls import context_of, runtime_of
from partita.api.negotiation import JSON
from partita.api.parameters import StoredModel
from partita.operations.clusters import clusters_json
from partita.operations.context import Context
from partita.operations.plots import plot
from partita.operations.report import report
from partita.schemas.clusters import ClusterList, PlotFormat, PlotKind

router = APIRouter(prefix="/v1/models", tags=["views"])

_IMAGE_TYPES = {"png": "image/png", "svg": "image/svg+xml"}
# Users' text is escaped; should that ever fail, a browser still runs and fetches nothing.
_INERT = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}

Kind = Annotated[PlotKind, Path(description="Which plot.", openapi_examples={"scatter": {"value": "scatter"}})]
Format = Annotated[PlotFormat, Query(description="The kind of image.")]
Column = Annotated[str | None, Query(description="With `scatter`: one of the model's `columns`, for this axis.")]


def _answers(description: str, *media_types: str) -> dict[int | str, dict[str, Any]]:
    content = {media_type: {"schema": {"type": "string", "format": "binary"}} for media_type in media_types}
    return {200: {"description": description, "content": content}}


@router.get("/{id}/clusters", response_model=ClusterList)
async def get_clusters(request: Request, model: StoredModel) -> Response:
    """Each cluster's size, spread and centre, the columns that set it apart, and its most typical rows."""
    return await _made(request, lambda context: clusters_json(context, model), JSON)


@router.get("/{id}/plots/{kind}", response_class=Response, responses=_answers("The image.", *_IMAGE_TYPES.values()))
async def get_plot(
    request: Request, model: StoredModel, kind: Kind, format: Format = "png", x: Column = None, y: Column = None
) -> Response:
    """A picture of the model, drawn from a sample of its rows.

    `scatter` shows the rows by cluster: in the columns `x` and `y`, or else in the two principal components. `elbow`
    shows the cost for other k, `silhouette` how well rows fit their clusters, and `profile` clusters by columns.
    """
    return await _made(request, lambda context: plot(context, model, kind, format, x, y), _IMAGE_TYPES[format])


@router.get("/{id}/report", response_class=Response, responses=_answers("The page.", "text/html"))
async def get_report(request: Request, model: StoredModel) -> Response:
    """One self-contained page with the plots, the clusters and the warnings. It shows a few of the training rows."""
    return await _made(request, lambda context: report(context, model), "text/html")


async def _made(request: Request, make: Callable[[Context], bytes], media_type: str) -> Response:
    runtime = runtime_of(request)
    content = await runtime.runner.run(lambda work: make(context_of(runtime, work)), receive=request.receive)
    return Response(content, headers=_INERT, media_type=media_type)
