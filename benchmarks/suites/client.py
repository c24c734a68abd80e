"""What the Python client adds.

The client is given a NumPy array and returns arrays. The peer is the same request through `http.client`, with a body
that is already encoded and an answer that is never decoded. The memory is the caller's.
"""

from functools import partial

from benchmarks.data import mixture
from benchmarks.harness import Run
from benchmarks.rows import Cases, Row
from benchmarks.servers import NPY, to_npy

K = 100
NPZ = "application/x-npz"
ALLOWED_SHARE = 0.1


def cases(run: Run) -> Cases:
    yield f"Fit 1M x 16, k={K}", partial(client_row, run, "fit")
    yield f"Predict 1M x 16, k={K}", partial(client_row, run, "predict")


def client_row(run: Run, work: str) -> Row:
    from partita.client import Client

    matrix = mixture(run.size(1_000_000, 1000), 16, K)
    with Client(run.server.url) as client:
        model = client.fit(matrix[:1000], K)
        path, call = {
            "fit": (f"/v1/models?k={K}", partial(client.fit, matrix, K)),
            "predict": (f"/v1/models/{model.id}/predict", partial(client.predict, model, matrix)),
        }[work]
        request = partial(run.server.request, "POST", path, to_npy(matrix), NPY, NPZ)
        request()  # so that neither side is the first to grow the server's heap
        bare, through_client = run.best_of("Bare HTTP", request), run.best_of("Partita", call)
    added = through_client.value / bare.value - 1
    return Row(through_client, [bare], f"adds under {ALLOWED_SHARE:.0%}", added < ALLOWED_SHARE, f"adds {added:.1%}")
