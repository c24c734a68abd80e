"""Once a server is ready, no request makes Numba load or compile anything."""

import importlib
import io
import itertools
import pkgutil

import numpy as np
import polars as pl
from numba.core.dispatcher import Dispatcher

from partita import kernels
from tests.core import medoid_twins as twins

MEANS = [
    {},
    *({"algorithm": name} for name in ("lloyd", "elkan", "minibatch")),
    *({"effort": name} for name in ("fast", "best")),
    *({"init": name} for name in ("k-means||", "random", "random-partition", "farthest")),
    {"metric": "cosine"},
    {"n_init": 2, "empty_cluster": "drop", "tol": 0},
]
MEDOIDS = [
    *({"algorithm": name} for name in ("kmedoids", "pam", "clara", "clarans")),
    {"algorithm": "kmedoids", "effort": "fast"},
    {"algorithm": "kmedoids", "init": "k-means||"},
]
SHARED = [
    {"trim": 0.1},
    {"return_history": True, "max_iter": 2},
    {"max_iter": 0},
    {"max_seconds": 1e-6},
    {"k": 1},
    {"k": 70},
    {"scale": "robust"},
    {"init_indices": [1, 2]},
    *({"k": "auto", "k_max": 4, "k_method": name} for name in ("silhouette", "davies_bouldin")),
]


def kernel_names():
    for found in pkgutil.iter_modules(kernels.__path__):
        module = importlib.import_module(f"{kernels.__name__}.{found.name}")
        for name, value in vars(module).items():
            called_by_python = isinstance(value, Dispatcher) and not value.targetoptions.get("no_cpython_wrapper")
            if called_by_python and value.__module__ == module.__name__:
                yield f"{found.name}.{name}-"


def as_npy(rows):
    file = io.BytesIO()
    np.save(file, rows)
    return {"content": file.getvalue(), "headers": {"content-type": "application/x-npy"}}


def as_parquet(rows):
    file = io.BytesIO()
    pl.DataFrame(rows, orient="row").write_parquet(file)
    return {"files": {"file": ("rows.parquet", file.getvalue())}}


def bodies(rows):
    """Stored rows are read-only, a Fortran array and a Parquet file come column by column, and JSON is float64."""
    single = rows.astype(np.float32)
    return [as_npy(single), as_npy(np.asfortranarray(rows)), as_parquet(single), {"json": {"data": rows.tolist()}}]


def ask(client, path, **request):
    answer = client.post(path, **request)
    assert answer.is_success, answer.text
    return answer.json()


def exercise(client, rows, fits):
    """Every fit on stored rows, in both precisions by turns; then the first of them on rows sent in other forms."""
    stored = [ask(client, "/v1/datasets", **as_npy(rows.astype(dtype)))["id"] for dtype in (np.float32, np.float64)]
    n, first = len(rows), {"k": 3} | fits[0]
    starts = [{"weights": [i % 3 for i in range(n)]}, {"init_labels": [i % 3 for i in range(n)]}]
    for options, dataset_id in zip([*fits, *(first | start for start in starts)], itertools.cycle(stored)):
        ask(client, "/v1/models", json={"dataset_id": dataset_id, "k": 3, "name": "refitted"} | options)
    for body in bodies(rows):
        model = "/v1/models/" + ask(client, "/v1/models", params=first, **body)["id"]
        ask(client, f"{model}/predict", params={"top_n": 2, "anomalies": True}, **body)
        for route in ["assign", "evaluate"] + ["update"] * ("algorithm" not in first):
            ask(client, f"{model}/{route}", **body)
    ask(client, f"{model}/predict", json={"data": rows[:1].tolist()})
    ask(client, f"{model}/evaluate", json={"dataset_id": stored[0], "sample_size": 50})
    assert client.get(f"{model}/clusters").is_success
    return model


def test_a_ready_server_has_every_signature_that_requests_reach(start_server):
    # Numba then prints a line for each signature that it loads or compiles.
    server = start_server(NUMBA_DEBUG_CACHE="1", PYTHONUNBUFFERED="1")

    def signatures():
        return [line for line in server.log.read_text().splitlines() if "[cache] data" in line]

    when_ready = signatures()
    assert [name for name in kernel_names() if name not in "".join(when_ready)] == []
    for n, d in [(90, 1), (90, 40), (600, 3), (30_000, 2), (3000, 70)]:
        rows = np.random.default_rng(0).normal(size=(n, d)) + 9 * (np.arange(n) % 3)[:, None]
        means = exercise(
            server.client, rows, [options for options in MEANS + SHARED if n < 1000 or "best" not in str(options)]
        )
        quick = [options for options in MEDOIDS if n < 1000 or options["algorithm"] != "pam"]
        medoids = exercise(server.client, rows, quick + [MEDOIDS[0] | options for options in SHARED])
    for metric, n in itertools.product(twins.METRICS[1:], (60, 520)):
        exercise(server.client, twins.rows_for(metric, n), [options | {"metric": metric} for options in MEDOIDS])
    for model in (means, medoids):
        assert server.client.get(f"{model}/report").is_success
    assert signatures() == when_ready
