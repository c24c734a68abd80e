"""Table bodies, kept in step with the records that own them.

A body is listed as loose before its first byte is written, and leaves the list in the transaction that stores its
record. So a half-written body has no record, and what a crash leaves behind is found without listing the shelf.
"""

import errno
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, delete, insert, select

from partita.errors import PartitaError, Unavailable
from partita.store.database import Database
from partita.store.records import NOW
from partita.store.schema import loose_bodies
from partita.store.shelves import Shelf
from partita.store.space import disk_full
from partita.tables import Table

WRITE_SECONDS = 3600


class Bodies:
    def __init__(self, database: Database, shelf: Shelf, require_room: Callable[[int], None]) -> None:
        self._database, self._shelf, self._require_room = database, shelf, require_room

    @contextmanager
    def write_with(self, table: Table | None) -> Iterator[tuple[Connection, str | None]]:
        """Save `table`, if there is one, then open the transaction that must record the body's name."""
        if table is not None:
            with self.saved(table) as body, self.recording(body) as connection:
                yield connection, body
            return
        self._require_room(0)
        with self._database.write() as connection:
            yield connection, None

    @contextmanager
    def saved(self, table: Table) -> Iterator[str]:
        """The name of a new, durable body. It is loose until `recording` commits."""
        self._require_room(0)  # for the record; the shelf sees to the body
        body = f"{secrets.token_hex(16)}.table"
        with self._database.write(synced=False) as connection:
            connection.execute(insert(loose_bodies), {"body": body, "remove_at": time.time() + WRITE_SECONDS})
        try:
            with _failures_explained():
                self._shelf.save(body, table)
            yield body
        except Exception:
            # A commit that seemed to fail may have happened, so only the list can say whether the body is loose.
            with suppress(PartitaError):
                self.remove_loose(body)
            raise

    @contextmanager
    def recording(self, body: str) -> Iterator[Connection]:
        """The transaction that must record the body's name."""
        with self._database.write() as connection:
            in_time = loose_bodies.c.body == body, loose_bodies.c.remove_at > NOW
            if not connection.execute(delete(loose_bodies).where(*in_time)).rowcount:
                raise Unavailable("bodies_unavailable", "Storing the rows took too long. Try again.")
            yield connection

    def load(self, body: str) -> Table:
        with _failures_explained():
            return self._shelf.load(body)

    @staticmethod
    def release(connection: Connection, bodies: Iterable[str | None]) -> None:
        """Mark bodies for removal, in the transaction that ends their records."""
        if rows := [{"body": body, "remove_at": 0.0} for body in bodies if body]:
            connection.execute(insert(loose_bodies), rows)

    def remove_loose(self, only: str | None = None) -> None:
        """Remove the loose bodies that are due, or the one that is named."""
        due = loose_bodies.c.body == only if only else loose_bodies.c.remove_at <= NOW
        with self._database.read() as connection:
            bodies = connection.scalars(select(loose_bodies.c.body).where(due).limit(1000)).all()
        removed = []
        for body in bodies:
            with suppress(OSError):  # it stays on the list for the next sweep
                self._shelf.remove(body)
                removed.append(body)
        if removed:
            with self._database.write(synced=False) as connection:
                connection.execute(delete(loose_bodies).where(loose_bodies.c.body.in_(removed)))


@contextmanager
def _failures_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise disk_full() from error
        detail = "The storage for dataset bodies cannot be used. Check that every replica reaches PARTITA_BODIES."
        raise Unavailable("bodies_unavailable", detail) from error
