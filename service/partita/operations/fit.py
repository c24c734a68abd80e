"""Fitting: rows and options in, a model and the rows' labels out. Storing is the caller's next step."""

import time
from dataclasses import dataclass, fields, replace
from typing import Any

from partita.core.arrays import Floats, Labels
from partita.core.fit import fit as find_clusters
from partita.core.fit import memory_needed
from partita.core.result import Clustering
from partita.core.spec import FitSpec, KRange, Start
from partita.errors import Invalid
from partita.model import Model, lifetime, new_id, user_units
from partita.operations.anomalies import cluster_spreads
from partita.operations.context import Context, Rows
from partita.operations.features import Prepared, prepare
from partita.operations.starts import centers_to_match, given_start
from partita.schemas.common import MODEL_ID_PREFIX
from partita.schemas.fit import ClusterOptions, ColumnOptions, FitOptions, MethodOptions
from partita.schemas.models import Training
from partita.schemas.rows import Source
from partita.tables import FeaturePlan, Features, Table

MAX_HISTORY_COORDINATES = 10_000  # k times features, which each iteration of the history repeats
_SPEC_OPTIONS = [field.name for field in fields(FitSpec) if field.name not in ("k", "start")]
_SHOWN_OPTIONS = {*MethodOptions.model_fields, *ColumnOptions.model_fields, "na_values", "dataset_id", "init_model"}


@dataclass(frozen=True)
class Fitted:
    """A new model, and the rows that it has just learnt from."""

    model: Model
    table: Table
    features: Features
    labels: Labels  # of the rows of `features.matrix`
    distances: Floats

    def row_labels(self) -> Labels:
        """One for each row of the table: -1 for a row left out."""
        return self.features.spread(self.labels, -1)

    @property
    def has_labels(self) -> bool:
        """Whether there are `row_labels`."""
        return True


def fit(context: Context, rows: Rows, options: ClusterOptions) -> Fitted:
    """`options` have passed `check_options`."""
    started = time.perf_counter()
    context.control.limit(options.max_seconds)
    prepared = prepare(context, rows, options)
    found = _cluster(context, prepared, options, options.name if isinstance(options, FitOptions) else None)
    medoids = _medoids(found, prepared, rows.table)
    model = new_model(options, prepared.plan, prepared.features, rows.table, found, medoids, started)
    return Fitted(model, rows.table, prepared.features, found.labels, found.distances)


def new_model(
    options: ClusterOptions,
    plan: FeaturePlan,
    features: Features,
    table: Table,
    found: Clustering,
    medoid_rows: tuple[list[int] | None, Table | None],
    started: float,
) -> Model:
    name, ttl_seconds = (options.name, options.ttl_seconds) if isinstance(options, FitOptions) else (None, None)
    medoids, medoid_table = medoid_rows
    training = {
        "algorithm": options.algorithm,
        "n_rows": features.n_rows,
        "sse": found.sse,
        "cost": found.cost,
        "medoid_indices": medoids,
        "medoid_rows": None if medoid_table is None else medoid_table.records(range(medoid_table.n_rows)),
        "n_iter": found.n_iter,
        "converged": found.converged,
        "seed": options.seed,
        "params": _params(options, found),
        "k_selection": found.k_selection,
        "source": source_of(table),
        "warnings": [*features.warnings, *found.warnings],
        "fit_ms": milliseconds_since(started),
    } | _history(found, plan)
    return Model(
        new_id(MODEL_ID_PREFIX),
        name,
        *lifetime(ttl_seconds),
        plan=plan,
        centers=found.centers,
        sizes=found.sizes,
        cluster_weights=found.cluster_weights,
        cluster_sse=found.cluster_sse,
        radii=found.radii,
        spreads=cluster_spreads(found, features.weights),
        training=Training.model_validate(training, from_attributes=True),
        medoid_centers=None if medoid_table is None or plan.metric == "cosine" else plan.user_rows(medoid_table),
    )


def milliseconds_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 3)


def source_of(table: Table) -> Source:
    origin = table.origin
    return Source(
        format=origin.format,
        encoding=origin.encoding,
        delimiter=origin.delimiter,
        decimal=origin.decimal,
        header=table.named,
        sheet=origin.sheet,
    )


def spec_of(context: Context, options: ClusterOptions, start: Start | None, n: int, d: int) -> FitSpec:
    """For n rows of d features. With `k: auto` it has the largest k."""
    k = options.k_max if options.k == "auto" else options.k
    context.check_k(k)
    if options.return_history and min(k, n) * d > MAX_HISTORY_COORDINATES:
        limit = f"k times the number of features may be {MAX_HISTORY_COORDINATES} at most"
        raise Invalid("history_too_large", f"`return_history` is for small fits: {limit}.")
    return FitSpec(k=k, start=start, **{option: getattr(options, option) for option in _SPEC_OPTIONS})


def k_range_of(options: ClusterOptions) -> KRange | None:
    return KRange(options.k_min, options.k_max, options.k_method) if options.k == "auto" else None


def _cluster(context: Context, prepared: Prepared, options: ClusterOptions, name: str | None) -> Clustering:
    points, start = prepared.points, given_start(context.store, prepared, options)
    spec = spec_of(context, options, start, points.n, points.d)
    k = spec.k
    if k <= points.n or options.k == "auto":  # otherwise core's refusal is the one that helps
        largest, chooses_k = replace(spec, k=min(k, points.n)), options.k == "auto"
        context.reserve(memory_needed(points.n, points.d, points.rows.itemsize, largest, chooses_k=chooses_k))
    return find_clusters(
        points,
        spec,
        prepared.features.weights,
        context.control,
        k_range=k_range_of(options),
        match=centers_to_match(context.store, name, prepared.plan) if start is None else None,
    )


def _medoids(found: Clustering, prepared: Prepared, table: Table) -> tuple[list[int] | None, Table | None]:
    """The medoids' row numbers in the table, and those rows unless they are mere lists of distances."""
    if found.medoid_indices is None:
        return None, None
    rows = [prepared.features.input_row(row) for row in found.medoid_indices.tolist()]
    return rows, None if prepared.plan.metric == "precomputed" else table.take(rows)


def _params(options: ClusterOptions, found: Clustering) -> dict[str, Any]:
    resolved = {"k": len(found.centers), "effort": found.spec.effort, "init": found.spec.init, "solver": found.solver}
    return options.model_dump(include=_SHOWN_OPTIONS) | resolved


def _history(found: Clustering, plan: FeaturePlan) -> dict[str, Any]:
    def shown(centers: Floats) -> Any:
        return user_units(plan, centers).tolist()

    if found.history is None:
        return {}
    steps = [{"centers": shown(step.centers), "cost": step.cost} for step in found.history.steps]
    return {"initial_centers": shown(found.history.initial_centers), "history": steps}
