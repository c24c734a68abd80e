"""The chosen columns as one matrix in the user's units, with NaN for what is missing."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from partita.errors import Invalid, Notice, TooLarge
from partita.tables.blocks import Array, row_blocks
from partita.tables.conventions import missing_words
from partita.tables.features.selection import FeatureOptions, Input
from partita.tables.series import stripped
from partita.tables.table import Table
from partita.tables.wording import cell, counted, listed, quoted

MAX_CATEGORIES = 200
_FEW_ROWS = 2000
_MAX_ENCODED_CELLS = 250_000_000


def categories_in(table: Table, item: Input) -> set[str]:
    """The values of a column, cut off just above the limit. Those of a table's parts merge by union."""
    return set(_labels(table, item).drop_nulls().unique().head(MAX_CATEGORIES + 1))


def with_categories(item: Input, categories: Iterable[str]) -> Input:
    values = tuple(sorted(categories, key=lambda text: (len(text) if text.isdigit() else np.inf, text)))
    if not values:
        raise Invalid("empty_column", f"Column {quoted(item.name)} has no values, so it cannot be a feature.")
    if len(values) > MAX_CATEGORIES:
        raise Invalid(
            "too_many_categories",
            f"Column {quoted(item.name)} has more than {MAX_CATEGORIES} categories. Group them, or leave it out.",
        )
    return item._replace(width=len(values), categories=values)


def feature_names(inputs: Sequence[Input]) -> tuple[str, ...]:
    names: list[str] = []
    for item in inputs:
        if item.kind == "number":
            names.append(item.name)
        elif item.kind == "embedding":
            names += (f"{item.name}[{at}]" for at in range(item.width))
        else:
            names += (f"{item.name}={category}" for category in item.categories)
    return tuple(names)


def encoded_bytes(table: Table, inputs: Sequence[Input], options: FeatureOptions) -> int:
    """The size of the matrix that `encode` gives, or more. Raises if the categories make it too large."""
    slots = sum(item.width for item in inputs if item.kind == "category")
    _check_slots(table, slots)
    if table.matrix is not None and not slots:
        return table.n_rows * len(inputs) * _float_type(table, options).itemsize
    if len(inputs) == 1 and inputs[0].kind == "embedding" and table.width(inputs[0].position) == inputs[0].width:
        return int(table.column(inputs[0].position).values.estimated_size())
    return table.n_rows * sum(item.width for item in inputs) * 8


