"""Stored tables."""

from typing import Any

from partita.schemas.common import Answer, Lifetime, Notice, Page, Stored
from partita.schemas.rows import FileOptions, Source


class DatasetOptions(Lifetime, FileOptions):
    """Options of an upload."""


class Column(Answer):
    name: str
    type: str
    """`number`, `embedding`, `text`, `boolean`, `date`, `empty` or `other`."""
    missing: int
    """How many cells are missing."""
    min: float | None = None
    max: float | None = None
    width: int | None = None
    """The length of an embedding."""


class DatasetSummary(Stored):
    n_rows: int
    n_columns: int


class DatasetInfo(DatasetSummary):
    """A stored table, described well enough to choose columns from."""

    columns: list[Column]
    preview: list[dict[str, Any]]
    """The first few rows."""
    source: Source | None = None
    warnings: list[Notice]


class DatasetList(Page):
    items: list[DatasetSummary]
    """Newest first."""
