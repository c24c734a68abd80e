"""What the store keeps in memory, and how it learns of other workers' changes."""

import threading
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterable
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select

from partita.store.database import Database
from partita.store.schema import changes

MAX_ENTRIES = 4096
CHANGE_SECONDS = 3600

_CHANGES_SINCE = select(changes.c.seq, changes.c.subject).where(changes.c.seq > bindparam("seen"))


class Cache:
    """Values by subject (an ID or a name) and part; the least recently used leave first."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.nbytes = 0
        self.generation = 0
        self._entries: OrderedDict[tuple[str, Hashable], tuple[Any, int]] = OrderedDict()
        # The generation in which each subject was last forgotten. For those not listed it is `_horizon` at the latest.
        self._forgotten: OrderedDict[str, int] = OrderedDict()
        self._horizon = 0
        self._lock = threading.Lock()

    def get(self, subject: str, part: Hashable) -> Any:
        with self._lock:
            entry = self._entries.get((subject, part))
            if entry is None:
                return None
            self._entries.move_to_end((subject, part))
            return entry[0]

    def values(self, part: Hashable) -> list[Any]:
        with self._lock:
            return [entry[0] for key, entry in self._entries.items() if key[1] == part]

    def put(self, subject: str, part: Hashable, value: object, nbytes: int, generation: int) -> None:
        """Keep `value`, unless its subject has been forgotten since `generation`, from before the value was read."""
        with self._lock:
            if nbytes > self.capacity or generation < self._forgotten.get(subject, self._horizon):
                return
            self._drop((subject, part))
            self._entries[subject, part] = value, nbytes
            self.nbytes += nbytes
            while self.nbytes > self.capacity or len(self._entries) > MAX_ENTRIES:
                self._drop(next(iter(self._entries)))

    def forget(self, subjects: Iterable[str] | None) -> None:
        """Drop every part of these subjects, or everything."""
        gone = None if subjects is None else set(subjects)
        if gone is not None and not gone:
            return
        with self._lock:
            self.generation += 1
            for key in [key for key in self._entries if gone is None or key[0] in gone]:
                self._drop(key)
            if gone is None:
                self._forgotten.clear()
                self._horizon = self.generation
            for subject in gone or ():
                self._forgotten[subject] = self.generation
                self._forgotten.move_to_end(subject)
            while len(self._forgotten) > MAX_ENTRIES:
                self._horizon = self._forgotten.popitem(last=False)[1]

    def _drop(self, key: tuple[str, Hashable]) -> None:
        self.nbytes -= self._entries.pop(key, (None, 0))[1]


def announce(connection: Connection, subjects: Iterable[str]) -> None:
    """Tell every worker's cache to forget these subjects, once the transaction commits."""
    expires_at = time.time() + CHANGE_SECONDS
    if rows := [{"subject": subject, "expires_at": expires_at} for subject in subjects]:
        connection.execute(insert(changes), rows)


class ChangeFeed:
    """Applies what was announced to one worker's cache."""

    def __init__(self, database: Database, cache: Cache) -> None:
        self._database, self._cache = database, cache
        self._read_at = time.time()
        with database.read() as connection:
            self._seen = connection.scalar(select(func.max(changes.c.seq))) or 0

    def catch_up(self) -> set[str]:
        """Returns the subjects that were forgotten."""
        with self._database.read() as connection:
            rows = connection.execute(_CHANGES_SINCE, {"seen": self._seen}).all()
        if time.time() - self._read_at > CHANGE_SECONDS / 2:
            self._cache.forget(None)  # announcements may have expired unread
        subjects = {row.subject for row in rows}
        self._cache.forget(subjects)
        self._seen, self._read_at = max((row.seq for row in rows), default=self._seen), time.time()
        return subjects
