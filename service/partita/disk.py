"""Writing a large file at the speed of the disk."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

# Linux caches an aligned piece as one unit. For a longer one it takes fresh huge pages, which in a virtual machine
# can be ten times slower.
_PIECE = 1 << 20
_STRETCH = 4 * _PIECE


class Appender(io.FileIO):
    """Adds to a file in aligned pieces. With `will_sync`, the disk works while the rest is being written."""

    def __init__(self, path: Path, *, will_sync: bool = False) -> None:
        self._piece, self._held, self._will_sync = memoryview(bytearray(_PIECE)), 0, will_sync
        # Mode "a" would write behind the space that is set aside below.
        super().__init__(path, "r+", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o666))
        self._end = self.seek(0, os.SEEK_END)

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        while rest:
            room = _PIECE - (self._end + self._held) % _PIECE
            part, rest = rest[:room], rest[room:]
            self._piece[self._held : self._held + len(part)] = part
            self._held += len(part)
            if len(part) == room:
                self.flush()
        return len(whole)

    def flush(self) -> None:
        if not self._held:
            return
        rest, self._held = self._piece[: self._held], 0
        # Both calls below are only hints, which not every system takes. A full disk shows in the write itself.
        with suppress(AttributeError, OSError):
            os.posix_fallocate(self.fileno(), self._end, len(rest))  # else the file system books each 4 kB on its own
        self._end += len(rest)
        while rest:
            rest = rest[super().write(rest) :]
        if self._will_sync and self._end % _STRETCH == 0:
            with suppress(AttributeError, OSError):  # Linux starts to write such pages back, and keeps them meanwhile
                os.posix_fadvise(self.fileno(), self._end - _STRETCH, _STRETCH, os.POSIX_FADV_DONTNEED)
