"""An ID, a log line and metrics for each request, and a problem document when nothing else answers."""

import asyncio
import itertools
import logging
import re
import secrets
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from partita import logs
from partita.api.errors import problem_response
from partita.api.metrics import Metrics
from partita.api.middleware.headers import header
from partita.errors import PartitaError, Unavailable

logger = logging.getLogger(__name__)

ID_HEADER = b"x-request-id"
USABLE_ID = re.compile(rb"[\w.:=-]{1,128}")
UNLOGGED_ROUTES = frozenset({"/livez", "/readyz", "/metrics"})


class Observe:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics
        self._journal = logs.request_journal()
        self._ids = itertools.count(secrets.randbits(63) | 1 << 63)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 0
        request_id = header(scope, ID_HEADER)
        if request_id is None or not USABLE_ID.fullmatch(request_id):
            request_id = b"%x" % next(self._ids)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (ID_HEADER, request_id)]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except asyncio.CancelledError:
            if not status:
                stopping = Unavailable("stopping", "The server stopped before the work was done. Try again.")
                await problem_response(stopping)(scope, receive, send_with_id)
            raise
        except Exception:
            if status:
                raise
            logger.exception("A request failed unexpectedly.", extra={"request_id": request_id.decode()})
            fault = PartitaError("internal_error", "Partita has a fault; the server's log has the trace.")
            await problem_response(fault)(scope, receive, send_with_id)
        finally:
            self._record(scope, request_id, status, time.perf_counter() - started)

    def _record(self, scope: Scope, request_id: bytes, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.count(scope["method"], route, status, seconds)
        if self._journal and route not in UNLOGGED_ROUTES:
            fields = {
                "request_id": request_id.decode(),
                "method": scope["method"],
                "path": scope["path"][:200],
                "status": status,
                "ms": int(seconds * 1e6) / 1000,
            }
            self._journal.write("info", "request", fields)
