"""Choosing k.

`k: auto` with `k_max` 60 on SIPU's S and A sets. The peer is the usual loop: scikit-learn's default KMeans and its
exact `silhouette_score` for each k from 2 to 60. The objective is the SSE at the chosen k.
"""

from functools import partial

import numpy as np

from benchmarks.data import reference_rows
from benchmarks.fits import available, partita_seeded, peer_seeded
from benchmarks.harness import Run
from benchmarks.objectives import sse
from benchmarks.peers import Peer
from benchmarks.rows import Cases, Row, race

SETS = ["s1", "s2", "s3", "s4", "a1", "a2", "a3"]


def cases(run: Run) -> Cases:
    for name in run.size(SETS, SETS[:1]):
        yield name.capitalize(), partial(auto_row, run, name)


def silhouette_sweep(rows: np.ndarray, k_max: int, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    models = (KMeans(k, random_state=seed).fit(rows) for k in range(2, k_max + 1))
    return max(models, key=lambda model: silhouette_score(rows, model.labels_)).cluster_centers_


def auto_row(run: Run, name: str) -> Row:
    peers = available(run, [Peer("scikit-learn", "sklearn", silhouette_sweep)])
    matrix = reference_rows(f"sipu/{name}.csv")[:: run.size(1, 10)]
    true_k, k_max = len(reference_rows(f"sipu/{name}.centroids.csv")), run.size(60, 18)
    objective = partial(sse, matrix)
    partita, fits = partita_seeded(run, matrix, objective, k="auto", k_max=k_max)
    others = [peer_seeded(run, peer, matrix, k_max, objective) for peer in peers]
    note = f"chose {[len(centers) for centers in fits]}"
    note += "".join(f"; peer {[len(centers) for centers in found]}" for _, found in others)
    row = race(partita, [measure for measure, _ in others], 10, note=note)
    row.target += f", k={true_k}"
    row.met = all(len(centers) == true_k for centers in fits) and row.met
    return row
