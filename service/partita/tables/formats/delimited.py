"""CSV, TSV and their kin."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from itertools import islice

import chardet
import clevercsv
import numpy as np
import polars as pl

from partita.errors import Invalid, Unreadable, Unsupported
from partita.tables.column import whole_if_possible
from partita.tables.conventions import find_layout, shows_decimal_point, span
from partita.tables.formats.grid import table_of, without_blank_rows
from partita.tables.options import Origin, ReadLimits, ReadOptions
from partita.tables.source import BLOCK, Source, head_of, opened, size_of, spooled
from partita.tables.table import Table, require_cells
from partita.tables.wording import counted, quoted

KEEP_SPELLING_BYTES = 32 << 20  # in a larger file, plain numbers are held as numbers only

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp949", "cp932", "gb18030", "big5hkscs"),
)
_DELIMITERS = (",", ";", "\t", "|", " ")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_HEAD_BYTES = 200_000
_HEAD_RECORDS = 100
_SNIFFED_CHARACTERS = 6_000
_BATCH_CELLS = 50_000
_LONGEST_LINE = 16 << 20

Line = tuple[int, list[str]]  # the line on which a record starts, counted from 1, and its fields


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    newline: str
    quote: str = '"'
    escape: str | None = None


def read_delimited(source: Source, options: ReadOptions, limits: ReadLimits) -> Table:
    encoding = _encoding(source, options.encoding)
    is_utf8 = encoding in ("utf-8", "utf-8-sig")
    try:
        with nullcontext(source) if is_utf8 else spooled(_as_utf8(source, encoding), limits) as text:
            return _read(text, encoding, options, limits)
    except UnicodeError:
        raise Unreadable(
            "wrong_encoding", f"The file is not all {encoding} text. Set `encoding` to its own, such as cp1252."
        ) from None


def _encoding(source: Source, given: str | None) -> str:
    name = given or chardet.detect(head_of(source, _HEAD_BYTES), include_encodings=_ENCODINGS)["encoding"]
    if name is None:
        raise Unsupported(
            "unsupported_format", "The file is not CSV, JSON, JSON Lines, Parquet, Arrow, npy or xlsx. Save it as one."
        )
    try:
        "".encode(name)
        name = codecs.lookup(name).name
    except (LookupError, ValueError):
        name = ""
    if name in ("", "idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7"):
        raise Invalid("invalid_option", f"`encoding` {quoted(given)} is not known. Try utf-8, utf-16 or cp1252.")
    return "utf-8" if name == "ascii" else name


def _as_utf8(source: Source, encoding: str) -> Iterator[bytes]:
    with io.TextIOWrapper(opened(source), encoding, newline="") as file:
        while text := file.read(BLOCK):
            yield text.encode()


def _read(text: Source, encoding: str, options: ReadOptions, limits: ReadLimits) -> Table:
    dialect = _sniff(head_of(text, _HEAD_BYTES).decode("utf-8-sig", "ignore"), options.delimiter)
    with closing(_records(text, dialect)) as records:
        head = _head(records, limits)
        layout = find_layout([fields for _, fields in head], options.header, options.na_values)
        rows = head[layout.first_row :]
        if not rows:
            raise Invalid(
                "no_rows",
                "The file is one line of names and has no rows. With curl, send it with --data-binary, since -d strips "
                "line ends. If that line is data, set `header` to false.",
            )
        model = head[layout.first_row - 1] if layout.header else rows[0]
        if size_of(text) > KEEP_SPELLING_BYTES:
            limits.check_shape(_count(text, dialect.newline[-1]) - rows[0][0], len(model[1]))
        frame = None
        if size_of(text) > _HEAD_BYTES // 10 and all(len(fields) == len(model[1]) for _, fields in rows):
            frame = _read_regular(text, dialect, rows, options.decimal)
        if frame is None:
            frame = _read_by_record(iter(rows), records, model, limits)
    limits.check_shape(*frame.shape)
    origin = Origin("csv", encoding, dialect.delimiter, dialect.newline, options.decimal, None, options.na_values)
    table = table_of(frame, layout, origin)
    return _without_spelling(table) if size_of(text) > KEEP_SPELLING_BYTES else table


def _sniff(head: str, given: str | None) -> _Dialect:
    line_end = re.search(r"\r*\n|\r", head)
    newline = line_end.group()[-2:] if line_end else "\n"
    if given is not None:
        delimiter = _DELIMITER_NAMES.get(given.lower(), given)
        if len(delimiter) != 1 or delimiter in '"\r\n\0':
            raise Invalid("invalid_option", f"`delimiter` must be one character or 'tab', not {quoted(given)}.")
        return _Dialect(delimiter, newline)
    if declared := re.match(r'"?sep=([^"\r\n\0])"?[\r\n]', head):  # Excel's own hint
        return _Dialect(declared[1], newline)
    lines = [line[:_SNIFFED_CHARACTERS] for line in re.split(r"[\r\n]+", head, maxsplit=_HEAD_RECORDS)[:_HEAD_RECORDS]]
    lines = [line for line in lines if line.strip()]
    while len(lines) > 3 and sum(map(len, lines)) > _SNIFFED_CHARACTERS:
        lines.pop()
    # A delimiter is on most lines; a space in a lone column's name is not one.
    present = [
        mark
        for mark in _DELIMITERS
        if 2 * sum(mark in line.strip(" ") for line in lines[1:] or lines) >= len(lines) - 1 and mark in head
    ]
    found = clevercsv.Detector().detect("\n".join(lines), delimiters=present) if present else None
    if found is None or found.delimiter not in present:
        return _Dialect(next((mark for mark in present if mark != " "), ","), newline)
    escape = "\\" if found.escapechar == "\\" and '\\"' in head else None
    return _Dialect(found.delimiter, newline, "'" if found.quotechar == "'" else '"', escape)


def _records(text: Source, dialect: _Dialect) -> Iterator[Line]:
    """The records that hold a value."""
    with io.TextIOWrapper(opened(text), "utf-8-sig", newline="") as file:
        reader = csv.reader(
            _lines(file),
            delimiter=dialect.delimiter,
            quotechar=dialect.quote,
            escapechar=dialect.escape,
            skipinitialspace=dialect.delimiter == " " or _pads_quotes(text, dialect),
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


def _pads_quotes(text: Source, dialect: _Dialect) -> bool:
    return f"{dialect.delimiter} {dialect.quote}".encode() in head_of(text, _HEAD_BYTES)


def _head(records: Iterator[Line], limits: ReadLimits) -> list[Line]:
    head: list[Line] = []
    for record in islice(records, _HEAD_RECORDS):
        limits.check_shape(1, len(record[1]))
        head.append(record)
        if len(head) >= 20 and len(head) * len(record[1]) > _BATCH_CELLS:
            break
    require_cells(len(head), 1)
    return head


def _read_by_record(head: Iterator[Line], rest: Iterator[Line], model: Line, limits: ReadLimits) -> pl.DataFrame:
    """Read any file, and name the first line that has more or fewer fields than `model`."""
    width, needed = len(model[1]), span(model[1])
    schema = {str(at): pl.String for at in range(width)}
    frames, count = [], 0
    for records in (head, rest):
        while batch := list(islice(records, max(_BATCH_CELLS // width, 50))):
            count += len(batch)
            limits.check_shape(count, width)
            for line, fields in batch:
                if len(fields) < needed or span(fields) > width:
                    raise Invalid(
                        "ragged_rows",
                        f"There are {counted(len(fields), 'field')} on line {line}, but {width} on line {model[0]}. "
                        "Mend the line; if the file was split wrongly, set `delimiter` or `header`.",
                    )
            rows = (fields[:width] + [""] * (width - len(fields)) for _, fields in batch)
            columns = ([text or None for text in column] for column in zip(*rows, strict=True))
            frames.append(pl.DataFrame(dict(zip(schema, columns, strict=True)), schema=schema))
    return pl.concat(frames, rechunk=True)


def _read_regular(text: Source, dialect: _Dialect, head: list[Line], decimal: str | None) -> pl.DataFrame | None:
    """Read on all cores a file whose quotes are standard and whose lines are all alike; None if they are not."""
    looks_packed = head_of(text, 2) in (b"x^", b"x\x01", b"x\xda")  # polars would try to inflate it
    is_standard = dialect.escape is None and dialect.delimiter.isascii() and dialect.delimiter != " "
    if looks_packed or not is_standard or _pads_quotes(text, dialect):
        return None
    as_text: dict[str, pl.DataType] = {str(at): pl.String() for at in range(len(head[0][1]))}
    schemas = [as_text]
    if size_of(text) > KEEP_SPELLING_BYTES and decimal != ",":
        columns = zip(*(fields for _, fields in head), strict=True)
        fractions = {str(at): pl.Float64() for at, texts in enumerate(columns) if _are_fractions(texts)}
        schemas = [as_text | fractions, as_text] if fractions else schemas
    for schema in schemas:
        try:
            frame = pl.read_csv(
                text,
                has_header=False,
                separator=dialect.delimiter,
                quote_char=dialect.quote,
                eol_char=dialect.newline[-1],
                skip_lines=head[0][0] - 1,
                schema=schema,
                glob=False,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            continue
        if _has_short_line(frame, text, dialect, head[0][0] - 1):
            return None
        return without_blank_rows(frame)
    return None


def _are_fractions(texts: tuple[str, ...]) -> bool:
    return any(map(shows_decimal_point, texts)) and all(re.fullmatch(r" *[0-9eE+.-]*", text) for text in texts)


def _has_short_line(frame: pl.DataFrame, text: Source, dialect: _Dialect, skipped: int) -> bool:
    """polars pads a short line with nulls, which only a count of the delimiters tells from empty cells."""
    last = frame.to_series(-1)
    if not last.null_count() or not without_blank_rows(frame.filter(last.is_null())).height:
        return False
    with io.TextIOWrapper(opened(text), "utf-8", newline="") as file:
        above = sum(line.count(dialect.delimiter) for line in islice(file, skipped))
    quoted_marks = sum(
        int(cells.str.count_matches(dialect.delimiter, literal=True).sum())
        for cells in frame
        if cells.dtype == pl.String
    )
    return _count(text, dialect.delimiter) - above - quoted_marks != frame.height * (frame.width - 1)


def _count(text: Source, character: str) -> int:
    count = 0
    with opened(text) as file:
        while block := file.read(BLOCK // 4):
            count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))
    return count


def _without_spelling(table: Table) -> Table:
    """Let go of the text of whole numbers that print back the same."""
    columns = list(table.columns)
    for at, column in enumerate(columns):
        if column.kind == "number" and column.is_written:
            whole = whole_if_possible(column.values)
            if whole.dtype.is_integer() and whole.cast(pl.String).equals(column.cells):
                columns[at] = replace(column, cells=whole, values=whole)
    return replace(table, columns=tuple(columns))
