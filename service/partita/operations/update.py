"""Refining a k-means model with more rows, without its earlier ones."""

import time
from dataclasses import replace

import numpy as np

from partita.core.arrays import Floats
from partita.core.assign import tally
from partita.core.control import Control
from partita.core.trimming import trimmed_weights
from partita.core.update import Updated, update_centers
from partita.errors import Invalid
from partita.model import Model, lifetime, new_id
from partita.operations.anomalies import root_mean_square
from partita.operations.context import Context, Rows
from partita.operations.features import features_for
from partita.operations.fit import Fitted, milliseconds_since, source_of
from partita.operations.sampling import Refined, stored_sample
from partita.schemas.common import MODEL_ID_PREFIX
from partita.schemas.fit import UpdateOptions
from partita.schemas.models import Training
from partita.tables import Features

_INHERITED = {"algorithm", "n_iter", "converged", "seed", "params"}


def update(context: Context, reference: str, rows: Rows, options: UpdateOptions) -> Fitted:
    """A model reached by its name hands the name on, so that batches sent to one address add up."""
    started = time.perf_counter()
    old = context.store.get_model(reference)
    if old.uses_medoids:
        raise Invalid("not_updatable", "Only means can be updated. Refit medoids, with `init_model` as the start.")
    features = features_for(context, old, rows, options)
    if not len(features.matrix):
        raise Invalid("no_rows", "Every row is left out for its missing cells, so there is nothing to learn from.")
    context.reserve(features.matrix.nbytes)
    new, cost, spreads = _learnt(old, features, context.control)
    training = old.training.model_dump(include=_INHERITED) | {
        "n_rows": old.training.n_rows + features.n_rows,
        "sse": float(new.cluster_sse.sum()),
        "cost": cost,
        "source": source_of(rows.table),
        "warnings": features.warnings,
        "fit_ms": milliseconds_since(started),
    }
    created_at, expires_at = lifetime(options.ttl_seconds)
    model = replace(
        old,
        id=new_id(MODEL_ID_PREFIX),
        name=options.name or (old.name if reference == old.name else None),
        created_at=created_at,
        expires_at=expires_at,
        parent_id=old.id,
        centers=new.centers,
        sizes=old.sizes + np.bincount(new.labels, minlength=old.k),
        cluster_weights=new.cluster_weights,
        cluster_sse=new.cluster_sse,
        radii=new.radii,
        spreads=spreads,
        training=Training.model_validate(training, from_attributes=True),
    )
    return Refined(model, rows.table, features, new.labels, new.distances, earlier=stored_sample(context, old))


def _learnt(old: Model, rows: Features, control: Control) -> tuple[Updated, float, Floats]:
    """The new state, cost and spreads. A model that was trimmed trims each batch, by distance to its centres."""
    matrix, pulls = rows.matrix, rows.weights
    if old.trim:
        pulls = trimmed_weights(old.assigner.nearest(matrix, control)[1], pulls, old.trim)
    new = update_centers(
        matrix, pulls, old.centers, old.cluster_weights, old.cluster_sse, old.radii, old.metric, control
    )
    if pulls is None or not old.trim:
        return new, float(new.cluster_sse.sum()), root_mean_square(new.cluster_sse, new.cluster_weights)
    # The cost and the spreads leave trimmed rows out; the SSE and the clusters' weights count them.
    added = np.maximum(new.cluster_sse - old.cluster_sse, 0)
    earlier = old.spreads * root_mean_square(old.cluster_weights, new.cluster_weights)
    spreads = np.hypot(earlier, root_mean_square(added, new.cluster_weights))
    cut = tally(new.labels, new.distances, (1 if rows.weights is None else rows.weights) - pulls, old.k, old.metric)
    new = new._replace(cluster_sse=new.cluster_sse + cut.sse, cluster_weights=new.cluster_weights + cut.weights)
    return new, old.training.cost + float(added.sum()), spreads
