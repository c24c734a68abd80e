"""The Open Inference Protocol beside `predict`.

Both get the same rows from the same server, in bodies that are already encoded, and answer with labels and distances.
A binary tensor stands against npy in and npz out. Small requests follow each other on one connection. There are no
targets.
"""

from contextlib import closing
from functools import partial
from http.client import HTTPConnection

import numpy as np

from benchmarks.data import mixture
from benchmarks.harness import Run
from benchmarks.rows import Cases, Measure, Row
from benchmarks.servers import HOST, JSON, NPY, Refused, to_json, to_npy

K = 10
SMALL_REQUESTS = 500

Message = tuple[bytes, dict[str, str]]  # a body and its headers


def cases(run: Run) -> Cases:
    yield "One row of 16, JSON", partial(inference_row, run, 1, binary=False)
    yield "One row of 16, binary", partial(inference_row, run, 1, binary=True)
    yield "100k x 16, JSON", partial(inference_row, run, run.size(100_000, 100), binary=False)
    yield "1M x 16, binary", partial(inference_row, run, run.size(1_000_000, 100), binary=True)


def infer_message(matrix: np.ndarray, binary: bool) -> Message:
    tensor = {"name": "points", "shape": matrix.shape, "datatype": "FP64"}
    if not binary:
        return to_json(inputs=[tensor | {"data": matrix.ravel()}]), {"Content-Type": JSON}
    tensor["parameters"] = {"binary_data_size": matrix.nbytes}
    text = to_json(inputs=[tensor], parameters={"binary_data_output": True})
    return text + matrix.tobytes(), {"Inference-Header-Content-Length": str(len(text))}


def predict_message(matrix: np.ndarray, binary: bool) -> Message:
    if binary:
        return to_npy(matrix), {"Content-Type": NPY, "Accept": "application/x-npz"}
    return to_json(data=matrix), {"Content-Type": JSON}


def inference_row(run: Run, n: int, binary: bool) -> Row:
    model = run.server.post("/v1/models", data=mixture(1000, 16, K), k=K)["id"]
    matrix, count = mixture(max(n, K), 16, K)[:n], run.size(SMALL_REQUESTS, 2) if n == 1 else 1

    def measure(name: str, path: str, message: Message) -> Measure:
        def send() -> None:
            with closing(HTTPConnection(HOST, run.server.port)) as connection:
                for _ in range(count):
                    connection.request("POST", path, *message)
                    response = connection.getresponse()
                    answer = response.read()
                    if response.status != 200:
                        raise Refused(answer[:300].decode())

        best = run.best_of(name, send, pid=run.server.pid)
        best.value /= count
        return best

    infer = measure("Partita", f"/v2/models/{model}/infer", infer_message(matrix, binary))
    return Row(infer, [measure("`predict`", f"/v1/models/{model}/predict", predict_message(matrix, binary))])
