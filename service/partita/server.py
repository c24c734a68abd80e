"""Running the app under uvicorn, in one process or several."""

import gc
import ipaddress
import logging
import multiprocessing
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from pydantic import SecretStr
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from partita import logs
from partita.errors import Invalid, PartitaError, Unavailable
from partita.resources import Resources, allow_more_open_files, reuse_freed_memory
from partita.settings import Settings

logger = logging.getLogger(__name__)

KEY_FILE = "api_key"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# Longer than the idle timeouts of common proxies, so that it is they who close a connection.
KEEP_ALIVE_SECONDS = 75
# The event loop gives up the GIL at every system call, and with work in other threads waits this long to get it back.
SWITCH_SECONDS = 0.0005


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT, then drain."""
    settings = with_key(settings)
    logs.configure(settings.log_level)
    allow_more_open_files()
    config = uvicorn.Config(
        partial(_load_app, settings),
        factory=True,
        workers=settings.workers,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=settings.drain_seconds,
        timeout_worker_healthcheck=60,
    )
    with _listen(settings) as listener:
        if settings.workers == 1:
            for stop in STOP_SIGNALS:  # uvicorn raises the signal again once it has drained
                signal.signal(stop, lambda *_: sys.exit(0))
            uvicorn.Server(config).run([listener])
            return
        with tempfile.TemporaryDirectory(prefix="partita-metrics-") as folder:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
            supervisor = Multiprocess(config, [listener])
            supervisor.run()
        if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
            sys.exit(STARTUP_FAILURE)


def with_key(settings: Settings) -> Settings:
    """The same settings, with the key from the data folder if one is needed and none is set."""
    open_to_all = settings.no_auth or (_is_loopback(settings.host) and not settings.read_key)
    if settings.api_key or open_to_all:
        return settings
    file = settings.data_dir / KEY_FILE
    try:
        key = file.read_text().strip() if file.exists() else _make_key(file)
    except OSError as error:
        raise Unavailable("no_key", f"{file} cannot hold the key: {error.strerror}. Set PARTITA_API_KEY.") from None
    if not key:
        raise Invalid("no_key", f"{file} is empty. Delete it to get a new key, or set PARTITA_API_KEY.")
    return settings.model_copy(update={"api_key": SecretStr(key)})


def _make_key(file: Path) -> str:
    key = secrets.token_urlsafe(32)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:  # only its owner can read it
        draft.write(f"{key}\n")
        draft.flush()
        os.fsync(draft.fileno())
    os.replace(draft.name, file)
    print(f"Made an API key, and kept it in {file}. Send it as:\nAuthorization: Bearer {key}", file=sys.stderr)
    return key


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _listen(settings: Settings) -> socket.socket:
    is_version_6 = ":" in settings.host
    family = socket.AF_INET6 if is_version_6 else socket.AF_INET
    host = f"[{settings.host}]" if is_version_6 else settings.host
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        detail = f"Cannot listen on {host}:{settings.port}: {reason}. Choose another --host or --port."
        raise Unavailable("cannot_listen", detail) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # or a caller that vanishes keeps its place for ever
    url = f"http://{host}:{listener.getsockname()[1]}"
    logger.info("Listening. Try it at %s%s/docs", url, settings.root_path, extra={"url": url})
    return listener


def _load_app(settings: Settings) -> Any:
    """Runs in each worker, once uvicorn has installed its signal handlers."""
    resources = Resources.of(settings)
    reuse_freed_memory(resources)
    if settings.workers > 1:
        logs.configure(settings.log_level)
        threading.Thread(target=_stop_with_supervisor, name="partita-orphan", daemon=True).start()
    sys.setswitchinterval(SWITCH_SECONDS)
    for library in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS"):  # read at import, the second by Arrow and OpenBLAS
        os.environ.setdefault(library, str(resources.threads))
    gc.disable()  # importing makes many objects and little garbage
    from partita.api.app import create_app

    try:
        app = create_app(settings)
    except PartitaError as error:
        print(error, file=sys.stderr)
        sys.exit(STARTUP_FAILURE)
    gc.freeze()
    gc.enable()
    for stop in STOP_SIGNALS:
        _also_on(stop, app.state.runtime.begin_drain)
    return app


def _stop_with_supervisor() -> None:
    """A worker that outlived a killed supervisor would hold the port against the restart."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _also_on(stop: signal.Signals, action: Callable[[], object]) -> None:
    earlier: Any = signal.getsignal(stop)

    def handle(*arguments: Any) -> None:
        action()
        earlier(*arguments)

    signal.signal(stop, handle)
