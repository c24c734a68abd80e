"""A short way for tiny JSON requests, whose work costs less than routing them and handing them to a thread would."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from fastapi import APIRouter
from fastapi.routing import APIRoute
from starlette.routing import get_route_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from partita.api.answers import clustering_fields, prediction_fields
from partita.api.options import parse_options
from partita.api.reading import read_limits
from partita.api.routers import cluster as cluster_routes
from partita.api.routers import predict as predict_routes
from partita.core.control import Control
from partita.errors import PartitaError
from partita.jobs import Runtime
from partita.model import Model, dump_json
from partita.operations.context import Context, Rows
from partita.operations.fit import fit
from partita.operations.predict import predict
from partita.schemas.fit import ClusterOptions
from partita.schemas.predict import PredictOptions
from partita.tables import Table, read_json_request

Fields = dict[str, Any]

# These hold the event loop for a millisecond or two at most.
TINY_BODY_BYTES = 2**15
TINY_PREDICTION = 2**19  # rows times centres times features
TINY_FIT_CELLS, TINY_FIT_K = 2**10, 8

_PREDICT_OPTIONS = {"top_n", "anomalies", "anomaly_threshold"}
_FIT_OPTIONS = {"k", "seed", "scale", "return_labels"}
_JSON = b"application/json"


def _route(router: APIRouter, name: str) -> APIRoute:
    return next(route for route in router.routes if isinstance(route, APIRoute) and route.name == name)


_PREDICT, _CLUSTER = _route(predict_routes.router, "predict"), _route(cluster_routes.router, "cluster")


class Shortcut:
    """It sits inside all other middleware, and leaves whatever is unusual, errors too, to the route itself."""

    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self._app, self._runtime = app, runtime
        self._limits = read_limits(runtime.settings, None)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._answerer(scope) if scope.get("method") == "POST" and _is_tiny_json(scope) else None
        if answer is None:
            return await self._app(scope, receive, send)
        message = await receive()
        while message.get("more_body"):
            start, message = message["body"], await receive()
            message = {**message, "body": start + message.get("body", b"")}
        fields = None
        # Other bytes could be gzip, which may unpack to any size.
        if message["type"] == "http.request" and message.get("body", b"")[:1] in (b"{", b"["):
            with suppress(PartitaError):
                options, table = read_json_request(message["body"], self._limits)
                fields = None if table is None else answer(table, options)
        if fields is None:
            return await self._app(scope, _replaying(message, receive), send)
        content = dump_json(fields)
        headers = [(b"content-length", b"%d" % len(content)), (b"content-type", _JSON)]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": content})

    def _answerer(self, scope: Scope) -> Callable[[Table, Fields], Fields | None] | None:
        path = get_route_path(scope)
        if not self._runtime.ready:
            return None
        if path == _CLUSTER.path:
            scope["route"] = _CLUSTER
            return self._cluster
        model = (match := _PREDICT.path_regex.match(path)) and self._runtime.store.cached_model(match["id"])
        if not model or not model.has_assigner:
            return None
        scope["route"] = _PREDICT
        return partial(self._predict, model)

    def _predict(self, model: Model, table: Table, given: Fields) -> Fields | None:
        work = table.n_rows * model.k * max(model.centers.shape[1], 16)
        if work > TINY_PREDICTION or not given.keys() <= _PREDICT_OPTIONS:
            return None
        options = parse_options(PredictOptions, (), given)
        return prediction_fields(model, predict(self._context(), model, Rows(table), options))

    def _cluster(self, table: Table, given: Fields) -> Fields | None:
        if table.matrix is None or table.matrix.size > TINY_FIT_CELLS or not given.keys() <= _FIT_OPTIONS:
            return None
        options = parse_options(ClusterOptions, (), given)
        if options.k == "auto" or options.k > TINY_FIT_K:
            return None
        return clustering_fields(fit(self._context(), Rows(table), options), options)

    def _context(self) -> Context:
        return Context(self._runtime.store, Control(), _reserve_nothing, self._runtime.settings.max_k)


def _is_tiny_json(scope: Scope) -> bool:
    headers = dict(scope["headers"])
    length = headers.get(b"content-length", b"")
    return (
        headers.get(b"content-type", b"").partition(b";")[0] == _JSON
        and headers.get(b"accept", _JSON) in (_JSON, b"*/*")
        and length.isdigit()
        and int(length) <= TINY_BODY_BYTES
        and b"transfer-encoding" not in headers
        and not scope["query_string"]
    )


def _replaying(message: Message, receive: Receive) -> Receive:
    waiting = [message]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


def _reserve_nothing(nbytes: int) -> None:
    pass
