"""A few whole rows of a dataset, by their numbers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from partita.core.arrays import Indices
from partita.distributed.cluster import Workers
from partita.distributed.partitions import Block, Partition
from partita.errors import Invalid
from partita.tables import ReadLimits, Table
from partita.tables.formats.columnar import table_of
from partita.tables.wording import reason


def fetch(workers: Workers, partitions: Sequence[Partition], numbers: Indices) -> Table:
    """The rows in the order asked for. Only the pieces that hold one are read."""
    ascending = np.sort(numbers)
    holders = [
        replace(partition, pieces=(piece,))
        for partition in partitions
        for piece in partition.pieces
        if len(_within(ascending, piece.first_row, piece.n_rows))
    ]
    return joined_rows(workers.fold(holders, partial(_take, ascending), list.__add__)).take(
        ascending.searchsorted(numbers)
    )


def joined_rows(parts: list[pa.Table]) -> Table:
    try:
        joined = pa.concat_tables(parts, promote_options="permissive").combine_chunks()
    except pa.ArrowException as error:
        raise Invalid("column_mismatch", f"The files' column types do not go together: {reason(error)}.") from None
    return table_of(iter(joined.to_batches()), joined.schema, "parquet", ReadLimits())


def appended(table: Table, more: Table) -> Table:
    frames = [pl.DataFrame({str(at): one.cells for at, one in enumerate(part.columns)}) for part in (table, more)]
    return Table.from_cells(pl.concat(frames, how="vertical_relaxed").get_columns(), table.header, table.origin)


def _within(ascending: Indices, first: int, count: int) -> Indices:
    start, stop = ascending.searchsorted([first, first + count])
    return ascending[start:stop] - first


def _take(ascending: Indices, block: Block) -> list[pa.Table]:
    rows = _within(ascending, block.first_row, len(block.batch))
    return [pa.table(block.batch.take(rows))] if len(rows) else []
