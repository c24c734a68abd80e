"""Proven k-means optima.

Every k-means instance of the reference data with a proven optimum. The gap is the share by which the SSE exceeds it.
Times and gaps are means over instances and seeds.
"""

from functools import partial

from benchmarks.data import proven_optima, reference_rows
from benchmarks.fits import available
from benchmarks.gaps import Instance, Sweep, balanced_row, best_row, partita_sweep, sweep
from benchmarks.harness import Run
from benchmarks.objectives import sse
from benchmarks.peers import BREATHING, SKLEARN_10, Peer
from benchmarks.rows import Cases, Row


def cases(run: Run) -> Cases:
    yield "`balanced`", partial(balanced, run)
    yield "`best`", lambda: best_row(partita_sweep(run, load(run), "centers", effort="best"), 0.95, 2)


def load(run: Run) -> list[Instance]:
    instances = []
    for file, k, optimum in proven_optima("kmeans")[:: run.size(1, 15)]:
        matrix = reference_rows(file)
        instances.append(Instance(matrix, k, optimum, partial(sse, matrix)))
    return instances


def balanced(run: Run) -> Row:
    peers, instances = available(run, [BREATHING, SKLEARN_10]), load(run)

    def peer_sweep(peer: Peer) -> Sweep:
        peer.prepare(instances[0].matrix)
        return sweep(run, peer.name, instances, lambda instance, seed: peer.fit(instance.matrix, instance.k, seed))

    return balanced_row(partita_sweep(run, instances, "centers"), [peer_sweep(peer) for peer in peers], 0.001)
