"""Without a key, any page in the user's browser could call the server. `Host` and `Origin` give such calls away."""

import re
from collections.abc import Iterable

from starlette.types import ASGIApp, Receive, Scope, Send

from partita.api.errors import problem_response
from partita.api.middleware.headers import header
from partita.errors import Forbidden

LOOPBACK = ("localhost", "127.0.0.1", "::1")
ADVICE = "Set an API key, or add the name to PARTITA_ALLOWED_HOSTS."


class RefuseForeign:
    def __init__(self, app: ASGIApp, names: Iterable[str], any_host: bool) -> None:
        self._app, self._any_host = app, any_host
        choices = "|".join(re.escape(f"[{name}]" if name.count(":") > 1 else name) for name in (*LOOPBACK, *names))
        self._is_known = re.compile(rf"({choices})(:\d+)?".encode(), re.IGNORECASE).fullmatch

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (problem_response(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Forbidden | None:
        host, origin = header(scope, b"host"), header(scope, b"origin")
        if host is not None and not (self._any_host or self._is_known(host)):
            return Forbidden("foreign_host", f"Without a key, the server does not answer to this Host. {ADVICE}")
        if origin is not None:
            site = origin.partition(b"://")[2]
            if site != host and not self._is_known(site):
                return Forbidden("foreign_origin", f"Without a key, the server refuses this Origin. {ADVICE}")
        return None
