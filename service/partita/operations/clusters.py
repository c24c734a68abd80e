"""Each cluster in the user's own terms: what sets it apart, and its typical rows."""

from collections import defaultdict
from itertools import permutations
from typing import Any

import numpy as np

from partita.model import Model, dump_json
from partita.operations.context import Context
from partita.operations.sampling import stored_sample
from partita.plots.contrast import Contrast, proportions
from partita.plots.style import shortened
from partita.sample import Sample

TELLING_COLUMNS = 5
_SLIGHT, _MARKED = 0.05, 0.35  # standard deviations: worth listing, and worth a word

Cluster = dict[str, Any]  # as `schemas.clusters.Cluster`


def clusters_json(context: Context, model: Model) -> bytes:
    def build() -> bytes:
        # One by one, since the encoder holds the interpreter's lock.
        items = b",".join(map(dump_json, describe_clusters(context, model)[0]))
        return b'{"model_id":%b,"items":[%b]}' % (dump_json(model.id), items)

    return context.store.derived(model.id, "clusters", build, len)


def describe_clusters(context: Context, model: Model) -> tuple[list[Cluster], str]:
    """The clusters, and what kind of average their values are."""
    context.reserve(300 * model.centers.size)
    sample = stored_sample(context, model)
    contrast, typical = Contrast.of(model, sample), _typical_rows(model, sample)
    centers, shares = model.user_centers(), proportions(model.sizes)
    clusters = []
    for cluster in range(model.k):
        telling = _telling_columns(model, contrast, cluster)
        clusters.append(
            {
                "cluster": cluster,
                "size": int(model.sizes[cluster]),
                "share": float(shares[cluster]),
                "sse": float(model.cluster_sse[cluster]),
                "radius": float(model.radii[cluster]),
                "center": dict(zip(model.plan.columns, centers[cluster].tolist(), strict=False)),
                "summary": _place(model, cluster, typical[cluster]) or _summary(model, contrast, cluster, telling),
                "telling_columns": [
                    {
                        "column": model.plan.columns[column],
                        "value": float(contrast.values[cluster, column]),
                        "overall": float(contrast.overall[column]),
                        "z_score": float(contrast.z_scores[cluster, column]),
                    }
                    for column in telling
                ],
                "typical_rows": typical[cluster],
            }
        )
    _tell_twins_apart(model, contrast, clusters)
    return clusters, contrast.meaning


def _telling_columns(model: Model, contrast: Contrast, cluster: int) -> list[int]:
    z_scores = contrast.z_scores[cluster]
    # That a category is rare only repeats that another is common.
    strengths = np.where(model.plan.is_numeric[: len(z_scores)], np.abs(z_scores), z_scores)
    strongest = np.argsort(-strengths, kind="stable")[:TELLING_COLUMNS]
    return strongest[strengths[strongest] >= _SLIGHT].tolist()


def _place(model: Model, cluster: int, typical: list[dict[str, Any]]) -> str | None:
    """On a map, or with distances alone, the medoid's name says more than columns do."""
    medoids = model.training.medoid_indices
    if medoids is None or model.metric not in ("haversine", "precomputed"):
        return None
    records = model.training.medoid_rows or ()
    record = records[cluster] if cluster < len(records) else typical[0]["values"] if typical else {}
    carried = {column.name for column in model.plan.ignored_columns if column.reason in ("text", "identifier")}
    names = (value for name, value in record.items() if name in carried and isinstance(value, str) and value.strip())
    if name := next(names, None):
        return f"around {shortened(name, 60)}"
    if model.metric == "haversine":
        return "around {:.2f}, {:.2f}".format(*model.centers[cluster])
    return f"around row {medoids[cluster]}"


def _summary(model: Model, contrast: Contrast, cluster: int, telling: list[int]) -> str:
    words = []
    for column in telling[:3]:
        z_score, common = contrast.z_scores[cluster, column], contrast.values[cluster, column] > 0.5
        word = ("high" if z_score > 0 else "low") if model.plan.is_numeric[column] else "mostly" if common else "more"
        if abs(z_score) >= _MARKED:
            words.append(f"{word} {shortened(model.plan.columns[column], 60)}")
    return ", ".join(words) or "near the overall mean"


def _tell_twins_apart(model: Model, contrast: Contrast, clusters: list[Cluster]) -> None:
    """Where two summaries say the same, each adds the column in which the two differ most."""
    alike: dict[frozenset[str], list[int]] = defaultdict(list)
    for cluster in clusters if contrast.z_scores.size else ():
        alike[frozenset(cluster["summary"].split(", "))].append(cluster["cluster"])
    for one, other in (pair for twins in alike.values() if len(twins) == 2 for pair in permutations(twins)):
        gaps = contrast.z_scores[one] - contrast.z_scores[other]
        column = int(np.abs(gaps).argmax())
        more, less = ("higher", "lower") if model.plan.is_numeric[column] else ("more", "less")
        name = shortened(model.plan.columns[column], 60)
        clusters[one]["summary"] += f"; {more if gaps[column] > 0 else less} {name} than cluster {other}"


def _typical_rows(model: Model, sample: Sample) -> list[list[dict[str, Any]]]:
    typical, medoids = sample.typical, model.training.medoid_indices
    if medoids and not len(sample.rows):
        records = dict(enumerate(model.training.medoid_rows or ()))
        return [[{"row": row, "distance": 0.0, "values": records.get(at, {})}] for at, row in enumerate(medoids)]
    rows: list[list[dict[str, Any]]] = [[] for _ in range(model.k)]
    for place, row, cells in zip(typical.places, typical.numbers, typical.cells, strict=True):
        values = dict(zip(typical.names, cells, strict=True))
        rows[sample.labels[place]].append({"row": row, "distance": float(sample.distances[place]), "values": values})
    return rows
