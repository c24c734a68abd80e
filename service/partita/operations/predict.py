"""Labelling new rows with a model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from partita.core.arrays import Floats, Labels
from partita.core.assign import cluster_means, tally
from partita.core.control import Control
from partita.core.metrics import on_unit_sphere
from partita.errors import Notice
from partita.model import Model, user_units
from partita.operations.anomalies import anomaly_scores
from partita.operations.context import Context, Rows
from partita.operations.features import features_for
from partita.operations.fit_rules import refuse_if_set
from partita.schemas.predict import AssignOptions, LabelOptions
from partita.tables import Features

_BYTES_PER_RANK = 64  # a label and a distance, as arrays and then as text


@dataclass(slots=True)
class Predicted:
    """Arrays have an entry for each row that was sent: -1 or NaN for a row left out."""

    labels: Labels
    distances: Floats
    warnings: tuple[Notice, ...]
    extras: dict[str, Any] = field(default_factory=dict)  # the optional fields of the answer, under their names there

    def extra_columns(self) -> dict[str, Any]:
        """The extras, for a table that has `cluster` and `distance` already."""
        extras, columns = self.extras, {}
        for rank in range(1, extras["top_labels"].shape[1] if "top_labels" in extras else 0):
            columns[f"cluster_{rank + 1}"] = extras["top_labels"][:, rank]
            columns[f"distance_{rank + 1}"] = extras["top_distances"][:, rank]
        if "anomaly_scores" in extras:
            columns |= {"anomaly_score": extras["anomaly_scores"], "is_anomaly": extras["is_anomaly"]}
        return columns


def predict(context: Context, model: Model, rows: Rows, options: LabelOptions) -> Predicted:
    """With `AssignOptions`, also the centres, sizes and SSE of these rows."""
    check_label_options(options)
    features = features_for(context, model, rows, options)
    if options.top_n is not None:
        context.reserve(features.n_rows * min(options.top_n, model.k) * _BYTES_PER_RANK)
    return label_features(model, features, options, context.control)


def check_label_options(options: LabelOptions) -> None:
    if not options.anomalies:
        refuse_if_set(options, ("anomaly_threshold",), "it needs `anomalies: true`")


def label_features(model: Model, features: Features, options: LabelOptions, control: Control) -> Predicted:
    labels, distances = model.assigner.nearest(features.matrix, control)
    result = Predicted(features.spread(labels, -1), features.spread(distances, np.nan), features.warnings)
    if options.top_n is not None:
        top_labels, top_distances = model.assigner.top(features.matrix, options.top_n, control)
        result.extras["top_labels"] = features.spread(top_labels, -1)
        result.extras["top_distances"] = features.spread(top_distances, np.nan)
    if options.anomalies:
        scores = features.spread(anomaly_scores(model, labels, distances), np.nan)
        result.extras |= {"anomaly_scores": scores, "is_anomaly": scores > options.anomaly_threshold}
    if isinstance(options, AssignOptions):
        totals = tally(labels, distances, features.weights, model.k, model.metric)
        means = user_units(model.plan, _means(model, features, labels))
        centers = [center if weight > 0 else None for center, weight in zip(means, totals.weights, strict=True)]
        result.extras |= {"centers": centers, "sizes": totals.sizes, "sse": float(totals.sse.sum())}
    return result


def _means(model: Model, features: Features, labels: Labels) -> Floats:
    """The mean of each cluster's rows, on the sphere where the metric lives on one. Zeros where it has no rows."""
    if model.metric == "precomputed" or not len(labels):
        return np.zeros_like(model.centers)
    matrix = on_unit_sphere(features.matrix) if model.metric == "haversine" else features.matrix
    means = np.nan_to_num(cluster_means(matrix, labels, features.weights, model.k))
    if model.metric == "haversine":
        x, y, z = means.T
        return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))
    if model.metric == "cosine":
        lengths = np.linalg.norm(means, axis=1, keepdims=True)
        return means / np.where(lengths > 0, lengths, 1)
    return means
