"""A model and its predictions in the protocol's terms."""

from typing import Any

from fastapi import Response

from partita.api.answers import json_response
from partita.api.inference.tensors import JSON_LENGTH_HEADER
from partita.model import Model
from partita.operations.predict import Predicted
from partita.schemas.inference import (
    Datatype,
    InferenceRequest,
    ModelMetadata,
    OutputName,
    TensorMetadata,
    WantedOutput,
)

BINARY = "application/octet-stream"

_OUTPUTS: dict[OutputName, Datatype] = {"label": "INT32", "distance": "FP64"}


def input_width(model: Model) -> int:
    """A category is one column of the input, however many features it becomes."""
    return model.plan.width if model.plan.is_numeric.all() else len(model.plan.inputs)


def describe(name: str, model: Model) -> ModelMetadata:
    datatype: Datatype = "FP64" if model.plan.is_numeric.all() else "BYTES"
    return ModelMetadata(
        name=name,
        versions=[model.id],
        platform="partita",
        inputs=[TensorMetadata(name="points", datatype=datatype, shape=[-1, input_width(model)])],
        outputs=[TensorMetadata(name=name, datatype=datatype, shape=[-1]) for name, datatype in _OUTPUTS.items()],
    )


def inference_response(name: str, model: Model, message: InferenceRequest, result: Predicted) -> Response:
    arrays = {"label": result.labels.astype("<i4", copy=False), "distance": result.distances.astype("<f8", copy=False)}
    outputs, binary = [], []
    for wanted in message.outputs or [WantedOutput(name=name) for name in _OUTPUTS]:
        array = arrays[wanted.name]
        output: dict[str, Any] = {"name": wanted.name, "datatype": _OUTPUTS[wanted.name], "shape": array.shape}
        if _is_binary(message, wanted):
            binary.append(array.data)
            outputs.append(output | {"parameters": {"binary_data_size": array.nbytes}})
        else:
            outputs.append(output | {"data": array})
    fields: dict[str, Any] = {"model_name": name, "model_version": model.id}
    if message.id is not None:
        fields["id"] = message.id
    if result.warnings:
        fields["parameters"] = {"warnings": " ".join(warning.message for warning in result.warnings)}
    # Each output is written on its own, since `json_response` slices only the long arrays at its top level.
    listed = b",".join(json_response(output).body for output in outputs)
    text = b'%b,"outputs":[%b]}' % (bytes(json_response(fields).body[:-1]), listed)
    if not binary:
        return Response(text, media_type="application/json")
    return Response(b"".join([text, *binary]), headers={JSON_LENGTH_HEADER: str(len(text))}, media_type=BINARY)


def _is_binary(message: InferenceRequest, wanted: WantedOutput) -> bool:
    if wanted.parameters and wanted.parameters.binary_data is not None:
        return wanted.parameters.binary_data
    return bool(message.parameters and message.parameters.binary_data_output)
