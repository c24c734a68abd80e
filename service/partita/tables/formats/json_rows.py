"""JSON and JSON Lines: rows as lists, as objects, or as a flat list."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import orjson
import polars as pl

from partita.errors import Invalid, TooLarge
from partita.tables.blocks import Array
from partita.tables.formats import json_text
from partita.tables.options import Origin, ReadLimits
from partita.tables.source import Buffer, Source, mapped
from partita.tables.table import Table, column_names, require_cells
from partita.tables.wording import counted, quoted

ORIGIN = Origin("json")

_NULL = type(None)
_NUMBERS = {int, float, _NULL}
_EXACT = 2**53  # whole numbers from here on do not survive as floats
_CELL_BYTES = 48  # of memory while a cell is read
_SHAPES: dict[type, str] = {list: "a list", dict: "an object"}


def read_document(source: Source, limits: ReadLimits, origin: Origin = ORIGIN) -> tuple[dict[str, Any], Table | None]:
    """The rows of a JSON document, and its other keys."""
    body = _checked(source, limits)
    start = json_text.find_rows(body) if len(body) > json_text.PIECE // 2 else None
    if start is None:
        document = _parsed(body, limits)
        if not isinstance(document, dict):
            return {}, table_of(document, limits, origin)
        data = document.pop("data", None)
        return document, None if data is None else table_of(data, limits, origin)

    if numbers := json_text.number_rows(body, start, limits):
        table, end = Table.from_matrix(numbers[0], None, origin), numbers[1]
    else:
        pieces, end = json_text.list_pieces(body, start)
        table = _gather(pieces, limits, origin)
    rest = _parsed(body[:start] + b"[]" + body[end:], limits, table.nbytes)
    if isinstance(rest, list):
        return {}, table
    if rest.pop("data") != []:
        raise Invalid("invalid_data", "The body has `data` twice.")
    return rest, table


def read_json_file(source: Source, limits: ReadLimits, origin: Origin) -> Table:
    """A list of rows, an object of columns, or an object with `data` and perhaps its `columns`."""
    rest, table = read_document(source, limits, origin)
    if table is None:
        lists = [value for value in rest.values() if isinstance(value, list)]
        if len(lists) == 1 and lists[0] and isinstance(lists[0][0], list | dict):
            return table_of(lists[0], limits, origin)  # rows in an envelope, such as {"items": [...]}
        if rest and all(isinstance(value, dict) for value in rest.values()):
            raise Invalid(
                "invalid_data",
                "The file is an object of objects, whose keys may name rows or columns. Send a list of rows; with "
                'pandas, use to_json(orient="records").',
            )
        return table_of(rest if len(lists) == len(rest) else [rest], limits, origin)
    names = rest.get("columns")
    if table.named or not isinstance(names, list) or len(names) != len(table.names):
        return table
    header = tuple(map(str, names))
    return replace(table, header=header, names=column_names(header, len(header)))


def read_json_lines(source: Source, limits: ReadLimits, origin: Origin) -> Table:
    return _gather(json_text.line_pieces(_checked(source, limits)), limits, origin)


def _checked(source: Source, limits: ReadLimits) -> Buffer:
    body = mapped(source)
    if len(body) > limits.max_json_bytes:
        raise TooLarge(
            "json_too_large", f"JSON may be {limits.max_json_bytes:,} bytes long. Send the rows as Parquet, npy or CSV."
        )
    limits.reserve(4 * len(body))
    return body[3:] if body[:3] == codecs.BOM_UTF8 else body


def _parsed(text: Buffer, limits: ReadLimits, held: int = 0) -> Any:
    """`held` bytes are taken already."""
    if len(text) > json_text.PIECE // 2:
        json_text.check_length(len(text))
        limits.reserve(held + json_text.parsed_bytes(text := text[:]))
    return json_text.loads(text[:])


def table_of(data: Any, limits: ReadLimits, origin: Origin) -> Table:
    if isinstance(data, list):
        return _gather((data,), limits, origin)
    if isinstance(data, dict) and all(isinstance(values, list) for values in data.values()):
        lengths = set(map(len, data.values()))
        if len(lengths) > 1:
            raise Invalid("ragged_rows", f"The columns of `data` have from {min(lengths)} to {max(lengths)} values.")
        limits.check_shape(max(lengths, default=0), len(data))
        return Table.from_cells([_series(values) for values in data.values()], tuple(data), origin)
    raise Invalid(
        "invalid_data",
        f"`data` must be a list of rows, a list of objects or a flat list of numbers, not {quoted(data)}.",
    )


def _gather(pieces: Iterable[list[Any]], limits: ReadLimits, origin: Origin) -> Table:
    """One table from batches of rows."""
    shape, count, width, held = None, 0, 0, 0
    keys: dict[str, None] = {}
    parts: list[Array | list[pl.Series]] = []
    for rows in pieces:
        if not rows:
            continue
        if not count:
            shape = _SHAPES.get(type(rows[0]))
            width = len(rows[0]) if shape == "a list" else 1
        _check_rows(rows, count, shape, width)
        count += len(rows)
        if shape == "an object":
            keys.update(dict.fromkeys(chain.from_iterable(rows)))
            width = len(keys)
        limits.check_shape(count, width)
        limits.reserve(count * width * _CELL_BYTES + 3 * held)
        if shape == "an object":
            cells = [value for row in rows for value in map(row.get, keys)]
        else:
            cells = list(chain.from_iterable(rows)) if shape else rows
        parts.append(part := _part(cells, len(rows), width))
        if isinstance(part, list):  # a cell may hold a long list
            held += sum(int(series.estimated_size()) for series in part)
    require_cells(count, width)

    header = tuple(keys) if shape == "an object" else None
    matrices = [part for part in parts if isinstance(part, np.ndarray) and part.shape[1] == width]
    if len(matrices) == len(parts):
        return Table.from_matrix(matrices[0] if len(parts) == 1 else np.concatenate(matrices), header, origin)
    return Table.from_cells([_joined([_piece(part, at) for part in parts]) for at in range(width)], header, origin)


def _check_rows(rows: list[Any], offset: int, shape: str | None, width: int) -> None:
    for kind in set(map(type, rows)):
        if _SHAPES.get(kind) != shape:
            at = next(at for at, row in enumerate(rows) if _SHAPES.get(type(row)) != shape)
            raise Invalid(
                "ragged_rows",
                f"Row {offset + at} is {_SHAPES.get(type(rows[at]), 'a single value')}, but row 0 is "
                f"{shape or 'a single value'}. Write all rows alike.",
            )
    if shape == "a list" and set(map(len, rows)) != {width}:
        at = next(at for at, row in enumerate(rows) if len(row) != width)
        raise Invalid(
            "ragged_rows",
            f"Row {offset + at} has {counted(len(rows[at]), 'value')}, but row 0 has {width}. Write null for a "
            "missing value.",
        )


def _part(cells: list[Any], rows: int, width: int) -> Array | list[pl.Series]:
    kinds = set(map(type, cells))
    if kinds <= _NUMBERS:
        matrix = np.array(cells, dtype=np.float64).reshape(rows, width)
        if int not in kinds or np.fmax.reduce(np.abs(matrix), axis=None) < _EXACT:
            return matrix
    return [_series(cells[at::width]) for at in range(width)]


def _series(values: Sequence[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {_NULL}
    if kinds == {int} and all(value is None or value < 2**63 for value in values):
        return pl.Series(values, dtype=pl.Int64)
    if kinds <= _NUMBERS and float in kinds:
        return pl.Series(np.array(values, dtype=np.float64), nan_to_null=True)
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if kinds == {list} and set(map(type, chain.from_iterable(filter(None, values)))) <= _NUMBERS:
        if all(values) and len(set(map(len, values))) == 1:
            return pl.Series(np.array(values, dtype=np.float64))
        lists = [None if value is None else np.array(value, dtype=np.float64).tolist() for value in values]
        return pl.Series(lists, dtype=pl.List(pl.Float64))
    return pl.Series(values if kinds == {str} else [_text(value) for value in values], dtype=pl.String)


def _text(value: Any) -> str | None:
    try:
        return value if value is None or isinstance(value, str) else orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        raise Invalid("invalid_data", "A cell of `data` is nested too deeply.") from None


def _piece(part: Array | list[pl.Series], at: int) -> pl.Series:
    """One column of a batch; a key that only later rows have is null here."""
    if isinstance(part, list):
        return part[at] if at < len(part) else pl.Series([None] * len(part[0]))
    if at >= part.shape[1]:
        return pl.Series([None] * len(part))
    return Table.from_matrix(part, None, ORIGIN).column(at).cells


def _joined(pieces: list[pl.Series]) -> pl.Series:
    if len(pieces) == 1:
        return pieces[0]
    if len({piece.dtype for piece in pieces}) > 1:
        pieces = [piece.arr.to_list() if piece.dtype == pl.Array else piece for piece in pieces]
    dtypes = {piece.dtype for piece in pieces if piece.count()}
    if len(dtypes) == 1 or dtypes == {pl.Int64(), pl.Float64()}:
        dtype = dtypes.pop() if len(dtypes) == 1 else pl.Float64()
        return pl.concat(
            [piece.cast(dtype) if piece.count() else pl.Series([None] * len(piece), dtype=dtype) for piece in pieces]
        )
    return pl.concat([pl.Series([_text(value) for value in piece.to_list()], dtype=pl.String) for piece in pieces])
