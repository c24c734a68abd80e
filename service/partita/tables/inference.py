"""Find what each column holds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from partita.tables.column import Column
from partita.tables.conventions import UNIT, Numerals, has_grouping_points, missing_words
from partita.tables.options import Origin
from partita.tables.series import first_value, has_nan, matches, stripped, whole_if_possible

_DATE = r"^(?:[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4})(?:$|[ T])"
_MAY_BE_NUMBER = rf"^[-(]?(?:{UNIT})?[^A-Za-z\[{{]*[0-9\uff10-\uff19]"
_LIST = r"^[\[{](?:[0-9eE+\-., \r\n]|nan|NaN)*[\]}]$"  # as JSON, NumPy and PostgreSQL write one
_DECODED_BYTES = 1 << 19  # of lists at a time, since decoding takes many times their text
_PLACEHOLDER = r"(?i)^(?:\W+|\\N|#?N/A|none|missing)$"
_TYPED_FORMATS = ("parquet", "arrow", "npy")  # their text is text, whatever it looks like
_TYPED_THOUSANDS = r"^[1-9][0-9]{0,2}\.[0-9]{2}0$"  # a sheet's own numbers have no trailing zero


def type_columns(cells: Sequence[pl.Series], names: Sequence[str], origin: Origin) -> tuple[list[Column], Origin]:
    """The origin comes back with the decimal mark that the cells show.

    A column's own cells settle its mark; where they do not, the other columns do if they agree.
    """
    wary = origin.decimal == "," or (origin.decimal is None and origin.delimiter == ";")
    found = [_first_look(series, origin, wary) for series in cells]
    if origin.delimiter and not (wary or origin.decimal) and "," in _shown_marks(found):
        wary = True
        found = [_first_look(series, origin, wary) for series in cells]

    marks = _shown_marks(found)
    if not marks and any(isinstance(item, Numerals) for item in found) and any(map(_has_fractions, found)):
        marks = {"."}
    decimal = origin.decimal or (marks.pop() if len(marks) == 1 else None)
    columns = []
    for item, series, name in zip(found, cells, names, strict=True):
        if isinstance(item, Numerals):
            mark = origin.decimal or item.shown_decimal() or decimal
            mark = mark or item.guess_decimal(name, origin.delimiter, wary or origin.format == "xlsx")
            item = Column("number", series, item.values(mark))
        columns.append(item)
    return columns, origin if decimal == origin.decimal else replace(origin, decimal=decimal)


def _first_look(cells: pl.Series, origin: Origin, wary: bool) -> Column | Numerals:
    """A finished column, or its numerals where the decimal mark is still open. If `wary`, 1.395 may be 1395."""
    if isinstance(cells.dtype, pl.Categorical | pl.Enum):
        cells = cells.cast(pl.String)
    if cells.dtype != pl.String:
        return _of_typed(cells)
    words = missing_words(origin.na_values)
    if origin.format in _TYPED_FORMATS:
        return _of_words(cells, stripped(cells, words))
    text, numbers = cells, cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count() or has_nan(numbers):
        text = stripped(cells, words)
        numbers = _without_nan(text.cast(pl.Float64, strict=False))
    if not text.count():
        return _empty(cells)
    if numbers.count() == text.count():
        wary = wary or (origin.format == "xlsx" and not origin.decimal and matches(text, _TYPED_THOUSANDS).any())
        is_open = matches(text, r"\.").any() if wary else not origin.decimal and has_grouping_points(text)
        return Numerals(text) if is_open else Column("number", cells, numbers)
    if matches(text, _MAY_BE_NUMBER).any():
        numerals = Numerals(text)
        if _are_strays(text.filter(~numerals.is_number), text.count()):
            return numerals
    return _of_text(cells, text)


def _shown_marks(found: Sequence[Column | Numerals]) -> set[str]:
    return {mark for item in found if isinstance(item, Numerals) and (mark := item.shown_decimal())}


def _has_fractions(item: Column | Numerals) -> bool:
    return isinstance(item, Column) and item.kind == "number" and whole_if_possible(item.values).dtype.is_float()


def _are_strays(words: pl.Series, filled: int) -> bool:
    """Whether these words are slips or placeholders in a column of numbers, and not what the column is about."""
    if 10 * len(words) <= filled:
        return True
    if len(words) == filled or words.n_unique() > 3:
        return False
    return 2 * len(words) <= filled or matches(words, _PLACEHOLDER).all()


def _of_typed(cells: pl.Series) -> Column:
    dtype = cells.dtype
    if not cells.count():
        return _empty(cells)
    if dtype.is_numeric():
        is_plain = dtype.is_integer() or dtype == pl.Float64 or dtype == pl.Float32
        return Column("number", cells, _without_nan(cells if is_plain else cells.cast(pl.Float64)))
    if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric():
        return _of_lists(cells, cells)
    is_date = dtype.is_temporal() and dtype != pl.Duration
    return Column("boolean" if dtype == pl.Boolean else "date" if is_date else "other", cells, cells)


def _of_lists(cells: pl.Series, lists: pl.Series) -> Column:
    dtype = lists.dtype
    assert isinstance(dtype, pl.List | pl.Array)
    if isinstance(dtype, pl.Array):
        width = dtype.size
    else:
        lengths = lists.list.len()
        width = lengths.drop_nulls()[0] if lengths.min() == lengths.max() else 0
    # A missing list takes as much room as any other, so a few lists among many rows stay as they are.
    if not width or 100 * lists.count() < len(lists):
        return Column("other", cells, lists)
    # In one piece, an embedding is a matrix that needs no further copy.
    values = lists.cast(
        pl.Array(pl.Float32 if dtype.inner in (pl.Float32, pl.Float16) else pl.Float64, width)
    ).rechunk()
    return Column("embedding", values if values.dtype.inner == getattr(cells.dtype, "inner", None) else cells, values)  # type: ignore[attr-defined]


def _of_text(cells: pl.Series, text: pl.Series) -> Column:
    first = first_value(text)
    if first[0] in "[{" and matches(text, _LIST).all():
        with suppress(pl.exceptions.PolarsError):
            step = len(text) * _DECODED_BYTES // int(text.estimated_size()) + 1
            parts = (text.slice(start, step) for start in range(0, len(text), step))
            return _of_lists(cells, pl.concat(map(_decoded_lists, parts)))
    if first.lower() in ("true", "false") and matches(text, "(?i)^(?:true|false)$").all():
        return Column("boolean", cells, matches(text, "^[Tt]"))
    return _of_words(cells, text)


def _decoded_lists(text: pl.Series) -> pl.Series:
    return text.str.extract_all(r"[^\[\]{}, \r\n]+").cast(pl.List(pl.Float64))


def _of_words(cells: pl.Series, text: pl.Series) -> Column:
    if not text.count():
        return _empty(cells)
    is_date = first_value(text)[0].isdigit() and matches(text, _DATE).all()
    return Column("date" if is_date else "text", cells, cells if text.equals(cells) else text)


def _without_nan(numbers: pl.Series) -> pl.Series:
    return numbers.fill_nan(None) if has_nan(numbers) else numbers


def _empty(cells: pl.Series) -> Column:
    return Column("empty", cells, pl.Series(dtype=pl.Float64).clear(len(cells)))
