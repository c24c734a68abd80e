"""Parquet files as partitions, the unit of a task, which are read in blocks, the unit of memory.

The cut depends on the files alone, so results do not depend on the cluster.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from partita.core.control import Control
from partita.distributed.roots import Roots, opened, require_unchanged
from partita.errors import Notice, PartitaError, Unreadable
from partita.schemas.datasets import ParquetFile
from partita.tables import ReadLimits, Table
from partita.tables.formats.columnar import table_of
from partita.tables.formats.parquet_footer import declared_columns
from partita.tables.wording import reason

BLOCK_BYTES = 16 << 20
PARTITION_BYTES = 32 << 20
# Larger data gets larger partitions, which bounds the tasks and the traffic of a pass.
MOST_PARTITIONS = 1024
_READ_BUFFER = 1 << 16


@dataclass(frozen=True)
class Piece:
    """Consecutive row groups of one file."""

    file: ParquetFile
    groups: range
    n_rows: int
    nbytes: int  # about, once decoded
    file_row: int  # the number of its first row in the file
    first_row: int  # and in the dataset


@dataclass(frozen=True)
class Block:
    batch: pa.RecordBatch
    piece: Piece
    offset: int  # in the piece

    @property
    def first_row(self) -> int:
        return self.piece.first_row + self.offset

    @cached_property
    def table(self) -> Table:
        return table_of(iter([self.batch]), self.batch.schema, "parquet", ReadLimits())

    @property
    def place(self) -> str:
        """What the row numbers and counts in a message about this block refer to."""
        return f"In {self.piece.file.path}, the {len(self.batch):,} rows from row {self.piece.file_row + self.offset}"

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except PartitaError as error:
            raise type(error)(error.code, f"{self.place}: {error.detail}") from None

    def notices(self, found: Sequence[Notice]) -> "Notices":
        return {notice.code: (f"{self.place}: {notice.message}", 1) for notice in found}


Notices = dict[str, tuple[str, int]]  # for each code, the first message and the number of blocks that have one


def merge_notices(earlier: Notices, later: Notices) -> Notices:
    repeated = {code: (earlier[code][0], earlier[code][1] + later[code][1]) for code in earlier.keys() & later}
    return earlier | later | repeated


def shown_notices(notices: Notices) -> list[Notice]:
    return [
        Notice(code, message if count == 1 else f"{message} Later blocks of rows with the same: {count - 1:,}.")
        for code, (message, count) in notices.items()
    ]


@dataclass(frozen=True)
class Partition:
    pieces: tuple[Piece, ...]
    columns: Mapping[str, str]  # those to read: the name in the files, and the name in the blocks
    row_bytes: int = 0  # what a row grows to in the work, if that is more than it takes in the file

    @property
    def n_rows(self) -> int:
        return sum(piece.n_rows for piece in self.pieces)

    @property
    def nbytes(self) -> int:
        return sum(piece.nbytes for piece in self.pieces)

    def __iter__(self) -> Iterator[Block]:
        for piece in self.pieces:
            yield from self.blocks_of(piece)

    def blocks_of(self, piece: Piece) -> Iterator[Block]:
        rows, offset = BLOCK_BYTES // max(piece.nbytes // piece.n_rows, self.row_bytes, 1) + 1, 0
        with _parquet(piece.file) as (file, _):
            for batch in file.iter_batches(rows, piece.groups, list(self.columns), use_threads=False):
                if len(batch):
                    named = batch.select(list(self.columns)).rename_columns(list(self.columns.values()))
                    yield Block(named, piece, offset)
                offset += len(batch)
            if offset != piece.n_rows:
                raise ValueError("it has other rows than its footer declares")


def inspect(path: Path) -> tuple[ParquetFile, pa.Schema]:
    with opened(str(path)) as handle, _explained(str(path)):
        facts, file = os.fstat(handle.fileno()), pq.ParquetFile(handle)
        n_rows = sum(file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))
        found = ParquetFile(path=str(path), size=facts.st_size, modified_ns=facts.st_mtime_ns, n_rows=n_rows)
        return found, file.schema_arrow


def partitions_of(
    files: Sequence[ParquetFile], columns: Mapping[str, str], roots: Roots, control: Control
) -> list[Partition]:
    """Cut the files up, having checked that each is still allowed and unchanged."""
    groups = list(_row_groups(files, roots, control))
    target = max(PARTITION_BYTES, sum(group.nbytes for group in groups) // MOST_PARTITIONS)
    runs: list[list[Piece]] = []
    filled = target
    for group in groups:
        if filled >= target:
            runs.append([group])
            filled = 0
        elif (last := runs[-1][-1]).file is group.file:
            joined = range(last.groups.start, group.groups.stop)
            sizes = last.n_rows + group.n_rows, last.nbytes + group.nbytes
            runs[-1][-1] = replace(last, groups=joined, n_rows=sizes[0], nbytes=sizes[1])
        else:
            runs[-1].append(group)
        filled += group.nbytes
    return [Partition(tuple(run), columns) for run in runs]


def _row_groups(files: Sequence[ParquetFile], roots: Roots, control: Control) -> Iterator[Piece]:
    roots.require_any()
    first_row = 0
    for file in files:
        control.check()
        roots.confine(Path(file.path))
        with _parquet(file) as (parquet, handle):
            metadata, file_row = parquet.metadata, 0
            row_cells = _cells(metadata, handle) / max(file.n_rows, 1)
        for at in range(metadata.num_row_groups):
            group = metadata.row_group(at)
            if group.num_rows > 0:
                nbytes = max(int(8 * row_cells * group.num_rows), group.total_byte_size)
                yield Piece(file, range(at, at + 1), group.num_rows, nbytes, file_row, first_row + file_row)
            file_row += group.num_rows
        first_row += file_row


def _cells(metadata: pq.FileMetaData, handle: BinaryIO) -> int:
    """Each number of a list counts."""
    if not any(column.max_repetition_level for column in metadata.schema):
        return metadata.num_rows * metadata.num_columns
    handle.seek(-8, os.SEEK_END)
    handle.seek(-8 - int.from_bytes(handle.read(4), "little"), os.SEEK_END)
    return sum(column.values for column in declared_columns(pa.py_buffer(handle.read()), metadata.num_columns))


@contextmanager
def _parquet(file: ParquetFile) -> Iterator[tuple[pq.ParquetFile, BinaryIO]]:
    with opened(file.path) as handle, _explained(file.path):
        require_unchanged(handle, file)
        try:
            yield pq.ParquetFile(handle, pre_buffer=False, buffer_size=_READ_BUFFER), handle
        finally:
            require_unchanged(handle, file)


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, EOFError) as error:
        raise Unreadable("unreadable_parquet", f"{path} cannot be read as Parquet: {reason(error)}.") from None
