"""From the cells of a text file or a sheet to a table."""

import math

import polars as pl

from partita.errors import Notice
from partita.tables.conventions import TOTAL_LABELS, Layout
from partita.tables.options import Origin
from partita.tables.table import Table


def without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    blank = None
    for cells in frame:
        here = _blank(cells)
        blank = here if blank is None else blank & here
        if not blank.any():
            return frame
    return frame if blank is None else frame.filter(~blank)


def table_of(rows: pl.DataFrame, layout: Layout, origin: Origin) -> Table:
    """`rows` are those below the header, with no blank one among them."""
    cells, header = rows.get_columns(), layout.header
    if header is not None and rows.height:
        used = [at for at, name in enumerate(header) if name or not _blank(cells[at]).all()]
        cells, header = [cells[at] for at in used], tuple(header[at] for at in used)
    table = Table.from_cells(cells, header, origin, layout.notices)
    label = next((str(series[-1]) for series in cells if series[-1] is not None), "").strip(" :")
    if label.lower() not in TOTAL_LABELS or not _ends_in_sums(table):
        return table
    notice = Notice("total_row", f"The last line, labelled {label!r}, sums the others and is not counted as a row.")
    return Table.from_cells([series[:-1] for series in cells], header, origin, (*table.notices, notice))


def _ends_in_sums(table: Table) -> bool:
    numbers = (column.values.cast(pl.Float64) for column in table.columns if column.kind == "number")
    return table.n_rows > 2 and any(
        values[-1] and math.isclose(values[-1], values[:-1].sum(), rel_tol=1e-3) for values in numbers
    )


def _blank(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars_start() == "").fill_null(True)
