"""What every operation works with."""

from collections.abc import Callable
from dataclasses import dataclass

from partita.core.control import Control
from partita.errors import Invalid
from partita.store import Store
from partita.tables import Table

REFERENCE = "reference"  # the format of a stored table that is only a sample of a dataset by reference


@dataclass(slots=True)
class Context:
    store: Store
    control: Control
    reserve: Callable[[int], None]  # waits until that many more bytes may be used, or raises
    max_k: int

    def check_k(self, k: int) -> None:
        if k > self.max_k:
            raise Invalid("too_many_clusters", f"k is {k}, and this server allows {self.max_k} (PARTITA_MAX_K).")


@dataclass(slots=True)
class Rows:
    table: Table
    dataset_id: str | None = None  # set for a stored table, whose derived forms are worth caching
    by_reference: bool = False  # then `table` is only a sample
