"""NumPy's npy."""

import io
import math
from pathlib import Path

import numpy as np
import polars as pl

from partita.errors import Invalid, Unreadable
from partita.tables.blocks import Array
from partita.tables.options import Origin, ReadLimits
from partita.tables.source import Source, mapped
from partita.tables.table import Table, require_cells
from partita.tables.wording import quoted, reason

NPY = b"\x93NUMPY"

_ORIGIN = Origin("npy")
_LONGEST_HEADER = 10_000
_TEXT_BYTES = 100  # of memory for a text cell while it is read, beside its characters


def read_npy(source: Source, limits: ReadLimits) -> Table:
    buffer = mapped(source)
    shape, by_column, dtype, offset = _header(buffer[: _LONGEST_HEADER + 16])
    fields = [dtype[name] for name in dtype.names or ()]
    if dtype.hasobject:
        raise Invalid(
            "unsupported_dtype",
            "The array holds pickled objects, which are never loaded. Save it with a numeric dtype.",
        )
    if not (all(field.kind in "fiubU" and field.itemsize for field in fields) if fields else dtype.kind in "fiub"):
        raise Invalid("unsupported_dtype", f"The array's dtype is {quoted(dtype)}. Save it as floats or integers.")
    if len(shape) not in ((1,) if fields else (1, 2)) or min(shape) < 0:
        raise Invalid("invalid_shape", f"The array has shape {quoted(shape)}. Reshape it to (rows, columns).")
    rows, columns = shape[0], len(fields) or math.prod(shape[1:])
    limits.check_shape(rows, columns)
    require_cells(rows, columns)
    size = math.prod(shape) * dtype.itemsize
    if len(buffer) - offset != size:
        raise Unreadable(
            "unreadable_npy",
            f"The npy header declares {size:,} bytes of data, but {len(buffer) - offset:,} follow. Send one whole "
            "array; with curl, use --data-binary.",
        )
    array = np.frombuffer(buffer, dtype, offset=offset)
    is_plain = dtype.isnative and dtype.char in "fdbBhHiIlLqQ" and array.flags.aligned
    if not is_plain:
        limits.reserve(3 * size + _TEXT_BYTES * rows * sum(field.kind == "U" for field in fields))
    if dtype.names:
        return Table.from_cells([_series(array[name]) for name in dtype.names], dtype.names, _ORIGIN)
    table = Table.from_matrix(_native(array.reshape((rows, columns), order="F" if by_column else "C")))
    return table.mapped_from(source) if is_plain and not by_column and isinstance(source, Path) else table


def _header(head: bytes) -> tuple[tuple[int, ...], bool, np.dtype, int]:
    file = io.BytesIO(head)
    try:
        major, _ = np.lib.format.read_magic(file)
        read = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        shape, by_column, dtype = read(file, max_header_size=_LONGEST_HEADER)
    except Exception as error:  # the header is Python source, and fails in as many ways
        raise Unreadable("unreadable_npy", f"The npy header cannot be read: {reason(error)}.") from None
    return tuple(map(int, shape)), by_column, dtype, file.tell()


def _native(array: Array) -> Array:
    """The same numbers in this machine's byte order and a common width; mostly the array itself."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    dtype = {"b": "u1", "f": "f4" if size <= 4 else "f8"}.get(kind, f"{kind}{size}")
    with np.errstate(over="ignore", invalid="ignore"):
        return np.require(array, dtype, "A")


def _series(field: Array) -> pl.Series:
    if field.dtype.kind != "U":
        return pl.Series(np.ascontiguousarray(_native(field)))
    try:
        field.astype(field.dtype.newbyteorder("<")).tobytes().decode("utf-32-le")
    except UnicodeError:
        raise Unreadable("unreadable_npy", "A text field of the array is not valid Unicode.") from None
    return pl.Series(field.tolist(), dtype=pl.String)
