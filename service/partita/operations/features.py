"""From a request's rows and options to the matrix that core works on."""

from dataclasses import dataclass, replace

import numpy as np

from partita.core.arrays import Floats
from partita.core.points import Points
from partita.errors import Invalid
from partita.model import Model
from partita.operations.context import REFERENCE, Context, Rows
from partita.schemas.fit import ClusterOptions, Weights
from partita.schemas.rows import FileOptions, RowOptions
from partita.tables import FeatureOptions, FeaturePlan, Features, Table, learn_plan


@dataclass(frozen=True)
class Prepared:
    plan: FeaturePlan
    features: Features
    points: Points


def find_rows(context: Context, sent: Table | None, options: RowOptions, *, by_reference: bool = False) -> Rows:
    """A dataset by reference is refused unless the caller can work `by_reference`."""
    if sent is not None and options.dataset_id is not None:
        raise Invalid("conflicting_options", "Send rows or a `dataset_id`, not both.")
    if options.dataset_id is None:
        return Rows(require_rows(sent))
    table = context.store.get_table(options.dataset_id, context.reserve)
    if table.origin.format != REFERENCE:
        return Rows(table, options.dataset_id)
    if not by_reference:
        raise Invalid("not_by_reference", "Only POST /v1/models and `predict` take a `dataset_id` by reference.")
    return Rows(replace(table, origin=replace(table.origin, format="parquet")), options.dataset_id, by_reference=True)


def require_rows(sent: Table | None) -> Table:
    if sent is None:
        raise Invalid(
            "missing_rows",
            "No rows came, or the file is empty. Send JSON `data`, a `dataset_id`, or a file (curl: -F file=@PATH).",
        )
    return sent


def missing_texts(options: FileOptions) -> tuple[str, ...]:
    values = options.na_values or ()
    return tuple(value if isinstance(value, str) else repr(value).removesuffix(".0") for value in values)


def feature_options(options: ClusterOptions) -> FeatureOptions:
    return FeatureOptions(
        columns=None if options.columns is None else tuple(options.columns),
        exclude=tuple(options.exclude or ()),
        categorical=tuple(options.categorical or ()),
        transform=options.transform,
        scale=options.scale,
        missing=options.missing,
        metric=options.metric,
        weight_column=options.weight_column,
        na_values=missing_texts(options),
    )


def prepare(context: Context, rows: Rows, options: ClusterOptions) -> Prepared:
    """Learn the feature plan. For a stored dataset the outcome is cached, so that a refit pays only for its fit."""
    wanted = feature_options(options)

    def build() -> Prepared:
        plan, features = learn_plan(rows.table, wanted, _weights(options), context.reserve)
        return Prepared(plan, features, Points(features.matrix))

    if rows.dataset_id is None or options.weights is not None:
        return build()
    return context.store.derived(rows.dataset_id, wanted, build, lambda prepared: prepared.points.nbytes)


def features_for(context: Context, model: Model, rows: Rows, options: RowOptions) -> Features:
    """New rows in the model's space, with their weights if the options are of a kind that takes weights."""
    context.reserve(rows.table.n_rows * (8 * len(model.plan.columns) + 64))
    table = rows.table.with_missing(missing_texts(options)) if options.na_values else rows.table
    if isinstance(options, Weights):
        return model.plan.apply(table, _weights(options), weighted=True)
    return model.plan.apply(table)


def _weights(options: Weights) -> Floats | None:
    return None if options.weights is None else np.array(options.weights, np.float64)
