"""Using a model on new rows."""

from pydantic import Field

from partita.schemas.common import Answer, Notice
from partita.schemas.fit import ColumnNames, Count, Index, Seed, Weights
from partita.schemas.rows import RowOptions

ANOMALY_THRESHOLD = 3.0


class LabelOptions(RowOptions):
    top_n: Count | None = None
    """Add each row's nearest n clusters and their distances."""
    anomalies: bool = False
    """Add `anomaly_scores` and `is_anomaly`."""
    anomaly_threshold: float = Field(ANOMALY_THRESHOLD, gt=0)
    """With `anomalies`, the score above which a row is an anomaly."""


class PredictOptions(LabelOptions):
    output_uri: str | None = Field(None, min_length=1, max_length=4096)
    """For a dataset by reference: the new folder, under the server's data roots, that a job writes the labels to."""
    keep_columns: ColumnNames | None = None
    """With `output_uri`, the dataset's columns to write beside `cluster` and `distance`. By default, all."""


class AssignOptions(Weights, LabelOptions):
    """Predicting, with totals for these rows."""


class EvaluateOptions(Weights, RowOptions):
    sample_size: Index | None = None
    """The rows that the silhouette uses; 0 for all. By default it is exact for small tables and sampled for large."""
    seed: Seed = 0
    """Picks the sample."""


class Prediction(Answer):
    model_id: str
    labels: list[int]
    """Each row's nearest cluster, or -1 for a row left out."""
    distances: list[float | None]
    """To that cluster's centre, in the model's metric and after scaling; null for a row left out."""
    top_labels: list[list[int]] | None = None
    """With `top_n`: each row's nearest clusters, nearest first."""
    top_distances: list[list[float | None]] | None = None
    anomaly_scores: list[float | None] | None = None
    """With `anomalies`: the row's distance over the root mean square distance of its cluster's training rows."""
    is_anomaly: list[bool] | None = None
    warnings: list[Notice]


class Assignment(Prediction):
    centers: list[list[float] | None]
    """The mean of these rows in each cluster, in the columns' own units; null where it got none."""
    sizes: list[int]
    sse: float
    """Of these rows, to the model's centres."""


class Evaluation(Answer):
    """How well a model's clusters suit these rows. A score is null where it is undefined, such as with one cluster."""

    model_id: str
    sse: float
    cost: float
    """SSE for means, total distance for medoids."""
    silhouette: float | None
    """From -1 to 1; higher is better."""
    davies_bouldin: float | None
    """Lower is better."""
    calinski_harabasz: float | None
    """Higher is better."""
    n_scored: int
    """The rows that the silhouette used."""
    warnings: list[Notice]
