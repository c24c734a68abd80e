"""The JSON of an inference request. A long `data` is parsed a piece at a time, so that other requests keep running."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from partita.errors import TooLarge
from partita.schemas.inference import InferenceRequest
from partita.schemas.validation import validate
from partita.tables.formats import json_text
from partita.tables.source import Buffer

Piece = list[Any] | np.ndarray
Pieces = Iterable[Piece]

_DATA = re.compile(rb'"data"\s*:\s*(?=\[)')
_MOST_BESIDE_DATA = json_text.PIECE
_NUMBERS_PIECE = 2 << 20


def read_message(body: Buffer, length: int) -> tuple[InferenceRequest, Pieces]:
    """The message in the first `length` bytes, and the values of its tensor's `data`."""
    pieces: Pieces = ()
    start = end = length  # of what is cut out
    if length > _MOST_BESIDE_DATA and (key := _DATA.search(body, 0, _MOST_BESIDE_DATA)):
        start, end = key.end() + 1, body.find(b"]", key.end(), length)
        if end >= 0 and all(body.find(mark, start, end) < 0 for mark in (b"[", b'"', b"{")):
            pieces = _numbers(body, start, end)
        else:
            pieces, after = json_text.list_pieces(body, key.end())
            end = after - 1
    if start + length - end > _MOST_BESIDE_DATA:
        raise TooLarge("json_too_large", f"Beside one tensor's `data`, the JSON may be {_MOST_BESIDE_DATA:,} bytes.")
    message = validate(InferenceRequest, json_text.loads(body[:start] + body[end:length]))
    return message, [data] if (data := message.inputs[0].data) else pieces


def _numbers(body: Buffer, start: int, end: int) -> Pieces:
    while start < end:
        comma = body.find(b",", start + _NUMBERS_PIECE, end)
        stop = end if comma < 0 else comma
        json_text.check_length(stop - start)
        yield _parsed(body[start:stop], start)
        start = stop + 1


def _parsed(text: bytes, offset: int) -> Piece:
    """With a comma as the line end, a list of numbers is CSV, which polars parses several times faster than JSON."""
    with suppress(pl.exceptions.PolarsError):
        dialect: dict[str, Any] = {"eol_char": ",", "separator": "]", "quote_char": None, "has_header": False}
        numbers = pl.read_csv(text, schema={"value": pl.Float64}, **dialect).to_series().to_numpy()
        if np.isfinite(numbers).all():
            return numbers
    return json_text.loads(b"[" + text + b"]", offset - 1)
