"""Bearer keys. Whatever is not listed here needs the full key."""

import re
from hmac import compare_digest

from pydantic import SecretStr
from starlette.types import ASGIApp, Receive, Scope, Send

from partita.api.errors import problem_response
from partita.api.middleware.headers import header
from partita.errors import Forbidden, PartitaError, Unauthorized

PUBLIC = re.compile(r"/(|livez|readyz|v2/health/(live|ready)|openapi\.json|docs|docs/assets/[^/]+)")
PREDICTING = re.compile(r"/v1/models/[^/]+/(predict|assign|evaluate)|/v2/models/[^/]+(/versions/[^/]+)?/infer")
READ_ONLY = "partita.read_only"  # set in the scope of a request that came with the read key


class RequireKey:
    def __init__(self, app: ASGIApp, api_key: SecretStr | None, read_key: SecretStr | None) -> None:
        self._app = app
        self._api_key, self._read_key = (key.get_secret_value().encode() if key else b"" for key in (api_key, read_key))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (problem_response(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> PartitaError | None:
        scheme, _, key = (header(scope, b"authorization") or b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        if key and compare_digest(key, self._api_key):
            return None
        path, reads = scope["path"].removeprefix(scope.get("root_path", "")), scope["method"] in ("GET", "HEAD")
        if reads and PUBLIC.fullmatch(path):
            return None
        if not key:
            return Unauthorized("missing_key", "Send the API key in the header `Authorization: Bearer KEY`.")
        if not compare_digest(key, self._read_key):
            return Unauthorized("wrong_key", "This is not one of the server's keys.")
        scope[READ_ONLY] = True
        if reads or (scope["method"] == "POST" and PREDICTING.fullmatch(path)):
            return None
        return Forbidden("read_only_key", "This key can only read and predict. Use the full API key.")
