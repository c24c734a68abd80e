"""From a received body and the query string to validated options and a table."""

from typing import Any

from fastapi import Request

from partita.api.negotiation import JSON
from partita.api.options import SomeOptions, parse_options
from partita.api.upload import Upload
from partita.errors import Unsupported
from partita.operations.features import missing_texts
from partita.operations.fit_rules import refuse_if_set
from partita.schemas.rows import FileOptions
from partita.settings import Settings
from partita.tables import ReadLimits, ReadOptions, Table, looks_like_json, read_json_request, read_table

_CURL_DEFAULT = "application/x-www-form-urlencoded"
_UNTYPED = ("", _CURL_DEFAULT, "text/plain", "application/octet-stream")
_FILE_ONLY = ("delimiter", "decimal", "encoding", "header", "sheet")
_HEAD_BYTES = 2**16


def read_request(
    request: Request, upload: Upload, schema: type[SomeOptions], settings: Settings
) -> tuple[SomeOptions, Table | None]:
    """`schema` is a kind of `FileOptions`."""
    limits = ReadLimits(
        max_cells=settings.max_cells, max_bytes=settings.max_body_bytes, max_json_bytes=settings.max_json_bytes
    )
    texts = [*request.query_params.multi_items(), *upload.fields] if request.scope["query_string"] else upload.fields
    if upload.size and not is_json_request(upload):
        options = parse_options(schema, texts, {})
        assert isinstance(options, FileOptions)
        _refuse_stripped_newlines(upload)
        return options, read_table(upload.source, upload.media_type, upload.filename, _read_options(options), limits)
    body: dict[str, Any]
    body, table = read_json_request(upload.source, limits) if upload.size else ({}, None)
    options = parse_options(schema, texts, body)
    if upload.size or not upload.is_form:
        refuse_if_set(options, _FILE_ONLY, "it says how to read a file, and this request has none")
    return options, table


def is_json_request(upload: Upload) -> bool:
    """Whether the body may hold options beside the rows. A form's file holds only rows."""
    if upload.is_form:
        return False
    return upload.media_type == JSON or (upload.media_type in _UNTYPED and looks_like_json(upload.head(_HEAD_BYTES)))


def reading_memory(upload: Upload) -> int:
    """About the peak of parsing it. Arrays are used where they lie, and JSON is the costliest form."""
    head = upload.head(64)
    if head.startswith((b"\x93NUMPY", b"ARROW1")):
        return upload.size
    return upload.size * (9 if head.lstrip().startswith((b"{", b"[", b"\x1f\x8b", b"PK")) else 4)


def _read_options(options: FileOptions) -> ReadOptions:
    delimiter = "\t" if options.delimiter in ("tab", "\\t") else options.delimiter
    return ReadOptions(
        delimiter, options.decimal, options.encoding, options.header, options.sheet, missing_texts(options)
    )


def _refuse_stripped_newlines(upload: Upload) -> None:
    """`curl -d @file` joins a file's lines into one, which could pass for a single long row."""
    if upload.media_type != _CURL_DEFAULT:
        return
    head = upload.head(_HEAD_BYTES)
    if b"\n" not in head and b"\r" not in head and b"\0" not in head:
        raise Unsupported(
            "unsupported_media_type",
            "The body is one line with no Content-Type of its own. Send JSON with "
            "-H 'Content-Type: application/json', and a file with --data-binary @PATH or -F file=@PATH; "
            "`curl -d` strips line ends.",
        )
