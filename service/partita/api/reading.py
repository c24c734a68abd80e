"""From a received body and the query string to validated options and a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from fastapi import Request

from partita.api.negotiation import JSON
from partita.api.options import SomeOptions, parse_options
from partita.api.upload import Upload
from partita.errors import Invalid, TooLarge, Unreadable, Unsupported
from partita.jobs import Work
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
    request: Request, upload: Upload, schema: type[SomeOptions], settings: Settings, work: Work
) -> tuple[SomeOptions, Table | None]:
    """`schema` is a kind of `FileOptions`."""
    limits = read_limits(settings, work)
    texts = [*request.query_params.multi_items(), *upload.fields] if request.scope["query_string"] else upload.fields
    if upload.size and not is_json_request(upload):
        options = parse_options(schema, texts, {})
        assert isinstance(options, FileOptions)
        return options, read_table(upload.source, upload.media_type, upload.filename, _read_options(options), limits)
    body: dict[str, Any]
    body, table = read_json_request(upload.source, limits) if upload.size else ({}, None)
    options = parse_options(schema, texts, body)
    if upload.size or not upload.is_form:
        refuse_if_set(options, _FILE_ONLY, "it says how to read a file, and this request has none")
    return options, table


def read_limits(settings: Settings, work: Work | None) -> ReadLimits:
    """With `work`, a small file that unpacks to a large table has to fit in the memory budget first."""
    limits = ReadLimits(
        max_cells=settings.max_cells,
        max_bytes=settings.max_body_bytes,
        max_json_bytes=settings.max_json_bytes,
        spool_dir=settings.spool_dir,
    )
    return limits if work is None else replace(limits, reserve=work.reserve_total)


def is_json_request(upload: Upload) -> bool:
    """Whether the body may hold options beside the rows. A form's file holds only rows."""
    if upload.is_form:
        return False
    return upload.media_type == JSON or (upload.media_type in _UNTYPED and looks_like_json(upload.head(_HEAD_BYTES)))


def _read_options(options: FileOptions) -> ReadOptions:
    return ReadOptions(
        options.delimiter, options.decimal, options.encoding, options.header, options.sheet, missing_texts(options)
    )


@contextmanager
def minding_line_ends(upload: Upload) -> Iterator[None]:
    """`curl -d @file` joins a file's lines into one. What then goes wrong is put down to its real cause."""
    head = upload.head(_HEAD_BYTES)
    if not head or upload.is_form or is_json_request(upload) or any(end in head for end in b"\n\r\0"):
        yield
        return
    advice = "The body is one line. `curl -d` strips line ends; send files with --data-binary @PATH or -F file=@PATH."
    if upload.media_type == _CURL_DEFAULT:
        raise Unsupported("unsupported_media_type", f"{advice} Send JSON with -H 'Content-Type: application/json'.")
    try:
        yield
    except (Invalid, Unreadable, TooLarge) as error:
        raise type(error)(error.code, f"{error.detail} {advice}") from None
