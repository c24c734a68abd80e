"""The one way in which a request's rows are read and its work is run, off the event loop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from fastapi import Request, Response

from partita.api.large_answer import PIECE_BYTES, LargeAnswer
from partita.api.options import SomeOptions
from partita.api.reading import minding_line_ends, read_request
from partita.api.upload import Upload, receive_upload
from partita.jobs import Runtime, Work
from partita.operations.context import Context
from partita.tables import Table

# Readers work through a body in pieces, and parse the first before they can estimate the whole.
_PIECE_GROWTH, _MOST_FOR_A_PIECE = 16, 96 << 20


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
    request: Request,
    schema: type[SomeOptions],
    respond: Callable[[Call[SomeOptions]], Response],
    *,
    will_store: bool = False,
) -> Response:
    """Receive the body; then parse it and `respond` in a thread, under the memory budget.

    If `respond` `will_store` the rows, they may start for the disk while they arrive.
    """
    runtime = runtime_of(request)
    received = await receive_upload(request, runtime, will_store=will_store)

    def task(work: Work) -> Response:
        with minding_line_ends(received):
            options, table = read_request(request, received, schema, runtime.settings, work)
            return respond(Call(request, context_of(runtime, work), received, options, table))

    return await with_upload(request, received, task)


async def with_upload(request: Request, upload: Upload, task: Callable[[Work], Response]) -> Response:
    """`in_thread`, with the memory to start reading the upload, which is then discarded."""
    piece = min(_PIECE_GROWTH * upload.size, _MOST_FOR_A_PIECE, runtime_of(request).budget.capacity // 6)
    try:
        return await in_thread(request, task, max(upload.size, piece))
    finally:
        upload.discard()


async def in_thread(request: Request, task: Callable[[Work], Response], memory: int) -> Response:
    """Run `task` once `memory` is free, until it ends or the caller hangs up."""
    runtime = runtime_of(request)

    def answer(work: Work) -> Response:
        response = task(work)
        is_large = len(response.body) > PIECE_BYTES
        return LargeAnswer(response, runtime.transit, runtime.settings.spool_dir) if is_large else response

    return await runtime.runner.run(answer, memory, request.receive)
