"""The server's answers, with NumPy arrays in place of their long lists."""

import io
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from zipfile import BadZipFile, ZipFile

import httpx
import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, PlainSerializer, PlainValidator

from partita.client.exchange import unexpected
from partita.errors import Invalid
from partita.schemas import models, predict

NPZ = "application/x-npz"

Frame = TypeVar("Frame")
Result = TypeVar("Result", bound=BaseModel)


def _array_of(dtype: type) -> PlainValidator:
    return PlainValidator(lambda values: np.asarray(values, dtype))


_AS_LISTS = PlainSerializer(np.ndarray.tolist, when_used="json")
Labels = Annotated[NDArray[np.int32], _array_of(np.int32), _AS_LISTS]
Floats = Annotated[NDArray[np.float64], _array_of(np.float64), _AS_LISTS]
Flags = Annotated[NDArray[np.bool_], _array_of(np.bool_), _AS_LISTS]


class Clustering(models.Fit):
    """A fit. `labels` has each row's cluster, or -1 for a row left out."""

    centers: Floats  # type: ignore[assignment]
    labels: Labels | None = None

    def add_to(self, frame: Frame) -> Frame:
        """The pandas or polars frame that was fitted, with a column `cluster`."""
        if self.labels is None:
            raise Invalid("no_labels", "This model came without labels. Use `predict(model, frame).add_to(frame)`.")
        return _with_columns(frame, {"cluster": self.labels})


class Model(Clustering, models.ModelInfo):
    """A stored model. It has `labels` only where it comes from a fit or an update."""


class Prediction(predict.Prediction):
    """Arrays have an entry for each row that was sent: -1 or NaN for a row left out."""

    labels: Labels  # type: ignore[assignment]
    distances: Floats  # type: ignore[assignment]
    top_labels: Labels | None = None  # type: ignore[assignment]
    top_distances: Floats | None = None  # type: ignore[assignment]
    anomaly_scores: Floats | None = None  # type: ignore[assignment]
    is_anomaly: Flags | None = None  # type: ignore[assignment]

    def add_to(self, frame: Frame) -> Frame:
        """The pandas or polars frame that was sent, with `cluster`, `distance` and any anomaly columns."""
        columns = {"cluster": self.labels, "distance": self.distances}
        anomalies = {"anomaly_score": self.anomaly_scores, "is_anomaly": self.is_anomaly}
        return _with_columns(frame, columns | anomalies if self.is_anomaly is not None else columns)


class Assignment(Prediction, predict.Assignment):
    """A prediction, with the centres, sizes and SSE of its rows."""


@dataclass(frozen=True)
class LabelledFile:
    content: bytes
    model_id: str
    warning_codes: list[str]


def parse(kind: type[Result], response: httpx.Response) -> Result:
    try:
        if response.headers.get("content-type") != NPZ:
            return kind.model_validate(orjson.loads(response.content))
        return kind.model_validate(_npz_fields(response.content))
    except (ValueError, BadZipFile) as error:
        raise unexpected(response) from error


def _npz_fields(content: bytes) -> dict[str, Any]:
    """The arrays are not compressed, and reading them where they lie spares a copy and a checksum."""
    with ZipFile(file := io.BytesIO(content)) as archive:
        fields = orjson.loads(archive.read("fields.json"))
    for member in archive.infolist():
        if member.filename.endswith(".npy"):
            file.seek(content.index(np.lib.format.MAGIC_PREFIX, member.header_offset))
            fields[member.filename.removesuffix(".npy")] = np.lib.format.read_array(file)
    return fields


def _with_columns(frame: Any, columns: dict[str, Any]) -> Any:
    if hasattr(frame, "iloc"):
        return frame.assign(**columns)
    import polars as pl

    return frame.with_columns(pl.Series(name, values, nan_to_null=True) for name, values in columns.items())
