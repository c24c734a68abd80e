"""The sizes that an Arrow file declares. pyarrow does not show them, so its FlatBuffers are read here.

The field numbers are those of Message.fbs and File.fbs in the Arrow format.
"""

import struct
from collections.abc import Iterator

import pyarrow as pa

from partita.tables.options import ReadLimits

_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3
_MESSAGE_HEADER = 2
_DICTIONARY_DATA = 1
_BATCH_NODES, _BATCH_BUFFERS, _BATCH_COMPRESSION = 1, 2, 3


def check_sizes(buffer: pa.Buffer, has_footer: bool, limits: ReadLimits) -> None:
    cells = size = 0
    for message in _listed_in_footer(buffer) if has_footer else pa.ipc.MessageReader.open_stream(buffer):
        if message.type not in ("record batch", "dictionary"):
            continue
        data = message.metadata.to_pybytes()
        batch = _child(data, _number("<I", data, 0), _MESSAGE_HEADER)
        if message.type == "dictionary":
            batch = _child(data, batch, _DICTIONARY_DATA)
        is_packed = bool(_child(data, batch, _BATCH_COMPRESSION))
        cells += sum(abs(length) for length, _ in _structs("<qq", data, batch, _BATCH_NODES))
        for offset, length in _structs("<qq", data, batch, _BATCH_BUFFERS):
            size += max(length, _number("<q", message.body, offset) if is_packed and length >= 8 else 0)
        limits.check_cells(cells)
        limits.check_bytes(size)
    limits.reserve(2 * size + 8 * cells)


def _listed_in_footer(buffer: pa.Buffer) -> Iterator[pa.ipc.Message]:
    end = len(buffer) - 10
    footer = buffer[max(end - _number("<i", buffer, end), 0) : end].to_pybytes()
    for field in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
        for offset, *_ in _structs("<qqq", footer, _number("<I", footer, 0), field):
            yield pa.ipc.read_message(buffer[offset:])


def _number(layout: str, data: bytes | pa.Buffer, offset: int) -> int:
    return int(struct.unpack_from(layout, data, offset)[0])


def _child(data: bytes, table: int, field: int) -> int:
    """Where the table or vector in this field starts; 0 if the field is not set."""
    if not table:
        return 0
    fields = table - _number("<i", data, table)
    slot = 4 + 2 * field
    offset = _number("<H", data, fields + slot) if slot < _number("<H", data, fields) else 0
    return offset and table + offset + _number("<I", data, table + offset)


def _structs(layout: str, data: bytes, table: int, field: int) -> Iterator[tuple[int, ...]]:
    vector = _child(data, table, field)
    size = vector and _number("<I", data, vector) * struct.calcsize(layout)
    return struct.iter_unpack(layout, data[vector + 4 : vector + 4 + size])
