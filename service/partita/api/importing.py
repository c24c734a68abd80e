"""Receiving an exported model."""

from fastapi import Request, Response

from partita.api import examples
from partita.api.answers import created_response
from partita.api.calls import context_of, runtime_of, with_upload
from partita.api.describe import FILE_FORM, query_parameters
from partita.api.negotiation import MEDIA_TYPES
from partita.api.options import parse_options
from partita.api.upload import receive_upload
from partita.errors import TooLarge
from partita.jobs import Work
from partita.operations.transfer import import_model
from partita.schemas.fit import NamingOptions

IMPORT_REQUEST = {
    "parameters": query_parameters(NamingOptions),
    "requestBody": {
        "required": True,
        "content": {
            MEDIA_TYPES["json"]: {
                "schema": {"$ref": "#/components/schemas/ModelDocument"},
                "examples": examples.IMPORT,
            },
            "multipart/form-data": {"schema": FILE_FORM},
        },
    },
}


async def receive_model(request: Request) -> Response:
    runtime = runtime_of(request)
    upload = await receive_upload(request, runtime)

    def task(work: Work) -> Response:
        if upload.size > (limit := runtime.settings.max_json_bytes):
            raise TooLarge("body_too_large", f"A model may be {limit} bytes at most (PARTITA_MAX_JSON_BYTES).")
        options = parse_options(NamingOptions, [*request.query_params.multi_items(), *upload.fields], {})
        model = import_model(context_of(runtime, work), upload.head(upload.size), options)
        return created_response(request, model, None)

    return await with_upload(request, upload, task)
