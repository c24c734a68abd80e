"""What the Python client adds.

The client is given a NumPy array or a polars frame, and returns arrays. The peer is the same request through
`http.client`, with a body that is already encoded and an answer that is never decoded. The two sides take turns, since
the difference is smaller than the machine's drift. The memory is the caller's.
"""

from functools import partial
from operator import attrgetter

from benchmarks.data import mixture
from benchmarks.harness import Run
from benchmarks.rows import Cases, Row

K = 100
NPZ = "application/x-npz"
ALLOWED_SHARE = 0.1
TURNS = 3


def cases(run: Run) -> Cases:
    yield f"Fit 1M x 16, k={K}", partial(client_row, run, "fit")
    yield f"Predict 1M x 16, k={K}", partial(client_row, run, "predict")
    yield "Predict the same from a polars frame", partial(client_row, run, "predict", as_frame=True)


def client_row(run: Run, work: str, as_frame: bool = False) -> Row:
    import polars

    from partita.client import Client
    from partita.client.bodies import file_body

    matrix = mixture(run.size(1_000_000, 1000), 16, K)
    rows = polars.DataFrame(matrix) if as_frame else matrix
    body = file_body(rows)
    with Client(run.server.url) as client:
        model = client.fit(rows[:1000], K)
        path, call = {
            "fit": (f"/v1/models?k={K}", partial(client.fit, rows, K)),
            "predict": (f"/v1/models/{model.id}/predict", partial(client.predict, model, rows)),
        }[work]
        request = partial(run.server.request, "POST", path, b"".join(body.chunks()), body.media_type, NPZ)
        request()  # so that neither side is the first to grow the server's heap
        sides = (("Bare HTTP", request), ("Partita", call))
        turns = [[run.best_of(*side, repeats=3) for side in sides] for _ in range(run.size(TURNS, 1))]
    bare, through_client = (min(side, key=attrgetter("value")) for side in zip(*turns, strict=True))
    added = through_client.value / bare.value - 1
    return Row(through_client, [bare], f"adds under {ALLOWED_SHARE:.0%}", added < ALLOWED_SHARE, f"adds {added:.1%}")
