"""Rows as the bytes of a request. Large ones are sent from where they lie, a chunk at a time."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from partita.errors import Invalid

JSON = "application/json"
NPY = "application/x-npy"
ARROW = "application/vnd.apache.arrow.stream"
CHUNK_BYTES = 1 << 20

_UNTYPED = "application/octet-stream"
# Other formats are known by their first bytes. `text/json` is a file of rows, where `application/json` is a request.
_TEXT_TYPES = {
    ".csv": "text/csv",
    ".tsv": "text/csv",
    ".json": "text/json",
    ".jsonl": "application/x-ndjson",
    ".ndjson": "application/x-ndjson",
}


@dataclass(frozen=True)
class Body:
    media_type: str
    size: int
    chunks: Callable[[], Iterator[bytes]]  # starts afresh for each attempt


def json_body(value: Any) -> Body:
    return _held(JSON, [to_json(value)])


def to_json(value: Any) -> bytes:
    """Arrays and series become lists, and NaN becomes null."""
    try:
        return orjson.dumps(value, _as_list, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise Invalid("invalid_data", f"The rows or options cannot be written as JSON: {error}.") from None


def file_body(rows: Any) -> Body:
    """A path, a file's content, a data frame, or anything that NumPy takes for an array."""
    if isinstance(rows, str | os.PathLike):
        return _path_body(Path(rows))
    if isinstance(rows, bytes):
        return _held(_UNTYPED, [rows])
    if hasattr(rows, "read"):
        content = rows.read()
        return _held(_UNTYPED, [content.encode() if isinstance(content, str) else content])
    if hasattr(rows, "collect"):
        raise Invalid("invalid_data", "A lazy frame has no rows yet. Call its `collect()` first.")
    if hasattr(rows, "to_frame"):
        rows = rows.to_frame()
    if hasattr(rows, "iloc"):
        return _pandas_body(rows)
    return _arrow_body(rows) if hasattr(rows, "__arrow_c_stream__") else _array_body(rows)


def _as_list(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return np.asarray(value).tolist() if hasattr(value, "__array__") else list(value)


def _held(media_type: str, buffers: Sequence[Any]) -> Body:
    views = [memoryview(buffer).cast("B") for buffer in buffers if len(buffer)]

    def chunks() -> Iterator[bytes]:
        for view in views:
            for start in range(0, len(view), CHUNK_BYTES):
                yield bytes(view[start : start + CHUNK_BYTES])

    return Body(media_type, sum(map(len, views)), chunks)


def _path_body(path: Path) -> Body:
    media_type = _TEXT_TYPES.get(Path(path.name.lower().removesuffix(".gz")).suffix, _UNTYPED)
    with path.open("rb") as file:
        if not path.is_file():  # a pipe could not be read again for a retry
            return _held(media_type, [file.read()])

    def chunks() -> Iterator[bytes]:
        with path.open("rb", buffering=0) as file:
            yield from iter(partial(file.read, CHUNK_BYTES), b"")

    return Body(media_type, path.stat().st_size, chunks)


def _array_body(rows: Any) -> Body:
    array = rows.astype(float).filled(np.nan) if hasattr(rows, "filled") else np.asarray(rows)
    if not array.ndim:
        raise Invalid("invalid_data", f"Rows are an array, a data frame, a list or a path, not {type(rows).__name__}.")
    if array.dtype.hasobject or array.dtype.kind == "U":
        return _held(_TEXT_TYPES[".json"], [to_json(array.tolist())])
    header = io.BytesIO()
    described = np.lib.format.header_data_from_array_1_0(array)
    np.lib.format.write_array_header_2_0(header, described)
    ordered = array.T if described["fortran_order"] else array
    ordered = ordered.reshape(-1) if ordered.flags.c_contiguous else ordered
    step = max(1, CHUNK_BYTES * len(ordered) // max(array.nbytes, 1))

    def chunks() -> Iterator[bytes]:
        yield header.getvalue()
        for start in range(0, len(ordered), step):
            yield ordered[start : start + step].tobytes()

    return Body(NPY, header.tell() + array.nbytes, chunks)


def _pandas_body(frame: Any) -> Body:
    """The index stays behind. Columns that are only numbered count as unnamed, as those of an array do."""
    import pyarrow as pa

    is_numbered = list(frame.columns) == list(range(frame.shape[1]))
    if is_numbered and all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in frame.dtypes):
        return _array_body(frame.to_numpy())

    def column(series: Any) -> Any:
        try:
            return pa.array(series, from_pandas=True)
        except pa.ArrowException:  # mixed objects, which the server reads as it would the cells of a CSV
            return pa.array(series.astype("string"), from_pandas=True)

    return _arrow_body(pa.table([column(series) for _, series in frame.items()], names=list(map(str, frame.columns))))


def _arrow_body(frame: Any) -> Body:
    import pyarrow as pa

    table, sink = pa.table(frame), _Buffers()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return _held(ARROW, sink.buffers)


class _Buffers:
    """A file that keeps what it is given. Arrow gives it the columns' own memory."""

    closed = False

    def __init__(self) -> None:
        self.buffers: list[Any] = []
        self.write = self.buffers.append
