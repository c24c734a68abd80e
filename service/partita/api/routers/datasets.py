"""Stored tables."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from partita.api import examples
from partita.api.answers import json_response, location
from partita.api.calls import Call, runtime_of, with_rows
from partita.api.describe import LOCATION, takes_rows
from partita.api.parameters import PAGE_SIZE, Cursor, Limit, TheStore
from partita.operations.datasets import store_dataset
from partita.operations.references import register
from partita.schemas.datasets import DatasetInfo, DatasetList, DatasetOptions

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

DatasetId = Annotated[str, Path(description="The `id` that the upload answered with.")]


@router.post(
    "",
    status_code=201,
    response_model=DatasetInfo,
    responses={201: {"description": "The new dataset."} | LOCATION},
    openapi_extra=takes_rows(DatasetOptions, examples.DATASET),
)
async def create_dataset(request: Request) -> Response:
    """Store a table, and describe its columns. Any route that takes rows then takes its `dataset_id`.

    With `uri`, Parquet files on the server are used where they lie, for fits and predictions of any size.
    """
    return await with_rows(request, DatasetOptions, _respond, will_store=True)


@router.get("")
def list_datasets(store: TheStore, limit: Limit = PAGE_SIZE, cursor: Cursor = None) -> DatasetList:
    """Short summaries of the stored datasets, newest first."""
    return DatasetList.model_validate(store.list_datasets(limit, cursor), from_attributes=True)


@router.get("/{id}")
def get_dataset(store: TheStore, id: DatasetId) -> DatasetInfo:
    """Each column's type, missing count and range, and the first few rows."""
    return store.get_dataset(id)


@router.delete("/{id}", status_code=204)
def delete_dataset(store: TheStore, id: DatasetId) -> None:
    """Delete the dataset. Models that were fitted on it go on working, and files used by reference stay."""
    store.delete_dataset(id)


def _respond(call: Call[DatasetOptions]) -> Response:
    if call.options.uri is None:
        dataset = store_dataset(call.context, call.table, call.options)
    else:
        dataset = register(call.context, runtime_of(call.request).cluster, call.table, call.options)
    return json_response(dataset.model_dump(), 201, location(call.request, f"/v1/datasets/{dataset.id}"))
