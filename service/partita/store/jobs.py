"""Jobs as rows. A worker holds a job by a lease, and only the holder's outcome is accepted."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, get_args

import orjson
from sqlalchemy import ColumnElement, Connection, Row, and_, func, insert, or_, select, update

from partita import errors
from partita.errors import Busy, Canceled, Conflict, PartitaError
from partita.model import dump_json
from partita.schemas.jobs import JobStatus
from partita.settings import Settings
from partita.store.bodies import Bodies
from partita.store.database import Database
from partita.store.receipts import IdempotencyKey, Receipt, write_receipt
from partita.store.records import NOW, Document, Page, not_found, read_page, searchable, to_moment, unexpired
from partita.store.schema import jobs
from partita.tables import Table

MAX_ATTEMPTS = 3

_SHOWN = select(*(column for column in jobs.c if column.name not in ("seq", "payload")))
_CLAIMABLE = or_(jobs.c.status == "queued", and_(jobs.c.status == "running", jobs.c.leased_until < NOW))
_NEXT = select(jobs.c.id).where(_CLAIMABLE).order_by(jobs.c.seq).limit(1)
_NEXT_SMALL = _NEXT.where(jobs.c.small)


@dataclass(frozen=True)
class Job:
    id: str
    kind: str
    status: JobStatus
    progress: float
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None
    model_id: str | None
    result: Document | None
    error: PartitaError | None


@dataclass(frozen=True, eq=False)
class Claim:
    """The right to run a job, for as long as its lease is renewed."""

    job_id: str
    lease: str
    kind: str
    small: bool
    payload: Document
    body: str | None


class JobTable:
    def __init__(self, database: Database, bodies: Bodies, settings: Settings) -> None:
        self._database, self._bodies, self._settings = database, bodies, settings

    def add(
        self, kind: str, payload: Document, table: Table | None, *, small: bool, key: IdempotencyKey | None = None
    ) -> Job:
        with self._database.read() as connection:
            self._require_place(connection)  # before the rows are written in vain
        job_id = f"job_{secrets.token_hex(12)}"
        row = {"id": job_id, "kind": kind, "payload": dump_json(payload), "small": small, "created_at": time.time()}
        with self._bodies.write_with(table) as (connection, body):
            self._require_place(connection)
            connection.execute(insert(jobs), {**row, "status": "queued", "progress": 0.0, "attempts": 0, "body": body})
            write_receipt(connection, key, Receipt(job_id=job_id), time.time() + self._settings.job_ttl_seconds)
            return _find(connection, job_id)

    def get(self, job_id: str) -> Job:
        with self._database.read() as connection:
            return _find(connection, job_id)

    def page(self, limit: int, cursor: str | None = None, status: JobStatus | None = None) -> Page[Job]:
        query = _SHOWN.where(jobs.c.status == status) if status else _SHOWN
        with self._database.read() as connection:
            return read_page(connection, jobs, query, limit, cursor, _to_job)

    def counts(self) -> dict[JobStatus, int]:
        query = select(jobs.c.status, func.count()).where(unexpired(jobs)).group_by(jobs.c.status)
        with self._database.read() as connection:
            return dict.fromkeys(get_args(JobStatus), 0) | {row[0]: row[1] for row in connection.execute(query)}

    def cancel(self, job_id: str) -> Job:
        """End the job now. Its worker finds the lease gone, and stops."""
        with self._database.write() as connection:
            status = _find(connection, job_id).status
            if status in ("succeeded", "failed"):
                raise Conflict("job_finished", f"The job has already {status}, so it cannot be canceled.")
            if status != "canceled":
                self._end(connection, jobs.c.id == job_id, "canceled")
            return _find(connection, job_id)

    def claim(self, *, only_small: bool = False) -> Claim | None:
        """Take the oldest job that is queued, or whose worker has fallen silent."""
        query = _NEXT_SMALL if only_small else _NEXT
        with self._database.read() as connection:
            if connection.scalar(query) is None:
                return None
        with self._database.write() as connection:
            while (job_id := connection.scalar(query)) is not None:
                this_job = jobs.c.id == job_id
                row = connection.execute(select(jobs).where(this_job)).one()
                if row.attempts >= MAX_ATTEMPTS:
                    detail = f"The server stopped {row.attempts} times while it ran this job, so the job was given up."
                    self._end(connection, this_job, "failed", error=_dump_error(PartitaError("job_crashed", detail)))
                    continue
                lease = secrets.token_hex(12)
                start = {"status": "running", "lease": lease, "attempts": row.attempts + 1, "started_at": time.time()}
                connection.execute(update(jobs).where(this_job).values(**start, **self._renewal(0.0)))
                return Claim(job_id, lease, row.kind, row.small, orjson.loads(row.payload), row.body)
        return None

    def renew(self, progress: Mapping[Claim, float]) -> list[Claim]:
        """Extend these leases and record their progress. Returns the claims that are lost."""
        with self._database.write(synced=False) as connection:
            return [
                claim
                for claim, done in progress.items()
                if not connection.execute(update(jobs).where(_held(claim)).values(self._renewal(done))).rowcount
            ]

    def hand_back(self, claim: Claim) -> None:
        """Queue the job again, without counting this attempt against it."""
        queued = {"status": "queued", "lease": None, "progress": 0.0, "attempts": jobs.c.attempts - 1}
        with self._database.write() as connection:
            connection.execute(update(jobs).where(_held(claim)).values(queued))

    def fail(self, claim: Claim, error: PartitaError) -> None:
        with self._database.write() as connection:
            self._end(connection, _held(claim), "failed", error=_dump_error(error))

    def succeed(self, connection: Connection, claim: Claim, model_id: str | None, result: Document | None) -> None:
        """Record success in the transaction that stores the outcome, which fails if the claim is lost."""
        outcome = {"progress": 1.0, "model_id": model_id, "result": None if result is None else dump_json(result)}
        if not self._end(connection, _held(claim), "succeeded", **outcome):
            raise Canceled("canceled", "The job was canceled, or has passed to another worker.")

    def _end(self, connection: Connection, which: ColumnElement[bool], status: JobStatus, **outcome: Any) -> bool:
        row = connection.execute(select(jobs.c.body).where(which)).first()
        if row is None:
            return False
        now = time.time()
        ended = {"status": status, "finished_at": now, "expires_at": now + self._settings.job_ttl_seconds}
        connection.execute(update(jobs).where(which).values(**ended, **outcome, lease=None, body=None, payload=None))
        self._bodies.release(connection, [row.body])
        return True

    def _renewal(self, progress: float) -> dict[str, float]:
        return {"progress": float(progress), "leased_until": time.time() + self._settings.job_lease_seconds}

    def _require_place(self, connection: Connection) -> None:
        waiting = connection.execute(select(func.count()).where(jobs.c.status == "queued")).scalar_one()
        if waiting >= self._settings.max_queue:
            raise Busy("queue_full", f"{waiting} jobs are already waiting. Try again later.")


def _held(claim: Claim) -> ColumnElement[bool]:
    return and_(jobs.c.id == claim.job_id, jobs.c.lease == claim.lease)


def _find(connection: Connection, job_id: str) -> Job:
    row = connection.execute(_SHOWN.where(jobs.c.id == searchable(job_id), unexpired(jobs))).first()
    if row is None:
        raise not_found("job", job_id)
    return _to_job(row)


def _to_job(row: Row) -> Job:
    return Job(
        id=row.id,
        kind=row.kind,
        status=row.status,
        progress=row.progress,
        attempts=row.attempts,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        started_at=to_moment(row.started_at),
        finished_at=to_moment(row.finished_at),
        expires_at=to_moment(row.expires_at),
        model_id=row.model_id,
        result=orjson.loads(row.result) if row.result else None,
        error=_load_error(row.error) if row.error else None,
    )


def _dump_error(error: PartitaError) -> bytes:
    detail = error.detail.encode(errors="replace").decode()  # it may quote input that is no valid text
    return dump_json([type(error).__name__, error.code, detail])


def _load_error(stored: bytes) -> PartitaError:
    kind, code, detail = orjson.loads(stored)
    return getattr(errors, kind, PartitaError)(code, detail)
