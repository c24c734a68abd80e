"""JSON text to Python values, a piece at a time where the text is large, so that other threads keep running."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import polars as pl

from partita.errors import TooLarge, Unreadable
from partita.tables.blocks import Array, row_blocks
from partita.tables.options import ReadLimits
from partita.tables.source import Buffer
from partita.tables.wording import quoted

PIECE = 1 << 19
_LARGEST_PIECE = 32 << 20
_NUMBERS_PIECE = 8 << 20

_STRUCTURE = np.zeros(256, bool)
_STRUCTURE[list(b'"[]{},')] = True
_STEP = np.zeros(256, np.int8)
_STEP[list(b"[{")], _STEP[list(b"]}")] = 1, -1


def loads(text: bytes, offset: int = 0) -> Any:
    """Parse `text`, which starts `offset` bytes into the body."""
    check_length(len(text))
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
        advice = "Check the syntax there."
        if re.search("NaN|Infinity", near):
            advice = "JSON has no NaN or Infinity: write null for a missing value."
        elif "infinity" in error.msg:
            advice = "Numbers may be at most 1e100 in magnitude."
        raise Unreadable(
            "invalid_json",
            f"The JSON cannot be read at character {offset + error.pos:,}, near {quoted(near)}: {error.msg}. {advice}",
        ) from None


def parsed_bytes(text: bytes) -> int:
    """At most what `loads` takes. A value as short as `[],` becomes an object of its own."""
    return 4 * len(text) + 64 * text.count(b",") + 200 * (text.count(b"[") + text.count(b"{"))


def check_length(length: int) -> None:
    if length > _LARGEST_PIECE:
        raise TooLarge(
            "json_too_large",
            f"One JSON row or option is longer than {_LARGEST_PIECE >> 20} MiB. Send `data` as a list of rows, and "
            "weights as a column.",
        )


def find_rows(body: Buffer) -> int | None:
    """Where the list of rows opens: the body itself, or the value of its `data`."""
    if bare := re.match(rb"\s*\[", body[:PIECE]):
        return bare.end() - 1
    key = -1
    while (key := body.find(b'"data"', key + 1, _LARGEST_PIECE)) >= 0:
        if opening := re.match(rb'"data"\s*:\s*\[', body[key : key + 1000]):
            # The text so far can be closed like this only if the key is the outer object's own.
            try:
                orjson.loads(body[:key] + b'"data":0}')
            except orjson.JSONDecodeError:
                return None
            return key + opening.end() - 1
    return None


def list_pieces(body: Buffer, start: int) -> tuple[Iterator[list[Any]], int]:
    """The items of the list that opens at `start`, in batches, and where the list ends."""
    cuts = _cuts(body, start)
    pieces = (loads(b"[" + body[left + 1 : right] + b"]", left) for left, right in pairwise(cuts))
    return pieces, cuts[-1] + 1


def _cuts(body: Buffer, start: int) -> list[int]:
    """The list's opening bracket, about one of its own commas for each piece, and its closing bracket."""
    cuts, depth, in_string, escaped = [start], 0, 0, False
    for offset in range(start, len(body), PIECE):
        text = body[offset : offset + PIECE]
        text = (b"_" + text[1:] if escaped else text).replace(b"\\\\", b"__").replace(b'\\"', b"__")
        escaped = text.endswith(b"\\")
        codes = np.frombuffer(text, np.uint8)
        places = np.flatnonzero(_STRUCTURE.take(codes))
        marks = codes[places]
        quotes = in_string + np.cumsum(marks == ord('"'))
        in_string = int(quotes[-1]) % 2 if len(quotes) else in_string
        outside = (quotes & 1) == 0
        places, marks = places[outside], marks[outside]
        depths = depth + np.cumsum(_STEP[marks])
        depth = int(depths[-1]) if len(depths) else depth
        if len(closed := np.flatnonzero(depths == 0)) and marks[closed[0]] == ord("]"):
            return [*cuts, offset + int(places[closed[0]])]
        if len(closed) or depth > 1000:
            break
        if len(commas := places[(depths == 1) & (marks == ord(","))]):
            cuts.append(offset + int(commas[-1]))
        check_length(offset - cuts[-1])
    raise Unreadable("invalid_json", "The JSON list of rows is not closed, or is nested too deeply.")


def line_pieces(body: Buffer) -> Iterator[list[Any]]:
    """The values of JSON Lines, in batches."""
    start = 0
    while start < len(body):
        end = body.find(b"\n", start + PIECE) + 1 or len(body)
        values = []
        for line in body[start:end].splitlines(keepends=True):
            if line.strip():
                values.append(loads(line, start))
            start += len(line)
        yield values


def number_rows(body: Buffer, start: int, limits: ReadLimits) -> tuple[Array, int] | None:
    """The matrix that opens at `start` and where it ends; None unless it is equal rows of numbers only.

    With `]` as the line end, such text is CSV, which polars parses on all cores and several times faster than JSON.
    """
    first = re.match(rb"\[ ?\[([-+0-9.eE, ]+)\]", body[start : start + PIECE])
    if first is None:
        return None
    width = first[1].count(b",") + 1
    end = _end_of_numbers(body, start)
    schema = {str(at): pl.String if at < 2 else pl.Float64 for at in range(width + 1)}
    frames, left = [], start
    while left < end:
        right = body.find(b"]", min(left + _NUMBERS_PIECE, end - 1), end) + 1
        if not right:
            return None
        text = b"," + memoryview(body)[left + 1 : right]
        if left != start and body[left] != ord(","):
            return None
        try:
            frame = pl.read_csv(text, has_header=False, eol_char="]", quote_char=None, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        opening = pl.col("1").str.strip_prefix(" ")
        numbers = frame.select(
            pl.when(opening.str.starts_with("[") & pl.col("0").is_null()).then(
                opening.str.slice(1).cast(pl.Float64, strict=False)
            ),
            pl.exclude("0", "1"),
        )
        if any(numbers.null_count().row(0)):
            return None
        frames.append(numbers)
        count = sum(map(len, frames))
        limits.check_shape(count, width)
        limits.reserve(24 * count * width)
        left = right
    if not frames:
        return None
    rows = pl.concat(frames)
    matrix = np.empty(rows.shape)
    for block in row_blocks(*rows.shape):
        matrix[block] = rows[block].to_numpy()
        if not np.abs(matrix[block]).max() < 2**53:
            return None
    return matrix, end + 1


def _end_of_numbers(body: Buffer, start: int) -> int:
    """The last `]` before the next key or the end of the object."""
    for offset in range(start, len(body), _NUMBERS_PIECE):
        stops = [at for mark in (b'"', b"}") if (at := body.find(mark, offset, offset + _NUMBERS_PIECE)) >= 0]
        if stops:
            return body.rfind(b"]", start, min(stops))
    return body.rfind(b"]", start)
