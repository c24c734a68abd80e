"""Health and metrics."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from partita import __version__
from partita.errors import Unavailable
from partita.jobs import Runtime
from partita.schemas.probes import Liveness, Readiness

router = APIRouter(tags=["health"])

METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@router.get("/livez")
async def live() -> Liveness:
    """Answers whenever the process does, also while the kernels compile."""
    return Liveness(status="alive")


@router.get("/readyz")
async def ready(request: Request) -> Readiness:
    """Ready means that no request will wait for a compiler.

    A database outage does not end readiness, because models in memory keep predicting.
    """
    runtime: Runtime = request.app.state.runtime
    if runtime.draining:
        raise Unavailable("stopping", "The server is finishing its work before it stops.")
    if not runtime.ready:
        raise Unavailable("starting", "The kernels are still being compiled. Try again shortly.")
    store = "reachable" if runtime.store_reachable else "unreachable"
    return Readiness.model_validate({"status": "ready", "store": store, "version": __version__})


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> PlainTextResponse:
    """Request counts and times, memory and jobs, in Prometheus's text format."""
    return PlainTextResponse(request.app.state.metrics.render(request.app.state.runtime), media_type=METRICS_TYPE)
