"""Idempotency keys. A key is written in the transaction that stores its outcome, so a crash leaves both or neither."""

import hashlib
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from partita.errors import Conflict
from partita.store.records import unexpired
from partita.store.schema import receipts


@dataclass(frozen=True)
class IdempotencyKey:
    value: str
    fingerprint: str  # of the request, to tell a retry from another request under the same key

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.value.encode()).hexdigest()


@dataclass(frozen=True)
class Receipt:
    """What the first request with a key made. Exactly one field is set."""

    model_id: str | None = None
    job_id: str | None = None


class Repeated(Exception):
    """A request with the same key finished first; nothing new was stored."""

    def __init__(self, receipt: Receipt) -> None:
        super().__init__(receipt)
        self.receipt = receipt


def find_receipt(connection: Connection, key: IdempotencyKey) -> Receipt | None:
    row = connection.execute(select(receipts).where(receipts.c.key == key.digest, unexpired(receipts))).first()
    if row is None:
        return None
    if row.fingerprint != key.fingerprint:
        raise Conflict("idempotency_key_reused", "This Idempotency-Key came with another request. Use a new key.")
    return Receipt(row.model_id, row.job_id)


def write_receipt(connection: Connection, key: IdempotencyKey | None, receipt: Receipt, expires_at: float) -> None:
    if key is None:
        return
    if earlier := find_receipt(connection, key):
        raise Repeated(earlier)
    connection.execute(delete(receipts).where(receipts.c.key == key.digest))
    row = {"key": key.digest, "fingerprint": key.fingerprint, "expires_at": expires_at, **vars(receipt)}
    connection.execute(insert(receipts), row)
