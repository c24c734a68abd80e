"""What every request passes through. All of it is plain ASGI, which costs microseconds."""

from fastapi import FastAPI

from partita.api.metrics import Metrics
from partita.api.middleware.body_limit import LimitBody
from partita.api.middleware.keys import RequireKey
from partita.api.middleware.observe import Observe
from partita.api.middleware.origins import RefuseForeign
from partita.api.middleware.prefix import PathPrefix
from partita.settings import Settings


def install(app: FastAPI, settings: Settings) -> None:
    """Add the middleware, from the innermost to the outermost."""
    app.state.metrics = Metrics()
    app.add_middleware(LimitBody, max_bytes=settings.max_body_bytes, max_json_bytes=settings.max_json_bytes)
    if settings.api_key or settings.read_key:
        app.add_middleware(RequireKey, api_key=settings.api_key, read_key=settings.read_key)
    else:
        any_host = settings.no_auth and not settings.allowed_hosts
        app.add_middleware(RefuseForeign, names=(settings.host, *settings.allowed_hosts), any_host=any_host)
    if settings.root_path:
        app.add_middleware(PathPrefix, prefix=settings.root_path)
    app.add_middleware(Observe, metrics=app.state.metrics)
