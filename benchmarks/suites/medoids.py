"""k-medoids.

The objective is the total Euclidean distance. FasterPAM and FastPAM1 (from BUILD) are the `kmedoids` package on
scikit-learn's `pairwise_distances`, whose time counts; FasterPAM runs on all cores and on one, as either may be faster.
OneBatchPAM runs with its defaults on float32 rows.
"""

from functools import partial

from benchmarks.data import Shape, fashion_mnist, mixture_shape, reference_rows
from benchmarks.fits import available, partita_repeated, seeded_sides
from benchmarks.harness import Run
from benchmarks.objectives import total_distance
from benchmarks.peers import FASTERPAMS, FASTPAM1, ONEBATCH, Peer
from benchmarks.rows import Cases, Row, race

SMALL = [
    mixture_shape(5_000, 16, 10),
    mixture_shape(5_000, 1, 2),
    mixture_shape(5_000, 8, 500),
    Shape("Fashion-MNIST 5k x 784 float32, k=100", 5_000, 100, fashion_mnist),
    Shape("pendigits 11k x 16, k=50", 10_992, 50, lambda n: reference_rows("kmeans/pendigits.csv")[:n]),
    Shape("letter 20k x 16, k=26", 20_000, 26, lambda n: reference_rows("kmeans/letter.csv")[:n]),
]
LARGE = [
    mixture_shape(100_000, 16, 50),
    Shape("skin 245k x 3, k=10", 245_057, 10, lambda n: reference_rows("kmeans/skin.csv")[:n]),
    mixture_shape(1_000_000, 8, 10),
]


def cases(run: Run) -> Cases:
    for shape in SMALL:
        yield f"`kmedoids` {shape.name}", partial(kmedoids_row, run, shape, FASTERPAMS, 5, 0.001)
    yield f"`pam` {SMALL[0].name}", partial(pam_row, run, SMALL[0])
    for shape in LARGE:
        yield f"`kmedoids` {shape.name}", partial(kmedoids_row, run, shape, [ONEBATCH], 2, 0)


def kmedoids_row(run: Run, shape: Shape, peers: list[Peer], ratio: float, slack: float) -> Row:
    return race(*seeded_sides(run, shape, peers, total_distance, algorithm="kmedoids"), ratio, slack=slack)


def pam_row(run: Run, shape: Shape) -> Row:
    peers = available(run, [FASTPAM1])
    matrix, k = shape.load(run)
    objective = partial(total_distance, matrix)
    partita = partita_repeated(run, run.server, matrix, objective, k=k, algorithm="pam")
    others = [run.best_of(peer.name, partial(peer.fit, peer.prepare(matrix), k, 0), objective) for peer in peers]
    return race(partita, others, 5, slack=0)
