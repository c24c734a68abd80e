"""Path and query parameters, and dependencies, that several routers share."""

from typing import Annotated

from fastapi import Depends, Path, Query, Request

from partita.api.calls import runtime_of
from partita.api.examples import MODEL_NAME
from partita.model import Model
from partita.store import Store

ModelReference = Annotated[
    str,
    Path(
        description="A model's ID, or a name for the newest model so named.",
        openapi_examples={MODEL_NAME: {"summary": "The model of the first fit example", "value": MODEL_NAME}},
    ),
]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on the page.")]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
PAGE_SIZE = 100


async def _store(request: Request) -> Store:
    return runtime_of(request).store


async def find_model(request: Request, id: ModelReference) -> Model:
    runtime = runtime_of(request)
    return runtime.store.cached_model(id) or await runtime.runner.call(runtime.store.get_model, id)


TheStore = Annotated[Store, Depends(_store)]
StoredModel = Annotated[Model, Depends(find_model)]
