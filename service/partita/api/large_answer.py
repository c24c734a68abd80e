"""A large answer, which outlives its work's reservation for as long as the caller takes to read it."""

import asyncio
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from fastapi import Response
from starlette.types import Receive, Scope, Send

from partita.errors import StorageFull
from partita.jobs import Transit
from partita.store.space import require_space

PIECE_BYTES = 256 << 10


class LargeAnswer(Response):
    """Making one blocks: it moves the body to a nameless file if memory has no room for it."""

    def __init__(self, response: Response, transit: Transit, spool_dir: Path | None) -> None:
        self.status_code, self.raw_headers, self.background = response.status_code, response.raw_headers, None
        self._file = None if transit.hold(self, len(response.body)) else _spooled(response.body, spool_dir)
        self.body = b"" if self._file else response.body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        if self._file is None:
            await send({"type": "http.response.body", "body": self.body, "more_body": True})
        else:
            with self._file:
                while piece := await asyncio.to_thread(self._file.read, PIECE_BYTES):
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body"})  # it waits until what was sent before has left


def _spooled(body: bytes | memoryview, folder: Path | None) -> IO[bytes] | None:
    """None on a full disk, which is no reason to withhold the answer of work that is done."""
    with suppress(OSError, StorageFull), ExitStack() as unless_written:
        require_space(folder or Path(tempfile.gettempdir()), len(body))
        file = unless_written.enter_context(tempfile.TemporaryFile(dir=folder))
        file.write(body)
        file.seek(0)
        unless_written.pop_all()
        return file
    return None
