"""Excel's xlsx."""

import re
import zipfile
import zlib
from dataclasses import replace
from typing import IO

import fastexcel
import polars as pl

from partita.errors import Invalid, Unreadable, Unsupported
from partita.tables.conventions import find_layout
from partita.tables.formats.grid import table_of, without_blank_rows
from partita.tables.options import Origin, ReadLimits, ReadOptions
from partita.tables.source import BLOCK, Source, mapped, opened
from partita.tables.table import Table, require_cells
from partita.tables.wording import listed, quoted, reason

MAX_SHEET_CELLS = 20_000_000

_CELL_BYTES = 150  # of memory while a cell is read
_ROW_TAG, _CELL_TAG = r"[<:]row[\s/>]", r"[<:]c[\s/>]"
_BREAK = "\u2028"  # no Latin-1 text holds it
_HEAD_ROWS = 100
_ADDRESS = r"""\br\s*=\s*["'][A-Za-z]*[0-9]+"""
_STRING_COUNT = re.compile(rb"""uniqueCount\s*=\s*["']0*([0-9]{1,30})""")
_FAILURES = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, fastexcel.FastExcelError)


def read_xlsx(source: Source, options: ReadOptions, limits: ReadLimits) -> Table:
    """The sheet named, or else the first visible one that has numbers."""
    try:
        _check_size(source, replace(limits, max_cells=min(limits.max_cells, MAX_SHEET_CELLS)))
        book = fastexcel.read_excel(source if isinstance(source, bytes) else bytes(mapped(source)))
        if options.sheet is not None:
            return _read_sheet(book, _sheet_name(book.sheet_names, options.sheet), options)
        return _read_first_table(book, options)
    except BaseException as error:
        # Each Rust extension has a panic class of its own, which cannot be imported.
        if not isinstance(error, _FAILURES) and type(error).__name__ != "PanicException":
            raise
        raise Unreadable(
            "unreadable_xlsx", f"The workbook cannot be read: {reason(error)}. Save it again as xlsx or CSV."
        ) from None


def _read_first_table(book: fastexcel.ExcelReader, options: ReadOptions) -> Table:
    """Sheets of notes may hold a number or two, but no column of them."""
    filled = []
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, dtypes="float")
        if sheet.visible == "visible" and sheet.height:
            filled.append(name)
            if 2 * max(cells.count() for cells in sheet.to_polars()) >= min(sheet.height, 10):
                return _read_sheet(book, name, options, sheet)
    require_cells(len(filled), 1)
    return _read_sheet(book, filled[0], options)


def _sheet_name(names: list[str], wanted: str) -> str:
    for name in sorted(names, key=lambda name: name != wanted):
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise Invalid("unknown_sheet", f"There is no sheet {quoted(wanted)}. Set `sheet` to one of {listed(names)}.")


def _read_sheet(
    book: fastexcel.ExcelReader, name: str, options: ReadOptions, as_numbers: fastexcel.ExcelSheet | None = None
) -> Table:
    as_numbers = as_numbers or book.load_sheet(name, header_row=None, dtypes="float")
    as_text = book.load_sheet(name, header_row=None, dtypes="string")
    require_cells(as_text.height, as_text.width)
    cells = [_exact(text, numbers) for text, numbers in zip(as_text.to_polars(), as_numbers.to_polars(), strict=True)]
    if options.decimal == ",":
        # The option is about text. The sheet's own numbers are the cells that also have a truth value.
        as_truth = book.load_sheet(name, header_row=None, dtypes="boolean").to_polars()
        pairs = zip(cells, as_truth, strict=True)
        cells = [text.zip_with(truth.is_null(), text.str.replace(".", ",", literal=True)) for text, truth in pairs]
    frame = without_blank_rows(pl.DataFrame(cells))
    require_cells(*frame.shape)
    layout = find_layout(frame.head(_HEAD_ROWS).fill_null("").rows(), options.header, options.na_values)
    origin = Origin("xlsx", decimal=options.decimal, sheet=name, na_values=options.na_values)
    return table_of(frame.slice(layout.first_row), layout, origin)


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The cells as text, with the digits that fastexcel's own text rounds away."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    # It also gives every date a time of day, and every time of day a date.
    text = text.str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$|^1899-12-31 ([0-9:.]+)$", "${1}${2}")
    return numbers.cast(pl.String).zip_with(rounded, text).alias(text.name)


def _check_size(source: Source, limits: ReadLimits) -> None:
    """The reader makes room for the whole rectangle around a sheet's cells, so measure that first."""
    with opened(source) as file, zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        if not any(part.filename.lower().endswith("workbook.xml") for part in parts):
            raise Unsupported(
                "unsupported_format", "This zip archive is not an xlsx workbook. Send the table inside it."
            )
        size = sum(part.file_size for part in parts)
        limits.check_bytes(size)
        for part in parts:
            with archive.open(part) as xml:
                limits.reserve(2 * size + _CELL_BYTES * _cells_spanned(xml, limits))


def _cells_spanned(xml: IO[bytes], limits: ReadLimits) -> int:
    """By the cells' addresses and, since those are optional, by counting tags."""
    rows = columns = row_tags = cells_in_row = 0
    overlap = b""
    while block := xml.read(BLOCK // 2):
        block, overlap = overlap + block, block[-100:]
        for count in _STRING_COUNT.findall(block):
            limits.check_cells(int(count))
        text = pl.Series([block.decode("latin-1")])
        first, *later = text.str.replace_all(_ROW_TAG, _BREAK).str.split(_BREAK)[0].str.count_matches(_CELL_TAG)
        if not (later or first or row_tags):
            continue
        found = text.str.extract_all(_ADDRESS)[0]
        numbers = found.str.extract("0*([0-9]{1,18})").cast(pl.Int64).unique()
        letters = found.str.extract("[\"']([A-Za-z]*)").unique()
        row_tags += len(later)
        rows = max(rows, row_tags, *numbers)
        columns = max(columns, row_tags and cells_in_row + first, *later, *map(_column_number, letters))
        cells_in_row = later[-1] if later else cells_in_row + first
        limits.check_shape(rows, columns)
    return rows * columns


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters[:8].upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
