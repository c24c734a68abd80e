"""The bytes of an upload: in memory when small, else in a file."""

import io
import mmap
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from partita.errors import StorageFull
from partita.tables.options import ReadLimits

Source = bytes | Path
Buffer = bytes | mmap.mmap

BLOCK = 1 << 20
_IN_MEMORY = 8 << 20


def size_of(source: Source) -> int:
    return len(source) if isinstance(source, bytes) else source.stat().st_size


def opened(source: Source) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def head_of(source: Source, size: int) -> bytes:
    if isinstance(source, bytes):
        return source[:size]
    with source.open("rb") as file:
        return file.read(size)


def mapped(source: Source) -> Buffer:
    """The bytes without a copy. A mapping outlives the file's name."""
    if isinstance(source, bytes):
        return source
    with source.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size_of(source) else b""


@contextmanager
def spooled(blocks: Iterable[bytes], limits: ReadLimits) -> Iterator[Source]:
    """The blocks joined, refused as soon as they pass the limit."""
    blocks = iter(blocks)
    start = bytearray()
    for block in blocks:
        start += block
        limits.check_bytes(len(start))
        if len(start) > _IN_MEMORY:
            break
    else:
        yield bytes(start)
        return
    with ExitStack() as stack:
        try:
            file = stack.enter_context(tempfile.NamedTemporaryFile(prefix="upload-", dir=limits.spool_dir))
            file.write(start)
            for block in blocks:
                limits.check_bytes(file.tell() + len(block))
                file.write(block)
            file.flush()
        except OSError as error:
            with suppress(OSError):  # closing tries the failed write again
                stack.close()
            raise StorageFull("storage_full", f"The server cannot hold the unpacked data: {error.strerror}.") from error
        yield Path(file.name)
