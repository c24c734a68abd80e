"""The other libraries, called in this process. Each function takes rows, k and a seed, and returns the centres."""

import importlib
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

ITERATIONS = 20
WARM_UP_ROWS = 500
WARM_UP_K = 8
MODULES = [
    "sklearn.cluster",
    "sklearn.datasets",
    "sklearnex.cluster",
    "faiss",
    "superkmeans",
    "bkmeans",
    "kmedoids",
    "onebatch",
]


def preload() -> None:
    """Import the peers once, so that no row's process has to."""
    with warnings.catch_warnings(action="ignore"):
        for module in MODULES:
            with suppress(ImportError):
                importlib.import_module(module)


@dataclass(frozen=True)
class Peer:
    name: str
    module: str
    fit: Callable[..., np.ndarray]
    float32: bool = False  # it needs float32, or gains so much from it that its users convert

    def prepare(self, matrix: np.ndarray) -> np.ndarray:
        """The rows as the peer wants them. Also starts its threads, which a long-lived process would have running."""
        rows = matrix.astype(np.float32, copy=False) if self.float32 else matrix
        self.fit(rows[:WARM_UP_ROWS], WARM_UP_K, 0)
        return rows


def start_centers(matrix: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Random rows, moved a little so that no row is exactly as far from two of them."""
    rng = np.random.default_rng(seed)
    rows = matrix[rng.choice(len(matrix), k, replace=False)]
    return (rows + rng.normal(scale=1e-3 * rows.std(), size=rows.shape)).astype(matrix.dtype)


def _sklearn(rows: np.ndarray, k: int, seed: int, **options: Any) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(k, random_state=seed, **options).fit(rows).cluster_centers_


def _onedal(rows: np.ndarray, k: int, seed: int, **options: Any) -> np.ndarray:
    from sklearnex.cluster import KMeans

    model = KMeans(k, random_state=seed, **options).fit(rows)
    if not hasattr(model, "_onedal_estimator"):
        raise RuntimeError("scikit-learn-intelex fell back to scikit-learn")
    return model.cluster_centers_


def _faiss(rows: np.ndarray, k: int, seed: int) -> np.ndarray:
    import faiss

    model = faiss.Kmeans(rows.shape[1], k, seed=seed, min_points_per_centroid=1)  # the minimum only sets off a warning
    model.train(rows)
    model.index.search(rows, 1)
    return model.centroids


def _breathing(rows: np.ndarray, k: int, seed: int) -> np.ndarray:
    from bkmeans import BKMeans

    model = BKMeans(n_clusters=k, random_state=seed)
    model.fit(rows)
    return model.cluster_centers_


SKLEARN = Peer("scikit-learn", "sklearn", _sklearn)
SKLEARN_10 = Peer("scikit-learn, 10 starts", "sklearn", partial(_sklearn, n_init=10))
ONEDAL = Peer("oneDAL", "sklearnex", _onedal)
FAISS = Peer("faiss", "faiss", _faiss, float32=True)
BREATHING = Peer("breathing k-means", "bkmeans", _breathing)


def _iterating(fit: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    def iterate(rows: np.ndarray, k: int, seed: int, start: np.ndarray | None = None) -> np.ndarray:
        return fit(rows, k, seed, init="random" if start is None else start, n_init=1, max_iter=ITERATIONS, tol=0)

    return iterate


def _faiss_lloyd(rows: np.ndarray, k: int, seed: int, start: np.ndarray | None = None) -> np.ndarray:
    import faiss

    every_row = {"min_points_per_centroid": 1, "max_points_per_centroid": len(rows)}
    model = faiss.Kmeans(rows.shape[1], k, niter=ITERATIONS, seed=seed, **every_row)
    model.train(rows, init_centroids=start)
    return model.centroids


def _superkmeans_lloyd(rows: np.ndarray, k: int, seed: int, start: np.ndarray | None = None) -> np.ndarray:
    """It takes no start."""
    from superkmeans import SuperKMeans

    every_row = {"hierarchical": False, "sampling_fraction": 1.0, "max_points_per_cluster": len(rows)}
    return SuperKMeans(k, rows.shape[1], iters=ITERATIONS, early_termination=False, seed=seed, **every_row).train(rows)


LLOYD_PEERS = [
    Peer("scikit-learn", "sklearn", _iterating(_sklearn)),
    Peer("oneDAL", "sklearnex", _iterating(_onedal)),
    Peer("faiss", "faiss", _faiss_lloyd, float32=True),
    Peer("SuperKMeans", "superkmeans", _superkmeans_lloyd, float32=True),
]


def _fasterpam(rows: np.ndarray, k: int, seed: int, threads: int = -1) -> np.ndarray:
    from kmedoids import fasterpam
    from sklearn.metrics import pairwise_distances

    return rows[fasterpam(pairwise_distances(rows), k, random_state=seed, n_cpu=threads).medoids]


def _fastpam1(rows: np.ndarray, k: int, seed: int) -> np.ndarray:
    from kmedoids import fastpam1
    from sklearn.metrics import pairwise_distances

    return rows[fastpam1(pairwise_distances(rows), k, init="build", max_iter=300).medoids]


def _onebatch(rows: np.ndarray, k: int, seed: int) -> np.ndarray:
    from onebatch import OneBatchPAM

    return OneBatchPAM(k, random_state=seed).fit(rows).cluster_centers_


FASTERPAMS = [
    Peer("FasterPAM", "kmedoids", _fasterpam),
    Peer("FasterPAM, 1 thread", "kmedoids", partial(_fasterpam, threads=1)),
]
FASTPAM1 = Peer("FastPAM1", "kmedoids", _fastpam1)
ONEBATCH = Peer("OneBatchPAM", "onebatch", _onebatch, float32=True)
