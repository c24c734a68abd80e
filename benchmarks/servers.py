"""Real server processes, and the leanest way to call them."""

import io
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import numpy as np
import orjson

JSON = "application/json"
NPY = "application/x-npy"
HOST = "127.0.0.1"
PARTITA = str(Path(sys.executable).with_name("partita"))
START_SECONDS = 240


class Refused(Exception):
    """The server answered with an error."""


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    ready_seconds: float = 0.0

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def pid(self) -> int:
        return self.process.pid

    def request(
        self, method: str, path: str, body: bytes | None = None, kind: str = JSON, accept: str = "*/*"
    ) -> bytes:
        """The whole answer, over a connection of its own."""
        with closing(HTTPConnection(HOST, self.port)) as connection:
            connection.request(method, path, body, {"Content-Type": kind, "Accept": accept})
            response = connection.getresponse()
            answer = response.read()
        if response.status >= 400:
            raise Refused(f"{method} {path} gave {response.status}: {answer[:300].decode(errors='replace')}")
        return answer

    def post(self, path: str, **fields: Any) -> Any:
        return orjson.loads(self.request("POST", path, to_json(**fields)))

    @contextmanager
    def dataset(self, matrix: np.ndarray) -> Iterator[str]:
        """The ID of the matrix as a stored dataset."""
        dataset_id = orjson.loads(self.request("POST", "/v1/datasets", to_npy(matrix), NPY))["id"]
        try:
            yield dataset_id
        finally:
            self.request("DELETE", f"/v1/datasets/{dataset_id}")


def to_json(**fields: Any) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def to_npy(matrix: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, matrix)
    return file.getvalue()


def default_environment() -> dict[str, str]:
    """Without Partita's settings, and with byte code cached as it is in any installation."""
    unwanted = ("PARTITA_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


@contextmanager
def partita_server(**environment: str) -> Iterator[Server]:
    """A ready `partita serve` on an empty data folder, with default settings apart from these variables."""
    with (
        tempfile.TemporaryDirectory() as folder,
        serve([PARTITA, "serve", "--data-dir", folder], **environment) as server,
    ):
        yield server


def baseline_server() -> AbstractContextManager[Server]:
    """The app of `baseline.py`, with uvicorn at its fastest."""
    app = ["benchmarks.baseline:app", "--app-dir", str(Path(__file__).parents[1])]
    return serve([sys.executable, "-m", "uvicorn", *app, "--loop", "uvloop", "--http", "httptools", "--no-access-log"])


@contextmanager
def serve(command: list[str], **environment: str) -> Iterator[Server]:
    """Run a command that takes `--port`, and wait for its `/readyz`."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--port", str(port)], env=default_environment() | environment, stdout=log, stderr=log
        )
        try:
            server = Server(process, port)
            while not _is_ready(server):
                if process.poll() is not None or time.perf_counter() - started > START_SECONDS:
                    log.seek(0)
                    raise RuntimeError(f"the server did not start: {log.read()[-500:].decode(errors='replace')}")
                time.sleep(0.025)
            server.ready_seconds = time.perf_counter() - started
            yield server
        finally:
            process.kill()
            process.wait()


def _is_ready(server: Server) -> bool:
    with suppress(OSError, Refused):
        server.request("GET", "/readyz")
        return True
    return False
