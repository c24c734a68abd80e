"""The one way in which a request's rows are read and its work is run, off the event loop."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

from fastapi import Request, Response

from partita.api.options import SomeOptions
from partita.api.reading import minding_line_ends, read_request
from partita.api.upload import Upload, receive_upload
from partita.jobs import Runtime, Work
from partita.operations.context import Context
from partita.tables import Table


@dataclass(frozen=True, slots=True)
class Call(Generic[SomeOptions]):
    """A request that has been read."""

    request: Request
    context: Context
    upload: Upload
    options: SomeOptions
    table: Table | None  # None if no rows were sent


def runtime_of(request: Request) -> Runtime:
    return request.app.state.runtime


def context_of(runtime: Runtime, work: Work) -> Context:
    return Context(runtime.store, work, work.reserve, runtime.settings.max_k)


async def with_rows(
    request: Request, schema: type[SomeOptions], respond: Callable[[Call[SomeOptions]], Response]
) -> Response:
    """Receive the body; then parse it and `respond` in a thread, under the memory budget."""
    runtime = runtime_of(request)
    received = await receive_upload(request, runtime.settings)

    def task(work: Work) -> Response:
        with minding_line_ends(received):
            options, table = read_request(request, received, schema, runtime.settings, work)
            return respond(Call(request, context_of(runtime, work), received, options, table))

    return await with_upload(request, received, task)


async def with_upload(request: Request, upload: Upload, task: Callable[[Work], Response]) -> Response:
    """Run `task` in a thread until it ends or the caller hangs up, and then discard the upload."""
    try:
        return await runtime_of(request).runner.run(task, upload.size, request.receive)
    finally:
        if isinstance(upload.source, Path):
            await asyncio.to_thread(upload.discard)
