"""Running steps on a connection, blocking or with asyncio. This is all that differs between the two clients."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, overload

import httpx

from partita import __version__
from partita.client.bodies import CHUNK_BYTES, Body
from partita.client.exchange import Request, Steps, T
from partita.errors import Invalid

P = ParamSpec("P")

CONNECT_SECONDS = 10.0
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Session:
    _connect: Callable[..., Any]

    def __init__(
        self,
        url: str = "http://localhost:8000",
        api_key: str | None = None,
        *,
        timeout: float | None = None,
        retries: int = 3,
        **http_options: Any,
    ) -> None:
        """`timeout` is the seconds to wait for an answer. `http_options`, such as `transport`, go to httpx."""
        address = _address(url)
        headers = {"User-Agent": f"partita/{__version__}"} | _authorization(api_key)
        defaults = {
            "timeout": httpx.Timeout(timeout, connect=timeout or CONNECT_SECONDS),
            "trust_env": address.host not in _LOOPBACK,  # rows meant for this machine never go to a proxy
        }
        self._http = self._connect(base_url=address, **defaults | http_options)
        self._http.headers.update(headers)
        self._retries = retries

    def _build(self, request: Request, stream: Callable[[Body], Any]) -> httpx.Request:
        headers, content = dict(request.headers), None
        if body := request.body:
            headers |= {"Content-Type": body.media_type, "Content-Length": str(body.size)}
            content = b"".join(body.chunks()) if body.size <= CHUNK_BYTES else stream(body)
        query = {name: value for name, value in request.query.items() if value is not None}
        return self._http.build_request(request.method, request.path, params=query, content=content, headers=headers)


class SyncSession(Session):
    _connect = httpx.Client

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[T]) -> T:
        resume: Callable[[Any], Request | float] = steps.send
        outcome: Any = None
        while True:
            try:
                step = resume(outcome)
            except StopIteration as done:
                return done.value
            try:
                resume, outcome = steps.send, self._perform(step)
            except BaseException as error:  # Ctrl-C too, so that the steps can tidy up
                resume, outcome = steps.throw, error

    def _perform(self, step: Request | float) -> Any:
        if isinstance(step, Request):
            return self._http.send(self._build(step, lambda body: body.chunks()))
        return time.sleep(step)


class AsyncSession(Session):
    _connect = httpx.AsyncClient

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, steps: Steps[T]) -> T:
        resume: Callable[[Any], Request | float] = steps.send
        outcome: Any = None
        while True:
            try:
                step = resume(outcome)
            except StopIteration as done:
                return done.value
            try:
                resume, outcome = steps.send, await self._perform(step)
            except (Exception, asyncio.CancelledError) as error:
                resume, outcome = steps.throw, error

    async def _perform(self, step: Request | float) -> Any:
        if isinstance(step, Request):
            return await self._http.send(self._build(step, _async_chunks))
        return await asyncio.sleep(step)


class operation(Generic[P, T]):
    """Makes steps a method: one that blocks on `Client`, and a coroutine function on `AsyncClient`."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        @wraps(steps)
        def blocking(session: SyncSession, /, *arguments: P.args, **options: P.kwargs) -> T:
            return session._run(steps(session, *arguments, **options))

        @wraps(steps)
        async def awaitable(session: AsyncSession, /, *arguments: P.args, **options: P.kwargs) -> T:
            return await session._run(steps(session, *arguments, **options))

        self._blocking, self._awaitable = blocking, awaitable

    @overload
    def __get__(self, session: SyncSession, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, session: AsyncSession, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, session: Session | None, owner: type) -> Any:
        method: Any = self._awaitable if issubclass(owner, AsyncSession) else self._blocking
        return method.__get__(session, owner)


async def _async_chunks(body: Body) -> AsyncIterator[bytes]:
    for chunk in body.chunks():
        yield chunk
        await asyncio.sleep(0)


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL as error:
        raise Invalid("invalid_url", f"The URL cannot be read: {error}") from None
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise Invalid("invalid_url", "Give the server's URL in the form http://HOST:PORT or https://HOST.")
    return address


def _authorization(api_key: str | None) -> dict[str, str]:
    if not api_key:
        return {}
    if not re.fullmatch("[!-~]+", api_key.strip()):  # httpx would quote the key in its complaint
        raise Invalid("invalid_key", "A key is printable ASCII characters, without spaces.")
    return {"Authorization": f"Bearer {api_key.strip()}"}
