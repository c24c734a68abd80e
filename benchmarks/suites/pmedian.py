"""OR-Library p-median optima.

Every graph of the reference data with a proven optimum. All sides get the matrix of shortest paths, and the gap is the
share by which their total distance exceeds the optimum. Times and gaps are means over graphs and seeds.
"""

from functools import partial

import numpy as np

from benchmarks.data import proven_optima, reference_file
from benchmarks.gaps import Instance, Sweep, balanced_row, best_row, partita_sweep, sweep
from benchmarks.harness import Run
from benchmarks.rows import Cases, Row


def cases(run: Run) -> Cases:
    yield "`balanced`", partial(balanced, run)
    yield "`best`", lambda: best_row(partita(run, load(run), "best"), 0.9, 5)


def shortest_paths(file: str) -> np.ndarray:
    from scipy.sparse.csgraph import shortest_path

    (nodes, _, _), *edges = np.loadtxt(reference_file(file), dtype=int)
    lengths = np.zeros((nodes, nodes))
    for a, b, length in edges:  # the last of a repeated edge counts
        lengths[a - 1, b - 1] = lengths[b - 1, a - 1] = length
    return shortest_path(lengths, method="D")


def cost(matrix: np.ndarray, medoids: list[int]) -> float:
    return float(matrix[medoids].min(axis=0).sum())


def load(run: Run) -> list[Instance]:
    instances = []
    for file, k, optimum in proven_optima("kmedoids")[: run.size(None, 2)]:
        matrix = shortest_paths(file)
        instances.append(Instance(matrix, k, optimum, partial(cost, matrix)))
    return instances


def partita(run: Run, instances: list[Instance], effort: str) -> Sweep:
    return partita_sweep(run, instances, "medoid_indices", algorithm="kmedoids", metric="precomputed", effort=effort)


def fasterpam(starts: int, instance: Instance, seed: int) -> np.ndarray:
    import kmedoids

    seeds = range(seed * starts, (seed + 1) * starts)
    fits = [kmedoids.fasterpam(instance.matrix, instance.k, random_state=start) for start in seeds]
    return min(fits, key=lambda fit: fit.loss).medoids


def balanced(run: Run) -> Row:
    peers = {"FasterPAM": 1, "FasterPAM, 10 starts": 10} if run.has_peers("kmedoids") else {}
    instances = load(run)
    others = [sweep(run, name, instances, partial(fasterpam, starts)) for name, starts in peers.items()]
    return balanced_row(partita(run, instances, "balanced"), others, 0.0007)
