"""Scoring a model on rows."""

from dataclasses import asdict

from partita.core import scores
from partita.core.arrays import Matrix
from partita.core.assign import tally
from partita.model import Model
from partita.operations.context import Context, Rows
from partita.operations.features import features_for
from partita.schemas.predict import EvaluateOptions, Evaluation

_UNSCORED = {"silhouette": None, "davies_bouldin": None, "calinski_harabasz": None, "n_scored": 0}


def evaluate(context: Context, model: Model, rows: Rows, options: EvaluateOptions) -> Evaluation:
    features = features_for(context, model, rows, options)
    matrix, control = features.matrix, context.control
    context.reserve(matrix.nbytes)
    labels, distances = model.assigner.nearest(matrix, control)
    totals = tally(labels, distances, features.weights, model.k, model.metric)
    answer = {
        "model_id": model.id,
        "sse": totals.sse.sum(),
        "cost": (totals.costs if model.uses_medoids else totals.sse).sum(),
        "warnings": features.warnings,
    }
    if len(matrix) and _has_pairwise_distances(model, matrix):
        size, seed = options.sample_size, options.seed
        answer |= asdict(
            scores.evaluate(matrix, labels, model.k, model.metric, sample_size=size, seed=seed, control=control)
        )
    return Evaluation.model_validate(_UNSCORED | answer, from_attributes=True)


def _has_pairwise_distances(model: Model, matrix: Matrix) -> bool:
    """Distances to the training rows say how far rows are from each other only if they are the training rows."""
    return model.metric != "precomputed" or (matrix.shape[0] == matrix.shape[1] and not matrix.diagonal().any())
