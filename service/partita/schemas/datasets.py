"""Stored tables."""

from typing import Any

from pydantic import Field

from partita.schemas.common import Answer, Lifetime, Notice, Page, Stored
from partita.schemas.rows import FileOptions, Source


class DatasetOptions(Lifetime, FileOptions):
    """Options of an upload."""

    uri: str | None = Field(None, min_length=1, max_length=4096)
    """Instead of sending rows, use the Parquet file, folder or pattern at this path under the server's data roots."""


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


class ParquetFile(Answer):
    """A file as it was at registration. It is refused once its size or time differs."""

    path: str
    size: int
    modified_ns: int
    n_rows: int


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
    uri: str | None = None
    """Of a dataset by reference."""
    files: list[ParquetFile] | None = None
    """Its files, in the order of its rows."""


class DatasetList(Page):
    items: list[DatasetSummary]
    """Newest first."""
