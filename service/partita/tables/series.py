"""Operations on a polars Series that are quick on one row too.

Most Series methods plan a query first, which takes longer than a whole one-row request should. These avoid that
for a few short cells; the patterns used with them mean the same to Python and to polars.
"""

import math
import re
from collections.abc import Collection

import polars as pl

_FEW_CELLS = 32
_FEW_BYTES = 2048


def _few(text: pl.Series) -> list[str | None] | None:
    return text.to_list() if len(text) <= _FEW_CELLS and text.estimated_size() <= _FEW_BYTES else None


def matches(text: pl.Series, pattern: str) -> pl.Series:
    """Null where the text is null."""
    if (cells := _few(text)) is None:
        return text.str.contains(pattern)
    search = re.compile(pattern).search
    return pl.Series(text.name, [None if cell is None else bool(search(cell)) for cell in cells], pl.Boolean)


def replaced(text: pl.Series, pattern: str, replacement: str) -> pl.Series:
    r"""With every match replaced; the replacement may hold \1."""
    if (cells := _few(text)) is None:
        return text.str.replace_all(pattern, replacement.replace(r"\1", "${1}"))
    return pl.Series(text.name, [cell and re.sub(pattern, replacement, cell) for cell in cells], pl.String)


def stripped(text: pl.Series, missing: Collection[str] = ()) -> pl.Series:
    """Without outer white space, and null for the `missing` words in any letter case."""
    if (cells := _few(text)) is None:
        text = text.str.strip_chars()
        return text.set(text.str.to_lowercase().is_in(list(missing)).fill_null(False), None) if missing else text
    bare = (cell and cell.strip() for cell in cells)
    return pl.Series(text.name, [None if cell is None or cell.lower() in missing else cell for cell in bare], pl.String)


def first_value(series: pl.Series) -> str:
    """Of cells that are not all null."""
    return str(series.drop_nulls()[0] if (first := series[0]) is None else first)


def has_nan(numbers: pl.Series) -> bool:
    return numbers.dtype.is_float() and math.isnan(numbers.sum()) and bool(numbers.is_nan().any())


def whole_if_possible(numbers: pl.Series) -> pl.Series:
    whole = numbers.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == numbers.null_count() and (whole == numbers).all() else numbers
