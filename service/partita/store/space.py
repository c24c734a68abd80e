"""Refusing a write before it fills the disk."""

import shutil
from pathlib import Path

from partita.errors import StorageFull

# The last of the disk is kept for emptying SQLite's log and for deleting, which also writes.
RESERVE_BYTES = 32 << 20


def disk_full() -> StorageFull:
    return StorageFull(
        "storage_full", "The disk is full, so nothing was stored. Delete datasets or models, or add space."
    )


def require_space(folder: Path, nbytes: int) -> None:
    if shutil.disk_usage(folder).free < nbytes + RESERVE_BYTES:
        raise disk_full()
