"""Choosing k rows to start from, in any metric."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from partita.choices import Init
from partita.core import pool
from partita.core.arrays import Floats, Indices, Matrix
from partita.core.control import Control
from partita.core.trimming import trimmed_weights
from partita.kernels import seeding as kernels
from partita.kernels.rows import as_rows

_OVERSAMPLING_ROUNDS = 5


@dataclass(frozen=True)
class Space:
    """The rows to choose from, known only by what they would cost each other."""

    weights: Floats  # (n,)
    costs: Callable[[Indices, int, int], Floats]  # (centres' rows, start, stop) -> C-contiguous (centres, stop - start)
    work: float  # arithmetic operations for one cost
    subset: Callable[[Indices, Floats], "Space"]  # (rows, their weights)

    @staticmethod
    def of_squared_distances(matrix: Matrix, weights: Floats | None) -> "Space":
        rows = as_rows(matrix)

        def costs(centers: Indices, start: int, stop: int) -> Floats:
            result = np.empty((len(centers), stop - start))
            kernels.squared_distances(rows, start, matrix[centers].astype(np.float64, copy=False), result)
            return result

        return Space(
            np.ones(len(matrix)) if weights is None else np.array(weights),
            costs,
            matrix.shape[1] + 16,
            lambda subset, subset_weights: Space.of_squared_distances(matrix[subset], subset_weights),
        )


def pick_rows(
    space: Space,
    k: int,
    init: Init,
    rng: np.random.Generator,
    control: Control,
    *,
    given: Sequence[int] | Indices = (),
    trials: int | None = None,
    trim: float = 0.0,
) -> Indices:
    """k different rows in the order picked, beginning with `given`. Past the deadline the rest are drawn at random."""
    chosen = [int(row) for row in given] or _at_random(space.weights, 1, [], rng)
    if init == "k-means||" and len(chosen) < k:
        candidates, weights = _oversample(space, k, chosen, rng, control)
        count = min(k, len(candidates))
        among = pick_rows(
            space.subset(candidates, weights), count, "k-means++", rng, control, given=range(len(chosen)), trim=trim
        )
        chosen = candidates[among].tolist()
    elif init != "random":
        trials = 1 if init == "farthest" else trials or 2 + int(math.log(k))
        closest = np.full(len(space.weights), np.inf)
        served = 0
        while len(chosen) < k and not control.out_of_time(len(chosen) / k):
            for row in chosen[served:]:
                _serve_from(space, row, closest, control)
            served = len(chosen)
            weights = trimmed_weights(closest, space.weights, trim) if trim else space.weights
            if init == "farthest":
                row = int(np.argmax(closest * (weights > 0)))
                if closest[row] * weights[row] == 0:
                    break
            else:
                drawn = np.empty(trials, np.int64)
                if not kernels.draw_rows(closest * weights, np.sort(rng.random(trials)), drawn):
                    break
                row = _best_trial(space, drawn, closest, weights, control)
            chosen.append(row)
    return np.array(chosen + _at_random(space.weights, k - len(chosen), chosen, rng))


def spaced_draws(odds: Floats, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Different rows drawn in proportion to `odds`, and for how many rows each stands, so that sums are unbiased.

    One draw falls in each of `size` equal stretches: less noise than independent draws, and safe on sorted rows.
    """
    hits = np.empty(size, np.int64)
    shares = (np.arange(size) + rng.random(size)) / size
    whole = kernels.draw_rows(np.require(odds, requirements=["C", "W"]), shares, hits)
    rows, counts = np.unique(hits, return_counts=True)
    return rows, counts * (whole / size) / (odds[rows] if whole else 1)


def _at_random(weights: Floats, count: int, taken: list[int], rng: np.random.Generator) -> list[int]:
    if count == 0:
        return []
    # The first to finish in a race of exponential clocks: a weighted draw without replacement, weightless rows last.
    with np.errstate(divide="ignore", over="ignore"):
        clocks = np.minimum(rng.standard_exponential(len(weights)) / weights, 1e308)
    clocks[taken] = np.inf
    first = np.argpartition(clocks, count - 1)[:count]
    return first[np.argsort(clocks[first])].tolist()


def _serve_from(space: Space, row: int, closest: Floats, control: Control) -> None:
    center = np.array([row])

    def lower(chunk: tuple[int, int]) -> None:
        part = closest[chunk[0] : chunk[1]]
        np.minimum(part, space.costs(center, *chunk)[0], out=part)

    pool.run(lower, pool.chunks(len(closest), space.work), control)
    closest[row] = 0.0


def _best_trial(space: Space, drawn: Indices, closest: Floats, weights: Floats, control: Control) -> int:
    if len(drawn) == 1:
        return int(drawn[0])

    def score(chunk: tuple[int, int]) -> Floats:
        scores = np.empty(len(drawn))
        part = slice(*chunk)
        kernels.score_trials(space.costs(drawn, *chunk), closest[part], weights[part], scores)
        return scores

    first, *others = pool.run(score, pool.chunks(len(closest), space.work * len(drawn)), control)
    return int(drawn[sum(others, first).argmin()])


def _oversample(
    space: Space, k: int, chosen: list[int], rng: np.random.Generator, control: Control
) -> tuple[Indices, Floats]:
    """The candidates of k-means|| (Bahmani et al.), `chosen` first, and the weight of the rows nearest to each."""
    n = len(space.weights)
    closest, owners = np.full(n, np.inf), np.zeros(n, np.int64)
    candidates, fresh = np.empty(0, np.int64), np.array(chosen)

    def lower(chunk: tuple[int, int]) -> None:
        if control.out_of_time():
            return
        part, costs = slice(*chunk), space.costs(fresh, *chunk)
        best = costs.min(axis=0)
        owners[part] = np.where(best < closest[part], len(candidates) + costs.argmin(axis=0), owners[part])
        np.minimum(closest[part], best, out=closest[part])

    rounds = 0
    while True:
        if len(fresh):
            pool.run(lower, pool.chunks(n, space.work * len(fresh)), control)
            closest[fresh] = 0.0
            candidates = np.concatenate([candidates, fresh])
        enough = rounds >= _OVERSAMPLING_ROUNDS and len(candidates) >= k
        late = control.out_of_time(rounds / (_OVERSAMPLING_ROUNDS + 1))
        if enough or late or not (mass := closest * space.weights).any():
            return candidates, np.bincount(owners, space.weights, len(candidates)).astype(np.float64)
        fresh = np.flatnonzero(rng.random(n) < 2 * k * (mass / mass.sum()))
        rounds += 1
