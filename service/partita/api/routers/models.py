"""Models: fitting, keeping and moving them."""

from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request, Response

from partita.api import examples
from partita.api.answers import download_response, json_response, model_fields
from partita.api.calls import in_thread, with_rows
from partita.api.describe import LOCATION, also_as, takes_rows
from partita.api.fitting import fit_or_submit, update_and_store
from partita.api.importing import IMPORT_REQUEST, receive_model
from partita.api.negotiation import LABEL_FORMATS, MEDIA_TYPES, wanted_format
from partita.api.parameters import PAGE_SIZE, Cursor, Limit, ModelReference, StoredModel, TheStore
from partita.jobs import Work
from partita.operations.keep import delete_by_id, stored_labels
from partita.schemas.document import ModelDocument
from partita.schemas.fit import FitOptions, UpdateOptions
from partita.schemas.jobs import Job
from partita.schemas.models import FittedModel, Labels, ModelInfo, ModelList
from partita.tables import Download, write_npy

router = APIRouter(prefix="/v1/models", tags=["models"])

Prefer = Annotated[str | None, Header(alias="Prefer", description="`respond-async` answers at once with a job.")]
Key = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="A retry with the same key and request gets the first answer, and fits nothing.",
    ),
]
_CREATED = {"description": "The new model."} | LOCATION
_TEXT_GROWTH = 2  # a model's JSON and one copy of it, against the model in memory


@router.post(
    "",
    status_code=201,
    response_model=FittedModel,
    responses={201: _CREATED, 202: {"model": Job, "description": "The job that will fit it."} | LOCATION},
    openapi_extra=takes_rows(FitOptions, examples.FIT),
)
async def fit_model(request: Request, prefer: Prefer = None, key: Key = None) -> Response:
    """Cluster the rows and keep the model. Only `k` is required: a number, or `auto`."""
    return await with_rows(request, FitOptions, lambda call: fit_or_submit(call, prefer, key))


@router.get("")
def list_models(
    store: TheStore,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
    name: Annotated[str | None, Query(description="List only the models of this name.")] = None,
) -> ModelList:
    """Short summaries of the stored models, newest first."""
    return ModelList.model_validate(store.list_models(limit, cursor, name), from_attributes=True)


@router.post(
    "/import", status_code=201, response_model=ModelInfo, responses={201: _CREATED}, openapi_extra=IMPORT_REQUEST
)
async def import_model(request: Request) -> Response:
    """Store an exported model under a new ID. It keeps its name unless you give another."""
    return await receive_model(request)


@router.get("/{id}", response_model=ModelInfo)
async def get_model(request: Request, model: StoredModel) -> Response:
    """The model, without the labels of its training rows."""
    return await in_thread(request, lambda _: json_response(model_fields(model)), _TEXT_GROWTH * model.nbytes)


@router.delete("/{id}", status_code=204)
def delete_model(store: TheStore, id: Annotated[str, Path(description="A model's ID; a name will not do.")]) -> None:
    """Delete the model. Its name, if it had one, then means the model so named before it."""
    delete_by_id(store, id)


@router.get("/{id}/labels", response_model=Labels, responses=also_as(*LABEL_FORMATS))
async def get_labels(request: Request, store: TheStore, model: StoredModel) -> Response:
    """The cluster of each training row; after an update, of each row of that update."""
    as_npy = wanted_format(request, LABEL_FORMATS) == "npy"

    def respond(work: Work) -> Response:
        labels = stored_labels(store, model)
        work.reserve(4 * labels.nbytes)
        return download_response(write_npy(labels), "labels.npy") if as_npy else json_response({"labels": labels})

    return await in_thread(request, respond, 0)


@router.post(
    "/{id}/update",
    status_code=201,
    response_model=FittedModel,
    responses={201: _CREATED},
    openapi_extra=takes_rows(UpdateOptions, examples.NEW_ROWS),
)
async def update_model(request: Request, id: ModelReference) -> Response:
    """Make a new k-means model that has also learnt from these rows, with the same cluster numbers.

    Reached by its name, a model hands the name on, so that all batches sent to the name add up.
    """
    return await with_rows(request, UpdateOptions, lambda call: update_and_store(call, id))


@router.get("/{id}/export", response_model=ModelDocument)
async def export_model(request: Request, model: StoredModel) -> Response:
    """The model as versioned JSON, for `POST /v1/models/import`. The training rows' labels stay behind."""

    def export(_: Work) -> Response:
        return download_response(Download(model.to_json(), MEDIA_TYPES["json"]), f"{model.name or model.id}.json")

    return await in_thread(request, export, _TEXT_GROWTH * model.nbytes)
