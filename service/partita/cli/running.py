"""Running a command: the client that it gets, and the exit code that it ends with."""

import asyncio
import gc
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any

import typer

from partita import errors
from partita.cli.text import plain

if TYPE_CHECKING:
    from partita.client import AsyncClient

FAULT, BAD_USAGE, UNAVAILABLE, REFUSED, NOT_FOUND, NO_ACCESS, FILE_ERROR = range(1, 8)
INTERRUPTED = 130

_EXIT_CODES: dict[type[Exception], int] = {
    errors.Unreadable: REFUSED,
    errors.Unsupported: REFUSED,
    errors.TooLarge: REFUSED,
    errors.Invalid: REFUSED,
    errors.Conflict: REFUSED,
    errors.NotFound: NOT_FOUND,
    errors.Unauthorized: NO_ACCESS,
    errors.Forbidden: NO_ACCESS,
    errors.Busy: UNAVAILABLE,
    errors.Unavailable: UNAVAILABLE,
    errors.StorageFull: UNAVAILABLE,
    errors.Canceled: INTERRUPTED,
}
_USAGE_CODES = {
    "bad_usage",
    "invalid_url",
    "invalid_key",
    "unknown_option",
    "missing_option",
    "invalid_option",
    "ignored_option",
    "conflicting_options",
}


def misuse(detail: str) -> errors.Invalid:
    return errors.Invalid("bad_usage", detail)


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except errors.PartitaError as error:
        status = BAD_USAGE if error.code in _USAGE_CODES else _EXIT_CODES.get(type(error), FAULT)
        typer.echo(plain(f"Error ({error.code}): {error.detail}"), err=True)
        raise typer.Exit(status) from None
    except BrokenPipeError:
        raise  # the reader has had enough, as `head` does, and Typer ends quietly
    except OSError as error:
        typer.echo(plain(f"Error (file_error): {error.filename or 'Output'}: {error.strerror}."), err=True)
        raise typer.Exit(FILE_ERROR) from None


def run(url: str | None, api_key: str | None, work: Callable[["AsyncClient"], Awaitable[None]]) -> None:
    """Ctrl-C cancels `work`, which stops the server's part of it too."""
    gc.disable()  # importing makes many objects and little garbage
    from partita.client import AsyncClient

    async def session() -> None:
        async with AsyncClient(url, api_key) if url else _local_client() as client:
            gc.freeze()
            gc.enable()
            await work(client)

    asyncio.run(session())


@asynccontextmanager
async def _local_client() -> AsyncIterator[Any]:
    """The app itself in place of a network, so that the answers are those of a server."""
    import httpx

    from partita.api.app import create_app
    from partita.cli.serve import read_settings
    from partita.client import AsyncClient

    # Keys guard the network; whoever can read the store has no need of one.
    app = create_app(read_settings({"api_key": None, "read_key": None, "drain_seconds": 0}))
    transport = httpx.ASGITransport(app)
    async with app.state.runtime.running(warm=False), AsyncClient("localhost", transport=transport) as client:
        yield client
