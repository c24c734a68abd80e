"""The application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline

from partita import __version__
from partita.api import middleware, spec
from partita.api.errors import install_handlers
from partita.api.fitting import FIT_JOB, fit_job
from partita.api.inference.errors import AddErrorField
from partita.api.label_job import LABEL_JOB, label_job
from partita.api.routers import cluster, datasets, inference, jobs, models, predict, probes, views
from partita.api.shortcut import Shortcut
from partita.jobs import Runtime
from partita.settings import Settings

DESCRIPTION = """k-means and k-medoids clustering. Send rows as JSON or as a file, and get centres, labels and SSE.

Start with **POST /v1/models**: its first example makes the model that the other examples use. To upload a file, choose
`multipart/form-data` beside *Request body* and fill in `k` above it."""

TAGS = {
    "models": "Fit, keep and move models.",
    "predict": "Use a model on new rows.",
    "views": "See a model: its clusters in words, plots and a report.",
    "cluster": "Fit without keeping anything.",
    "datasets": "Upload a table once, and use it many times by its `dataset_id`.",
    "jobs": "Fits that run in the background, asked for with `Prefer: respond-async`.",
    "inference": "The Open Inference Protocol (KServe v2), for existing inference clients.",
    "health": "Probes and metrics.",
}


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    app = bare_app()
    app.state.runtime = Runtime(
        settings,
        {
            FIT_JOB: lambda *job: fit_job(app.state.runtime, *job),
            LABEL_JOB: lambda *job: label_job(app.state.runtime, *job),
        },
    )
    app.add_middleware(Shortcut, app.state.runtime)
    middleware.install(app, settings)
    app.add_middleware(AddErrorField)
    return app


def bare_app() -> FastAPI:
    """The routes and their description, with no store behind them."""
    app = FastAPIOffline(
        title="Partita",
        version=__version__,
        description=DESCRIPTION,
        license_info={"name": "MIT", "identifier": "MIT"},
        openapi_tags=[{"name": name, "description": description} for name, description in TAGS.items()],
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"tryItOutEnabled": True, "displayRequestDuration": True, "validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        redirect_slashes=False,
        # Its spans and logs could carry row data, and asking whether it is on costs time in every request.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        lifespan=_lifespan,
    )
    for resource in (models, predict, views, cluster, datasets, jobs, inference, probes):
        app.include_router(resource.router)
    app.add_route("/", _to_docs, include_in_schema=False)
    install_handlers(app)
    generate = app.openapi
    app.openapi = lambda: spec.complete(generate())  # type: ignore[method-assign]
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with app.state.runtime.running():
        yield


async def _to_docs(request: Request) -> RedirectResponse:
    return RedirectResponse(request.scope.get("root_path", "") + "/docs")
