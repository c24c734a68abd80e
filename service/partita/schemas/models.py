"""Fitted models as callers see them."""

from typing import Any

from pydantic import Field

from partita.choices import Algorithm, KMethod, Metric
from partita.schemas.common import Answer, Notice, Page, Stored
from partita.schemas.rows import Source


class IgnoredColumn(Answer):
    name: str
    reason: str
    """Its type, or `identifier`, `weight`, `output`, `excluded` or `not_selected`."""


class CurvePoint(Answer):
    k: int
    sse: float
    score: float | None
    """The score of `method`; null where it is undefined."""
    sizes: list[int]


class KSelection(Answer):
    """Every k that `k: auto` tried."""

    method: KMethod
    curve: list[CurvePoint]


class Iteration(Answer):
    centers: list[list[float]]
    """In the order of `initial_centers`."""
    cost: float


class Training(Answer):
    """What a fit reports, beyond what predicting needs."""

    algorithm: Algorithm
    n_rows: int = Field(ge=1, le=2**53)
    """The rows given, those left out included."""
    sse: float = Field(ge=0)
    """The weighted sum of squared distances to the centres, after scaling, over all labelled rows."""
    cost: float = Field(ge=0)
    """What was minimised: SSE for means, total distance for medoids, without trimmed rows."""
    medoid_indices: list[int] | None = None
    """The row that is each cluster's medoid, counted from 0."""
    medoid_rows: list[dict[str, Any]] | None = None
    """Those rows, with the columns that are no features too."""
    n_iter: int = Field(ge=0)
    converged: bool
    seed: int
    params: dict[str, Any]
    """The options as resolved, and the `solver` that ran."""
    k_selection: KSelection | None = None
    initial_centers: list[list[float]] | None = None
    """With `return_history`: the start, in the order picked."""
    history: list[Iteration] | None = None
    """With `return_history`: the state after each iteration."""
    source: Source | None = None
    warnings: list[Notice]
    fit_ms: float = Field(ge=0)


class Fit(Training):
    metric: Metric
    k: int
    columns: list[str]
    """The features, in the order of each centre's coordinates."""
    ignored_columns: list[IgnoredColumn]
    centers: list[list[float]]
    """In the columns' own units."""
    sizes: list[int]
    """The rows in each cluster."""


class Labelled(Answer):
    labels: list[int] | None = None
    """Each row's cluster, or -1 for a row left out. Absent with `return_labels: false`."""


class Clustering(Labelled, Fit):
    """A fit that was not stored."""


class Named(Stored):
    name: str | None = None


class ModelInfo(Fit, Named):
    """A stored model."""

    parent_id: str | None = None
    """The model that this one is an update of."""


class FittedModel(Labelled, ModelInfo):
    """A new model, with the labels of the rows that were sent."""


class ModelSummary(Named):
    algorithm: Algorithm
    metric: Metric
    k: int
    n_rows: int
    n_columns: int
    sse: float


class ModelList(Page):
    items: list[ModelSummary]
    """Newest first."""


class Labels(Answer):
    labels: list[int]
    """Each training row's cluster, or -1 for a row left out."""
