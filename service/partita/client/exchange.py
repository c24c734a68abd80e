"""One request with its retries, written as steps that do no I/O themselves, so that both clients can run them."""

import random
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError

from partita import errors
from partita.client.bodies import Body
from partita.errors import PartitaError, Unavailable
from partita.schemas.problem import Problem

T = TypeVar("T")

ERRORS: dict[int, type[PartitaError]] = {
    400: errors.Unreadable,
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    415: errors.Unsupported,
    422: errors.Invalid,
    429: errors.Busy,
    502: errors.Unavailable,
    503: errors.Unavailable,
    504: errors.Unavailable,
    507: errors.StorageFull,
}
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30.0

_NEVER_ARRIVED = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, Any] = field(default_factory=dict)
    body: Body | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    repeatable: bool = True  # whether doing it twice has the effect of doing it once


# Steps yield a request to get its response, or a number to pause for that many seconds.
Steps = Generator[Request | float, Any, T]


def exchange(request: Request, retries: int) -> Steps[httpx.Response]:
    """The successful response. A request that may already have had its effect is sent again only if `repeatable`."""
    for attempt in count():
        pause = FIRST_PAUSE_SECONDS * 2 ** min(attempt, 10)
        try:
            response: httpx.Response = yield request
        except httpx.RequestError as cause:
            error: PartitaError = _no_answer(cause)
            # The caller's own timeout is a limit on waiting, which a retry would multiply.
            again = isinstance(cause, _NEVER_ARRIVED) or (
                request.repeatable and not isinstance(cause, httpx.TimeoutException)
            )
        else:
            if response.is_success:
                return response
            error = _refusal(response)
            again = isinstance(error, errors.Busy) or (request.repeatable and isinstance(error, Unavailable))
            if (asked := response.headers.get("retry-after", "")).isdecimal():
                pause = max(pause, int(asked))
        if not again or attempt >= retries:
            break
        yield min(pause, LONGEST_PAUSE_SECONDS) * random.uniform(1, 1.25)
    raise error


def error_of(problem: Problem) -> PartitaError:
    return ERRORS.get(problem.status, PartitaError)(problem.code, problem.detail)


def _refusal(response: httpx.Response) -> PartitaError:
    try:
        return error_of(Problem.model_validate_json(response.content))
    except ValidationError:
        return unexpected(response)


def unexpected(response: httpx.Response) -> PartitaError:
    """For an answer from a proxy, or from some other service."""
    detail = f"{_origin(response.url)} answered {response.status_code} {response.reason_phrase}, not as Partita does."
    return ERRORS.get(response.status_code, PartitaError)("unexpected_answer", f"{detail} Check the URL.")


def _no_answer(cause: httpx.RequestError) -> Unavailable:
    error = Unavailable("no_answer", f"No answer from {_origin(cause.request.url)}: {str(cause) or 'timed out'}")
    error.__cause__ = cause
    return error


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"
