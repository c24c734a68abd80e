"""The user's own table with its clusters, as a file."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl

from partita.errors import Invalid
from partita.tables.blocks import Array, row_blocks
from partita.tables.column import Column, json_ready, python_values
from partita.tables.options import Origin
from partita.tables.series import has_nan
from partita.tables.table import Table, column_names, name_beside
from partita.tables.wording import cell

MEDIA_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "npy": "application/x-npy",
}

_FORMULA = r"^(\s*[=@]|\s*[+-]\s*\S|[\t\r])"
_SIGNED_NUMBER = r"^\s*[+-][0-9.,]+([eE][+-]?[0-9]+)?\s*$"
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_TEXT = 1_048_575, 16_384, 32_767
_SHEET_DIGITS = 10**15
_ISO_TIME = r"^(19|2[0-9])[0-9]{2}-[0-9]{2}-[0-9]{2}( [0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?)?$"


@dataclass(frozen=True, slots=True)
class Download:
    content: bytes
    media_type: str


def write_labelled(
    table: Table,
    labels: Array,
    distances: Array,
    format: str,
    extra: Mapping[str, Array] | None = None,
    check: Callable[[], None] = lambda: None,
) -> Download:
    """The table plus `cluster`, `distance` and `extra`, which replace those of an earlier run. NaN is left empty.

    A sheet is slow to write, so `check` is called on the way and may raise to stop it.
    """
    added = {"cluster": labels, "distance": distances, **(extra or {})}
    kept = {}
    for at, (name, given) in enumerate(zip(table.names, table.header or table.names, strict=True)):
        if new_name := name_beside(name, added, table.is_labelled):
            kept[at] = given if new_name == name else new_name
    header = (*kept.values(), *added)
    columns = [table.column(at) for at in kept]
    for values in added.values():
        series = pl.Series(values, nan_to_null=True)
        columns.append(Column("number", series, series))
    if format == "csv":
        return _csv(header, columns, table.origin)
    if format == "xlsx":
        return Download(_xlsx(header, columns, check), MEDIA_TYPES[format])
    file = io.BytesIO()
    names = column_names(header, len(header))
    pl.DataFrame({name: column.typed() for name, column in zip(names, columns, strict=True)}).write_parquet(file)
    return Download(file.getvalue(), MEDIA_TYPES[format])


def write_npy(array: Array) -> Download:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return Download(file.getvalue(), MEDIA_TYPES["npy"])


def _csv(header: tuple[str, ...], columns: list[Column], origin: Origin) -> Download:
    delimiter = origin.delimiter if origin.delimiter and origin.delimiter.isascii() else ","
    decimal_comma = origin.format == "csv" and origin.decimal == ","
    frame = pl.DataFrame({str(at): _csv_cells(column) for at, column in enumerate(columns)})
    names = _defused(pl.Series([name or None for name in header], dtype=pl.String))
    parts = [pl.DataFrame([names.to_list()], schema=dict.fromkeys(frame.columns, pl.String), orient="row")]
    parts += frame.iter_slices(max(1, (1 << 18) // frame.width))
    texts = [
        part.write_csv(
            include_header=False,
            separator=delimiter,
            line_terminator=origin.newline or "\n",
            decimal_comma=decimal_comma,
        )
        for part in parts
    ]
    # Without a byte-order mark, Excel reads UTF-8 as the local code page.
    encoding = origin.encoding or ("utf-8" if all(text.isascii() for text in texts) else "utf-8-sig")
    file = io.BytesIO()
    with io.TextIOWrapper(file, encoding, errors="replace", newline="") as encoder:
        encoder.writelines(texts)
        encoder.flush()
        return Download(file.getvalue(), f"text/csv; charset={_charset(encoding)}")


def _charset(encoding: str) -> str:
    """Python's name of an encoding as HTTP knows it."""
    known = {"utf-8-sig": "utf-8", "utf-16-le": "utf-16le", "utf-16-be": "utf-16be", "cp932": "windows-31j"}
    return known.get(encoding, encoding.replace("cp125", "windows-125"))


