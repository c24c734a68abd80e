"""What a fit found. Centres and distances are in the space of the fitted matrix."""

from dataclasses import dataclass, field

from partita.choices import KMethod
from partita.core.arrays import Floats, Indices, Labels
from partita.core.spec import FitSpec
from partita.errors import Notice


@dataclass(frozen=True)
class Step:
    """The state after one iteration."""

    centers: Floats  # (k, d)
    cost: float


@dataclass(frozen=True)
class History:
    initial_centers: Floats  # (k, d), in the order picked; every step keeps this order
    steps: list[Step]


@dataclass(frozen=True)
class CurvePoint:
    k: int
    sse: float
    score: float | None
    sizes: list[int]


@dataclass(frozen=True)
class KSelection:
    method: KMethod
    curve: list[CurvePoint]


@dataclass(frozen=True)
class Solution:
    """What a solver hands back, before the clusters are numbered and the rows labelled."""

    centers: Floats  # (k, d); with a precomputed matrix, (k, 0)
    n_iter: int
    converged: bool
    solver: str  # the method that ran, such as "lloyd" or "fasterpam"
    medoid_indices: Indices | None = None
    history: History | None = None
    warnings: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Clustering:
    """A finished fit. `spec` is the request as resolved, with the k that came out."""

    spec: FitSpec
    solver: str
    centers: Floats  # (k, d); with a precomputed matrix, (k, 0)
    medoid_indices: Indices | None
    labels: Labels  # (n,)
    distances: Floats  # (n,) to the row's own centre, in the metric
    sizes: Indices  # (k,) rows
    cluster_weights: Floats  # (k,) total weight of each cluster's rows
    cluster_sse: Floats  # (k,)
    radii: Floats  # (k,) distance to the farthest member
    sse: float
    cost: float
    n_iter: int
    converged: bool
    history: History | None = None
    k_selection: KSelection | None = None
    warnings: list[Notice] = field(default_factory=list)
