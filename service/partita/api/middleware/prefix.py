"""Serving under a proxy's path prefix, whether or not the proxy strips it."""

from starlette.types import ASGIApp, Receive, Scope, Send


class PathPrefix:
    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"]
            if path == self._prefix:
                path = "/"
            scope["path"] = path if path.startswith(f"{self._prefix}/") else self._prefix + path
            scope["root_path"] = self._prefix
        await self._app(scope, receive, send)
