"""A short way to `predict`. For one row, FastAPI's routing and dependencies would cost more than the work."""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.routing import get_route_path
from starlette.types import ASGIApp, Receive, Scope, Send

from partita.api.errors import problem_response
from partita.api.parameters import find_model
from partita.api.routers import predict
from partita.errors import PartitaError

_ROUTE = next(route for route in predict.router.routes if isinstance(route, APIRoute) and route.name == "predict")


class PredictShortcut:
    """Calls the route's own handler, so the two ways cannot differ. It sits inside all other middleware."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not (match := _ROUTE.path_regex.match(get_route_path(scope))):
            return await self._app(scope, receive, send)
        scope["route"] = _ROUTE
        request = Request(scope, receive)
        try:
            response = await predict.predict(request, await find_model(request, match["id"]))
        except PartitaError as error:
            response = problem_response(error)
        return await response(scope, receive, send)
