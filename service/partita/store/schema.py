"""The tables, as the newest migration leaves them. Times are seconds since the epoch; JSON is kept as bytes."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

REVISION = "1"

metadata = MetaData()


def _sequence() -> Column[int]:
    """The order of arrival, which lists and cursors follow."""
    return Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


models = Table(
    "models",
    metadata,
    _sequence(),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text),
    Column("expires_at", Double, index=True),
    Column("summary", LargeBinary, nullable=False),
    Column("document", LargeBinary, nullable=False),
    Index("ix_models_name", "name", "seq"),
    sqlite_autoincrement=True,
)

attachments = Table(
    "attachments",
    metadata,
    Column("model_id", Text, ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    _sequence(),
    Column("id", Text, nullable=False, unique=True),
    Column("expires_at", Double, index=True),
    Column("body", Text),
    Column("summary", LargeBinary, nullable=False),
    Column("document", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    metadata,
    _sequence(),
    Column("id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("progress", Double, nullable=False),
    Column("small", Boolean, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("lease", Text),
    Column("leased_until", Double),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("expires_at", Double, index=True),
    Column("model_id", Text),
    Column("result", LargeBinary),
    Column("error", LargeBinary),
    Column("body", Text),
    Column("payload", LargeBinary),
    sqlite_autoincrement=True,
)

receipts = Table(
    "receipts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("model_id", Text, ForeignKey("models.id", ondelete="CASCADE"), index=True),
    Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), index=True),
    Column("expires_at", Double, nullable=False, index=True),
)

# Bodies that no record owns, because they are being written or their record is gone. Only these are ever removed.
loose_bodies = Table(
    "loose_bodies",
    metadata,
    Column("body", Text, primary_key=True),
    Column("remove_at", Double, nullable=False),
)

# IDs that were deleted and names that moved, for the other workers' caches.
changes = Table(
    "changes",
    metadata,
    _sequence(),
    Column("subject", Text, nullable=False),
    Column("expires_at", Double, nullable=False, index=True),
    sqlite_autoincrement=True,
)
