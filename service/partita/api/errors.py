"""Errors as RFC 9457 problem documents."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from partita import errors
from partita.errors import PartitaError
from partita.schemas.problem import Problem
from partita.schemas.validation import explain

PROBLEM_JSON = "application/problem+json"
MAX_DETAIL_BYTES = 1500
RETRY_AFTER_SECONDS = 1

STATUS: dict[type[PartitaError], int] = {
    errors.Unreadable: 400,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Canceled: 409,
    errors.TooLarge: 413,
    errors.Unsupported: 415,
    errors.Invalid: 422,
    errors.Busy: 429,
    errors.Unavailable: 503,
    errors.StorageFull: 507,
}
# Spelt out, since Python's phrases for 413 and 422 change with its version.
TITLES = {status.value: status.phrase for status in HTTPStatus} | {
    413: "Content Too Large",
    422: "Unprocessable Content",
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": str(RETRY_AFTER_SECONDS)},
    503: {"Retry-After": str(RETRY_AFTER_SECONDS)},
}


def problem_document(error: PartitaError) -> dict[str, Any]:
    status = next((STATUS[kind] for kind in type(error).__mro__ if kind in STATUS), 500)
    return _document(status, error.code, error.detail)


def problem_response(error: PartitaError) -> Response:
    document = problem_document(error)
    return _response(document, _HEADERS.get(document["status"]))


def install_handlers(app: FastAPI) -> None:
    @app.exception_handler(PartitaError)
    async def refused(request: Request, error: PartitaError) -> Response:
        return problem_response(error)

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(request: Request, error: RequestValidationError) -> Response:
        # The first part of a location is "query", "path" or "header".
        return problem_response(explain([item | {"loc": item["loc"][1:]} for item in error.errors()]))

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        code = TITLES[error.status_code].lower().replace(" ", "_")
        detail = f"{error.detail}: {request.method} {request.scope['path']}. The routes are listed at /docs."
        return _response(_document(error.status_code, code, detail), error.headers)


def _document(status: int, code: str, detail: str) -> dict[str, Any]:
    return Problem(title=TITLES[status], status=status, code=code, detail=_bounded(detail)).model_dump()


def _response(document: dict[str, Any], headers: Mapping[str, str] | None) -> Response:
    return Response(orjson.dumps(document), document["status"], headers, PROBLEM_JSON)


def _bounded(detail: str) -> str:
    """Details quote the caller's input, which may be huge or no valid text."""
    encoded = re.sub(r"[\x00-\x1f]", " ", detail[: MAX_DETAIL_BYTES + 1]).encode(errors="replace")
    return encoded[:MAX_DETAIL_BYTES].decode(errors="ignore") + ("…" if len(encoded) > MAX_DETAIL_BYTES else "")
