"""The app itself in place of a network, so that the answers are those of a server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx
from fastapi import FastAPI

from partita.api.app import create_app
from partita.cli.connection import Connection
from partita.cli.progress import Move
from partita.cli.serve import read_settings
from partita.client import Model
from partita.client.sending import Rows

WATCH_SECONDS = 0.1


class LocalConnection(Connection):
    def __init__(self, app: FastAPI) -> None:
        super().__init__("localhost", retries=0, transport=httpx.ASGITransport(app))
        self._working = app.state.runtime.runner.working

    async def watched_fit(self, rows: Rows, options: dict[str, Any], move: Move) -> Model:
        """Not as a job, which would be written to the store, and which a server on that store might take."""

        async def watch() -> None:
            while True:
                await asyncio.sleep(WATCH_SECONDS)
                for work in self._working:
                    move(work.progress)

        watcher = asyncio.create_task(watch())
        try:
            return await self.fit(rows, **options)
        finally:
            watcher.cancel()


@asynccontextmanager
async def local_connection() -> AsyncIterator[Connection]:
    # Keys guard the network; whoever can read the store has no need of one.
    app = create_app(read_settings({"api_key": None, "read_key": None}))
    async with app.state.runtime.running(serving=False), LocalConnection(app) as connection:
        yield connection
