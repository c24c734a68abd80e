"""Lines of a text file or a sheet that sum up other lines. As rows, each would be a cluster of its own."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from partita.tables.series import matches
from partita.tables.table import Table

_TOTAL = (
    r"(?i)\b(?:(?:sub)?total(?:s|e|es)?|totaal|sum|summe|suma|gesamt\w*|ergebnis|razem|toplam|итого?|всего)\b"
    "|합계|총계|소계|[合総总總小][計计]"
)
_STATISTIC = re.compile(r"(?i)average|avg|mean|median|min(imum)?|max(imum)?|count|mittelwert|moyenne|media|平均|평균")
_FOOTER_LINES = 8
_ROUNDING = 1e-3
_FEWEST_TERMS = 8  # different ones, in a sum that has no label; fewer add up by chance


def total_lines(table: Table) -> list[int]:
    """The rows that are totals or subtotals, and the statistics and notes below the last of them."""
    numbers = [column.values for column in table.columns if column.kind == "number"]
    if table.n_rows < 3 or not numbers:
        return []
    last = table.n_rows - 1
    while last > max(table.n_rows - _FOOTER_LINES, 2) and _is_footer(table, numbers, last):
        last -= 1
    footer = list(range(last + 1, table.n_rows))
    labels = _label_column(table, last)
    if labels is not None and _is_total(labels[last]) and (lines := _labelled_totals(labels[: last + 1], numbers)):
        return lines + footer
    if _sums_up(numbers, last, lambda values: values[:last], labelled=False):
        return [last, *footer]
    labelled = _is_total(_label(table, 0))
    return [0] if _sums_up(numbers, 0, lambda values: values[1:], labelled) else []


def _label_column(table: Table, row: int) -> pl.Series | None:
    """The first column with a cell in this row, if it is written as text."""
    column = next((column for column in table.columns if column.cells[row] is not None), None)
    return column.cells if column and column.is_written else None


def _label(table: Table, row: int) -> str:
    labels = _label_column(table, row)
    return "" if labels is None else labels[row].strip(" :")


def _is_total(label: str) -> bool:
    return bool(re.search(_TOTAL, label))


def _is_footer(table: Table, numbers: Sequence[pl.Series], row: int) -> bool:
    has_number = any((value := values[row]) is not None and not np.isnan(value) for values in numbers)
    return not has_number or bool(_STATISTIC.fullmatch(_label(table, row)))


def _labelled_totals(labels: pl.Series, numbers: Sequence[pl.Series]) -> list[int]:
    """The labelled lines that sum the rows since the total before them, or all rows above."""
    lines = matches(labels, _TOTAL).fill_null(False).arg_true().to_numpy()
    is_grand, subtotals, filled = np.zeros(len(lines), bool), np.zeros(len(lines)), np.zeros(len(lines))
    for series in numbers:
        values = np.nan_to_num(series[: len(labels)].cast(pl.Float64).to_numpy(), posinf=0, neginf=0)
        claimed = values[lines]
        with np.errstate(over="ignore", invalid="ignore"):
            above = np.cumsum(values)[lines] - claimed
            plain = above - np.cumsum(claimed) + claimed  # without the other labelled lines
            is_grand |= _agree(claimed, above) | _agree(claimed, plain)
            subtotals += _agree(claimed, np.diff(plain, prepend=0))
        filled += claimed != 0
    # A subtotal may have few terms, so one column proves nothing: a firm called Total can match its neighbour.
    is_total = is_grand | (2 * subtotals > filled)
    return lines[is_total].tolist() if is_total[-1] else []


def _agree(claimed: Any, sums: Any) -> Any:
    return abs(claimed - sums) < _ROUNDING * abs(claimed)


def _sums_up(numbers: Sequence[pl.Series], row: int, others: Callable[[pl.Series], pl.Series], labelled: bool) -> bool:
    """One column that adds up bears out a label. Without one it takes two, and half of those that the line fills."""
    filled = [series for series in numbers if series[row]]
    needed = 1 if labelled else max(2, (len(filled) + 1) // 2)
    for left, series in zip(range(len(filled), 0, -1), filled, strict=True):
        if not 0 < needed <= left:
            break
        terms = others(series)
        if _agree(series[row], terms.sum()):
            needed -= labelled or (terms.n_unique() >= _FEWEST_TERMS and (terms.abs() < abs(series[row])).all())
    return not needed
