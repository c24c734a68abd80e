"""Fitting a dataset by reference."""

import time
from dataclasses import dataclass, replace

import numpy as np

from partita.choices import MEDOID_ALGORITHMS
from partita.core.arrays import Labels
from partita.core.assign import Assigner
from partita.distributed.cluster import Cluster
from partita.distributed.fetching import appended, fetch
from partita.distributed.fit import Fitter
from partita.distributed.learning import learn
from partita.distributed.rows import SpreadRows
from partita.errors import Invalid, Notice
from partita.operations.context import Context, Rows
from partita.operations.features import feature_options
from partita.operations.fit import Fitted, k_range_of, new_model, spec_of
from partita.operations.references import working_on
from partita.operations.starts import centers_to_match, given_centers
from partita.schemas.fit import FitOptions

MAX_LABELLED_ROWS = 1_000_000

# For each option that cannot always be honoured: the values that can, and what to do instead.
_HONOURED: dict[str, tuple[tuple[object, ...], str]] = {
    "algorithm": (("kmeans", "lloyd", "elkan", "kmedoids", "clara"), "Use `kmeans` or `kmedoids`."),
    "init": (("auto", "k-means||"), "Means are seeded by `k-means||`."),
    "init_trials": ((None,), "Means are seeded by `k-means||`."),
    "n_init": ((1,), "Use `effort` to search longer."),
    "init_indices": ((None,), "Use `init_centers`."),
    "init_labels": ((None,), "Use `init_centers`."),
    "weights": ((None,), "Use `weight_column`."),
    "trim": ((0,), "It needs a ranking of all rows."),
    "scale": (("none", "standard", "minmax"), "It needs quartiles of all rows; use `standard` or `minmax`."),
    "missing": (("mean", "drop", "error"), "It needs medians of all rows; use `mean` or `drop`."),
    "metric": (("euclidean", "cosine", "sqeuclidean", "manhattan", "haversine", "gower"), "Give coordinates."),
}


@dataclass(frozen=True)
class FittedByReference(Fitted):
    """Its table is the dataset's sample."""

    all_labels: Labels | None

    def row_labels(self) -> Labels:
        assert self.all_labels is not None
        return self.all_labels

    @property
    def has_labels(self) -> bool:
        return self.all_labels is not None


def check_reference_options(options: FitOptions) -> None:
    for name, (values, advice) in _HONOURED.items():
        if (value := getattr(options, name)) not in values:
            raise _unsupported(f"`{name}: {value}`" if isinstance(value, str) else f"`{name}`", advice)
    if options.return_history and (options.algorithm in MEDOID_ALGORITHMS or options.effort == "fast"):
        raise _unsupported("`return_history`", "It would show the costs of a sample, not of all rows.")


def fit_reference(context: Context, cluster: Cluster, rows: Rows, options: FitOptions) -> Fitted:
    """`options` have passed `check_options` and `check_reference_options`."""
    assert rows.dataset_id is not None
    started, control, wanted = time.perf_counter(), context.control, feature_options(options)
    control.limit(options.max_seconds)
    with working_on(context, cluster, rows) as (workers, partitions):
        with control.stage(0, 0.15):
            learnt = context.store.derived(
                rows.dataset_id,
                wanted,
                lambda: learn(workers, partitions, rows.table, wanted),
                lambda learnt: 8192 + 256 * learnt.plan.width,
            )
        plan, start = learnt.plan, given_centers(context.store, learnt.plan, options)
        spec = spec_of(context, options, start, learnt.n_kept, plan.width)
        match = centers_to_match(context.store, options.name, plan) if start is None else None
        spread = SpreadRows(workers, partitions, learnt)
        with control.stage(0.15, 0.98):
            fitter = Fitter(spread, context.reserve)
            found, labels = fitter.fit(
                spec, k_range_of(options), match, with_labels=spread.n_given <= MAX_LABELLED_ROWS
            )
        with control.stage(0.98, 1):
            medoids = found.medoid_indices
            medoid_table = None if medoids is None else fetch(workers, partitions, medoids)
            # Plots and typical rows come from the sample, which may have missed a small cluster.
            sample, assigner = rows.table, Assigner(found.centers, plan.metric)
            features = plan.apply(sample)
            sample_labels, distances = assigner.nearest(features.matrix, control)
            if len(missed := np.setdiff1d(np.flatnonzero(found.sizes), sample_labels)):
                sample = appended(sample, fetch(workers, partitions, spread.nearest_rows(found.centers, missed)))
                features = plan.apply(sample)
                sample_labels, distances = assigner.nearest(features.matrix, control)
    warnings = (*learnt.warnings, *([_NO_LABELS] if labels is None and options.return_labels else []))
    summary = replace(features, warnings=warnings, n_rows=spread.n_given, weights=None)
    numbers = None if medoids is None else medoids.tolist()
    model = new_model(options, plan, summary, rows.table, found, (numbers, medoid_table), started)
    return FittedByReference(model, sample, features, sample_labels, distances, labels)


_NO_LABELS = Notice(
    "labels_not_kept",
    f"Above {MAX_LABELLED_ROWS:,} rows by reference, labels are neither listed nor stored. To write them as Parquet, "
    "send the `dataset_id` and an `output_uri` to `predict`.",
)


def _unsupported(option: str, advice: str) -> Invalid:
    return Invalid("not_by_reference", f"{option} cannot be honoured for a dataset by reference. {advice}")
