"""Running a command's work with a server, or with the app in this process."""

import asyncio
import gc
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from partita.cli.connection import Connection


def run(url: str | None, api_key: str | None, work: Callable[["Connection"], Awaitable[None]]) -> None:
    """Ctrl-C cancels `work`, which stops the server's part of it too."""

    async def session() -> None:
        gc.disable()  # importing makes many objects and little garbage
        async with _connect(url, api_key) as connection:
            gc.freeze()
            gc.enable()
            await work(connection)

    asyncio.run(session())


def _connect(url: str | None, api_key: str | None) -> AbstractAsyncContextManager["Connection"]:
    if url is None:
        from partita.cli.local import local_connection

        return local_connection()
    from partita.cli.connection import Connection

    return Connection(url, api_key)
