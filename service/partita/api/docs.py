"""Swagger UI's page. Its script and styles are served from this package's dependencies, so it works offline."""

from fastapi import APIRouter, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse, RedirectResponse

ASSETS = "/docs/assets"

# A fit has some forty parameters, which would push its example and the Execute button four screens down.
_STYLE = b"<style>.swagger-ui .parameters-container { max-height: 24em; overflow-y: auto }</style>"

router = APIRouter(include_in_schema=False)


@router.get("/")
async def to_docs(request: Request) -> RedirectResponse:
    return RedirectResponse(request.scope.get("root_path", "") + "/docs")


@router.get("/docs")
async def docs(request: Request) -> HTMLResponse:
    root = request.scope.get("root_path", "")
    page = get_swagger_ui_html(
        title="Partita",
        openapi_url=f"{root}/openapi.json",
        swagger_js_url=f"{root}{ASSETS}/swagger-ui-bundle.js",
        swagger_css_url=f"{root}{ASSETS}/swagger-ui.css",
        swagger_favicon_url=f"{root}{ASSETS}/favicon.png",
        swagger_ui_parameters={"tryItOutEnabled": True, "displayRequestDuration": True, "validatorUrl": None},
    )
    return HTMLResponse(bytes(page.body).replace(b"</head>", _STYLE + b"</head>"))
