"""What sets each of a model's clusters apart."""

from typing import Any, Literal

from partita.schemas.common import Answer

PlotKind = Literal["scatter", "elbow", "silhouette", "profile"]
PlotFormat = Literal["png", "svg"]


class TellingColumn(Answer):
    column: str
    value: float
    """The cluster's mean, in the column's own units; for a category, its share."""
    overall: float
    """The same over all rows."""
    z_score: float
    """How many of the column's standard deviations lie between the two; negative if the cluster's is lower."""


class TypicalRow(Answer):
    row: int | None
    """Its place in the input, counted from 0; null before the last update, or in a large dataset by reference."""
    distance: float
    """To the cluster's centre."""
    values: dict[str, Any]
    """The whole row, with the columns that are no features too."""


class Cluster(Answer):
    cluster: int
    size: int
    share: float
    """Of all labelled rows."""
    sse: float
    radius: float
    """The distance to the farthest member."""
    center: dict[str, float]
    """By column, in the columns' own units. Empty with precomputed distances."""
    summary: str
    """The most telling columns in a few words."""
    telling_columns: list[TellingColumn]
    """Those in which it differs most from all rows, most telling first."""
    typical_rows: list[TypicalRow]
    """The members nearest to the centre, nearest first. An imported model has only its medoids."""


class ClusterList(Answer):
    model_id: str
    items: list[Cluster]
    """In the order of their numbers."""
