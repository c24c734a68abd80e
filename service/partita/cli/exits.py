"""From an error to a line on standard error and an exit code."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from partita import errors
from partita.cli.text import note

FAULT, BAD_USAGE, UNAVAILABLE, REFUSED, NOT_FOUND, NO_ACCESS, FILE_ERROR = range(1, 8)
INTERRUPTED = 130

_BY_CLASS: dict[type[Exception], int] = {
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
# These come before the class. A wrong URL must not pass for a missing model.
_BY_CODE = {
    "bad_usage": BAD_USAGE,
    "invalid_url": BAD_USAGE,
    "invalid_key": BAD_USAGE,
    "unknown_option": BAD_USAGE,
    "missing_option": BAD_USAGE,
    "invalid_option": BAD_USAGE,
    "ignored_option": BAD_USAGE,
    "conflicting_options": BAD_USAGE,
    "not_found": BAD_USAGE,
    "unexpected_answer": UNAVAILABLE,
}
# The server's own words are about HTTP headers.
_DETAILS = {"missing_key": "The server needs a key. Set PARTITA_API_KEY, or give --api-key."}


def misuse(detail: str) -> errors.Invalid:
    return errors.Invalid("bad_usage", detail)


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except errors.PartitaError as error:
        note(f"Error ({error.code}): {_DETAILS.get(error.code, error.detail)}")
        raise typer.Exit(_BY_CODE.get(error.code) or _BY_CLASS.get(type(error), FAULT)) from None
    except BrokenPipeError:
        raise  # the reader has had enough, as `head` does, and Typer ends quietly
    except OSError as error:
        note(f"Error (file_error): {error.filename or 'Output'}: {error.strerror}.")
        raise typer.Exit(FILE_ERROR) from None
