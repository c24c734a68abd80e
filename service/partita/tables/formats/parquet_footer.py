"""What a Parquet footer declares about each column.

pyarrow can show this, but aborts the process when asked about a damaged column, so the footer's Thrift is read here.
The field numbers are those of parquet.thrift.
"""

import io
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

_FILE_GROUPS, _GROUP_CHUNKS, _CHUNK_FACTS = 4, 1, 3
_ENCODINGS, _VALUES, _UNPACKED_BYTES = 2, 5, 6
_DICTIONARY_ENCODINGS, _DELTA_ENCODINGS = {2, 8}, {6, 7}

# The types of Thrift's compact protocol.
_TRUTHS, _INTEGERS, _BINARY, _LISTS, _STRUCT = (1, 2), (4, 5, 6), 8, (9, 10), 12
_FIXED_BYTES = {1: 1, 2: 1, 3: 1, 7: 8}


@dataclass
class Declared:
    values: int = 0
    unpacked_bytes: int = 0
    encodings: set[int] = field(default_factory=set)

    @property
    def reads_as_dictionary(self) -> bool:
        return bool(self.encodings & _DICTIONARY_ENCODINGS) and not self.encodings & _DELTA_ENCODINGS


def declared_columns(buffer: pa.Buffer, count: int) -> list[Declared]:
    """Summed over the row groups. Raises `ValueError` if the footer is damaged."""
    size = int.from_bytes(buffer[-8:-4].to_pybytes(), "little")
    columns = [Declared() for _ in range(count)]
    try:
        for group in _value(io.BytesIO(buffer[-8 - size : -8].to_pybytes()), _STRUCT)[_FILE_GROUPS]:
            for column, chunk in zip(columns, group[_GROUP_CHUNKS], strict=True):
                facts = chunk[_CHUNK_FACTS]
                column.values += abs(facts[_VALUES])
                column.unpacked_bytes += abs(facts[_UNPACKED_BYTES])
                column.encodings.update(facts[_ENCODINGS])
    except (LookupError, TypeError, ValueError, RecursionError):
        raise ValueError("its footer is damaged") from None
    return columns


def _value(data: io.BytesIO, kind: int) -> Any:
    """An integer, a list, or a struct as a dict by field number. Other values are skipped."""
    if kind in _INTEGERS:
        zigzag = _unsigned(data)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind in _LISTS:
        length, item_kind = divmod(data.read(1)[0], 16)
        return [_value(data, item_kind) for _ in range(_unsigned(data) if length == 15 else length)]
    if kind == _STRUCT:
        fields, number = {}, 0
        while opening := data.read(1)[0]:
            step, field_kind = divmod(opening, 16)
            number = number + step if step else _value(data, _INTEGERS[0])
            fields[number] = None if field_kind in _TRUTHS else _value(data, field_kind)
        return fields
    size = _unsigned(data) if kind == _BINARY else _FIXED_BYTES[kind]
    if len(data.read(size)) < size:
        raise ValueError
    return None


def _unsigned(data: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = data.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise ValueError
