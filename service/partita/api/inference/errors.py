"""The protocol's `error` field."""

import orjson
from starlette.datastructures import MutableHeaders
from starlette.routing import get_route_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from partita.api.errors import PROBLEM_JSON


class AddErrorField:
    """Repeats a problem's `detail` as `error` under /v2. It is the outermost middleware, so that it sees them all."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if "/v2" not in scope.get("path", ""):
            return await self._app(scope, receive, send)
        start: Message | None = None

        async def send_with_field(message: Message) -> None:
            nonlocal start
            if message["type"] == "http.response.start" and _is_protocol_error(scope, message):
                start = message
                return
            if start is not None:
                problem = orjson.loads(message["body"])
                message["body"] = orjson.dumps(problem | {"error": problem["detail"]})
                MutableHeaders(scope=start)["content-length"] = str(len(message["body"]))
                await send(start)
            await send(message)

        return await self._app(scope, receive, send_with_field)


def _is_protocol_error(scope: Scope, start: Message) -> bool:
    """By now the path prefix is known."""
    is_problem = (b"content-type", PROBLEM_JSON.encode()) in start["headers"]
    return is_problem and f"{get_route_path(scope)}/".startswith("/v2/")
