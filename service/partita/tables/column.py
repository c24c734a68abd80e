"""A column: its cells as given, and what they mean."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from partita.tables.conventions import UNIT_SIGNS, Numerals, missing_words
from partita.tables.options import Origin

Kind = Literal["number", "embedding", "text", "boolean", "date", "empty", "other"]

_DATE = r"^(?:[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4})(?:$|[ T])"
# As a number, such a cell would lose its leading zero, its last digits or its sign.
_KEEPS_SPELLING = rf"^\s*0[0-9]|^\s*[+-]?[0-9]{{16,}}\s*$|[{UNIT_SIGNS}]"
_TYPED_FORMATS = ("parquet", "arrow", "npy")  # their text is text, whatever it looks like


@dataclass(frozen=True, slots=True)
class Column:
    kind: Kind
    cells: pl.Series
    values: pl.Series  # null where missing; among numbers that were written as text, NaN marks a stray word

    @property
    def width(self) -> int:
        """How many numbers a cell holds."""
        dtype = self.values.dtype
        return dtype.size if self.kind == "embedding" and isinstance(dtype, pl.Array) else 1

    @property
    def is_written(self) -> bool:
        return self.cells.dtype == pl.String

    @property
    def nbytes(self) -> int:
        views = 16 * len(self.cells) * self.is_written  # which polars leaves out of its estimate
        own_values = 0 if self.values is self.cells else self.values.estimated_size()
        return int(self.cells.estimated_size() + views + own_values)

    def take(self, rows: pl.Series) -> "Column":
        cells = self.cells.gather(rows)
        return Column(self.kind, cells, cells if self.values is self.cells else self.values.gather(rows))

    def first_stray(self) -> int | None:
        """The row of the first word in a column of numbers."""
        if self.kind != "number" or not self.is_written:
            return None
        rows = self.values.is_nan().arg_true()
        return rows[0] if len(rows) else None

    def as_numbers(self, name: str, origin: Origin) -> "Column":
        """This column read as numbers, as a model that was fitted on numbers needs it."""
        if self.kind in ("number", "embedding", "empty"):
            return self
        if self.kind == "other":
            cells = pl.Series([None if value is None else str(value) for value in self.values], dtype=pl.String)
        else:
            cells = self.values.cast(pl.String)
        numerals = Numerals(cells)
        decimal = origin.decimal or numerals.shown_decimal() or numerals.guess_decimal(name, origin.delimiter)
        return Column("number", cells, numerals.values(decimal))

    def labels(self) -> pl.Series:
        """The cells as category names. The code 2 has one name whether it came as 2, 2.0 or "2"."""
        source = self.cells if self.kind == "number" else self.values
        text = source.cast(pl.String).str.strip_chars().str.replace(r"^(-?[0-9]+)[.,]0+$", "$1")
        return text.set(self.values.is_null(), None)

    def typed(self) -> pl.Series:
        """The cells for formats that have types: numbers as numbers, unless that would change what they say."""
        if not self.is_written or self.kind not in ("number", "embedding", "boolean"):
            return self.cells
        if self.kind != "number":
            return self.values
        if self.first_stray() is not None or self.cells.str.contains(_KEEPS_SPELLING).any():
            return self.cells
        return whole_if_possible(self.values)


def whole_if_possible(numbers: pl.Series) -> pl.Series:
    whole = numbers.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == numbers.null_count() and (whole == numbers).all() else numbers


def type_columns(cells: Sequence[pl.Series], names: Sequence[str], origin: Origin) -> tuple[list[Column], Origin]:
    """Find what each column holds. The origin comes back with the decimal mark that the cells show."""
    words = missing_words(origin.na_values)
    # In such a file 1.395 is a fraction, and most columns need no second look.
    points = origin.decimal == "." or (origin.decimal is None and origin.delimiter != ";")
    found: list[Column | Numerals] = []
    for series in cells:
        if series.dtype != pl.String:
            found.append(_of_typed(series, words))
        elif origin.format in _TYPED_FORMATS:
            found.append(_of_words(series, _stripped(series, words)))
        else:
            found.append(_of_text(series, words, points))

    shown = {at: item.shown_decimal() for at, item in enumerate(found) if isinstance(item, Numerals)}
    marks = {mark for mark in shown.values() if mark}
    if "," in marks and points and origin.decimal is None and origin.delimiter:
        return _with_decimal_commas(cells, names, origin)
    if any(mark is None for mark in shown.values()) and not marks and any(map(_has_decimal_point, found)):
        marks = {"."}
    decimal = origin.decimal or (marks.pop() if len(marks) == 1 else None)

    columns = []
    for at, item in enumerate(found):
        if isinstance(item, Numerals):
            mark = origin.decimal or shown[at] or decimal or item.guess_decimal(names[at], origin.delimiter)
            item = Column("number", cells[at], item.values(mark))
        columns.append(item)
    return columns, replace(origin, decimal=decimal)


def _with_decimal_commas(
    cells: Sequence[pl.Series], names: Sequence[str], origin: Origin
) -> tuple[list[Column], Origin]:
    """Type the columns again with the caution due to a semicolon file, since 1.395 may now be 1395."""
    columns, found = type_columns(cells, names, replace(origin, delimiter=";"))
    return columns, replace(origin, decimal=found.decimal)


def _has_decimal_point(item: Column | Numerals) -> bool:
    if isinstance(item, Numerals) or item.kind != "number" or not item.values.dtype.is_float():
        return False
    return bool((item.values != item.values.round()).any())


def _of_typed(cells: pl.Series, words: list[str]) -> Column:
    dtype = cells.dtype
    if cells.null_count() == len(cells):
        return _empty(cells)
    if dtype.is_numeric():
        values = cells if dtype.is_integer() or dtype in (pl.Float32, pl.Float64) else cells.cast(pl.Float64)
        has_nan = values.dtype.is_float() and values.is_nan().any()
        return Column("number", cells, values.fill_nan(None) if has_nan else values)
    if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric():
        return _of_lists(cells, cells)
    if isinstance(dtype, pl.Categorical | pl.Enum):
        text = cells.cast(pl.String)
        return _of_words(text, _stripped(text, words))
    is_date = dtype.is_temporal() and dtype != pl.Duration
    return Column("boolean" if dtype == pl.Boolean else "date" if is_date else "other", cells, cells)


def _of_lists(cells: pl.Series, lists: pl.Series) -> Column:
    if isinstance(lists.dtype, pl.List):
        lengths = lists.list.len().drop_nulls()
        if not len(lengths) or not lengths[0] or (lengths != lengths[0]).any():
            return Column("other", cells, lists)
        lists = lists.list.to_array(lengths[0])
    return Column("embedding", cells if cells.dtype == pl.String else lists, lists)


def _of_text(cells: pl.Series, words: list[str], points: bool) -> Column | Numerals:
    """A finished column, or its numerals where the decimal mark is still open."""
    text = cells
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count() or numbers.is_nan().any():
        text = _stripped(cells, words)
        numbers = text.cast(pl.Float64, strict=False).fill_nan(None)
    if text.null_count() == len(text):
        return _empty(cells)
    if numbers.null_count() == text.null_count() and (points or not text.str.contains(".", literal=True).any()):
        return Column("number", cells, numbers)
    if text.str.contains("[0-9]").any():
        numerals = Numerals(text)
        if _are_strays(text.filter(~numerals.is_number), len(text) - text.null_count()):
            return numerals
    if text.drop_nulls()[0].startswith("["):
        with suppress(pl.exceptions.PolarsError):
            if text.str.contains(r"^\[[0-9eE+\-., ]+\]$").all():
                return _of_lists(cells, text.str.json_decode(pl.List(pl.Float64)))
    flags = text.str.to_lowercase() if text.drop_nulls()[0].lower() in ("true", "false") else None
    if flags is not None and flags.is_in(["true", "false"]).all():
        return Column("boolean", cells, flags == "true")
    return _of_words(cells, text)


def _are_strays(words: pl.Series, filled: int) -> bool:
    """Whether these words are slips or placeholders in a column of numbers, and not what the column is about."""
    if 10 * len(words) <= filled:
        return True
    if len(words) == filled or words.n_unique() > 3:
        return False
    return 2 * len(words) <= filled or not words.str.contains(r"\w").any()


def _of_words(cells: pl.Series, text: pl.Series) -> Column:
    if text.null_count() == len(text):
        return _empty(cells)
    return Column("date" if text.str.contains(_DATE).all() else "text", cells, text)


def _stripped(cells: pl.Series, words: list[str]) -> pl.Series:
    text = cells.str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(words).fill_null(False), None)


def _empty(cells: pl.Series) -> Column:
    return Column("empty", cells, pl.Series(dtype=pl.Float64).extend_constant(None, len(cells)))
