"""The routes of the Open Inference Protocol. A model's version is its ID."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response

from partita import __version__
from partita.api.calls import context_of, runtime_of, with_upload
from partita.api.inference.answers import BINARY, describe, inference_response, input_width
from partita.api.inference.tensors import JSON_LENGTH_HEADER, read_inference
from partita.api.parameters import ModelReference, StoredModel, find_model
from partita.api.reading import read_limits
from partita.api.routers import probes
from partita.api.upload import receive_upload
from partita.errors import NotFound
from partita.jobs import Work
from partita.model import Model
from partita.operations.context import Rows
from partita.operations.predict import predict
from partita.schemas.inference import (
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReadiness,
    ServerLiveness,
    ServerMetadata,
    ServerReadiness,
)
from partita.schemas.predict import PredictOptions

router = APIRouter(prefix="/v2", tags=["inference"])


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """FastAPI collects the definitions only of bodies that it reads itself."""
    if isinstance(schema, dict):
        schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        return {key: _inlined(value, definitions) for key, value in schema.items() if key != "$defs"}
    return [_inlined(item, definitions) for item in schema] if isinstance(schema, list) else schema


_SCHEMA = InferenceRequest.model_json_schema()
_EXAMPLE = {"inputs": [{"name": "points", "shape": [2, 2], "datatype": "FP64", "data": [1, 0, 9, 1]}]}
_BYTES = {BINARY: {"schema": {"type": "string", "format": "binary"}}}
_LENGTH = {"description": "With binary tensors: the length of the JSON before them.", "schema": {"type": "integer"}}
_INFER: dict[str, Any] = {
    "response_model": InferenceResponse,
    "responses": {200: {"content": _BYTES, "headers": {JSON_LENGTH_HEADER: _LENGTH}}},
    "openapi_extra": {
        "parameters": [{"name": JSON_LENGTH_HEADER, "in": "header", "required": False} | _LENGTH],
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": _inlined(_SCHEMA, _SCHEMA["$defs"]), "example": _EXAMPLE}}
            | _BYTES,
        },
    },
}


async def _find_version(
    request: Request, id: ModelReference, version: Annotated[str, Path(description="The ID of a model of that name.")]
) -> Model:
    model = await find_model(request, version)
    if version != model.id or id not in (model.name, model.id):
        raise NotFound("model_not_found", "The model has no such version. A version is the ID of a model so named.")
    return model


Version = Annotated[Model, Depends(_find_version)]


@router.get("")
async def server_metadata() -> ServerMetadata:
    """The server's name and version, and the extensions of the protocol that it has."""
    return ServerMetadata(name="partita", version=__version__, extensions=["binary_tensor_data"])


@router.get("/health/live")
async def server_live() -> ServerLiveness:
    """As `/livez`."""
    return ServerLiveness(live=True)


@router.get("/health/ready")
async def server_ready(request: Request) -> ServerReadiness:
    """As `/readyz`."""
    await probes.ready(request)
    return ServerReadiness(ready=True)


@router.get("/models/{id}")
def model_metadata(id: ModelReference, model: StoredModel) -> ModelMetadata:
    """The types and shapes of the input `points`, and of the outputs `label` and `distance`."""
    return describe(id, model)


@router.get("/models/{id}/ready", dependencies=[Depends(find_model), Depends(probes.ready)])
async def model_ready(id: ModelReference) -> ModelReadiness:
    """Succeeds if the model exists and the server is ready."""
    return ModelReadiness(name=id, ready=True)


@router.post("/models/{id}/infer", **_INFER)
async def infer(request: Request, id: ModelReference, model: StoredModel) -> Response:
    """What `predict` gives, for the tensor `points`. Its columns are the model's, in their order."""
    runtime = runtime_of(request)
    upload = await receive_upload(request, runtime)

    def task(work: Work) -> Response:
        limits = read_limits(runtime.settings, work)
        message, table = read_inference(upload.source, request.headers, limits, input_width(model))
        result = predict(context_of(runtime, work), model, Rows(table), PredictOptions())
        return inference_response(id, model, message, result)

    return await with_upload(request, upload, task)


@router.get("/models/{id}/versions/{version}")
def version_metadata(id: ModelReference, model: Version) -> ModelMetadata:
    """The metadata of one version of a model."""
    return describe(id, model)


@router.get("/models/{id}/versions/{version}/ready", dependencies=[Depends(_find_version), Depends(probes.ready)])
async def version_ready(id: ModelReference) -> ModelReadiness:
    """Succeeds if this version exists and the server is ready."""
    return ModelReadiness(name=id, ready=True)


@router.post("/models/{id}/versions/{version}/infer", **_INFER)
async def infer_with_version(request: Request, id: ModelReference, model: Version) -> Response:
    """Infer with one version, whatever has been fitted under its name since."""
    return await infer(request, id, model)
