"""Writing a large file at the speed of the disk."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

# A longer write makes Linux take fresh huge pages, which in a virtual machine can be ten times slower.
_PIECE = 1 << 20
_STRETCH = 4 << 20


def appending(path: Path, *, will_sync: bool = False) -> io.BufferedWriter:
    """Open a file at its end. With `will_sync`, the disk works while the rest is being written."""
    return io.BufferedWriter(_InPieces(path, will_sync), _PIECE)


class _InPieces(io.FileIO):
    def __init__(self, path: Path, will_sync: bool) -> None:
        # Mode "a" would write behind the space that is set aside below.
        super().__init__(path, "r+", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o666))
        self.seek(0, os.SEEK_END)
        self._will_sync = will_sync

    def write(self, data: Any) -> int:
        piece, start = memoryview(data)[:_PIECE], self.tell()
        # Both calls are only hints, which not every system takes. A full disk shows in the write itself.
        with suppress(AttributeError, OSError):
            os.posix_fallocate(self.fileno(), start, len(piece))  # else the file system books each 4 kB on its own
        written = super().write(piece)
        filled = (start + written) // _STRETCH * _STRETCH
        if self._will_sync and filled > start:
            with suppress(AttributeError, OSError):  # Linux starts to write such pages back, and keeps them meanwhile
                os.posix_fadvise(self.fileno(), filled - _STRETCH, _STRETCH, os.POSIX_FADV_DONTNEED)
        return written
