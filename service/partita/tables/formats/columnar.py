"""Parquet and Arrow.

pyarrow reads them: it shows the declared sizes before anything is unpacked, and it raises on a corrupt file
where polars panics or aborts.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from partita.errors import Invalid, Unreadable
from partita.tables.options import Origin, ReadLimits
from partita.tables.source import Source, mapped
from partita.tables.table import Table, require_cells
from partita.tables.wording import quoted, reason

ARROW_FILE = b"ARROW1"
_DEEPEST = 16
_BATCH_CELLS = 4 << 20
_VALUE_BYTES = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "INT64": 8, "DOUBLE": 8}


def read_parquet(source: Source, limits: ReadLimits) -> Table:
    with _refusing("Parquet"):
        buffer = pa.py_buffer(mapped(source))
        # As views, a long text that the file holds once is not copied into every row.
        file = pq.ParquetFile(buffer, binary_type=pa.binary_view(), arrow_extensions_enabled=False)
        cells = _check_parquet(file.metadata, limits)
        rows = max(1, file.metadata.num_rows * _BATCH_CELLS // max(cells, 1))
        return _table(file.iter_batches(min(rows, 1 << 20)), file.schema_arrow, "parquet", limits)


def read_arrow(source: Source, limits: ReadLimits) -> Table:
    with _refusing("Arrow"):
        buffer = pa.py_buffer(mapped(source))
        if buffer[: len(ARROW_FILE)] == ARROW_FILE:
            file = pa.ipc.open_file(buffer)
            schema, batches = file.schema, map(file.get_batch, range(file.num_record_batches))
        else:
            batches = pa.ipc.open_stream(buffer)
            schema = batches.schema
        return _table(batches, schema, "arrow", limits)


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except (
        pa.ArrowException,
        OSError,
        ValueError,
        struct.error,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise Unreadable(
            f"unreadable_{name.lower()}",
            f"The {name} file cannot be read: {reason(error)}. Send it whole; with curl, use --data-binary.",
        ) from None


def _check_parquet(metadata: pq.FileMetaData, limits: ReadLimits) -> int:
    """The number of cells that the footer declares, counting each number of a list."""
    limits.check_shape(metadata.num_rows, metadata.num_columns)
    cells = size = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for at in range(metadata.num_columns):
            chunk, column = group.column(at), metadata.schema.column(at)
            cells += max(chunk.num_values, 0)
            each = max(_VALUE_BYTES.get(column.physical_type, 16), column.length)
            size += max(chunk.total_uncompressed_size, chunk.num_values * each, 0)
    limits.check_cells(cells)
    limits.check_bytes(size)
    return cells


def _table(batches: Iterator[pa.RecordBatch], schema: pa.Schema, format: str, limits: ReadLimits) -> Table:
    for field in schema:
        if not _is_supported(field.type, _DEEPEST):
            raise Invalid(
                "unsupported_dtype", f"Column {quoted(field.name)} has the type {quoted(field.type)}. Leave it out."
            )
    frames, rows, size = [], 0, 0
    for batch in batches:
        rows, size = rows + batch.num_rows, size + batch.nbytes
        limits.check_shape(rows, batch.num_columns)
        limits.check_bytes(size)
        batch.validate(full=True)
        frames.append(pl.DataFrame(batch.rename_columns([str(at) for at in range(batch.num_columns)])))
    require_cells(rows, len(schema))
    table = Table.from_cells(pl.concat(frames).get_columns(), tuple(schema.names), Origin(format))
    limits.check_cells(rows * sum(column.width for column in table.columns))
    return table


def _is_supported(dtype: pa.DataType, depth: int) -> bool:
    types = pa.types
    odd = types.is_union, types.is_run_end_encoded, types.is_interval, types.is_decimal256, types.is_list_view
    if not depth or any(test(dtype) for test in odd):
        return False
    return all(_is_supported(dtype.field(at).type, depth - 1) for at in range(dtype.num_fields))
