"""The Dask cluster: reached or started when it is first needed. This is the only module that imports Dask."""

import asyncio
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

from partita.core import pool
from partita.core.control import Control
from partita.distributed.roots import Roots
from partita.errors import PartitaError, Unavailable
from partita.resources import BASELINE_BYTES, Resources
from partita.settings import Settings

T = TypeVar("T")

CONNECT_SECONDS = 10.0
NO_WORKER_SECONDS = 120.0
_POLL_SECONDS = 0.1
_GATHERED_AT_ONCE = 32
_LOCAL_WORKER_BYTES = 1 << 30  # the least that a local worker gets
_KEPT_SHARE = 0.55  # of a worker's memory; Dask starts to spill at 0.6
_LOCAL_CONFIG: dict[str, Any] = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}


class Cluster:
    """One for each server process. Thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self.roots = Roots(settings.data_roots)
        self._address, self._resources = settings.dask_scheduler, Resources.of(settings)
        self._local_bytes = 0 if self._address else self._resources.work_bytes // 2
        self._client: Any = None
        self._open, self._lock = ExitStack(), threading.Lock()

    @contextmanager
    def session(self, control: Control, reserve: Callable[[int], None], nbytes: int) -> Iterator["Workers"]:
        """For work on about `nbytes` of rows. Its tasks end with it, and the workers drop what they kept for it."""
        reserve(min(self._local_bytes, 4 * nbytes))  # local workers take the server's own memory
        workers = Workers(self._connect(), control)
        workers.require_same_version()
        try:
            yield workers
        finally:
            workers.release()

    def close(self) -> None:
        with self._lock:
            self._open.close()

    def _connect(self) -> Any:
        require_dask()
        from distributed import Client

        with self._lock:
            if self._client is None or self._client.status != "running":
                self._open.close()
                try:
                    client = Client(self._address or self._start_local(), timeout=CONNECT_SECONDS, set_as_default=False)
                except (OSError, RuntimeError, ValueError) as error:
                    raise _unavailable("cannot be reached" if self._address else "cannot be started") from error
                self._open.callback(client.close)
                self._client = client
            return self._client

    def _start_local(self) -> Any:
        import dask
        from distributed import LocalCluster

        count = max(min(self._resources.threads, self._local_bytes // _LOCAL_WORKER_BYTES), 1)
        # Even without a dashboard each process opens an HTTP port. It gets loopback, and no routes.
        with dask.config.set(_LOCAL_CONFIG):
            local = LocalCluster(
                n_workers=count,
                threads_per_worker=1,
                memory_limit=max(self._local_bytes // count, _LOCAL_WORKER_BYTES),
                host="127.0.0.1",
                scheduler_port=0,
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                security=True,  # a key made for this start: whoever reaches a scheduler can run code on it
                silence_logs=logging.CRITICAL,
            )
        self._open.callback(local.close)
        return local


def require_dask() -> None:
    if not (find_spec("distributed") and find_spec("cryptography")):
        raise Unavailable(
            "missing_extra", "Datasets by reference need Dask on the server: pip install 'partita[distributed]'."
        )


class Workers:
    """Passes over partitions. Each is any iterable of parts, or what `keep` gave for one."""

    def __init__(self, client: Any, control: Control) -> None:
        self._client, self.control = client, control
        self._kept: list[Any] = []

    def require_same_version(self) -> None:
        """Before any task is sent, since a worker shuts down over one that it cannot load."""

        async def ask() -> Any:
            return await self._client.get_versions(packages=["partita"])

        found = self._await(ask())
        own = found["client"]["packages"]["partita"]
        if any(node["packages"]["partita"] != own for node in (found["scheduler"], *found["workers"].values())):
            raise _unavailable(f"needs Partita {own} on its scheduler and on every worker")

    def fold(self, partitions: Sequence[Any], function: Callable[[Any], T | None], merge: Callable[[T, T], T]) -> Any:
        """`function` of every part, merged in row order; None if all gave None."""
        futures = self._submit(partial(_fold, function, merge), partitions)
        try:
            return _merged(merge, self._results(futures))
        finally:
            for future in futures:
                future.release()

    def keep(self, partitions: Sequence[Any], sizes: Sequence[int]) -> list[Any]:
        """The same partitions. The workers hold those that there is room for, and read the rest in each pass."""
        limits = [limit or 4 * _LOCAL_WORKER_BYTES for limit in self._memory_limits()]
        rooms = [max(limit * _KEPT_SHARE - BASELINE_BYTES, 0) for limit in limits]
        room, chosen = sum(rooms), []
        for at, size in enumerate(sizes):
            if size <= min(room, min(rooms, default=0) / 2):
                room -= size
                chosen.append(at)
        futures = self._submit(list, [partitions[at] for at in chosen])
        self._kept += futures
        held = dict(zip(chosen, futures, strict=True))
        return [held.get(at, partition) for at, partition in enumerate(partitions)]

    def release(self) -> None:
        for future in self._kept:
            future.release()

    def _submit(self, function: Callable[[Any], Any], partitions: Sequence[Any]) -> list[Any]:
        self.control.check()
        if self._client.status != "running":
            raise _unavailable("was lost")
        name = f"partita-{secrets.token_hex(8)}"
        keys = [(name, at) for at in range(len(partitions))]
        return self._client.map(partial(_task, function), partitions, key=keys, retries=2) if keys else []

    def _results(self, futures: list[Any]) -> Iterator[Any]:
        for start in range(0, len(futures), _GATHERED_AT_ONCE):
            batch = futures[start : start + _GATHERED_AT_ONCE]
            for result in self._await(self._client.gather(batch, asynchronous=True), futures):
                if isinstance(result, PartitaError):
                    raise result
                yield result
            for future in batch:
                future.release()

    def _await(self, request: Any, futures: Sequence[Any] = ()) -> Any:
        """The outcome of one of the client's coroutines, whose blocking forms could not be canceled."""
        from distributed import KilledWorker

        pending = asyncio.run_coroutine_threadsafe(request, self._client.loop.asyncio_loop)
        next_look = time.monotonic() + NO_WORKER_SECONDS
        try:
            while not wait([pending], _POLL_SECONDS).done:
                self.control.check(sum(future.status != "pending" for future in futures) / max(len(futures), 1))
                if self._client.status != "running" or pending.cancelled():
                    raise _unavailable("was lost")
                if futures and time.monotonic() > next_look:
                    if not self._memory_limits():
                        raise _unavailable("has no workers")
                    next_look = time.monotonic() + NO_WORKER_SECONDS
            return pending.result()
        except KilledWorker as error:
            detail = "Dask workers died again and again on one partition. Give them more memory."
            raise Unavailable("workers_died", detail) from error
        except (OSError, CancelledError, asyncio.CancelledError) as error:
            raise _unavailable("was lost") from error
        finally:
            pending.cancel()

    def _memory_limits(self) -> list[int]:
        if self._client.status != "running":
            raise _unavailable("was lost")
        identity = self._await(self._client.scheduler.identity(n_workers=-1))
        return [worker["memory_limit"] for worker in identity["workers"].values()]


def _unavailable(what: str) -> Unavailable:
    return Unavailable("cluster_unavailable", f"The Dask cluster {what}. See PARTITA_DASK_SCHEDULER, and try again.")


def _task(function: Callable[[Any], Any], partition: Any) -> Any:
    """A refusal is returned: if it were raised, Dask would retry it, and log the cells that it quotes."""
    pool.configure(1)  # Dask runs a task on each core
    try:
        return partition if isinstance(partition, PartitaError) else function(partition)
    except PartitaError as error:
        return type(error)(error.code, error.detail)


def _fold(function: Callable[[Any], T | None], merge: Callable[[T, T], T], partition: Iterable[Any]) -> T | None:
    return _merged(merge, map(function, partition))


def _merged(merge: Callable[[T, T], T], results: Iterable[T | None]) -> T | None:
    total = None
    for result in results:
        if result is not None:
            total = result if total is None else merge(total, result)
    return total
