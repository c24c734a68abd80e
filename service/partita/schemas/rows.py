"""How rows reach the service. The rows themselves are read by `partita.tables`, never by pydantic."""

from typing import Literal

from pydantic import Field

from partita.schemas.common import Answer, Options, Reference


class FileOptions(Options):
    """What settles an ambiguous file."""

    delimiter: str | None = Field(None, min_length=1, max_length=3)
    """CSV: the character between cells, or `tab`. Detected by default."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark in numbers written as text. Detected by default."""
    encoding: str | None = Field(None, min_length=1, max_length=40)
    """Text files: the character encoding, such as `utf-8` or `cp949`. Detected by default."""
    header: bool | None = None
    """CSV and xlsx: whether the first row holds the column names. Detected by default."""
    sheet: str | None = Field(None, min_length=1, max_length=100)
    """xlsx: the name of the sheet to read."""
    na_values: list[str | float] | None = Field(None, max_length=100, fail_fast=True)
    """More cells that mean "missing", such as `-200` or `?`. Empty cells, `null`, `NA` and NaN always do."""


class RowOptions(FileOptions):
    """Rows come with the request, or from a stored dataset."""

    dataset_id: Reference | None = None
    """Use the rows of this stored dataset instead of sending them."""


class Source(Answer):
    """How a file was read."""

    format: str
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    """Whether the columns came with names."""
    sheet: str | None = None
