"""The limits on a body as it arrives. The readers hold the same limits after decompression."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from partita.api.errors import problem_response
from partita.api.middleware.headers import header
from partita.errors import TooLarge


class LimitBody:
    def __init__(self, app: ASGIApp, max_bytes: int, max_json_bytes: int) -> None:
        self._app, self._max_bytes, self._max_json_bytes = app, max_bytes, max_json_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            length = header(scope, b"content-length")
            if length is None or not length.isdigit():
                receive = self._counting(scope, receive)
            elif refusal := self._refusal(scope, int(length)):
                return await problem_response(refusal)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _counting(self, scope: Scope, receive: Receive) -> Receive:
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if refusal := self._refusal(scope, received):
                raise refusal
            return message

        return counted

    def _refusal(self, scope: Scope, size: int) -> TooLarge | None:
        if size > self._max_bytes:
            advice = "Send less, or raise PARTITA_MAX_BODY_BYTES."
            return TooLarge("body_too_large", f"The body is over the limit of {self._max_bytes:,} bytes. {advice}")
        if size > self._max_json_bytes and _is_all_json(scope):
            advice = "Send rows in a binary format or as CSV, or raise PARTITA_MAX_JSON_BYTES."
            return TooLarge("json_too_large", f"JSON may be {self._max_json_bytes:,} bytes long. {advice}")
        return None


def _is_all_json(scope: Scope) -> bool:
    media_type = (header(scope, b"content-type") or b"").partition(b";")[0].strip().lower()
    has_binary_tensors = header(scope, b"inference-header-content-length") is not None
    return media_type == b"application/json" and not has_binary_tensors
