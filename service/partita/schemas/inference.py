"""The messages of the Open Inference Protocol (KServe v2). Clients add parameters of their own, which are ignored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from partita.schemas.common import Answer

Datatype = Literal[
    "FP64", "FP32", "FP16", "INT64", "INT32", "INT16", "INT8", "UINT64", "UINT32", "UINT16", "UINT8", "BOOL", "BYTES"
]
OutputName = Literal["label", "distance"]
Size = Annotated[int, Field(ge=0, le=2**53)]


class Message(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, use_attribute_docstrings=True)


class TensorParameters(Message):
    binary_data_size: Size | None = None
    """The tensor is this many bytes after the JSON, instead of `data`."""


class InputTensor(Message):
    name: Literal["points"]
    shape: list[Size] = Field(min_length=1, max_length=2)
    """Rows and columns. A single number is one row, or one column for a model of one feature."""
    datatype: Datatype
    parameters: TensorParameters | None = None
    data: list[Any] | None = None
    """The values row by row, flat or nested."""


class OutputParameters(Message):
    binary_data: bool | None = None
    """Whether to send this output as bytes after the JSON."""


class WantedOutput(Message):
    name: OutputName
    parameters: OutputParameters | None = None


class InferenceParameters(Message):
    binary_data_output: bool = False
    """Whether to send the outputs as bytes after the JSON."""


class InferenceRequest(Message):
    id: str | None = None
    """Repeated in the answer."""
    parameters: InferenceParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1, max_length=1, fail_fast=True)
    outputs: list[WantedOutput] | None = Field(None, max_length=2, fail_fast=True)
    """By default, both."""


class TensorMetadata(Answer):
    name: str
    datatype: Datatype
    shape: list[int]
    """-1 is any number of rows."""


class OutputTensor(TensorMetadata):
    parameters: TensorParameters | None = None
    data: list[int | float | None] | None = None


class InferenceResponse(Answer):
    model_name: str
    model_version: str
    """The model's ID."""
    id: str | None = None
    parameters: dict[str, str] | None = None
    """`warnings`, if there are any."""
    outputs: list[OutputTensor]


class ModelMetadata(Answer):
    name: str
    versions: list[str]
    """The ID of the model that is described."""
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReadiness(Answer):
    name: str
    ready: bool


class ServerMetadata(Answer):
    name: str
    version: str
    extensions: list[str]


class ServerLiveness(Answer):
    live: bool


class ServerReadiness(Answer):
    ready: bool
