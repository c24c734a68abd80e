"""Receiving a request's body without holding up the event loop: small ones in memory, large ones on disk."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path

import xxhash
from fastapi import Request
from starlette.requests import ClientDisconnect

from partita.api.multipart import FormReader
from partita.disk import Appender
from partita.errors import Canceled, StorageFull, Unavailable
from partita.jobs import Runtime
from partita.store.space import require_space
from partita.tables.formats.npy import NPY

MEMORY_BYTES = 4 * 2**20
LEAST_MEMORY_BYTES = 2**16  # what the HTTP server buffers for each connection anyway


class Upload:
    """A raw body, or the `file` of a form. Whoever receives one must `discard` it."""

    def __init__(self, content_type: str, runtime: Runtime, has_key: bool, will_store: bool = False) -> None:
        self.media_type = content_type.partition(";")[0].strip().lower()
        self.filename: str | None = None
        self.fields: list[tuple[str, str]] = []
        self.is_form = self.media_type == "multipart/form-data"
        self.size = 0
        self.source: bytes | Path = b""
        self._runtime, self._will_store = runtime, will_store
        self._give_room_back: Callable[[], object] | None = None
        # It only tells apart the bodies sent under one key, so a quick hash will do.
        self._hasher = xxhash.xxh3_128() if has_key else None

    def head(self, size: int) -> bytes:
        if isinstance(self.source, bytes):
            return self.source[:size]
        with self.source.open("rb") as file:
            return file.read(size)

    def digest(self) -> str:
        """Of the content, for a request with an Idempotency-Key. A large one was hashed while it arrived."""
        assert self._hasher is not None
        return (xxhash.xxh3_128(self.source) if isinstance(self.source, bytes) else self._hasher).hexdigest()

    def discard(self) -> None:
        if self._give_room_back:
            self._give_room_back()
        if isinstance(self.source, Path):  # freeing a large file takes a while, which the answer need not wait for
            asyncio.get_running_loop().run_in_executor(None, partial(self.source.unlink, missing_ok=True))

    async def fill(self, chunks: AsyncIterator[bytes], length: int | None) -> None:
        """`length` is what the request declares. When many arrive at once, small ones go to the disk too."""
        if length is None or length > LEAST_MEMORY_BYTES:
            # Two batches at a time, or the chunks and their join.
            self._give_room_back = self._runtime.transit.hold(self, 2 * min(length or MEMORY_BYTES, MEMORY_BYTES))
        batch_bytes = MEMORY_BYTES if self._give_room_back else LEAST_MEMORY_BYTES
        batch: list[bytes] = []
        written, writing = 0, None
        try:
            async for chunk in chunks:
                batch.append(chunk)
                self.size += len(chunk)
                if self.size - written > batch_bytes:
                    if writing is not None:
                        await writing
                    # The disk takes one batch while the network fills the next.
                    writing = asyncio.ensure_future(asyncio.to_thread(self._write, batch))
                    batch, written = [], self.size
                    if not self._give_room_back:
                        await writing
        finally:
            if writing is not None:
                await writing
        if writing is None:
            self.source = b"".join(batch)
        else:
            await asyncio.to_thread(self._write, batch)

    def _write(self, batch: list[bytes]) -> None:
        if self._hasher is not None:
            for chunk in batch:
                self._hasher.update(chunk)
        try:
            if not isinstance(self.source, Path):
                descriptor, name = tempfile.mkstemp(prefix="upload-", dir=self._runtime.settings.spool_dir)
                os.close(descriptor)
                self.source = Path(name)
                self._will_store &= batch[0].startswith(NPY)  # only an npy is stored as it came
            elif not self.source.exists():  # swept as abandoned; the rest alone could pass for a whole table
                raise Unavailable("upload_stalled", "The upload stood still for hours, and was dropped. Send it again.")
            require_space(self.source.parent, sum(map(len, batch)))
            with Appender(self.source, will_sync=self._will_store) as file:
                file.writelines(batch)
        except OSError as error:
            raise StorageFull("storage_full", f"The server cannot hold this upload: {error.strerror}.") from error


async def receive_upload(request: Request, runtime: Runtime, *, will_store: bool = False) -> Upload:
    headers = dict(request.scope["headers"])
    content_type = headers.get(b"content-type", b"").decode("latin-1")
    length = int(declared) if (declared := headers.get(b"content-length", b"")).isdigit() else None
    runtime.budget.require_possible(length or 0)  # rather than after a long upload
    upload = Upload(content_type, runtime, b"idempotency-key" in headers, will_store)
    try:
        if upload.is_form:
            form = FormReader(content_type)
            await upload.fill(form.file_chunks(request.stream()), length)
            upload.media_type, upload.filename, upload.fields = form.media_type, form.filename, form.fields
        else:
            await upload.fill(request.stream(), length)
    except BaseException as error:
        upload.discard()
        if isinstance(error, ClientDisconnect):
            raise Canceled("canceled", "The caller hung up during the upload.") from None
        raise
    return upload
