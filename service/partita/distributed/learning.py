"""The feature plan of all partitions, from statistics that merge. The steps are those of `learn_plan`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from partita.distributed.cluster import Workers
from partita.distributed.partitions import Block, Notices, Partition, merge_notices, shown_notices
from partita.errors import Invalid, Notice
from partita.tables import FeatureOptions, FeaturePlan, Features, Table
from partita.tables.features.advice import advise
from partita.tables.features.encoding import MAX_CATEGORIES, categories_in, encode, with_categories
from partita.tables.features.learning import unscaled_plan, with_scaling
from partita.tables.features.matching import match, match_weight
from partita.tables.features.rows import is_clean, row_weights, screen
from partita.tables.features.selection import Selection, select
from partita.tables.features.statistics import Summary


@dataclass(frozen=True)
class Learnt:
    plan: FeaturePlan
    n_kept: int  # the rows that are not left out
    weight: float  # about theirs in all
    warnings: list[Notice]


class _Totals(NamedTuple):
    summary: Summary | None
    n_kept: int
    notices: Notices


def learn(workers: Workers, partitions: Sequence[Partition], sample: Table, options: FeatureOptions) -> Learnt:
    """The columns are chosen on the sample; all that is learnt about them comes from every row."""
    sample = sample.with_missing(options.na_values)
    options = replace(options, na_values=sample.origin.na_values)
    selection = select(sample, options)
    control = workers.control
    if any(item.kind == "category" for item in selection.inputs):
        with control.stage(0, 0.3):
            found = workers.fold(narrowed(partitions, selection), partial(_categories, selection, options), _unite)
        inputs = (with_categories(item, found[item.name]) if item.name in found else item for item in selection.inputs)
        selection = replace(selection, inputs=tuple(inputs))

    partitions = narrowed(partitions, selection)
    with control.stage(0.3, 0.7):
        summary, n_kept, notices = workers.fold(partitions, partial(_encoded_totals, selection, options), _add)
    if summary is None:
        raise Invalid("no_rows", "Every row has a missing value. Set `missing` to mean, or `exclude` a column.")
    if not summary.weight.any():
        raise Invalid("invalid_weights", "The weights are all 0. At least one row needs a weight above 0.")
    plan = unscaled_plan(selection, options, summary)
    warnings = [*shown_notices(notices), *advise(sample, plan, encode(sample, selection.inputs)[0], summary)]
    if options.scale != "none" or options.metric == "gower":
        with control.stage(0.7, 1):
            plan = with_scaling(plan, workers.fold(partitions, partial(_prepared_summary, plan), Summary.merge))
    return Learnt(plan, n_kept, float(summary.weight.max()), warnings)


def narrowed(partitions: Sequence[Partition], selection: Selection) -> list[Partition]:
    """The partitions with only the columns that the selection reads."""
    names = {item.name for item in (*selection.inputs, selection.weight) if item is not None}
    columns = {given: name for given, name in partitions[0].columns.items() if name in names}
    row_bytes = 8 * sum(item.width for item in selection.inputs)
    return [replace(partition, columns=columns, row_bytes=row_bytes) for partition in partitions]


def features_of(plan: FeaturePlan, block: Block) -> Features:
    """Unlike `plan.apply`, this takes a block whose weights are all 0."""
    with block.located():
        return plan.scaled(plan.prepared(*_screened(plan.selection, plan.options, block)))


def _screened(selection: Selection, options: FeatureOptions, block: Block) -> tuple[Features, bool]:
    table = block.table.with_missing(options.na_values)
    matrix, _ = encode(table, match(selection, table))
    rows = Features(matrix, None, row_weights(table, match_weight(selection, table), None), (), table.n_rows)
    if is_clean(matrix):
        return rows, False
    return screen(rows, selection.inputs, options.missing, options.metric), True


def _categories(selection: Selection, options: FeatureOptions, block: Block) -> dict[str, set[str]]:
    with block.located():
        table = block.table.with_missing(options.na_values)
        return {item.name: categories_in(table, item) for item in match(selection, table) if item.kind == "category"}


def _unite(earlier: dict[str, set[str]], later: dict[str, set[str]]) -> dict[str, set[str]]:
    return {name: seen if len(seen) > MAX_CATEGORIES else seen | later[name] for name, seen in earlier.items()}


def _encoded_totals(selection: Selection, options: FeatureOptions, block: Block) -> _Totals:
    with block.located():
        rows, _ = _screened(selection, options, block)
    summary = Summary.of(rows.matrix, rows.weights) if len(rows.matrix) else None
    return _Totals(summary, len(rows.matrix), block.notices(rows.warnings))


def _add(earlier: _Totals, later: _Totals) -> _Totals:
    first, second = earlier.summary, later.summary
    summary = first.merge(second) if first and second else first or second
    return _Totals(summary, earlier.n_kept + later.n_kept, merge_notices(earlier.notices, later.notices))


def _prepared_summary(plan: FeaturePlan, block: Block) -> Summary | None:
    with block.located():
        rows = plan.prepared(*_screened(plan.selection, plan.options, block))
    return Summary.of(rows.matrix, rows.weights, spread=True) if len(rows.matrix) else None
