"""A fit that stores nothing."""

from fastapi import APIRouter, Request, Response

from partita.api import examples
from partita.api.answers import clustering_response
from partita.api.calls import Call, with_rows
from partita.api.describe import also_as, takes_rows
from partita.api.negotiation import ROW_FORMATS
from partita.operations.features import find_rows
from partita.operations.fit import fit
from partita.operations.fit_rules import check_options
from partita.schemas.fit import ClusterOptions
from partita.schemas.models import Clustering

router = APIRouter(prefix="/v1/cluster", tags=["cluster"])


@router.post(
    "",
    response_model=Clustering,
    responses=also_as(*ROW_FORMATS),
    openapi_extra=takes_rows(ClusterOptions, examples.CLUSTER),
)
async def cluster(request: Request) -> Response:
    """Cluster the rows and keep nothing. The examples include a small lesson on each pitfall of k-means.

    Accept CSV, Parquet or xlsx to get your table back with `cluster` and `distance`, or npy for the labels alone.
    """
    return await with_rows(request, ClusterOptions, _respond)


def _respond(call: Call[ClusterOptions]) -> Response:
    check_options(call.options)
    fitted = fit(call.context, find_rows(call.context, call.table, call.options), call.options)
    return clustering_response(call, fitted)
