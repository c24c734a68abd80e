"""The stored form of a table: a signature, a JSON header, then the raw matrix or the columns as Arrow streams.

An uploaded npy file is such a matrix already, and may be stored as it is.
"""

import os
import struct
import sys
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import orjson
import polars as pl
import pyarrow as pa

from partita.errors import Notice, Unreadable
from partita.tables.blocks import row_blocks
from partita.tables.column import Column
from partita.tables.formats.npy import NPY, read_npy
from partita.tables.options import Origin, ReadLimits
from partita.tables.source import Source, mapped
from partita.tables.table import Table, column_names

VERSION = 1

_SIGNATURE = b"PARTITAB"
_PREFIX = struct.Struct("<8sII")  # signature, version, length of the header
_ALIGNMENT = 64
_SHORT_CHUNK = 1000
_NO_LIMITS = ReadLimits(max_cells=sys.maxsize)


def link_table(table: Table, path: Path) -> bool:
    """Store the table by giving its own file a second name. False if it has none, or on another file system."""
    if table.file is None:
        return False
    try:
        os.link(table.file, path)
    except OSError:
        return False
    return True


def save_table(table: Table, file: IO[bytes]) -> None:
    header = {
        "n_rows": table.n_rows,
        "n_columns": len(table.names),
        "header": table.header,
        "origin": asdict(table.origin),
        "notices": table.notices,
        "dtype": None if table.matrix is None else table.matrix.dtype.str,
        "columns": [{"kind": column.kind, "parts": len(column.parts)} for column in table.columns],
    }
    text = orjson.dumps(header)
    text += b" " * (-(_PREFIX.size + len(text)) % _ALIGNMENT)
    file.write(_PREFIX.pack(_SIGNATURE, VERSION, len(text)) + text)
    if table.matrix is not None:
        for block in row_blocks(table.n_rows, len(table.names) // 8):
            file.write(np.ascontiguousarray(table.matrix[block]).data)
        return
    for part in (part for column in table.columns for part in column.parts):
        # Joining a column's chunks costs more than writing them, unless they are short.
        chunks = part.get_chunks() if len(part) >= _SHORT_CHUNK * part.n_chunks() else [part.rechunk()]
        batches = map(_batch, chunks)
        first = next(batches)
        with pa.ipc.new_stream(file, first.schema) as stream:
            for batch in chain([first], batches):
                stream.write(batch)


def _batch(chunk: pl.Series) -> pa.RecordBatch:
    # The old layout of text holds only these rows; views would bring along the text of the table they came from.
    return pa.record_batch([chunk.to_arrow(compat_level=pl.CompatLevel.oldest())], [""])


def load_table(source: Source) -> Table:
    """Open what `save_table` or `link_table` stored. A file is mapped into memory, not read."""
    buffer = mapped(source)
    if buffer[: len(NPY)] == NPY:
        return read_npy(source, _NO_LIMITS)
    if len(buffer) < _PREFIX.size or _PREFIX.unpack_from(buffer)[:2] != (_SIGNATURE, VERSION):
        raise Unreadable("unreadable_dataset", "The stored dataset is damaged, or a newer version of Partita wrote it.")
    start = _PREFIX.size + _PREFIX.unpack_from(buffer)[2]
    saved = orjson.loads(buffer[_PREFIX.size : start])
    rows, width = saved["n_rows"], saved["n_columns"]
    header = None if saved["header"] is None else tuple(saved["header"])
    origin = Origin(**saved["origin"] | {"na_values": tuple(saved["origin"]["na_values"])})
    notices = tuple(Notice(**notice) for notice in saved["notices"])
    matrix, columns = None, []
    if saved["dtype"]:
        matrix = np.frombuffer(buffer, saved["dtype"], rows * width, start).reshape(rows, width)
    else:
        streams = pa.BufferReader(pa.py_buffer(buffer)[start:])
        for column in saved["columns"]:
            parts = [pl.Series(pa.ipc.open_stream(streams).read_all().column(0)) for _ in range(column["parts"])]
            columns.append(Column(column["kind"], parts[0], parts[-1]))
    return Table(rows, column_names(header, width), header, origin, matrix, tuple(columns), notices)
