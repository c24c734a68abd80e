"""How each cluster differs from all rows, column by column."""

from dataclasses import dataclass

import numpy as np

from partita.core.arrays import Floats, Indices
from partita.core.assign import EUCLIDEAN_FAMILY
from partita.model import Model, user_units
from partita.sample import Sample

_ROUNDING = 1e-13  # a column that varies by less than this share of its size is constant


@dataclass(frozen=True)
class Contrast:
    values: Floats  # (k, d) the clusters' means in the user's units
    overall: Floats  # (d,)
    z_scores: Floats  # (k, d)
    meaning: str  # what the values are

    @classmethod
    def of(cls, model: Model, sample: Sample) -> "Contrast":
        """Differences between clusters come from the model. Only the spread within them needs the sample."""
        if model.metric == "precomputed":
            return cls(model.centers, np.empty(0), model.centers, "")
        means, masses = model.centers.copy(), sample.shares * sample.weights
        offsets = sample.rows - means[sample.labels]
        if model.uses_medoids and model.metric != "haversine":
            # A medoid is one row: its category or its odd cell says little about the other members.
            totals, shifts = np.bincount(sample.labels, masses, model.k), np.zeros_like(means)
            np.add.at(
                shifts, sample.labels, offsets * (masses / np.where(totals > 0, totals, 1)[sample.labels])[:, None]
            )
            means, offsets = means + shifts, offsets - shifts[sample.labels]
        portions = proportions(model.cluster_weights)
        overall = means[0] + portions @ (means - means[0])
        within = proportions(masses) @ offsets**2 if masses.any() else _even_variance(model)
        deviations = np.sqrt(portions @ (means - overall) ** 2 + within)
        varies = deviations > _ROUNDING * np.abs(overall)
        with np.errstate(over="ignore"):
            z_scores = np.nan_to_num(np.divide(means - overall, deviations, np.zeros_like(means), where=varies))
        values, meaning = user_units(model.plan, np.vstack([means, overall])), _meaning(model, sample)
        return cls(values[:-1], values[-1], z_scores, meaning)

    def most_telling(self, count: int) -> Indices:
        """The columns in which the clusters differ most, in their own order."""
        return np.sort(np.argsort(-np.abs(self.z_scores).clip(max=3).sum(axis=0), kind="stable")[:count])


def proportions(amounts: Floats | Indices) -> Floats:
    scaled = amounts / (amounts.max() or 1)
    return scaled / (scaled.sum() or 1)


def largest_clusters(model: Model, count: int) -> Indices:
    """In the order of their numbers."""
    return np.sort(np.argsort(-model.sizes, kind="stable")[:count])


def _meaning(model: Model, sample: Sample) -> str:
    if model.metric == "haversine" or (model.uses_medoids and not len(sample.rows)):
        return "medoids"
    if model.metric == "cosine":
        return "directions, at unit length"
    means = "means on the log scale" if model.plan.options.transform == "log1p" else "means"
    return f"estimated {means}" if model.uses_medoids and not sample.is_all_of(model) else means


def deviation(value: float, overall: float, z_score: float) -> float:
    """The column's standard deviation in the user's units, as one cluster's figures imply it."""
    return abs((value - overall) / z_score) if abs(z_score) > 1e-6 else 0.0


def _even_variance(model: Model) -> float:
    """Without rows, the SSE is taken to be shared evenly among the columns."""
    if model.metric not in EUCLIDEAN_FAMILY:
        return 0.0
    return float(proportions(model.cluster_weights) @ model.spreads.clip(max=1e150) ** 2) / model.plan.width
