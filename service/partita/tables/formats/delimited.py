"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import chain, islice

import numpy as np
import polars as pl

from partita.errors import Invalid, Unreadable
from partita.tables.blocks import Array
from partita.tables.conventions import find_layout, shows_decimal_point, span
from partita.tables.formats.dialect import Dialect, find_dialect, find_encoding
from partita.tables.formats.grid import table_of, without_blank_rows
from partita.tables.options import Origin, ReadLimits, ReadOptions
from partita.tables.series import first_value
from partita.tables.source import BLOCK, Source, head_of, opened, size_of, spooled
from partita.tables.table import Table, require_cells
from partita.tables.wording import counted

KEEP_SPELLING_BYTES = 32 << 20  # in a larger file, plain numbers are held as numbers only

_HEAD_RECORDS = 100
_BATCH_CELLS = 50_000
_TEXT_BYTES, _NUMBER_BYTES = 48, 16  # of memory for a cell while it is read, beside its characters
_LONGEST_LINE = 16 << 20

csv.field_size_limit(_LONGEST_LINE)  # a cell may hold a document or a long embedding

Line = tuple[int, list[str]]  # the line on which a record starts, counted from 1, and its fields


def read_delimited(source: Source, options: ReadOptions, limits: ReadLimits) -> Table:
    encoding = find_encoding(source, options.encoding)
    is_utf8 = encoding in ("utf-8", "utf-8-sig")
    try:
        with nullcontext(source) if is_utf8 else spooled(_as_utf8(source, encoding), limits) as text:
            return _read(text, encoding, options, limits)
    except UnicodeError:
        raise Unreadable(
            "wrong_encoding", f"The file is not all {encoding} text. Set `encoding` to its own, such as cp1252."
        ) from None


def _as_utf8(source: Source, encoding: str) -> Iterator[bytes]:
    with io.TextIOWrapper(opened(source), encoding, newline="") as file:
        while text := file.read(BLOCK):
            yield text.encode()


def _read(text: Source, encoding: str, options: ReadOptions, limits: ReadLimits) -> Table:
    dialect = find_dialect(text, options.delimiter)
    with closing(_records(text, dialect)) as records:
        head = _head(records, limits)
        layout = find_layout([fields for _, fields in head], options.header, options.na_values)
        rows = head[layout.first_row :]
        if not rows:
            raise Invalid(
                "no_rows",
                "The file has a header and no rows. With curl, send it with --data-binary, since -d strips "
                "line ends. If that line is data, set `header` to false.",
            )
        model = head[layout.first_row - 1] if layout.header else rows[0]
        is_long = len(head) == _HEAD_RECORDS or size_of(text) > BLOCK
        frame = None
        if is_long and all(len(fields) == len(model[1]) for _, fields in rows):
            frame = _read_regular(text, dialect, rows, options.decimal, limits)
        if frame is None:
            frame = _read_by_record(chain(rows, records), model, size_of(text), limits)
    if listed := _listed_numbers(frame):
        limits.check_cells(listed)
        limits.reserve(size_of(text) + frame.height * frame.width * _TEXT_BYTES + 2 * listed * _NUMBER_BYTES)
    origin = Origin("csv", encoding, dialect.delimiter, dialect.newline, options.decimal, None, options.na_values)
    return table_of(frame, layout, origin)


def _listed_numbers(frame: pl.DataFrame) -> int:
    """About how many numbers there are in columns of cells like `[0.1, 0.2]`."""
    texts = (cells for cells in frame if cells.dtype == pl.String and cells.count())
    lists = (cells for cells in texts if first_value(cells).lstrip().startswith(("[", "{")))
    return sum(int(cells.str.count_matches(r"[, \r\n]+").cast(pl.Int64).sum()) for cells in lists)


def _records(text: Source, dialect: Dialect) -> Generator[Line, None, None]:
    """The records that hold a value."""
    with io.TextIOWrapper(opened(text), "utf-8-sig", newline="") as file:
        reader = csv.reader(
            _lines(file),
            delimiter=dialect.delimiter,
            quotechar=dialect.quote,
            escapechar=dialect.escape,
            skipinitialspace=dialect.padded,
            strict=True,
        )
        line = 1
        try:
            for fields in reader:
                if span(fields):
                    yield line, fields
                line = reader.line_num + 1
        except csv.Error as error:
            raise Unreadable(
                "unreadable_csv", f"Line {line} cannot be read: {error}. Check its quotes, or set `delimiter`."
            ) from None


def _lines(file: io.TextIOWrapper) -> Iterator[str]:
    while line := file.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise csv.Error(f"it is longer than {_LONGEST_LINE:,} characters (curl -d strips line ends)")
        yield line


def _head(records: Iterator[Line], limits: ReadLimits) -> list[Line]:
    head: list[Line] = []
    for record in islice(records, _HEAD_RECORDS):
        limits.check_shape(1, len(record[1]))
        head.append(record)
        if len(head) >= 20 and len(head) * len(record[1]) > _BATCH_CELLS:
            break
    require_cells(len(head), 1)
    return head


