"""What to fit."""

from dataclasses import dataclass, replace

from partita.choices import (
    DEFAULT_MAX_ITER,
    DEFAULT_TOL,
    MEDOID_ALGORITHMS,
    Algorithm,
    Effort,
    EmptyCluster,
    Init,
    KMethod,
    Metric,
)
from partita.core.arrays import Floats, Indices, Labels


@dataclass(frozen=True)
class Start:
    """A start given by the caller, in the space and row numbering of the fitted matrix. Exactly one field is set."""

    centers: Floats | None = None  # (k, d); a medoid fit starts from the nearest rows
    indices: Indices | None = None  # up to k distinct rows; `init` picks the rest
    labels: Labels | None = None  # (n,) from 0 to k - 1, each number used


@dataclass(frozen=True)
class KRange:
    """The candidates for an automatic choice of k, both ends included."""

    low: int = 2
    high: int = 12
    method: KMethod = "silhouette"


@dataclass(frozen=True)
class FitSpec:
    k: int
    algorithm: Algorithm = "kmeans"
    effort: Effort = "auto"
    init: Init = "auto"
    init_trials: int | None = None
    n_init: int = 1
    start: Start | None = None
    metric: Metric = "euclidean"
    max_iter: int = DEFAULT_MAX_ITER
    tol: float = DEFAULT_TOL
    seed: int = 0
    empty_cluster: EmptyCluster = "relocate"
    trim: float = 0.0
    return_history: bool = False
    batch_size: int | None = None  # minibatch: rows per step; clara: rows per sample

    @property
    def uses_medoids(self) -> bool:
        return self.algorithm in MEDOID_ALGORITHMS

    def resolved(self) -> "FitSpec":
        """The same request with `effort` and `init` decided."""
        effort, init = self.effort, self.init
        if effort == "auto":
            names_a_method = self.algorithm not in ("kmeans", "kmedoids") or init != "auto" or self.n_init != 1
            effort = "plain" if names_a_method or self.start is not None else "balanced"
        if init == "auto":
            init = "build" if self.algorithm in ("pam", "clara") else "k-means++"
        return replace(self, effort=effort, init=init)
