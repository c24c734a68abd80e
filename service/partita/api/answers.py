"""Encoding answers. Arrays go straight from NumPy to bytes; tests hold the result to the schemas."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from fastapi import Request, Response

from partita.api.calls import Call
from partita.api.label_text import label_text
from partita.api.negotiation import MEDIA_TYPES, ROW_FORMATS, wanted_format
from partita.api.npz import npz_response
from partita.core.arrays import Labels
from partita.errors import Invalid, Notice
from partita.model import Model, dump_json
from partita.operations.context import Context
from partita.operations.fit import Fitted
from partita.operations.predict import Predicted
from partita.schemas import common
from partita.schemas.fit import ClusterOptions
from partita.schemas.predict import AssignOptions, PredictOptions
from partita.tables import Download, Table, write_labelled, write_npy

WARNINGS_HEADER = "Partita-Warnings"
MODEL_HEADER = "Partita-Model-Id"
# orjson holds the interpreter's lock while it writes, so the event loop gets its turn between slices of this size.
_SLICE = 2**15
_DOWNLOAD_GROWTH = 4  # a number takes about 20 bytes as text, and the text is copied on its way out


def json_response(fields: dict[str, Any], status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    has_large = any(isinstance(value, np.ndarray) and value.size > _SLICE for value in fields.values())
    content = b"".join(_pieces(fields)) if has_large else dump_json(fields)
    return Response(content, status, headers, MEDIA_TYPES["json"])


_WHOLE_ANSWERS: dict[str, Callable[[dict[str, Any]], Response]] = {"json": json_response, "npz": npz_response}


def location(request: Request, path: str) -> dict[str, str]:
    return {"Location": request.scope.get("root_path", "") + path}


def fit_fields(model: Model) -> dict[str, Any]:
    """As `schemas.models.Fit`."""
    return {
        "k": model.k,
        "columns": model.plan.columns,
        "centers": model.user_centers(),
        "sizes": model.sizes,
        "metric": model.metric,
        **model.training.model_dump(),
        "ignored_columns": [{"name": column.name, "reason": column.reason} for column in model.plan.ignored_columns],
    }


def model_fields(model: Model) -> dict[str, Any]:
    """As `schemas.models.ModelInfo`."""
    stored = {name: getattr(model, name) for name in ("id", "name", "created_at", "expires_at", "parent_id")}
    return stored | fit_fields(model)


def created_response(request: Request, model: Model, labels: Labels | None) -> Response:
    fields = model_fields(model) | ({} if labels is None else {"labels": labels})
    return json_response(fields, 201, location(request, f"/v1/models/{model.id}"))


def clustering_fields(fitted: Fitted, options: ClusterOptions) -> dict[str, Any]:
    """As `schemas.models.Clustering`."""
    return fit_fields(fitted.model) | ({"labels": fitted.row_labels()} if options.return_labels else {})


def prediction_fields(model: Model, result: Predicted) -> dict[str, Any]:
    """As `schemas.predict.Prediction` or `Assignment`."""
    labelled = {"model_id": model.id, "labels": result.labels, "distances": result.distances}
    return {**labelled, **result.extras, "warnings": result.warnings}


def clustering_response(call: Call[ClusterOptions], fitted: Fitted) -> Response:
    format = wanted_format(call.request, ROW_FORMATS)
    if encode := _WHOLE_ANSWERS.get(format):
        return encode(clustering_fields(fitted, call.options))
    result = Predicted(fitted.row_labels(), fitted.features.spread(fitted.distances, np.nan), ())
    return _file_response(call.context, format, fitted.table, result, _warning_header(fitted.model.training.warnings))


def prediction_response(
    call: Call[PredictOptions] | Call[AssignOptions], model: Model, table: Table, result: Predicted
) -> Response:
    format = wanted_format(call.request, ROW_FORMATS)
    if encode := _WHOLE_ANSWERS.get(format):
        return encode(prediction_fields(model, result))
    headers = {MODEL_HEADER: model.id} | _warning_header(result.warnings)
    return _file_response(call.context, format, table, result, headers)


def download_response(download: Download, filename: str, headers: Mapping[str, str] | None = None) -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return Response(download.content, 200, {**disposition, **(headers or {})}, download.media_type)


def _file_response(context: Context, format: Any, table: Table, result: Predicted, headers: dict[str, str]) -> Response:
    extra = result.extra_columns()
    if format != "npy":
        context.reserve(table.nbytes * _DOWNLOAD_GROWTH)
        download = write_labelled(table, result.labels, result.distances, format, extra, context.control.check)
        return download_response(download, f"labelled.{format}", headers)
    if extra:
        raise Invalid("ignored_option", "An npy answer holds only labels. For `top_n` or `anomalies`, accept Parquet.")
    return download_response(write_npy(result.labels), "labels.npy", headers)


def _warning_header(warnings: Sequence[Notice | common.Notice]) -> dict[str, str]:
    """A file has no place for warnings, so their codes travel beside it."""
    return {WARNINGS_HEADER: ", ".join(dict.fromkeys(warning.code for warning in warnings))} if warnings else {}


def _pieces(fields: dict[str, Any]) -> Iterator[bytes | memoryview]:
    for position, (name, value) in enumerate(fields.items()):
        yield (b"," if position else b"{") + dump_json(name) + b":"
        if not isinstance(value, np.ndarray) or value.size <= _SLICE:
            yield dump_json(value)
            continue
        if text := label_text(value):
            yield from (b"[", text, b"]")
            continue
        step = max(1, _SLICE * len(value) // value.size)
        for start in range(0, len(value), step):
            yield b"," if start else b"["
            yield memoryview(dump_json(value[start : start + step]))[1:-1]
        yield b"]"
    yield b"}"