def _csv_cells(column: Column) -> pl.Series:
    cells = _flat(column.cells)
    if cells.dtype != pl.String:
        return cells
    if column.kind == "number" and column.is_written:
        has_words = has_nan(column.values) or column.values.null_count() > cells.null_count()
        return _defused(cells).zip_with(column.values.is_nan().fill_null(True), cells) if has_words else cells
    return _defused(cells)


def _defused(text: pl.Series) -> pl.Series:
    """With a `'` before text that a spreadsheet would run as a formula."""
    risky = (text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(risky, text) if risky.any() else text


def _flat(cells: pl.Series) -> pl.Series:
    """Lists and other cells that CSV and sheets have no form for, as JSON text."""
    dtype = cells.dtype
    if dtype.is_numeric() or dtype in (pl.String, pl.Boolean):
        return cells
    texts: list[str | None] = []
    for block in row_blocks(len(cells), getattr(dtype, "size", 64)):
        values = map(json_ready, python_values(cells[block]))
        texts += (v if v is None or isinstance(v, str) else orjson.dumps(v).decode() for v in values)
    return pl.Series(texts, dtype=pl.String)


def _xlsx(header: tuple[str, ...], columns: list[Column], check: Callable[[], None]) -> bytes:
    import xlsxwriter  # slow to import, and seldom needed

    n_rows = len(columns[0].cells)
    if n_rows > _SHEET_ROWS or len(columns) > _SHEET_COLUMNS:
        raise _too_big(f"A sheet holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} columns, and this table is larger.")
    frame = pl.DataFrame({str(at): _sheet_cells(column, header[at]) for at, column in enumerate(columns)})
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet("clusters")
        bold = book.add_format({"bold": True})
        formats = {
            pl.Date: book.add_format({"num_format": "yyyy-mm-dd"}),
            pl.Datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        writers: list[tuple[Any, Any]] = []
        for at, (name, dtype) in enumerate(zip(header, frame.dtypes, strict=True)):
            sheet.set_column(at, at, min(max(len(name) + 2, 20 if dtype == pl.Datetime else 12), 40))
            _write_text(sheet, 0, at, name, bold)
            if dtype.is_temporal():
                writers.append((type(sheet).write_datetime, formats[dtype.base_type()]))
            else:
                kind = type(sheet).write_boolean if dtype == pl.Boolean else type(sheet).write_number
                writers.append((_write_text if dtype == pl.String else kind, None))
        sheet.freeze_panes(1, 0)
        for row, values in enumerate(frame.iter_rows(), 1):
            check()
            for at, value in enumerate(values):
                if value is not None:
                    write, style = writers[at]
                    write(sheet, row, at, value, style)
    return file.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    # XlsxWriter would copy text of this form into the sheet as markup.
    sheet.write_string(row, column, text + " " if text.startswith("<r>") and text.endswith("</r>") else text, style)


def _sheet_cells(column: Column, name: str) -> pl.Series:
    """Numbers, truth values and dates where a sheet holds them exactly; otherwise text."""
    cells = _flat(column.typed())
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.String).cast(pl.Float64) if cells.dtype == pl.Float32 else cells.cast(pl.Float64)
        numbers = numbers.fill_nan(None)
        limit = _SHEET_DIGITS // 100 if cells.dtype.is_decimal() else _SHEET_DIGITS  # money keeps its cents
        lossy = numbers.is_infinite() if cells.dtype.is_float() else numbers.abs() >= limit
        return cells.cast(pl.String) if lossy.any() else numbers
    if cells.dtype != pl.String:
        return cells
    if column.kind == "date" and cells.str.contains(_ISO_TIME).all():
        text = cells.str.replace(r"^(.{10})$", "$1 00:00:00")
        times = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        if times.null_count() == cells.null_count():
            return times.dt.date() if (times == times.dt.truncate("1d")).all() else times
    if len(long := (cells.str.len_chars() > _SHEET_TEXT).arg_true()):
        raise _too_big(f"{cell(long[0], name)} is longer than the {_SHEET_TEXT:,} characters of a sheet's cell.")
    return cells


def _too_big(cause: str) -> Invalid:
    return Invalid("too_big_for_xlsx", f"{cause} Ask for CSV or Parquet.")
