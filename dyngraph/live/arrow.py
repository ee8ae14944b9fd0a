"""Cells from a body in Arrow's IPC format, which is checked before anything is built from it."""

import struct

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.arrow_arrays import TEXT_TYPES, as_large_strings, in_one_piece, value_type
from dyngraph.errors import InputError
from dyngraph.events.cells import is_text
from dyngraph.events.columns import ROLES
from dyngraph.live.decoding import Cells
from dyngraph.live.layout import Layout

MAX_TEXT_BYTES = 256 << 20  # in a column; dictionaries and views can stand for far more text than they take
_FILE_MARK, _STREAM_MARK = b"ARROW1\0\0", b"\xff\xff\xff\xff"


class TooLarge(InputError):
    """Input past a stated limit."""


def is_arrow(body: bytes) -> bool:
    return body.startswith((_FILE_MARK, _STREAM_MARK))


def _field(data: pa.Buffer, table: int, number: int) -> int:
    """Where the table in one field of a FlatBuffers table stands, or 0."""
    fields = table - struct.unpack_from("<i", data, table)[0]
    is_listed = 4 + 2 * number < struct.unpack_from("<H", data, fields)[0]
    at = struct.unpack_from("<H", data, fields + 4 + 2 * number)[0] if is_listed else 0
    return at and table + at + struct.unpack_from("<I", data, table + at)[0]


def _is_compressed(message: pa.ipc.Message) -> bool:
    """pyarrow says so only by unpacking it, to any size. The field numbers are those of Arrow's Message.fbs."""
    data = message.metadata
    header = _field(data, struct.unpack_from("<I", data)[0], 2)
    batch = _field(data, header, 1) if message.type == "dictionary" else header
    return message.type != "schema" and _field(data, batch, 3) != 0


def read_arrow(body: bytes, max_rows: int) -> pa.Table:
    buffer, is_file = pa.py_buffer(body), body.startswith(_FILE_MARK)
    try:
        # Some writers put no stream in the file format, which then cannot be checked.
        stream = buffer[body.index(_STREAM_MARK) :] if is_file else buffer
        if any(map(_is_compressed, pa.ipc.MessageReader.open_stream(stream))):
            raise InputError("it is compressed; send it with compression='uncompressed'")
        table = pa.ipc.open_stream(stream).read_all()
        if len(table) <= max_rows:
            table.validate(full=True)
    except (pa.ArrowException, OSError, ValueError, struct.error) as error:
        raise InputError(f"the body is not an Arrow stream that can be read: {error}") from None
    if len(table) > max_rows:
        raise TooLarge(f"the body has {len(table):,} events, and the limit is {max_rows:,}; send smaller batches")
    return table


def _text_bytes(chunk: pa.Array) -> int:
    values = chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk
    if values.type == pa.string_view():
        lengths = pa.array(np.frombuffer(values.buffers()[1], np.uint32, 4 * len(values), 16 * values.offset)[::4])
    elif values is not chunk and is_text(values):
        lengths = pc.binary_length(values)
    else:
        return 0
    return max(pc.sum(lengths).as_py() or 0, 0 if values is chunk else pc.sum(lengths.take(chunk.indices)).as_py() or 0)


def cells_of(table: pa.Table, layout: Layout) -> Cells:
    columns = {}
    for role in ROLES:
        name = layout.keys.get(role, role)
        if table.column_names.count(name) != 1:
            if role in "uv" or name in table.column_names:
                raise InputError(f"the table needs one column {name!r}, but has {table.column_names}"[:600])
            continue
        column = table[name]
        kind = value_type(column)
        is_textual = kind in TEXT_TYPES
        is_time = pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_floating(kind)
        if not (is_textual or pa.types.is_integer(kind) or pa.types.is_null(kind) or (is_time and role not in "uv")):
            raise InputError(f"the column {name!r} is of type {kind}, which {role} cannot be")
        if sum(map(_text_bytes, column.chunks)) > MAX_TEXT_BYTES:
            raise TooLarge(f"the column {name!r} stands for over {MAX_TEXT_BYTES >> 20} MB of text, which is the limit")
        columns[role] = in_one_piece(as_large_strings(column) if is_textual else column.cast(kind))
    return Cells(columns, np.arange(len(table)), is_text(columns["u"]) or is_text(columns["v"]))
