"""Create the first tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _required(name: str, kind: type[sa.types.TypeEngine], index: bool = False) -> sa.Column:
    return sa.Column(name, kind, nullable=False, index=index)


def _create_ordered(name: str, *columns: sa.Column) -> None:
    sequence = sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)
    op.create_table(name, sequence, *columns, sqlite_autoincrement=True)


def _create_records(name: str, *columns: sa.Column) -> None:
    identity = sa.Column("id", sa.Text, nullable=False, unique=True)
    _create_ordered(name, identity, sa.Column("expires_at", sa.Double, index=True), *columns)


def upgrade() -> None:
    _create_records(
        "models",
        sa.Column("name", sa.Text),
        _required("summary", sa.LargeBinary),
        _required("document", sa.LargeBinary),
    )
    op.create_index("ix_models_name", "models", ["name", "seq"])
    op.create_table(
        "attachments",
        sa.Column("model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        _required("content", sa.LargeBinary),
    )
    _create_records(
        "datasets",
        sa.Column("body", sa.Text),
        _required("summary", sa.LargeBinary),
        _required("document", sa.LargeBinary),
    )
    _create_records(
        "jobs",
        _required("kind", sa.Text),
        _required("status", sa.Text, index=True),
        _required("progress", sa.Double),
        _required("small", sa.Boolean),
        _required("attempts", sa.Integer),
        _required("created_at", sa.Double),
        *(sa.Column(name, sa.Double) for name in ("leased_until", "started_at", "finished_at")),
        *(sa.Column(name, sa.Text) for name in ("lease", "model_id", "body")),
        *(sa.Column(name, sa.LargeBinary) for name in ("result", "error", "payload")),
    )
    op.create_table(
        "receipts",
        sa.Column("key", sa.Text, primary_key=True),
        _required("fingerprint", sa.Text),
        sa.Column("model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE"), index=True),
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), index=True),
        _required("expires_at", sa.Double, index=True),
    )
    op.create_table("loose_bodies", sa.Column("body", sa.Text, primary_key=True), _required("remove_at", sa.Double))
    _create_ordered("changes", _required("subject", sa.Text), _required("expires_at", sa.Double, index=True))
