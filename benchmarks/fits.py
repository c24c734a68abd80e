"""Timing one fit by Partita and by its peers, as most suites do.

Partita's time is that of `POST /v1/models` on a stored dataset, up to the last byte of an answer that holds every
label.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import orjson

from benchmarks.data import Shape
from benchmarks.harness import Run
from benchmarks.objectives import sse
from benchmarks.peers import ITERATIONS, LLOYD_PEERS, ONEDAL, SKLEARN, Peer, start_centers
from benchmarks.rows import Measure, Row, race
from benchmarks.servers import Server, to_json

Objective = Callable[[np.ndarray], float]  # of centres


def centers_of(answer: bytes) -> np.ndarray:
    return np.array(orjson.loads(answer)["centers"])


def partita_repeated(run: Run, server: Server, matrix: np.ndarray, objective: Objective, **options: Any) -> Measure:
    """A fit that involves no chance: the first on its dataset, and the best of the repeats."""
    with server.dataset(matrix) as dataset_id:
        fit = partial(server.request, "POST", "/v1/models", to_json(dataset_id=dataset_id, **options))
        first = run.best_of("Partita", fit, pid=server.pid, repeats=1)
        measure = run.best_of("Partita", fit, lambda answer: objective(centers_of(answer)), pid=server.pid)
    measure.first, measure.memory = first.value, first.memory
    return measure


def partita_seeded(
    run: Run, matrix: np.ndarray, objective: Objective, **options: Any
) -> tuple[Measure, list[np.ndarray]]:
    """The first fit on a dataset, then the mean over the seeds. Also returns each seed's centres."""
    server = run.server
    with server.dataset(matrix) as dataset_id:

        def fit(seed: int) -> bytes:
            return server.request("POST", "/v1/models", to_json(dataset_id=dataset_id, seed=seed, **options))

        first = run.best_of("Partita", partial(fit, 0), pid=server.pid, repeats=1)
        measure, answers = run.over_seeds("Partita", fit, lambda answer: objective(centers_of(answer)), pid=server.pid)
    measure.first, measure.memory = first.value, first.memory
    return measure, [centers_of(answer) for answer in answers]


def available(run: Run, peers: list[Peer]) -> list[Peer]:
    return peers if run.has_peers(*(peer.module for peer in peers)) else []


def peer_seeded(
    run: Run, peer: Peer, matrix: np.ndarray, k: int, objective: Objective
) -> tuple[Measure, list[np.ndarray]]:
    return run.over_seeds(peer.name, partial(peer.fit, peer.prepare(matrix), k), objective)


def seeded_sides(
    run: Run, shape: Shape, peers: list[Peer], objective: Callable[..., float] = sse, **options: Any
) -> tuple[Measure, list[Measure]]:
    peers = available(run, peers)
    matrix, k = shape.load(run)
    of_centers = partial(objective, matrix)
    partita, _ = partita_seeded(run, matrix, of_centers, k=k, **options)
    return partita, [peer_seeded(run, peer, matrix, k, of_centers)[0] for peer in peers]


def default_row(run: Run, shape: Shape) -> Row:
    return race(*seeded_sides(run, shape, [SKLEARN, ONEDAL]), 3, slack=0)


def partita_lloyd(run: Run, server: Server, matrix: np.ndarray, start: np.ndarray) -> Measure:
    options = {"k": len(start), "init_centers": start.astype(np.float64), "max_iter": ITERATIONS, "tol": 0}
    return partita_repeated(run, server, matrix, partial(sse, matrix), algorithm="lloyd", **options)


def lloyd_row(run: Run, shape: Shape) -> Row:
    peers = available(run, LLOYD_PEERS)
    matrix, k = shape.load(run)
    start = start_centers(matrix, k, seed=0)
    partita = partita_lloyd(run, run.server, matrix, start)
    others = []
    for peer in peers:
        rows = peer.prepare(matrix)
        fit = partial(peer.fit, rows, k, 0, start.astype(rows.dtype))
        others.append(run.best_of(peer.name, fit, partial(sse, matrix)))
    return race(partita, others, 2)
