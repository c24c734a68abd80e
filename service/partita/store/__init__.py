"""One store for SQLite, PostgreSQL and memory: models, datasets, jobs and idempotency keys."""

from partita.store.jobs import Claim, Job
from partita.store.opening import open_store
from partita.store.receipts import IdempotencyKey, Receipt, Repeated
from partita.store.records import NewModel, Page
from partita.store.store import Store, Superseded

__all__ = [
    "Claim",
    "IdempotencyKey",
    "Job",
    "NewModel",
    "Page",
    "Receipt",
    "Repeated",
    "Store",
    "Superseded",
    "open_store",
]
