"""From the cells of a text file or a sheet to a table."""

from dataclasses import replace

import polars as pl

from partita.errors import Notice
from partita.tables.conventions import Layout
from partita.tables.options import Origin
from partita.tables.table import Table

_TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "합계", "合計", "合计", "итого")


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
    label = cells[0][-1]
    if isinstance(label, str) and label.strip().lower() in _TOTALS:
        message = f"The last row is labelled {label.strip()!r} and counts as a row. If it sums the others, remove it."
        return replace(table, notices=(*table.notices, Notice("total_row", message)))
    return table


def _blank(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars_start() == "").fill_null(True)
