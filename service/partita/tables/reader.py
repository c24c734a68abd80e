"""The one way in: find the format of an upload and read it."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from partita.errors import Invalid, Unreadable, Unsupported
from partita.tables.formats.columnar import ARROW_FILE, read_arrow, read_parquet
from partita.tables.formats.delimited import read_delimited
from partita.tables.formats.json_rows import ORIGIN, read_document, read_json_file, read_json_lines
from partita.tables.formats.npy import NPY, read_npy
from partita.tables.formats.workbook import read_xlsx
from partita.tables.options import ReadLimits, ReadOptions
from partita.tables.source import BLOCK, Source, head_of, opened, spooled
from partita.tables.table import Table
from partita.tables.wording import quoted, reason

_GZIP = b"\x1f\x8b"
_SIGNATURES = {
    b"PAR1\x15": "parquet",
    NPY: "npy",
    b"PK\x03\x04": "xlsx",
    ARROW_FILE: "arrow",
    b"\xff\xff\xff\xff": "arrow",
}
_REFUSED = {
    _GZIP: "gzipped twice",
    b"\x28\xb5\x2f\xfd": "packed with zstd; only gzip is unpacked",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF": "a PDF",
}
# Words of a media type or a file's extension.
_CLAIMS = {
    "parquet": "parquet",
    "npy": "npy",
    "arrow": "arrow",
    "feather": "arrow",
    "xlsx": "xlsx",
    "spreadsheetml": "xlsx",
    "ndjson": "jsonl",
    "jsonl": "jsonl",
    "jsonlines": "jsonl",
    "json": "json",
    "csv": "csv",
    "tsv": "csv",
}
_FOREIGN = re.compile(r"^(image|audio|video|font)/|^[a-z]+/(.*\+)?(xml|html|pdf|yaml|x-yaml|msgpack|x-protobuf)$")
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*([\[{"\]0-9-]|null|true|false|NaN|Infinity))')
_SECOND_VALUE = re.compile(rb"[\]}][ \t]*[\r\n]\s*[\[{]")

_DEFAULT_OPTIONS = ReadOptions()
_DEFAULT_LIMITS = ReadLimits()


def read_table(
    source: Source,
    media_type: str | None = None,
    filename: str | None = None,
    options: ReadOptions = _DEFAULT_OPTIONS,
    limits: ReadLimits = _DEFAULT_LIMITS,
) -> Table:
    """Read a file of any supported format. Its bytes count for more than its media type or name.

    The table may map a `Path` into memory, so the file may be deleted afterwards but not rewritten.
    """
    if options.decimal not in (None, ".", ","):
        raise Invalid("invalid_option", f"`decimal` must be '.' or ',', not {quoted(options.decimal)}.")
    with _unpacked(source, limits) as data:
        format = _format(data, (media_type or "").partition(";")[0].strip().lower(), (filename or "").lower())
        if format == "csv":
            return read_delimited(data, options, limits)
        if format == "xlsx":
            return read_xlsx(data, options, limits)
        if format in ("json", "jsonl"):
            origin = replace(ORIGIN, decimal=options.decimal, na_values=options.na_values)
            return (read_json_file if format == "json" else read_json_lines)(data, limits, origin)
        read = {"npy": read_npy, "parquet": read_parquet, "arrow": read_arrow}[format]
        return read(data, limits).with_missing(options.na_values)


def read_json_request(source: Source, limits: ReadLimits = _DEFAULT_LIMITS) -> tuple[dict[str, Any], Table | None]:
    """The keys of a JSON body other than `data`, and the table that `data` holds. A bare list is the data."""
    if head_of(source, 2) != _GZIP:
        return read_document(source, limits)
    with _unpacked(source, replace(limits, max_bytes=min(limits.max_bytes, limits.max_json_bytes))) as data:
        return read_document(data, limits)


def looks_like_json(head: bytes) -> bool:
    """Whether bytes that start like this are one JSON document, as opposed to JSON Lines or another format."""
    return _json_format(head[:BLOCK]) == "json"


def _json_format(head: bytes) -> str | None:
    if not _JSON_START.match(head.removeprefix(codecs.BOM_UTF8)):
        return None
    return "jsonl" if (b"\n" in head or b"\r" in head) and _SECOND_VALUE.search(head) else "json"


def _unpacked(source: Source, limits: ReadLimits) -> AbstractContextManager[Source]:
    return spooled(_gunzip(source), limits) if head_of(source, 2) == _GZIP else nullcontext(source)


def _gunzip(source: Source) -> Iterator[bytes]:
    try:
        with opened(source) as file, gzip.open(file) as unpacked:
            while block := unpacked.read(BLOCK):
                yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Unreadable(
            "unreadable_gzip", f"The gzip data cannot be unpacked: {reason(error)}. With curl, use --data-binary."
        ) from None


def _format(source: Source, media_type: str, filename: str) -> str:
    head = head_of(source, BLOCK // 4)
    if not head:
        raise Invalid("no_rows", "The file is empty. Send at least one row.")
    for signature, format in _SIGNATURES.items():
        if head.startswith(signature):
            return format
    for signature, what in _REFUSED.items():
        if head.startswith(signature):
            raise _unsupported(f"The file is {what}.")
    if _FOREIGN.match(media_type):
        raise _unsupported(f"The content type {quoted(media_type)} is not read.")
    words = [*re.split(r"\W", media_type), filename.removesuffix(".gz").rpartition(".")[2]]
    claimed = next((_CLAIMS[word] for word in words if word in _CLAIMS), None)
    is_list_of_rows = re.match(rb"\s*\[\s*[\[{]", head)
    if (claimed == "jsonl" and not is_list_of_rows) or (claimed == "csv" and not head.startswith(b"{")):
        return claimed
    return _json_format(head) or claimed or "csv"


def _unsupported(cause: str) -> Unsupported:
    return Unsupported("unsupported_format", f"{cause} Send CSV, JSON, JSON Lines, Parquet, Arrow, npy or xlsx.")
