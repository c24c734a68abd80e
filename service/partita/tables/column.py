"""A column: its cells as given, and what they mean."""

import base64
import math
import re
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from partita.errors import Invalid
from partita.tables.conventions import UNIT, Numerals
from partita.tables.options import Origin
from partita.tables.series import has_nan, matches, replaced, stripped, whole_if_possible
from partita.tables.wording import quoted

Kind = Literal["number", "embedding", "text", "boolean", "date", "empty", "other"]

# As a number, such a cell would lose its leading zero, its last digits or its unit, or is a code (+4930123, 12E3).
_KEEPS_SPELLING = re.compile(rf"^\s*[+-]?0[0-9]|^\s*(?:-?[0-9]{{16,}}|\+[0-9]{{7,}}|[0-9]+E[0-9]+)\s*$|{UNIT}")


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
    def parts(self) -> tuple[pl.Series, ...]:
        """The cells, then the values unless they are the same."""
        return (self.cells,) if self.values is self.cells else (self.cells, self.values)

    @property
    def nbytes(self) -> int:
        views = 16 * len(self.cells) * self.is_written  # which polars leaves out of its estimate
        return views + sum(int(part.estimated_size()) for part in self.parts)

    def first_stray(self) -> int | None:
        """The row of the first word in a column of numbers."""
        return self.values.is_nan().arg_true()[0] if self.kind == "number" and has_nan(self.values) else None

    def first_odd_list(self) -> int | None:
        """The row of the first list that keeps the column from being an embedding, if only a few do."""
        dtype = self.values.dtype
        if self.kind != "other" or not isinstance(dtype, pl.List) or not dtype.inner.is_numeric():
            return None
        lengths = self.values.list.len()
        odd = (lengths != (usual := lengths.median())).arg_true()
        return odd[0] if usual not in (0, 1) and 0 < 10 * len(odd) <= lengths.count() else None

    def as_numbers(self, name: str, origin: Origin) -> "Column":
        """This column read as numbers, as a model that was fitted on numbers needs it."""
        if self.kind in ("number", "embedding", "empty"):
            return self
        if self.kind == "other":
            raise Invalid(
                "invalid_column",
                f"Column {quoted(name)} holds neither numbers nor lists of numbers that are all equally long.",
            )
        cells = pl.Series(python_values(self.values)) if self.kind == "date" else self.values
        numerals = Numerals(cells := cells.cast(pl.String))
        decimal = origin.decimal or numerals.shown_decimal() or numerals.guess_decimal(name, origin.delimiter, False)
        return Column("number", cells, numerals.values(decimal))

    def labels(self) -> pl.Series:
        """The cells as category names. The code 2 has one name whether it came as 2, 2.0 or "2"."""
        if self.kind == "number":
            text = stripped(self.cells.cast(pl.String)).set(self.values.is_null(), None)
        else:
            text = self.values.dt.to_string("iso") if self.values.dtype.is_temporal() else self.values.cast(pl.String)
        if self.kind == "text" and matches(text, "^(?:True|TRUE|False|FALSE)$").any():
            text = replaced(replaced(text, "^T(?:rue|RUE)$", "true"), "^F(?:alse|ALSE)$", "false")
        return replaced(text, r"^(-?[0-9]+)[.,](?:0{1,2}|0{4,})$", r"\1")  # 2,000 is not 2

    def typed(self) -> pl.Series:
        """The cells for formats that have types: numbers as numbers, unless that would change what one says."""
        if not self.is_written or self.kind not in ("number", "embedding", "boolean"):
            return self.cells
        if self.kind != "number":
            return self.values
        if has_nan(self.values) or matches(self.cells, _KEEPS_SPELLING.pattern).any():
            return self.cells
        return whole_if_possible(self.values)

    def json_values(self) -> list[Any]:
        """Like `typed`, but cell by cell, for a few rows."""
        if self.kind != "number" or not self.is_written:
            return [json_ready(value) for value in python_values(self.typed())]
        return [_json_number(*pair) for pair in zip(self.cells.to_list(), self.values.to_list(), strict=True)]


def _json_number(text: str, value: float | None) -> Any:
    if value is not None and (not math.isfinite(value) or _KEEPS_SPELLING.search(text)):
        return text
    return plain_number(value)


def plain_number(value: float | None) -> float | None:
    """2 for 2.0."""
    return int(value) if value is not None and value.is_integer() and abs(value) < 2**53 else value


def python_values(cells: pl.Series) -> list[Any]:
    """The cells as Python objects. Times become text, as Python's own types cannot hold them all."""
    try:
        return (cells.dt.to_string("iso") if cells.dtype.is_temporal() else cells).to_list()
    except (ValueError, OverflowError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise Invalid("invalid_column", "A column holds a date or time that is out of range.") from None


def json_ready(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**64 else str(value)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list):
        return [json_ready(item) for item in value]
    if isinstance(value, dict):
        return {str(key): json_ready(item) for key, item in value.items()}
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
