"""From the cells of a text file or a sheet to a table."""

import polars as pl

from partita.errors import Notice
from partita.tables.conventions import Layout
from partita.tables.formats.totals import total_lines
from partita.tables.options import Origin
from partita.tables.table import Table
from partita.tables.wording import counted, listed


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
    if not (lines := total_lines(table)):
        return table
    labels = [next(str(series[row]) for series in cells if series[row] is not None) for row in lines[:8]]
    message = f"Totals and their notes are not rows. Skipped {counted(len(lines), 'line')}: {listed(labels)}."
    is_row = pl.repeat(True, table.n_rows, eager=True).scatter(lines, False)
    notices = (*table.notices, Notice("total_row", message))
    return Table.from_cells([series.filter(is_row) for series in cells], header, origin, notices)


def _blank(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars_start() == "").fill_null(True)
