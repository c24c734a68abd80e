"""What the store takes and returns, and the queries that all of its tables share."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, Double, Row, Select, Table, bindparam, or_

from partita.errors import Invalid, NotFound
from partita.model import Model

T = TypeVar("T")
Document = dict[str, Any]

# Read when a statement runs, so that statements can be built once.
NOW = bindparam("now", callable_=lambda: time.time(), type_=Double)


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next_cursor: str | None


@dataclass(frozen=True)
class NewModel:
    model: Model
    attachments: Mapping[str, bytes]


def to_seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


def to_moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def has_expired(moment: datetime | None) -> bool:
    return moment is not None and moment.timestamp() <= time.time()


def unexpired(table: Table) -> ColumnElement[bool]:
    return or_(table.c.expires_at.is_(None), table.c.expires_at > NOW)


def searchable(text: str) -> str:
    """`text`, or a value that matches nothing if it has characters that a database would reject."""
    return text if text.isprintable() else ""


def not_found(kind: str, reference: str) -> NotFound:
    return NotFound(
        f"{kind}_not_found", f"There is no {kind} {reference[:100]!r}. It may have expired or been deleted."
    )


def read_page(
    connection: Connection, table: Table, query: Select, limit: int, cursor: str | None, convert: Callable[[Row], T]
) -> Page[T]:
    """The newest unexpired rows of `query` after `cursor`."""
    if cursor:
        if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
            raise Invalid("invalid_cursor", "`cursor` must be the `next_cursor` of an earlier page.")
        query = query.where(table.c.seq < int(cursor))
    query = query.add_columns(table.c.seq).where(unexpired(table)).order_by(table.c.seq.desc()).limit(limit + 1)
    rows = connection.execute(query).all()
    return Page([convert(row) for row in rows[:limit]], str(rows[limit - 1].seq) if len(rows) > limit else None)
