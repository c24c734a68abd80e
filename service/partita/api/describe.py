"""OpenAPI for the routes that read their own bodies, and so are not described by FastAPI."""

from typing import Any

from partita.api.answers import MODEL_HEADER, WARNINGS_HEADER
from partita.api.examples import Examples
from partita.api.negotiation import MEDIA_TYPES
from partita.schemas.common import Options

_BINARY = {"type": "string", "format": "binary"}
_DATA = {
    "description": "The rows: a list of lists, a list of objects keyed by column name, or a flat list (one column).",
    "type": "array",
    "items": {},
}
FILE_FORM = {
    "title": "FileForm",
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": _BINARY | {"description": "Rows may be CSV, TSV, JSON, JSON Lines, Parquet, Arrow, npy or xlsx."}
    },
}

LOCATION = {"headers": {"Location": {"description": "Where to find it again.", "schema": {"type": "string"}}}}


def takes_rows(schema: type[Options], examples: Examples) -> dict[str, Any]:
    """The `openapi_extra` of a route whose rows and options come in any of the usual ways."""
    described = schema.model_json_schema()
    title = schema.__name__.replace("Options", "Request")
    body = described | {"title": title, "properties": {"data": _DATA} | described["properties"]}
    content = {
        MEDIA_TYPES["json"]: {"schema": body, "examples": examples},
        "multipart/form-data": {"schema": FILE_FORM},
        "application/octet-stream": {"schema": _BINARY},
    }
    description = (
        "JSON with the rows in `data` and options beside them, or a file with options in the query string. "
        "A raw body may be in any format that the form's `file` may, under its own type too, such as `text/csv`."
    )
    return {
        "parameters": query_parameters(schema),
        "requestBody": {"required": True, "description": description, "content": content},
    }


def query_parameters(schema: type[Options]) -> list[dict[str, Any]]:
    return [_parameter(name, field) for name, field in schema.model_json_schema()["properties"].items()]


def also_as(*formats: str) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that can answer with files too."""
    headers = {
        WARNINGS_HEADER: {"description": "With a file: the codes of any warnings.", "schema": {"type": "string"}},
        MODEL_HEADER: {"description": "With a file: the model that labelled it.", "schema": {"type": "string"}},
    }
    content = {MEDIA_TYPES[format]: {"schema": _BINARY} for format in formats if format != "json"}
    return {200: {"description": "JSON, or the file that `Accept` asks for.", "content": content, "headers": headers}}


def _parameter(name: str, field: dict[str, Any]) -> dict[str, Any]:
    # A query string has no null, and holds nested lists as JSON text.
    choices = [choice for choice in field.get("anyOf", [field]) if choice.get("type") != "null"]
    schema = choices[0] if len(choices) == 1 else {"anyOf": choices}
    schema = {key: value for key, value in schema.items() if key not in ("title", "description")}
    description = field.get("description", "")
    if name == "init_centers":
        schema, description = {"type": "string"}, f"{description} As JSON, such as `[[0,0],[5,5]]`."
    elif name == "na_values":
        schema = schema | {"items": {"type": "string"}}
    return {"name": name, "in": "query", "required": False, "description": description, "schema": schema}
