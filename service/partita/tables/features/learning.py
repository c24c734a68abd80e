"""Learn a plan: choose the columns, summarise them, and turn the summaries into fill values and scales.

A table in parts takes the same steps, merging what each part gives: `categories_in`, then `Summary.of` the encoded
rows for `unscaled_plan`, then `Summary.of` the prepared rows for `with_scaling`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from partita.errors import Invalid
from partita.tables.blocks import Array
from partita.tables.features.advice import advise
from partita.tables.features.encoding import categories_in, encode, encoded_bytes, with_categories
from partita.tables.features.plan import FeaturePlan
from partita.tables.features.rows import MAX_MAGNITUDE, Features, Weights, require_weight, row_weights, screen
from partita.tables.features.selection import FeatureOptions, Selection, select
from partita.tables.features.statistics import Summary, quantiles
from partita.tables.table import Table
from partita.tables.wording import listed


def learn_plan(
    table: Table,
    options: FeatureOptions,
    weights: Weights | None = None,
    reserve: Callable[[int], None] = lambda nbytes: None,
) -> tuple[FeaturePlan, Features]:
    """The plan for this table, and the table's own features. A clean matrix is read once and not copied.

    `reserve` is told of each copy before it is made.
    """
    table = table.with_missing(options.na_values)
    if table.origin.na_values != options.na_values:
        options = replace(options, na_values=table.origin.na_values)
    selection = _with_categories(select(table, options), table)
    reserve(encoded_bytes(table, selection.inputs, options))
    matrix, _ = encode(table, selection.inputs, options)
    rows = Features(matrix, None, row_weights(table, selection.weight, weights), table.notices, table.n_rows)

    summary = table.summary if _is_whole_matrix(table, selection) else Summary.of(matrix)
    has_gaps = bool(summary.weight.min() < len(matrix))
    if has_gaps or summary.low.min() < -MAX_MAGNITUDE or summary.high.max() > MAX_MAGNITUDE:
        reserve(matrix.nbytes)
        selection, rows.matrix = _without_empty(selection, options, matrix, summary)
        rows = screen(rows, selection.inputs, options.missing, options.metric)
        if not len(rows.matrix):
            raise Invalid("no_rows", "Every row has a missing value. Set `missing` to mean, or `exclude` a column.")
    require_weight(rows)
    if rows.matrix is not matrix or rows.weights is not None:
        summary = Summary.of(rows.matrix, rows.weights)
    if options.metric == "precomputed" and len(rows.matrix) != rows.matrix.shape[1]:
        raise Invalid(
            "invalid_shape",
            f"The metric precomputed takes n x n distances, not {len(rows.matrix)} x {rows.matrix.shape[1]}.",
        )

    plan = unscaled_plan(selection, options, summary)
    if options.missing == "median":
        plan = replace(plan, fill=np.where(plan.is_numeric, quantiles(rows.matrix, rows.weights, [0.5])[0], plan.fill))
    rows.warnings += advise(table, plan, rows.matrix, summary)
    rows = plan.prepared(rows, has_gaps)
    if options.scale != "none" or options.metric == "gower":
        quartiles = quantiles(rows.matrix, rows.weights, [0.25, 0.5, 0.75]) if options.scale == "robust" else None
        plan = with_scaling(plan, Summary.of(rows.matrix, rows.weights, spread=True), quartiles)
    return plan, plan.scaled(rows)


def unscaled_plan(selection: Selection, options: FeatureOptions, encoded: Summary) -> FeaturePlan:
    return FeaturePlan(options, selection, np.where(encoded.weight > 0, encoded.center, 0))


def with_scaling(plan: FeaturePlan, prepared: Summary, quartiles: Array | None = None) -> FeaturePlan:
    """Add the scaling that the options ask for; `robust` needs the quartiles. Categories stay 0 and 1."""
    options, numeric = plan.options, plan.is_numeric
    if options.scale == "standard":
        offset, divisor = prepared.center, prepared.deviation
    elif quartiles is not None:
        between = quartiles[2] - quartiles[0]
        offset, divisor = quartiles[1], np.where(between > 0, between, prepared.deviation)
    else:
        offset, divisor = prepared.low, prepared.high - prepared.low
    divisor = np.where(numeric & (divisor > 0), divisor, 1)
    if options.metric == "gower":
        # Each variable adds at most 1 / p, and two categories differ in two slots.
        variables = sum(1 if item.kind == "category" else item.width for item in plan.selection.inputs)
        divisor = np.where(numeric, divisor, 2) * variables
    return replace(plan, offset=np.where(numeric, offset, 0), divisor=divisor)


def _is_whole_matrix(table: Table, selection: Selection) -> bool:
    numbers = [item.position for item in selection.inputs if item.kind == "number"]
    return table.matrix is not None and not table.origin.na_values and numbers == list(range(len(table.names)))


def _with_categories(selection: Selection, table: Table) -> Selection:
    if all(item.kind != "category" for item in selection.inputs):
        return selection
    inputs = (
        with_categories(item, categories_in(table, item)) if item.kind == "category" else item
        for item in selection.inputs
    )
    return replace(selection, inputs=tuple(inputs))


def _without_empty(
    selection: Selection, options: FeatureOptions, matrix: Array, summary: Summary
) -> tuple[Selection, Array]:
    """Leave out the columns that turn out to have no value."""
    widths = [item.width for item in selection.inputs]
    filled = np.add.reduceat(summary.weight, np.cumsum([0, *widths[:-1]])) > 0
    empty = [item.name for item, has_values in zip(selection.inputs, filled, strict=True) if not has_values]
    if not empty:
        return selection, matrix
    if options.columns or options.metric == "haversine":
        raise Invalid("empty_column", f"There are no values in {listed(empty)}, which therefore cannot be a feature.")
    return selection.without(empty, "empty"), matrix.compress(np.repeat(filled, widths), axis=1)
