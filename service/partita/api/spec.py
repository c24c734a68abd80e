"""The parts of the OpenAPI document that all routes share."""

from typing import Any

from partita.api.errors import PROBLEM_JSON
from partita.schemas.problem import Problem

Document = dict[str, Any]

_COMPONENTS = "#/components/schemas/"
_OPEN_PATHS = ("/livez", "/readyz", "/v2/health/live", "/v2/health/ready")
_ERRORS = {
    400: "The body cannot be read.",
    401: "The key is missing or wrong.",
    403: "The key, host or origin may not do this.",
    404: "There is no such model, dataset or job.",
    409: "The request contradicts an earlier one, or the state of the resource.",
    413: "A size limit is passed.",
    415: "The format is not one that Partita reads.",
    422: "The rows or options cannot be used.",
    429: "There is no room for the work now. Try again after `Retry-After` seconds.",
    503: "The service is starting or stopping, or its store is out of reach.",
    507: "The store is full; what it holds is unharmed.",
}


def complete(document: Document) -> Document:
    """Add what holds for every route: problem documents as errors, and the bearer key. It may be done twice."""
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    schemas["Problem"] = Problem.model_json_schema()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            _name_bodies(operation, schemas)
            _add_errors(path, method, operation)
            if path in _OPEN_PATHS:
                operation["security"] = []
    description = "Needed unless the server listens only on loopback with no key set."
    document["components"]["securitySchemes"] = {
        "key": {"type": "http", "scheme": "bearer", "description": description}
    }
    document["security"] = [{"key": []}, {}]
    return document


def _name_bodies(operation: Document, schemas: Document) -> None:
    """Client generators name their classes after components."""
    for content in operation.get("requestBody", {}).get("content", {}).values():
        if title := content["schema"].get("title"):
            schemas[title], content["schema"] = content["schema"], {"$ref": _COMPONENTS + title}


def _add_errors(path: str, method: str, operation: Document) -> None:
    statuses = {403, 503} if path in _OPEN_PATHS else {401, 403, 429, 503}
    if "{" in path:
        statuses |= {404}
    if "parameters" in operation:
        statuses |= {422}
    if "requestBody" in operation:
        statuses |= {400, 404, 413, 415, 422}
    if method != "get":
        statuses |= {409, 507}
    problem = {PROBLEM_JSON: {"schema": {"$ref": _COMPONENTS + "Problem"}}}
    errors = {str(status): {"description": _ERRORS[status], "content": problem} for status in statuses}
    operation["responses"] = dict(sorted((operation["responses"] | errors).items()))
