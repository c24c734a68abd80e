"""A short way for tiny JSON predicts, whose work costs less than routing them and handing them to a thread would."""

from contextlib import suppress
from itertools import chain
from typing import Any

import orjson
from fastapi.routing import APIRoute
from starlette.routing import get_route_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from partita.api.answers import prediction_fields
from partita.api.options import parse_options
from partita.api.reading import read_limits
from partita.api.routers.predict import router
from partita.core.control import Control
from partita.errors import PartitaError
from partita.jobs import Runtime
from partita.model import Model, dump_json
from partita.operations.context import Context, Rows
from partita.operations.predict import predict
from partita.schemas.predict import PredictOptions
from partita.tables import read_json_request

# These hold the event loop for a millisecond or two at most.
TINY_BODY_BYTES = 2**15
TINY_PREDICTION = 2**19  # rows times centres times features
TINY_COLUMNS = 32  # unless all are numbers, each column is read on its own

_KEYS = {"data", "top_n", "anomalies", "anomaly_threshold"}
_NUMBERS = {int, float, type(None)}
_JSON = b"application/json"
_PREDICT = next(route for route in router.routes if isinstance(route, APIRoute) and route.name == "predict")


class Shortcut:
    """It sits inside all other middleware, and leaves whatever is unusual, errors too, to the route itself."""

    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self._app, self._runtime = app, runtime
        self._limits = read_limits(runtime.settings, None)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        model = self._model(scope) if scope.get("method") == "POST" and _is_tiny_json(scope) else None
        if model is None:
            return await self._app(scope, receive, send)
        message = await receive()
        while message.get("more_body"):
            start, message = message["body"], await receive()
            message = {**message, "body": start + message.get("body", b"")}
        fields = None
        if message["type"] == "http.request":
            with suppress(PartitaError, orjson.JSONDecodeError):
                fields = self._predict(model, message.get("body", b""))
        if fields is None:
            return await self._app(scope, _replaying(message, receive), send)
        content = dump_json(fields)
        headers = [(b"content-length", b"%d" % len(content)), (b"content-type", _JSON)]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": content})

    def _model(self, scope: Scope) -> Model | None:
        match = self._runtime.ready and _PREDICT.path_regex.match(get_route_path(scope))
        model = self._runtime.store.cached_model(match["id"]) if match else None
        if not model or not model.has_assigner:
            return None
        scope["route"] = _PREDICT
        return model

    def _predict(self, model: Model, body: bytes) -> dict[str, Any] | None:
        document = orjson.loads(body)
        if not isinstance(document, dict) or not document.keys() <= _KEYS or not _is_quick(document.get("data"), model):
            return None
        given, table = read_json_request(body, self._limits)
        assert table is not None
        context = Context(self._runtime.store, Control(), _reserve_nothing, self._runtime.settings.max_k)
        return prediction_fields(model, predict(context, model, Rows(table), parse_options(PredictOptions, (), given)))


def _is_quick(rows: Any, model: Model) -> bool:
    """Whether reading and labelling these rows is a tiny job. Few bytes can still make thousands of columns."""
    if not isinstance(rows, list) or len(rows) * model.k * max(model.centers.shape[1], 16) > TINY_PREDICTION:
        return False
    shapes = set(map(type, rows))
    if shapes == {dict}:
        width, cells = len(set().union(*rows)), chain.from_iterable(map(dict.values, rows))
    elif shapes == {list}:
        width, cells = len(rows[0]), chain.from_iterable(rows)
    else:
        return shapes <= _NUMBERS
    if width <= TINY_COLUMNS:
        return True
    is_matrix = width == model.plan.width and sum(map(len, rows)) == width * len(rows) and model.plan.is_numeric.all()
    return bool(is_matrix) and set(map(type, cells)) <= _NUMBERS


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
