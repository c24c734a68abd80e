"""The rows that are clustered: their weights, their gaps, and the checks on their numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from partita.choices import Metric, Missing
from partita.errors import Invalid, Notice
from partita.tables.blocks import Array, row_blocks
from partita.tables.features.encoding import encode, feature_names
from partita.tables.features.selection import Input
from partita.tables.table import Table
from partita.tables.wording import cell, counted, listed, quoted

MAX_MAGNITUDE = 1e100

Weights = Sequence[float] | Array


@dataclass(slots=True)
class Features:
    matrix: Array  # (m, d), C-contiguous, float32 or float64
    kept: Array | None  # the input row of each of its rows; None if no row was left out
    weights: Array | None  # (m,)
    warnings: tuple[Notice, ...]
    n_rows: int  # of the input

    def spread(self, values: Array, fill: Any) -> Array:
        """One entry for each input row, from one for each row of the matrix."""
        if self.kept is None:
            return values
        result = np.full((self.n_rows, *values.shape[1:]), fill, values.dtype)
        result[self.kept] = values
        return result

    def input_row(self, row: int) -> int:
        return row if self.kept is None else int(self.kept[row])

    def refuse(self, test: Callable[[Array], Array], inputs: Sequence[Input], code: str, problem: str) -> None:
        """Raise for the first cell that `test` marks."""
        for rows in row_blocks(*self.matrix.shape):
            if (marks := test(self.matrix[rows])).any():
                row, column = map(int, np.argwhere(marks)[0])
                value = float(self.matrix[rows.start + row, column])
                place = cell(self.input_row(rows.start + row), feature_names(inputs)[column])
                raise Invalid(code, f"{place} {problem.format(value=value)}")


def is_clean(matrix: Array) -> bool:
    """Whether every cell is a number within the limit."""
    if matrix.size <= 1024:
        return not matrix.size or float(np.maximum.reduce(np.abs(matrix), None)) <= MAX_MAGNITUDE
    blocks = (matrix[rows] for rows in row_blocks(*matrix.shape))
    return all(float(block.min()) >= -MAX_MAGNITUDE and float(block.max()) <= MAX_MAGNITUDE for block in blocks)


def is_too_large(block: Array) -> Array:
    return np.abs(block) > np.float64(MAX_MAGNITUDE)


def row_weights(table: Table, column: Input | None, given: Weights | None) -> Array | None:
    if column is None and given is None:
        return None
    if column is not None and given is None:
        weights = encode(table, [column])[0][:, 0].astype(np.float64)
        source = f"The weight column {quoted(column.name)}"
    else:
        weights, source = np.array(given, dtype=np.float64), "`weights`"
    if weights.shape != (table.n_rows,):
        raise Invalid(
            "invalid_weights", f"{source} has {counted(weights.size, 'value')} for {counted(table.n_rows, 'row')}."
        )
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights <= MAX_MAGNITUDE)))):
        value = "no value" if np.isnan(weights[bad[0]]) else f"{weights[bad[0]]:g}"
        raise Invalid("invalid_weights", f"{source} has {value} at row {bad[0]}. A weight is a number from 0 to 1e100.")
    return weights


def require_weight(rows: Features) -> None:
    if rows.weights is not None and len(rows.weights) and not rows.weights.any():
        raise Invalid("invalid_weights", "The weights are all 0. At least one row needs a weight above 0.")


def screen(rows: Features, inputs: Sequence[Input], missing: Missing, metric: Metric) -> Features:
    """Refuse numbers past the limit, leave out the rows that cannot be used, and report the gaps that stay."""
    problem = "holds {value:g}. Numbers must be finite and at most 1e100 in magnitude; `na_values` makes one missing."
    rows.refuse(is_too_large, inputs, "number_too_large", problem)
    if metric == "precomputed":
        rows.refuse(np.isnan, inputs, "missing_value", "is missing. Precomputed distances must all be given.")
    if missing == "error":
        problem = "is missing. Fill it in, or set `missing` to mean, median or drop."
        rows.refuse(np.isnan, inputs, "missing_value", problem)

    # A category counts once, however many slots it has.
    counts = np.concatenate([np.arange(item.width) < (1 if item.kind == "category" else item.width) for item in inputs])
    gaps, gapped = np.empty(len(rows.matrix), np.int32), np.zeros(len(counts), bool)
    width = int(counts.sum())
    most = 0 if missing == "drop" else width - 1
    for block in row_blocks(*rows.matrix.shape):
        marks = np.isnan(rows.matrix[block]) & counts
        gaps[block] = marks.sum(axis=1)
        gapped |= marks[gaps[block] <= most].any(axis=0)

    notices = []
    dropped = gaps > most
    if filled := int(gaps[~dropped].sum()):
        owners = np.repeat([item.name for item in inputs], [item.width for item in inputs])
        message = (
            f"Filled {counted(filled, 'missing cell')} in {listed(list(dict.fromkeys(owners[gapped].tolist())))} with "
            f"the column's {missing}. Set `missing` at fit to change this."
        )
        notices.append(Notice("missing_filled", message))
    if len(mostly := np.flatnonzero((2 * gaps > width) & ~dropped)):
        message = (
            f"More than half of the features were filled in for {_rows(mostly)}, whose cluster says little. Fit with "
            "`missing` set to drop to leave out such rows."
        )
        notices.append(Notice("mostly_missing", message))
    if not dropped.any():
        return Features(rows.matrix, None, rows.weights, (*rows.warnings, *notices), rows.n_rows)
    cause = "a missing value" if missing == "drop" else "no feature at all"
    notices.append(Notice("rows_dropped", f"Left out {_rows(np.flatnonzero(dropped))} with {cause}; the label is -1."))
    kept = np.flatnonzero(~dropped)
    weights = None if rows.weights is None else rows.weights[kept]
    return Features(rows.matrix[kept], kept, weights, (*rows.warnings, *notices), rows.n_rows)


def _rows(numbers: Array) -> str:
    shown = ", ".join(map(str, numbers[:8].tolist()))
    return f"{counted(len(numbers), 'row')} ({shown}{', …' if len(numbers) > 8 else ''})"
