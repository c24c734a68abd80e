"""Parquet and Arrow.

pyarrow reads them, since it raises on a damaged file where polars panics, and hands over one bounded batch at a time.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from partita.errors import Invalid, Unreadable
from partita.tables.column import python_values
from partita.tables.formats.arrow_sizes import check_sizes
from partita.tables.formats.parquet_footer import Declared, declared_columns
from partita.tables.options import Origin, ReadLimits
from partita.tables.source import Source, head_of, mapped
from partita.tables.table import Table, require_cells
from partita.tables.wording import quoted, reason

ARROW_FILE = b"ARROW1"
_DEEPEST = 16
_BATCH_CELLS = 4 << 20
_DECODING_BYTES = 24  # for each cell of a batch
_VALUE_BYTES = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "INT64": 8, "DOUBLE": 8}


def read_parquet(source: Source, limits: ReadLimits) -> Table:
    with _refusing("Parquet"):
        buffer = pa.py_buffer(mapped(source))
        metadata = pq.read_metadata(buffer)
        limits.check_shape(metadata.num_rows, metadata.num_columns)
        columns = list(zip(metadata.schema, declared_columns(buffer, metadata.num_columns), strict=True))
        cells = sum(declared.values for _, declared in columns)  # each number of a list counts
        limits.check_cells(cells)
        size = sum(_unpacked_bytes(*column) for column in columns)
        limits.check_bytes(size)
        limits.reserve(2 * size + _DECODING_BYTES * min(cells, _BATCH_CELLS))
        repeated = [at for at, column in enumerate(columns) if _is_repeated_text(*column)]
        file = pq.ParquetFile(buffer, metadata=metadata, read_dictionary=repeated)
        rows = max(1, metadata.num_rows * _BATCH_CELLS // max(cells, 1))
        return table_of(file.iter_batches(min(rows, 1 << 20)), file.schema_arrow, "parquet", limits)


def read_arrow(source: Source, limits: ReadLimits) -> Table:
    with _refusing("Arrow"):
        buffer = pa.py_buffer(mapped(source))
        is_file = head_of(source, len(ARROW_FILE)) == ARROW_FILE
        check_sizes(buffer, is_file, limits)
        if is_file:
            file = pa.ipc.open_file(buffer)
            schema, batches = file.schema, map(file.get_batch, range(file.num_record_batches))
        else:
            batches = pa.ipc.open_stream(buffer)
            schema = batches.schema
        return table_of(batches, schema, "arrow", limits)


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except (
        pa.ArrowException,
        OSError,
        ValueError,
        EOFError,
        IndexError,
        OverflowError,
        struct.error,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise Unreadable(
            f"unreadable_{name.lower()}",
            f"The {name} file cannot be read: {reason(error)}. Send it whole; with curl, use --data-binary.",
        ) from None


def _unpacked_bytes(column: pq.ColumnSchema, declared: Declared) -> int:
    each: int = max(_VALUE_BYTES.get(column.physical_type, 16), column.length)
    return max(declared.unpacked_bytes, declared.values * each)


def _is_repeated_text(column: pq.ColumnSchema, declared: Declared) -> bool:
    """Read as a dictionary, a long text that the file holds once is not copied to each row."""
    return column.physical_type == "BYTE_ARRAY" and column.path == column.name and declared.reads_as_dictionary


def table_of(batches: Iterator[pa.RecordBatch], schema: pa.Schema, format: str, limits: ReadLimits) -> Table:
    for field in schema:
        if not _is_supported(field.type, _DEEPEST):
            raise Invalid(
                "unsupported_dtype", f"Column {quoted(field.name)} has the type {quoted(field.type)}. Leave it out."
            )
    pieces: list[list[pl.Series]] = []
    rows = size = 0
    for batch in batches:
        rows += batch.num_rows
        limits.check_shape(rows, batch.num_columns)
        batch.validate(full=True)
        pieces.append([_series(array) for array in batch.columns])
        size += sum(int(series.estimated_size()) for series in pieces[-1])
        limits.check_bytes(size)
        limits.reserve(2 * size)
    require_cells(rows, len(schema))
    cells = [pl.concat(column) for column in zip(*pieces, strict=True)]
    return Table.from_cells(cells, tuple(schema.names), Origin(format))


def _series(array: pa.Array) -> pl.Series:
    if isinstance(array, pa.ExtensionArray):
        return _series(array.storage)
    if isinstance(array, pa.DictionaryArray):
        return _series(array.dictionary).gather(pl.Series(array.indices))
    series = pl.Series(array)
    if series.dtype.is_temporal():  # polars would panic later on a time past its calendar
        python_values(series.gather([series.arg_min() or 0, series.arg_max() or 0][: len(series)]))
    return series


def _is_supported(dtype: pa.DataType, depth: int) -> bool:
    types = pa.types
    odd = types.is_union, types.is_run_end_encoded, types.is_interval, types.is_decimal256, types.is_list_view
    if not depth or (types.is_struct(dtype) and not dtype.num_fields) or any(test(dtype) for test in odd):
        return False
    return all(_is_supported(dtype.field(at).type, depth - 1) for at in range(dtype.num_fields))