def _read_by_record(records: Iterator[Line], model: Line, size: int, limits: ReadLimits) -> pl.DataFrame:
    """Read any file, and name the first line that has more or fewer fields than `model`."""
    width, needed = len(model[1]), span(model[1])
    schema = {str(at): pl.String for at in range(width)}
    frames, count = [], 0
    while batch := list(islice(records, max(_BATCH_CELLS // width, 50))):
        count += len(batch)
        limits.check_shape(count, width)
        limits.reserve(size + count * width * _TEXT_BYTES)
        for line, fields in batch:
            if len(fields) < needed or span(fields) > width:
                raise Invalid(
                    "ragged_rows",
                    f"Found {counted(len(fields), 'field')} on line {line}, but {width} on line {model[0]}. Mend or "
                    "remove the line; if the file was split wrongly, set `delimiter` or `header`.",
                )
        rows = (fields[:width] + [""] * (width - len(fields)) for _, fields in batch)
        columns = ([text or None for text in column] for column in zip(*rows, strict=True))
        frames.append(pl.DataFrame(dict(zip(schema, columns, strict=True)), schema=schema))
    return pl.concat(frames, rechunk=True)


def _read_regular(
    text: Source, dialect: Dialect, head: list[Line], decimal: str | None, limits: ReadLimits
) -> pl.DataFrame | None:
    """Read on all cores a file whose quotes are standard and whose lines are all alike; None if they are not."""
    looks_packed = head_of(text, 2) in (b"x^", b"x\x01", b"x\xda")  # polars would try to inflate it
    if looks_packed or dialect.escape or dialect.padded or not dialect.delimiter.isascii():
        return None
    skipped, width = head[0][0] - 1, len(head[0][1])
    lines = _count(text, dialect.newline[-1]) - skipped
    limits.check_shape(lines, width)
    as_text: list[pl.DataType] = [pl.String()] * width
    plain = _plain_types(text, dialect, head, decimal) if size_of(text) > KEEP_SPELLING_BYTES else as_text
    # A word far down in a column of numbers means reading again, as text.
    for dtypes in [as_text] if plain == as_text else [plain, as_text]:
        texts = dtypes.count(pl.String())
        limits.reserve(size_of(text) * texts // width + lines * (_TEXT_BYTES * texts + _NUMBER_BYTES * (width - texts)))
        try:
            frame = pl.read_csv(
                text,
                has_header=False,
                separator=dialect.delimiter,
                quote_char=dialect.quote,
                eol_char=dialect.newline[-1],
                skip_lines=skipped,
                schema={str(at): dtype for at, dtype in enumerate(dtypes)},
                glob=False,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            continue
        return None if _has_short_line(frame, text, dialect, skipped) else without_blank_rows(frame)
    return None


def _plain_types(text: Source, dialect: Dialect, head: list[Line], decimal: str | None) -> list[pl.DataType]:
    """Number types for the columns that start with plain numbers."""

    def dtype_of(texts: Sequence[str]) -> pl.DataType:
        if any(texts) and all(re.fullmatch(r" *-?[0-9]*", text) for text in texts):
            return pl.Int64()
        are_plain = decimal != "," and all(re.fullmatch(r" *[0-9eE+.-]*", text) for text in texts)
        return pl.Float64() if are_plain and any(map(shows_decimal_point, texts)) else pl.String()

    dtypes = [dtype_of(texts) for texts in zip(*(fields for _, fields in head), strict=True)]
    if pl.Int64() in dtypes and _has_leading_zero(text, dialect):
        return [pl.String() if dtype == pl.Int64 else dtype for dtype in dtypes]
    return dtypes


def _has_leading_zero(text: Source, dialect: Dialect) -> bool:
    """Whether any field starts like 007."""
    openers = [ord(mark) for mark in (dialect.delimiter, dialect.newline[-1], dialect.quote)]
    for codes in _blocks(text, overlap=2):
        before = codes[np.flatnonzero((codes[1:-1] == ord("0")) & (codes[2:] - np.uint8(ord("0")) < 10))]
        if any((before == opener).any() for opener in openers):
            return True
    return False


def _has_short_line(frame: pl.DataFrame, text: Source, dialect: Dialect, skipped: int) -> bool:
    """polars pads a short line with nulls, which only a count of the delimiters tells from empty cells."""
    last = frame.to_series(-1)
    if not last.null_count() or not without_blank_rows(frame.filter(last.is_null())).height:
        return False
    with io.TextIOWrapper(opened(text), "utf-8", newline="") as file:
        above = sum(line.count(dialect.delimiter) for line in islice(file, skipped))
    texts = (cells for cells in frame if cells.dtype == pl.String)
    inside = sum(int(cells.str.count_matches(dialect.delimiter, literal=True).sum()) for cells in texts)
    return _count(text, dialect.delimiter) - above - inside != frame.height * (frame.width - 1)


def _count(text: Source, character: str) -> int:
    return sum(int(np.count_nonzero(codes == ord(character))) for codes in _blocks(text))


def _blocks(text: Source, overlap: int = 0) -> Iterator[Array]:
    """The bytes in arrays, each starting with the last `overlap` of the one before."""
    tail = b"\n" * overlap
    with opened(text) as file:
        while block := file.read(BLOCK // 4):
            yield np.frombuffer(tail + block, np.uint8)
            tail = block[len(block) - overlap :]
