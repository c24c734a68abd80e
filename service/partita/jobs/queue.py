"""Stored jobs: submitting them, and running those that this worker claims."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from partita.errors import Busy, Canceled, PartitaError, Unavailable
from partita.jobs.budget import Budget, Work
from partita.store import Claim, IdempotencyKey, Job, NewModel, Store
from partita.tables import Table

logger = logging.getLogger(__name__)

SMALL_INPUT_BYTES = 4 << 20
RETRY_SECONDS = 1.0


@dataclass(frozen=True)
class JobResult:
    model: NewModel | None = None
    result: dict[str, Any] | None = None


# A handler may be run again after a crash, so it leaves the storing of its model to the queue.
Handler = Callable[[dict[str, Any], Table | None, Work], JobResult]


class JobQueue:
    def __init__(self, store: Store, budget: Budget, handlers: Mapping[str, Handler], slots: int) -> None:
        self._store, self._budget, self._handlers, self._slots = store, budget, handlers, slots
        self._running: dict[Claim, Work] = {}
        self._changed = threading.Condition()
        self._draining = False
        self.wake = threading.Event()  # set when a claim may succeed that did not before

    def submit(
        self,
        kind: str,
        payload: dict[str, Any],
        table: Table | None,
        *,
        input_bytes: int,
        key: IdempotencyKey | None = None,
    ) -> Job:
        """Store a job with its rows. Blocks; raises `Busy` if the queue is full, and `Repeated` for a used key."""
        job = self._store.jobs.add(kind, payload, table, small=input_bytes <= SMALL_INPUT_BYTES, key=key)
        self.wake.set()
        return job

    def start_waiting_jobs(self) -> None:
        with self._changed:
            while not self._draining and len(self._running) <= self._slots:
                large = sum(not claim.small for claim in self._running)
                claim = self._store.jobs.claim(only_small=large >= self._slots)
                if claim is None:
                    return
                self._running[claim] = work = Work(self._budget)
                threading.Thread(target=self._run, args=(claim, work), name="partita-job", daemon=True).start()

    def renew_leases(self) -> None:
        """Report progress, and stop the jobs that were canceled or have passed to another worker."""
        if running := self._running.copy():
            for claim in self._store.jobs.renew({claim: work.progress for claim, work in running.items()}):
                running[claim].cancel()

    def stop_claiming(self) -> None:
        self._draining = True

    def drain(self, seconds: float) -> None:
        """Let running jobs finish for `seconds`, then stop the rest, which puts them back in the queue."""
        self.stop_claiming()
        with self._changed:
            self._changed.wait_for(lambda: not self._running, seconds)
            for work in self._running.values():
                work.cancel()
            self._changed.wait_for(lambda: not self._running)

    def _run(self, claim: Claim, work: Work) -> None:
        try:
            # If even the outcome cannot be recorded, the lease runs out and the job is claimed again.
            with suppress(PartitaError):
                self._attempt(claim, work)
        finally:
            with self._changed:
                del self._running[claim]
                self._changed.notify_all()
            self.wake.set()

    def _attempt(self, claim: Claim, work: Work) -> None:
        jobs = self._store.jobs

        def task(work: Work) -> None:
            outcome = self._handlers[claim.kind](claim.payload, self._store.job_rows(claim, work.reserve), work)
            self._store.finish_job(claim, outcome.model, outcome.result)

        try:
            work.perform(task)
        except Canceled:
            jobs.hand_back(claim)
        except PartitaError as error:
            if _will_pass(error):
                time.sleep(RETRY_SECONDS)
                jobs.hand_back(claim)
            else:
                jobs.fail(claim, error)
        except Exception:
            logger.exception("A job failed unexpectedly.", extra={"job_id": claim.job_id})
            jobs.fail(claim, PartitaError("internal_error", "Partita has a fault; the server's log has the trace."))


def _will_pass(error: PartitaError) -> bool:
    return isinstance(error, Busy) or (isinstance(error, Unavailable) and error.code == "store_unavailable")
