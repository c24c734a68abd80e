"""Connections and transactions: all that differs between SQLite, PostgreSQL and memory."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, StaticPool, create_engine, event, exc, inspect, make_url

from partita.errors import PartitaError, Unavailable
from partita.store.schema import REVISION
from partita.store.space import RESERVE_BYTES, disk_full

PATIENCE_SECONDS = 30
# Larger pages take a model's labels in fewer system calls; beyond this size, small commits pay for it.
SQLITE_PAGE_BYTES = 16 << 10
# The sweep empties the write-ahead log. A commit has to do so only if it has grown this much since.
SQLITE_LOG_BYTES = RESERVE_BYTES // 2
POSTGRES_WRITE_LOCK = int.from_bytes(b"partita")
POSTGRES_DISK_FULL = "53100"
# Without these, a database that vanishes without closing its connections is noticed only after many minutes.
POSTGRES_TIMEOUTS = {"connect_timeout": "3", "tcp_user_timeout": "5000", "keepalives_idle": "5"}


class Database:
    """Writes take turns, in every process, so what a transaction has read stays true until it commits."""

    def __init__(self, engine: Engine, *, one_connection: bool = False) -> None:
        self._engine = engine
        self._begin_write = _begin_sqlite if engine.name == "sqlite" else _begin_postgres
        # SQLite's own waiting sleeps and retries; a lock hands over at once.
        self._write_turn = threading.Lock() if engine.name == "sqlite" else nullcontext()
        self._read_turn: AbstractContextManager[Any] = self._write_turn if one_connection else nullcontext()
        try:
            self._migrate()
        except (PartitaError, exc.DatabaseError) as error:
            self.close()
            cause = error.__cause__ if isinstance(error, PartitaError) else error
            reason = str(getattr(cause, "orig", error)).partition("\n")[0]
            raise Unavailable(
                "store_unavailable", f"Cannot open the database {engine.url.database}: {reason}"
            ) from None

    @classmethod
    def sqlite(cls, file: Path | None) -> "Database":
        """The database in `file`, or in memory without one."""
        engine = create_engine(
            URL.create("sqlite", database=str(file) if file else None),
            connect_args={"check_same_thread": False, "timeout": PATIENCE_SECONDS, "isolation_level": None},
            hide_parameters=True,
            **({"pool_size": 8, "max_overflow": -1} if file else {"poolclass": StaticPool}),
        )
        event.listen(engine, "connect", _prepare_sqlite)
        return cls(engine, one_connection=file is None)

    @classmethod
    def postgres(cls, address: str) -> "Database":
        url = make_url(address).set(drivername="postgresql+psycopg")
        try:
            engine = create_engine(
                url.set(query={**POSTGRES_TIMEOUTS, **url.query}), pool_pre_ping=True, hide_parameters=True
            )
        except ImportError:
            raise Unavailable("missing_extra", "PostgreSQL needs Partita's `postgres` extra. Install it.") from None
        return cls(engine)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _failures_explained(), self._read_turn, self._engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, synced: bool = True) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends, or leaves no trace.

        Housekeeping need not be `synced`: it then survives a crash of the process, but may be undone by a power cut.
        """
        with _failures_explained(), self._write_turn, self._engine.begin() as connection:
            self._begin_write(connection, synced)
            yield connection

    def checkpoint(self) -> None:
        """Move SQLite's log into its main file, so that no request has to. PostgreSQL does that by itself."""
        if self._engine.name == "sqlite":
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        with self.write() as connection:
            found = None
            if inspect(connection).has_table("alembic_version"):
                found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
            if found == REVISION:
                return
            # Imported only now, to keep it out of an ordinary start.
            from alembic import command, config, util

            setup = config.Config(attributes={"connection": connection})
            setup.set_main_option("script_location", "partita.store:migrations")
            try:
                command.upgrade(setup, "head")
            except util.CommandError:
                detail = f"it has format {found}, and this Partita reads up to {REVISION}. Upgrade Partita."
                raise Unavailable("store_unavailable", detail) from None


def _begin_sqlite(connection: Connection, synced: bool) -> None:
    connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if synced else 'NORMAL'}")
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def _begin_postgres(connection: Connection, synced: bool) -> None:
    # The timeout frees the lock if its holder freezes.
    settings = f"set_config('idle_in_transaction_session_timeout', '{PATIENCE_SECONDS}s', true)"
    if not synced:
        settings += ", set_config('synchronous_commit', 'off', true)"
    connection.exec_driver_sql(f"SELECT {settings}, pg_advisory_xact_lock({POSTGRES_WRITE_LOCK})")


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript(
        f"PRAGMA foreign_keys=ON; PRAGMA page_size={SQLITE_PAGE_BYTES};"
        f"PRAGMA wal_autocheckpoint={SQLITE_LOG_BYTES // SQLITE_PAGE_BYTES}; PRAGMA journal_size_limit={RESERVE_BYTES}"
    )
    deadline = time.monotonic() + PATIENCE_SECONDS
    # The file remembers these two. Workers that start together race to set them, and here SQLite does not wait.
    while connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
        try:
            connection.executescript("PRAGMA auto_vacuum=FULL; PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


@contextmanager
def _failures_explained() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as error:
        raise _explain(getattr(error, "orig", error)) from error


def _explain(cause: BaseException) -> PartitaError:
    sqlite_is_full = getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
    if sqlite_is_full or getattr(cause, "sqlstate", None) == POSTGRES_DISK_FULL:
        return disk_full()
    return Unavailable("store_unavailable", "The database cannot be reached. Try again shortly.")
