"""The options of a fit. They are flat, so that one schema serves JSON and the query string."""

from typing import Annotated, Literal

from pydantic import Field

from partita.choices import (
    DEFAULT_MAX_ITER,
    DEFAULT_TOL,
    Algorithm,
    Effort,
    EmptyCluster,
    Init,
    KMethod,
    Metric,
    Missing,
    Scale,
    Transform,
)
from partita.schemas.common import Lifetime, ModelName, Number, Options, Reference
from partita.schemas.rows import RowOptions

Count = Annotated[int, Field(ge=1, le=2**31 - 1)]
Index = Annotated[int, Field(ge=0, le=2**31 - 1)]
Seed = Annotated[int, Field(ge=0, le=2**32 - 1)]
ColumnNames = Annotated[list[str], Field(fail_fast=True)]


class MethodOptions(Options):
    """How the clusters are found."""

    k: Count | Literal["auto"]
    """The number of clusters, or `auto` to choose one from `k_min` to `k_max`."""
    k_min: Count = 2
    """With `k: auto`, the smallest k to try."""
    k_max: Count = 12
    """With `k: auto`, the largest k to try."""
    k_method: KMethod = "silhouette"
    """With `k: auto`, the score that decides."""
    algorithm: Algorithm = "kmeans"
    """`kmeans` and `kmedoids` pick the solver that suits the data; the others name a textbook algorithm."""
    effort: Effort = "auto"
    """`balanced` repairs misplaced centres by local search, `best` searches much longer, `fast` may fit on a sample,
    and `plain` runs the textbook algorithm alone. `auto` is `balanced`, or `plain` once you name a textbook algorithm,
    an `init`, `n_init` or a start."""
    metric: Metric = "euclidean"
    """Means take `euclidean` or `cosine`; medoids take any."""
    init: Init = "auto"
    """How the first centres are picked."""
    init_trials: int | None = Field(None, ge=1, le=1000)
    """k-means++: the candidates tried for each centre. 1 is the paper's form; the default is the greedy form."""
    n_init: int = Field(1, ge=1, le=1000)
    """With `effort: plain`, run from this many starts and keep the best."""
    max_iter: int = Field(DEFAULT_MAX_ITER, ge=0, le=1_000_000)
    """The most iterations; 0 returns the seeding itself."""
    tol: float = Field(DEFAULT_TOL, ge=0, lt=1)
    """Means: stop when an iteration lowers the cost by less than this share; 0 runs until no label changes."""
    seed: Seed = 0
    """The same request with the same seed gives the same answer."""
    max_seconds: float | None = Field(None, gt=0, le=1e7)
    """At this deadline, return the best model so far with `converged: false`."""
    empty_cluster: EmptyCluster = "relocate"
    """Means: what happens to a centre that loses all its rows."""
    trim: float = Field(0.0, ge=0, le=0.5)
    """The share of farthest rows that may not pull on any centre. They still get labels."""
    batch_size: Count | None = None
    """`minibatch`: rows in each step. `clara`: rows in each sample."""


class ColumnOptions(Options):
    """How columns become features."""

    columns: ColumnNames | None = Field(None, min_length=1)
    """The columns to cluster on. By default, every numeric column that is no identifier."""
    exclude: ColumnNames | None = None
    """Columns to leave out."""
    categorical: ColumnNames | None = None
    """Columns of text or codes to one-hot encode, or to compare as categories under `gower`."""
    transform: Transform = "none"
    """Applied to numeric columns before scaling; `log1p` tames skewed amounts."""
    scale: Scale = "none"
    """Learnt at the fit and applied again at predict. Use it when columns have different units."""
    missing: Missing = "mean"
    """Fill missing cells with the column's mean or median, drop their rows (label -1), or refuse them."""
    weight_column: str | None = None
    """The column that holds each row's weight."""


class Weights(Options):
    weights: list[Annotated[Number, Field(ge=0)]] | None = Field(None, fail_fast=True)
    """One weight for each row; a weight of 2 counts as the row twice."""


class LabelSwitch(Options):
    return_labels: bool = True
    """Whether the answer lists each row's cluster."""


class StartOptions(Options):
    """A start given by the caller. It also sets the cluster numbers."""

    init_centers: list[Annotated[list[Number], Field(fail_fast=True)] | Number] | None = Field(
        None, min_length=1, fail_fast=True
    )
    """Start from these k centres, in the columns' own units."""
    init_indices: list[Index] | None = Field(None, min_length=1, fail_fast=True)
    """Start from these rows, counted from 0. With fewer than k, `init` picks the rest."""
    init_labels: list[Annotated[int, Field(ge=-1, le=2**31 - 1)]] | None = Field(None, min_length=1, fail_fast=True)
    """Start from this partition: a cluster number for each row."""
    init_model: Reference | None = None
    """Start from the centres of this model (an ID or a name)."""


class ClusterOptions(RowOptions, LabelSwitch, Weights, StartOptions, ColumnOptions, MethodOptions):
    """A fit that stores nothing."""

    return_history: bool = False
    """Add `initial_centers` and each iteration's centres and cost. Under local search it shows the last descent."""


class NamingOptions(Lifetime):
    name: ModelName | None = None
    """A name that stands for the newest model so named. A refit under it keeps the cluster numbers."""


class FitOptions(NamingOptions, ClusterOptions):
    """A fit that stores its model."""


class UpdateOptions(NamingOptions, RowOptions, LabelSwitch, Weights):
    """Learning from more rows."""
