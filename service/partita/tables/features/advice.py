"""Warnings that the columns, as given, will mislead. A clean table gets none."""

import re
from collections import Counter

import numpy as np

from partita.errors import Notice
from partita.tables.blocks import Array
from partita.tables.conventions import UNIT
from partita.tables.features.plan import FeaturePlan
from partita.tables.features.selection import coordinates, is_named_like_identifier
from partita.tables.features.statistics import Summary
from partita.tables.table import Table
from partita.tables.wording import listed, quoted

_PLACEHOLDER_CELLS, _VARIANCE_CELLS = 200_000, 20_000  # sampled; a placeholder may be rare
_NEGLIGIBLE = 0.001
_WIDE = 100  # with more features than this, many are bound to have a small share
_QUANTITY = re.compile(
    rf"({UNIT})? ?-?(0|[1-9][0-9]*)([., \u00a0][0-9]{{3}})*([.,][0-9]+)?( \D{{1,6}}|[a-z°µ/]{{1,4}}|{UNIT})?"
    r"|\[\s*(np\.float\d+\()?-?[0-9]+\.[^\]]*\]"  # a list that cannot be read, such as one cut short by ...
)
_NINES = {sign * (10.0**digits - 1) for digits in range(3, 10) for sign in (1, -1)} | {-99.0, -99.9, -999.9}


def advise(table: Table, plan: FeaturePlan, matrix: Array, summary: Summary) -> tuple[Notice, ...]:
    """`matrix` is in the user's units, with NaN for what is missing."""
    if plan.options.metric in ("precomputed", "haversine"):
        return ()
    notices = [_placeholder(plan, matrix, summary), _unscaled(plan, matrix, summary), _numbers_as_text(table, plan)]
    if table.named:
        notices += [_geographic(plan, summary), _repeated_identifier(table, plan)]
    return tuple(notice for notice in notices if notice)


def _sample(matrix: Array, cells: int) -> Array:
    rows = max(cells // matrix.shape[1], 1000)
    return (
        matrix if len(matrix) < 2 * rows else matrix.take(np.random.default_rng(0).integers(len(matrix), size=rows), 0)
    )


def _placeholder(plan: FeaturePlan, matrix: Array, summary: Summary) -> Notice | None:
    """A round number that lies far beyond the other values, in several columns or in the form -999."""
    lows, highs = summary.low.tolist(), summary.high.tolist()
    ends = Counter([low for low in lows if low < 0] + [high for high in highs if high in _NINES])
    for value, count in ends.most_common(3):
        if value not in _NINES and (count < 2 or value % 1):
            continue
        sample = _sample(matrix, _PLACEHOLDER_CELLS)
        names = [
            plan.columns[at]
            for at in np.flatnonzero((summary.low == value) | (summary.high == value))[:_WIDE]
            if _stands_apart(value, sample[:, at].astype(np.float64))
        ]
        if len(names) >= (1 if value in _NINES else 2):
            message = (
                f"{value:.10g} lies far from the other values in {listed(names)}. If it stands for a missing value, "
                f"set `na_values` to {value:.10g}."
            )
            return Notice("placeholder_value", message)
    return None


def _stands_apart(value: float, column: Array) -> bool:
    others = column[(column != value) & ~np.isnan(column)]
    if len(others) < 3 or others.min() == others.max():
        return False
    if value not in _NINES and ((column == value).sum() < 2 or (value > -99 and others.min() < 0)):
        return False
    return bool(np.abs(others - value).min() > 2 * others.std())


def _unscaled(plan: FeaturePlan, matrix: Array, summary: Summary) -> Notice | None:
    options, inputs = plan.options, plan.selection.inputs
    if options.scale != "none" or options.metric == "gower" or not 1 < len(inputs) <= _WIDE:
        return None
    sample = _sample(matrix, _VARIANCE_CELLS)
    values = np.where(np.isnan(sample), plan.fill, sample)
    center = plan.fill
    if options.transform == "log1p":
        values = np.where(plan.is_numeric, np.log1p(values.clip(min=-0.999)), values)
        center = values.mean(axis=0)
    values -= center
    spreads = iter(np.einsum("ij,ij->j", values, values).tolist())
    varies = iter((summary.high > summary.low).tolist())
    variances = {item.name: sum([next(spreads) * next(varies) for _ in range(item.width)]) for item in inputs}
    threshold = _NEGLIGIBLE * sum(variances.values())
    faint = [name for name, variance in variances.items() if 0 < variance < threshold]
    if not faint:
        return None
    message = (
        f"Beside {quoted(max(variances, key=variances.__getitem__))}, these columns each add under 0.1% of the "
        f"variance and hardly affect the clusters: {listed(faint)}. Set `scale` to standard to weigh them alike."
    )
    return Notice("unscaled_columns", message)


def _geographic(plan: FeaturePlan, summary: Summary) -> Notice | None:
    pair = coordinates([item for item in plan.selection.inputs if item.kind == "number"])
    if pair is None:
        return None
    at = plan.columns.index(pair[0].name)
    if max(-summary.low[at], summary.high[at]) > 90:
        return None
    message = (
        f"{quoted(pair[0].name)} and {quoted(pair[1].name)} look like coordinates, but are compared as plain numbers. "
        "For distances on the globe, set `metric` to haversine and `algorithm` to kmedoids."
    )
    return Notice("geographic_columns", message)


def _repeated_identifier(table: Table, plan: FeaturePlan) -> Notice | None:
    if plan.options.columns:
        return None
    inputs = plan.selection.inputs
    names = [item.name for item in inputs if item.kind == "number" and is_named_like_identifier(table, item.position)]
    if not names:
        return None
    message = f"{listed(names)} looks like an identifier, but has repeats and so is a feature. See `exclude`."
    return Notice("identifier_as_feature", message)


def _numbers_as_text(table: Table, plan: FeaturePlan) -> Notice | None:
    texts = {item.name for item in plan.ignored_columns if item.reason == "text"}
    names = []
    for name, column in zip(table.names, table.columns, strict=False):
        if name in texts:
            cells = [text for text in column.values.head(50).to_list() if text]
            names += [name] if 2 * sum(bool(_QUANTITY.fullmatch(text)) for text in cells) > len(cells) else []
    if not names:
        return None
    message = (
        f"{listed(names)} is left out as text, but mostly holds numbers. To use it, remove units and words from its "
        "cells or list the words in `na_values`, and save it with a numeric type."
    )
    return Notice("numbers_as_text", message)
