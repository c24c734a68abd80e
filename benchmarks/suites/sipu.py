"""The true clusters of the SIPU sets.

A fit is right when its centroid index against the published centroids is 0. The times compared are those of the default
effort and of breathing k-means (bkmeans, with its defaults). `effort: best` must be right as well.
"""

from functools import partial

import numpy as np

from benchmarks.data import reference_rows
from benchmarks.fits import available, centers_of, partita_seeded, peer_seeded
from benchmarks.harness import Run
from benchmarks.objectives import centroid_index, sse
from benchmarks.peers import BREATHING
from benchmarks.rows import Cases, Row
from benchmarks.servers import to_json
from benchmarks.tables import duration

MEAN_TARGET = 5
SETS = ["s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance", "birch1", "birch2"]


def cases(run: Run) -> Cases:
    for name in run.size(SETS, ["s1", "a1"]):
        yield name.capitalize(), partial(sipu_row, run, name)


def sipu_row(run: Run, name: str) -> Row:
    peers = available(run, [BREATHING])
    matrix, truth = reference_rows(f"sipu/{name}.csv"), reference_rows(f"sipu/{name}.centroids.csv")
    k, objective = len(truth), partial(sse, matrix)

    def right(fits: list[np.ndarray]) -> int:
        return sum(centroid_index(centers, truth) == 0 for centers in fits)

    def fit_best(seed: int) -> np.ndarray:
        body = to_json(dataset_id=dataset_id, k=k, effort="best", seed=seed)
        return centers_of(run.server.request("POST", "/v1/models", body))

    partita, balanced_fits = partita_seeded(run, matrix, objective, k=k)
    with run.server.dataset(matrix) as dataset_id:
        best, best_fits = run.over_seeds("best", fit_best, objective)
    fits = {"default": balanced_fits, f"`best` ({duration(best.value)})": best_fits}
    row = Row(partita, target="always right", met=all(right(found) == len(found) for found in fits.values()))
    for peer in peers:
        measure, fits["peer"] = peer_seeded(run, peer, matrix, k, objective)
        row.peers.append(measure)
    row.note = "right: " + ", ".join(f"{side} {right(found)}/{len(found)}" for side, found in fits.items())
    return row
