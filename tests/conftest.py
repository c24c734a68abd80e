import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

# A first run compiles the kernels.
PATIENCE_SECONDS = 300


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public reference data; tests that need it skip without it."""
    folder = os.environ.get("PARTITA_TEST_DATA")
    if not folder:
        pytest.skip("set PARTITA_TEST_DATA to the folder of reference data")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_outside():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("PARTITA_") and not name.startswith("PARTITA_TEST_"):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """An httpx client of one app that all tests share. It runs in this process; `client.app` is the app."""
    with _app_in_thread(store="memory", data_dir=tmp_path_factory.mktemp("data")) as shared:
        yield shared


@pytest.fixture
def make_client(tmp_path):
    """`make_client(**settings)` is like `client`, for a new app of the test's own."""
    defaults = {"store": "memory", "data_dir": tmp_path / "data"}
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(_app_in_thread(**defaults | settings))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `partita serve` process on a free port that all tests share."""
    with _server_process(tmp_path_factory.mktemp("server")) as shared:
        yield shared


@pytest.fixture
def start_server(tmp_path):
    """`start_server(*flags, **environment)` runs `partita serve`. A test's servers share one data folder."""
    with ExitStack() as stack:
        yield lambda *flags, **environment: stack.enter_context(_server_process(tmp_path, *flags, **environment))


@dataclass
class Server:
    url: str
    client: httpx.Client
    process: subprocess.Popen
    log: Path


@contextmanager
def _app_in_thread(**settings):
    import uvicorn

    from partita.api.app import create_app
    from partita.settings import Settings

    app = create_app(Settings(**settings))
    runner = uvicorn.Server(uvicorn.Config(app, ws="none", lifespan="on", log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=runner.run, args=([listener.dup()],), daemon=True)
        thread.start()
        try:
            _wait_for(lambda: runner.started, thread.is_alive, lambda: "the app did not start")
            with _http_client(url) as http:
                http.app = app
                yield http
        finally:
            runner.should_exit = True
            thread.join()


@contextmanager
def _server_process(folder, *flags, **environment):
    log = folder / f"server-{time.monotonic_ns()}.log"
    command = [Path(sys.executable).with_name("partita"), "serve", "--port", "0", *map(str, flags)]
    environment = os.environ | {"PARTITA_DATA_DIR": str(folder / "data")} | environment
    with log.open("w") as output, subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process:

        def wait_for(condition):
            return _wait_for(condition, lambda: process.poll() is None, log.read_text)

        try:
            url = "http://127.0.0.1:" + wait_for(lambda: re.search(r"http://\S+?:(\d+)\b", log.read_text()))[1]
            with _http_client(url) as http:
                wait_for(lambda: _is_ready(http))
                yield Server(url, http, process, log)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(40)
            process.kill()


def _http_client(url):
    return httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False)


def _is_ready(http):
    with suppress(httpx.TransportError):
        return http.get("/readyz").is_success


def _wait_for(condition, is_alive, explain):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (outcome := condition()):
        assert is_alive(), explain()
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)
    return outcome