def encode(table: Table, inputs: Sequence[Input], options: FeatureOptions | None = None) -> tuple[Array, list[Notice]]:
    """A C-contiguous float matrix: read-only if it is the table's own memory, else the caller's to change."""
    if table.matrix is not None and all(item.kind == "number" for item in inputs):
        return plain_numbers(table, options, [item.position for item in inputs]), []
    width = sum(item.width for item in inputs)
    slots = sum(item.width for item in inputs if item.kind == "category")
    _check_slots(table, slots)
    notices: list[Notice] = []
    parts = [_codes(table, item, notices) if item.kind == "category" else _numbers(table, item) for item in inputs]
    if len(inputs) == 1 and inputs[0].kind == "embedding" and parts[0].dtype == pl.Array:
        return masked(np.ascontiguousarray(parts[0].to_numpy()), table.missing_numbers), []
    if table.n_rows > _FEW_ROWS and not table.origin.na_values and all(item.kind == "number" for item in inputs):
        frame = pl.DataFrame({str(at): part for at, part in enumerate(parts)})
        return frame.to_numpy(order="c", writable=True), []  # transposed in tiles, on all cores
    single = all(
        getattr(part.dtype, "inner", part.dtype) == pl.Float32
        for item, part in zip(inputs, parts, strict=True)
        if item.kind != "category"
    )
    matrix = np.empty((table.n_rows, width), np.float32 if single and slots < width else np.float64)
    # Each column is fetched once for many rows, and those rows are then written while they are in the cache.
    for rows in row_blocks(table.n_rows, min(len(inputs), 16) if width == len(inputs) else width // 8):
        block, start = matrix[rows], 0
        for item, part in zip(inputs, parts, strict=True):
            values = part.slice(rows.start, len(block)).to_numpy()
            if item.kind == "category":
                values = _one_hot(values, item.width, options is not None and options.metric == "gower")
            elif table.origin.na_values:
                values = masked(values, table.missing_numbers)
            block[:, start : start + item.width] = values.reshape(len(block), -1)
            start += item.width
    return matrix, notices


def plain_numbers(table: Table, options: FeatureOptions | None, positions: list[int] | None = None) -> Array:
    """These columns, or all, of a table that is a matrix."""
    matrix = table.matrix
    assert matrix is not None
    if positions is not None and positions != list(range(matrix.shape[1])):
        matrix = matrix.take(positions, axis=1)
    matrix = np.ascontiguousarray(matrix, _float_type(table, options))
    return masked(matrix, table.missing_numbers) if table.origin.na_values else matrix


def _check_slots(table: Table, slots: int) -> None:
    if table.n_rows * slots > _MAX_ENCODED_CELLS:
        raise TooLarge(
            "too_many_cells",
            f"{table.n_rows:,} rows of {slots:,} categories pass the limit of {_MAX_ENCODED_CELLS:,} encoded cells. "
            "Use fewer categorical columns.",
        )


def _float_type(table: Table, options: FeatureOptions | None) -> np.dtype:
    """float32 stays, and holds small integers such as pixels exactly unless they are to be scaled or filled."""
    assert table.matrix is not None
    is_exact = (
        table.matrix.itemsize <= 2 and options is not None and options.keeps_values and not table.origin.na_values
    )
    return np.dtype(np.float32 if is_exact or table.matrix.dtype.char == "f" else np.float64)


def masked(values: Array, missing_numbers: list[float]) -> Array:
    """With NaN in place of the numbers that stand for a missing value."""
    if not missing_numbers:
        return values
    with np.errstate(over="ignore"):
        marks = np.array(missing_numbers, values.dtype if values.dtype.kind == "f" else np.float64)
    return np.where(np.isin(values, marks), np.nan, values)


def _numbers(table: Table, item: Input) -> pl.Series:
    name = table.names[item.position]
    column = table.column(item.position).as_numbers(name, table.origin)
    if (row := column.first_stray()) is not None:
        may_be_header = row == 0 and not table.named and table.origin.format in ("csv", "xlsx")
        raise Invalid(
            "not_a_number",
            f"{cell(row, name)} holds {quoted(column.cells[row])}, which is not a number like the others. Correct it, "
            "list it in `na_values` if it means missing, or fit with the column in `exclude` or `categorical`."
            + (" If this row names the columns, set `header` to true." if may_be_header else ""),
        )
    if column.kind != "empty" and column.width != item.width:
        raise Invalid(
            "column_mismatch",
            f"Column {quoted(name)} has {counted(column.width, 'number')} a row, but the model takes {item.width}.",
        )
    return column.values.cast(pl.Float64) if column.values.dtype.is_integer() else column.values


def _labels(table: Table, item: Input) -> pl.Series:
    column = table.column(item.position)
    if column.kind in ("embedding", "other"):
        raise Invalid("column_mismatch", f"Column {quoted(item.name)} must hold one category in each row.")
    labels = column.labels()
    return stripped(labels, missing_words(table.origin.na_values)) if table.origin.na_values else labels


def _codes(table: Table, item: Input, notices: list[Notice]) -> pl.Series:
    """Each row's place among the categories; -1 for a value that the model has not seen."""
    labels = _labels(table, item)
    if len(labels) <= MAX_CATEGORIES:  # quicker than making an Enum
        places = {category: float(at) for at, category in enumerate(item.categories)}
        codes = pl.Series([places.get(label) for label in labels.to_list()], dtype=pl.Float64)
    else:
        codes = labels.cast(pl.Enum(item.categories), strict=False).to_physical().cast(pl.Float64)
    if codes.count() == labels.count():
        return codes
    unseen = codes.is_null() & labels.is_not_null()
    message = (
        f"Column {quoted(item.name)} has values that the model has not seen, in {counted(int(unseen.sum()), 'row')}: "
        f"{listed(labels.filter(unseen).unique().sort().to_list())}. They count as unlike every known category."
    )
    notices.append(Notice("unseen_category", message))
    return codes.set(unseen, -1)


def _one_hot(codes: Array, width: int, gower: bool) -> Array:
    slots = (codes[:, None] == np.arange(width)).astype(np.float64)
    slots[np.isnan(codes)] = np.nan
    if gower:
        # By Manhattan distance this point is 2 from every category, as they are from each other.
        slots[codes == -1] = -1 / width
    return slots
