"""One worker's store, threads and background chores, from start to drained."""

import asyncio
import gc
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from partita.core import pool, warmup
from partita.distributed.cluster import Cluster
from partita.errors import PartitaError
from partita.jobs.budget import Budget
from partita.jobs.queue import Handler, JobQueue
from partita.jobs.runner import Runner
from partita.jobs.transit import Transit
from partita.resources import BASELINE_BYTES, Resources, return_freed_memory
from partita.settings import Settings
from partita.store import open_store

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25
SWEEP_SECONDS = 10.0
SPOOL_SECONDS = 6 * 3600


class Runtime:
    def __init__(self, settings: Settings, handlers: Mapping[str, Handler]) -> None:
        self.settings = settings
        self.resources = Resources.of(settings)
        self.budget = Budget(self.resources.work_bytes, settings.max_queue)
        self.transit = Transit(self.resources.transit_bytes)
        self.store = open_store(settings)
        self.runner = Runner(self.budget, settings.max_queue)
        self.jobs = JobQueue(self.store, self.budget, handlers, settings.job_slots)
        self.cluster = Cluster(settings)
        self.ready = False
        self._failing: set[str] = set()
        self._drain_ends: float | None = None
        self._stopped = threading.Event()

    @property
    def store_reachable(self) -> bool:
        return "catch_up" not in self._failing

    @property
    def draining(self) -> bool:
        return self._drain_ends is not None

    @asynccontextmanager
    async def running(self, *, serving: bool = True) -> AsyncIterator[None]:
        """A command that only borrows the store is not `serving`: it neither warms up nor takes a server's jobs."""
        pool.configure(self.resources.threads)
        if self.settings.spool_dir:
            self.settings.spool_dir.mkdir(exist_ok=True)
        chores = self._start_chores() if serving else []
        try:
            yield
        finally:
            await asyncio.to_thread(self._stop, chores)

    def begin_drain(self) -> float:
        """Take no more jobs, and return the seconds that work in progress has left."""
        if self._drain_ends is None:
            self._drain_ends = time.monotonic() + self.settings.drain_seconds
        self.jobs.stop_claiming()
        return self._drain_ends - time.monotonic()

    def _start_chores(self) -> list[threading.Thread]:
        threading.Thread(target=self._warm, name="partita-warm", daemon=True).start()
        # Apart, so that a write which waits for its turn never delays the news of a delete.
        return [
            self._repeat([self.store.catch_up], TICK_SECONDS, self._stopped),
            self._repeat([self.jobs.renew_leases, self.jobs.start_waiting_jobs], TICK_SECONDS, self.jobs.wake),
            self._repeat([self._return_freed_memory], TICK_SECONDS, self._stopped),
            self._repeat([self.store.sweep, self._sweep_spool], SWEEP_SECONDS, self._stopped),
        ]

    def _stop(self, chores: list[threading.Thread]) -> None:
        self.jobs.drain(self.begin_drain())
        self.runner.close()
        self.cluster.close()
        self._stopped.set()
        self.jobs.wake.set()
        for chore in chores:
            chore.join()
        self.store.close()

    def _warm(self) -> None:
        started = time.monotonic()
        warmup.warm()
        gc.freeze()  # or every full collection would walk the compiler's objects, and stall all requests
        self.ready = True
        logger.info("Ready.", extra={"warm_up_ms": round((time.monotonic() - started) * 1000)})

    def _return_freed_memory(self) -> None:
        return_freed_memory(BASELINE_BYTES + self.resources.cache_bytes + self.budget.reserved)

    def _sweep_spool(self) -> None:
        """Remove the uploads that a killed worker left behind."""
        for file in self.settings.spool_dir.iterdir() if self.settings.spool_dir else ():
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - SPOOL_SECONDS:
                    file.unlink()

    def _repeat(self, steps: list[Callable[[], None]], seconds: float, wake: threading.Event) -> threading.Thread:
        def loop() -> None:
            while not self._stopped.is_set():
                for step in steps:
                    self._attempt(step)
                if wake.wait(seconds) and wake is not self._stopped:
                    wake.clear()

        thread = threading.Thread(target=loop, name="partita-chores", daemon=True)
        thread.start()
        return thread

    def _attempt(self, step: Callable[[], None]) -> None:
        """A chore outlives any failure, and logs only when it starts or stops failing."""
        chore = step.__name__
        try:
            step()
        except Exception as error:
            if chore not in self._failing:
                message = error.detail if isinstance(error, PartitaError) else "A background chore failed."
                logger.error(message, exc_info=not isinstance(error, PartitaError), extra={"chore": chore})
            self._failing.add(chore)
        else:
            if chore in self._failing:
                logger.info("A background chore works again.", extra={"chore": chore})
            self._failing.discard(chore)
