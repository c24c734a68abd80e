"""The client that a command gets."""

from typing import Any

from partita.cli.progress import Move
from partita.client import AsyncClient, Model
from partita.client.sending import Rows


class Connection(AsyncClient):
    async def watched_fit(self, rows: Rows, options: dict[str, Any], move: Move) -> Model:
        """`move` is told the share of the work that is done."""
        return await self.fit(rows, progress=lambda job: move(job.progress), **options)
