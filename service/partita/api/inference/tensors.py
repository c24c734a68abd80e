"""From the body of an inference request to its rows."""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl
from starlette.datastructures import Headers

from partita.api.inference.message import Pieces, read_message
from partita.errors import Invalid, TooLarge, Unreadable, Unsupported
from partita.schemas.inference import InferenceRequest, InputTensor
from partita.tables import ReadLimits, Table
from partita.tables.options import Origin
from partita.tables.source import BLOCK, Source, mapped, opened, spooled
from partita.tables.table import require_cells

JSON_LENGTH_HEADER = "Inference-Header-Content-Length"

_LENGTH = struct.Struct("<I")
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
# The memory for each value of a tensor while it is read. A number may be copied twice, and a text becomes an object.
_NUMBER_BYTES, _TEXT_BYTES = 16, 100


def read_inference(source: Source, headers: Headers, limits: ReadLimits, width: int) -> tuple[InferenceRequest, Table]:
    """`width` is the number of columns that the model takes."""
    encoding = headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise Unsupported("unsupported_media_type", "Compress the body with gzip or deflate, or not at all.")
    with nullcontext(source) if encoding == "identity" else spooled(_inflated(source), limits) as unpacked:
        body = mapped(unpacked)
    length = headers.get(JSON_LENGTH_HEADER, str(len(body)))
    if not re.fullmatch("[0-9]{1,18}", length) or int(length) > len(body):
        raise Unreadable(
            "invalid_tensor", f"`{JSON_LENGTH_HEADER}` must be the length of the JSON that opens the body."
        )
    if int(length) > limits.max_json_bytes:
        raise TooLarge("json_too_large", f"JSON may be {limits.max_json_bytes:,} bytes long. Send binary tensors.")
    message, pieces = read_message(body, int(length))
    tensor = message.inputs[0]
    rows, columns = tensor.shape if len(tensor.shape) == 2 else (*tensor.shape, 1)[:: 1 if width == 1 else -1]
    require_cells(rows, columns)
    limits.check_shape(rows, columns)
    value_bytes = _TEXT_BYTES if tensor.datatype == "BYTES" else _NUMBER_BYTES
    limits.reserve(len(body) + value_bytes * min(rows * columns, len(body)))
    return message, _table(tensor, pieces, memoryview(body)[int(length) :], rows, columns)


def _inflated(source: Source) -> Iterator[bytes]:
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        with opened(source) as file:
            while not inflater.eof:
                packed = inflater.unconsumed_tail or file.read(BLOCK)
                block = inflater.decompress(packed, BLOCK)
                if not packed and not block:
                    raise zlib.error("it ends too early")
                yield block
    except zlib.error as error:
        raise Unreadable("unreadable_gzip", f"The compressed body cannot be unpacked: {error}.") from None


def _table(tensor: InputTensor, pieces: Pieces, binary: memoryview, rows: int, columns: int) -> Table:
    size = tensor.parameters.binary_data_size if tensor.parameters else None
    if (size is None) == (tensor.data is None):
        raise _invalid("needs either `data` or the parameter `binary_data_size`")
    if len(binary) != (size or 0):
        raise _invalid(f"declares {size or 0:,} binary bytes, but {len(binary):,} follow the JSON")
    values: Any
    if tensor.datatype == "BYTES":
        texts = chain.from_iterable(_flat(pieces, columns, {str})) if size is None else _texts(binary)
        values = list(islice(texts, rows * columns + 1))
    else:
        values = _json_numbers(tensor, pieces, rows, columns) if size is None else _binary_numbers(tensor, binary)
    if len(values) != rows * columns:
        count = "more" if len(values) > rows * columns else f"{len(values):,}"
        raise _invalid(f"needs {rows * columns:,} values for its shape {tensor.shape}, but has {count}")
    if tensor.datatype == "BYTES":
        cells = [pl.Series(values[at::columns], dtype=pl.String) for at in range(columns)]
        return Table.from_cells(cells, None, Origin("json"))
    return Table.from_matrix(values.reshape(rows, columns))


def _flat(pieces: Pieces, columns: int, kinds: set[type]) -> Pieces:
    for values in pieces:
        if isinstance(values, np.ndarray) and float in kinds:
            yield values
            continue
        if set(map(type, values)) == {list}:
            if set(map(len, values)) != {columns}:
                raise _invalid(f"has a row in `data` that is not {columns} long, as its shape says")
            values = list(chain.from_iterable(values))
        if not set(map(type, values)) <= {*kinds, type(None)}:
            raise _invalid("has a value in `data` that is not of its `datatype`")
        yield values


def _json_numbers(tensor: InputTensor, pieces: Pieces, rows: int, columns: int) -> np.ndarray:
    kinds: set[type] = {bool, int, float} if tensor.datatype == "BOOL" else {int, float}
    dtype = np.float32 if tensor.datatype == "FP32" else np.float64  # as the same tensor would be in binary
    parts, count = [np.empty(0, dtype)], 0
    for part in _flat(pieces, columns, kinds):
        with np.errstate(over="ignore"):
            parts.append(np.asarray(part, dtype))
        if (count := count + len(part)) > rows * columns:
            break  # no memory was reserved for more
    return np.concatenate(parts)


def _binary_numbers(tensor: InputTensor, binary: memoryview) -> np.ndarray:
    dtype = np.dtype(tensor.datatype.replace("FP", "float").replace("BOOL", "uint8").lower()).newbyteorder("<")
    if len(binary) % dtype.itemsize:
        raise _invalid(f"has {len(binary):,} bytes, which is no whole number of {tensor.datatype} values")
    # The JSON before it may be of any length, and the kernels need aligned numbers.
    with np.errstate(invalid="ignore"):
        return np.require(np.frombuffer(binary, dtype), "f4" if tensor.datatype == "FP16" else dtype.name, "A")


def _texts(binary: memoryview) -> Iterator[str]:
    end = 0
    try:
        while end < len(binary):
            start = end + _LENGTH.size
            end = start + _LENGTH.unpack_from(binary, end)[0]
            if end > len(binary):
                raise struct.error
            yield str(binary[start:end], "utf-8")
    except (struct.error, UnicodeDecodeError):
        raise _invalid("must hold UTF-8 texts, each after its length in four bytes") from None


def _invalid(problem: str) -> Invalid:
    return Invalid("invalid_tensor", f"The input `points` {problem}.")
