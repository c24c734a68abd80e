"""A caller's start, and an earlier model's centres, in the space and row numbering of a new fit."""

import numpy as np

from partita.core.arrays import Floats, Indices, Labels
from partita.core.spec import Start
from partita.errors import Invalid, NotFound
from partita.model import Model
from partita.operations.features import Prepared
from partita.schemas.fit import ClusterOptions
from partita.store import Store
from partita.tables import FeaturePlan, Features


def given_start(store: Store, prepared: Prepared, options: ClusterOptions) -> Start | None:
    if options.k == "auto":
        return None
    if options.init_indices is not None:
        return Start(indices=_indices(options.init_indices, options.k, prepared.features))
    if options.init_labels is not None:
        return Start(labels=_labels(options.init_labels, options.k, prepared.features))
    return given_centers(store, prepared.plan, options)


def given_centers(store: Store, plan: FeaturePlan, options: ClusterOptions) -> Start | None:
    if options.k != "auto" and options.init_centers is not None:
        return Start(centers=_centers(options.init_centers, options.k, plan))
    if options.k != "auto" and options.init_model is not None:
        return Start(centers=_model_centers(store.get_model(options.init_model), options.k, plan))
    return None


def centers_to_match(store: Store, name: str | None, plan: FeaturePlan) -> Floats | None:
    """The centres of the newest model of that name, if its clusters can be compared with a fit under `plan`."""
    try:
        return None if name is None else _carried_over(store.get_model(name), plan)
    except NotFound:
        return None


def _carried_over(model: Model, plan: FeaturePlan) -> Floats | None:
    """Scaling is learnt anew at each fit, so centres travel in the user's units, column by name."""
    if "precomputed" in (model.metric, plan.metric) or set(model.plan.inputs) != set(plan.inputs):
        return None
    known = dict(zip(model.plan.columns, model.user_centers().T, strict=True))
    unseen_category = np.zeros(model.k)
    try:
        return plan.from_user_units(np.column_stack([known.get(name, unseen_category) for name in plan.columns]))
    except Invalid:  # such as a negative centre, where the new fit takes logarithms
        return None


def _refuse(detail: str) -> Invalid:
    return Invalid("invalid_start", detail)


def _centers(given: list[list[float] | float], k: int, plan: FeaturePlan) -> Floats:
    centers = [center if isinstance(center, list) else [center] for center in given]
    if len(centers) != k:
        raise _refuse(f"`init_centers` has {len(centers)} centres, but `k` is {k}.")
    for number, center in enumerate(centers):
        if len(center) != len(plan.columns):
            features = f"{len(plan.columns)} features ({', '.join(plan.columns[:20])})"
            raise _refuse(f"`init_centers[{number}]` has {len(center)} coordinates, but the fit has {features}.")
    return plan.from_user_units(np.array(centers, np.float64))


def _indices(given: list[int], k: int, features: Features) -> Indices:
    if len(given) > k:
        raise _refuse(f"`init_indices` has {len(given)} rows, but `k` is {k}.")
    if len(set(given)) < len(given):
        raise _refuse("`init_indices` names a row twice.")
    if max(given) >= features.n_rows:
        raise _refuse(f"`init_indices` has row {max(given)}, but rows run from 0 to {features.n_rows - 1}.")
    positions = features.spread(np.arange(len(features.matrix)), -1)[given]
    if positions.min() < 0:
        raise _refuse(f"`init_indices` has row {given[positions.argmin()]}, which is left out for its missing cells.")
    return positions


def _labels(given: list[int], k: int, features: Features) -> Labels:
    if len(given) != features.n_rows:
        raise _refuse(f"`init_labels` has {len(given)} labels for {features.n_rows} rows.")
    labels = np.array(given, np.int32)
    labels = labels if features.kept is None else labels[features.kept]
    if not np.array_equal(np.unique(labels), np.arange(k)):
        raise _refuse(f"`init_labels` must use every number from 0 to {k - 1}, and no other.")
    return labels


def _model_centers(model: Model, k: int, plan: FeaturePlan) -> Floats:
    if model.k != k:
        raise _refuse(f"`init_model` has {model.k} clusters, but `k` is {k}.")
    centers = _carried_over(model, plan)
    if centers is None:
        columns = ", ".join(model.plan.inputs[:20])
        raise _refuse(f"The centres of `init_model` have no place among this fit's features; its own are {columns}.")
    return centers
