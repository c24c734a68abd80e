"""The exact silhouette.

`evaluate` with `sample_size` 0, which also labels the rows and computes two more scores, against scikit-learn's
`silhouette_score` on the same labels. The objective is the score.
"""

from functools import partial

import numpy as np

from benchmarks.data import Shape, fashion_mnist, mixture_shape
from benchmarks.harness import Run
from benchmarks.rows import Cases, Row, race

SHAPES = [
    mixture_shape(20_000, 2, 50),
    mixture_shape(20_000, 16, 10),
    mixture_shape(20_000, 128, 10, np.float32),
    Shape("Fashion-MNIST 20k x 784 float32, k=10", 20_000, 10, fashion_mnist),
]


def cases(run: Run) -> Cases:
    for shape in SHAPES:
        yield shape.name, partial(silhouette_row, run, shape)


def silhouette_row(run: Run, shape: Shape) -> Row:
    server, peers = run.server, []
    matrix, k = shape.load(run)
    with server.dataset(matrix) as dataset_id:
        model = server.post("/v1/models", dataset_id=dataset_id, k=k)
        evaluate = partial(server.post, f"/v1/models/{model['id']}/evaluate", dataset_id=dataset_id, sample_size=0)
        partita = run.best_of("Partita", evaluate, lambda scores: scores["silhouette"], pid=server.pid)
    if run.has_peers("sklearn"):
        from sklearn.metrics import silhouette_score

        peers.append(run.best_of("scikit-learn", partial(silhouette_score, matrix, np.array(model["labels"])), float))
    return race(partita, peers, 5)
