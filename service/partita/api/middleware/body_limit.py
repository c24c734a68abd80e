"""The limit on a body as it arrives. The readers hold the same limit after decompression."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from partita.api.errors import problem_response
from partita.api.middleware.headers import header
from partita.errors import TooLarge


class LimitBody:
    def __init__(self, app: ASGIApp, limit: int) -> None:
        self._app, self._limit = app, limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            length = header(scope, b"content-length")
            if length is None or not length.isdigit():
                receive = self._counting(receive)
            elif int(length) > self._limit:
                return await problem_response(self._refusal())(scope, receive, send)
        return await self._app(scope, receive, send)

    def _counting(self, receive: Receive) -> Receive:
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._limit:
                raise self._refusal()
            return message

        return counted

    def _refusal(self) -> TooLarge:
        detail = f"The body is over the limit of {self._limit:,} bytes. Send less, or raise PARTITA_MAX_BODY_BYTES."
        return TooLarge("body_too_large", detail)
