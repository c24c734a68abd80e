"""How to read a file, how much of it, and how it turned out to be written."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from partita.errors import TooLarge


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """What the caller says about a file. `None` leaves it to be found from the bytes."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    na_values: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ReadLimits:
    max_cells: int = 500_000_000
    max_bytes: int = 4 << 30  # after decompression
    max_json_bytes: int = 512 << 20
    max_columns: int = 50_000
    spool_dir: Path | None = None  # for what is unpacked; the system's temporary folder may be memory
    # Told about how much memory the reading takes in all, before it does so. It may wait or raise.
    reserve: Callable[[int], None] = lambda nbytes: None

    def check_shape(self, rows: int, columns: int) -> None:
        if columns > self.max_columns:
            raise TooLarge(
                "too_many_columns",
                f"The table has {columns:,} columns; the limit is {self.max_columns:,}. Are rows and columns swapped?",
            )
        self.check_cells(rows * columns)

    def check_cells(self, cells: int) -> None:
        if cells > self.max_cells:
            raise TooLarge(
                "too_many_cells",
                f"The table has at least {cells:,} cells; the limit is {self.max_cells:,}. Send fewer rows or columns.",
            )

    def check_bytes(self, size: int) -> None:
        if size > self.max_bytes:
            raise TooLarge(
                "body_too_large",
                f"Unpacked, the data passes the limit of {self.max_bytes:,} bytes. Send fewer rows or columns.",
            )


@dataclass(frozen=True, slots=True)
class Origin:
    """How a table was written, so that it can be described and written back alike."""

    format: str
    encoding: str | None = None
    delimiter: str | None = None
    newline: str | None = None
    decimal: str | None = None  # None where no cell shows it, or the columns disagree
    sheet: str | None = None
    na_values: tuple[str, ...] = ()
