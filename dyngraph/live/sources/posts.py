"""Events that are posted: a body of JSON, rows or Arrow. Arrow's is checked before anything is built from it."""

import struct
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.arrow_arrays import TEXT_TYPES
from dyngraph.errors import InputError
from dyngraph.events.format import EventFormat, settle
from dyngraph.events.messages import Cells, MessageReader
from dyngraph.events.tables import open_columns
from dyngraph.io import Block
from dyngraph.io.json_rows import split_payload
from dyngraph.io.typed import column_of
from dyngraph.live.sources.base import Source

MAX_EVENTS = 500_000
MAX_TEXT_BYTES = 256 << 20  # in a column; dictionaries and views can stand for far more text than they take
_FILE_MARK, _STREAM_MARK = b"ARROW1\0\0", b"\xff\xff\xff\xff"
_PLACE = "a post, index {}".format


class TooLarge(InputError):
    """Input past a stated limit."""


class Posts(Source):
    """Stands in while events come by ``LiveRun.post``."""

    name = "posts"

    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        pass

    def read(self, limit: int, seconds: float) -> None:
        pass

    def read_to_end(self) -> Collection[int]:
        return self.partitions


def posted_cells(body: bytes, given: EventFormat, settled: EventFormat) -> Cells:
    if body.startswith((_FILE_MARK, _STREAM_MARK)):
        return _cells_of(_read_arrow(body), given, settled)
    if max(body.count(b"\n", 0, -1), body.count(b"\r", 0, -2), body.count(b"},")) >= MAX_EVENTS:
        raise TooLarge(f"the body has over {MAX_EVENTS:,} lines, which is the limit; send smaller batches")
    return MessageReader(given, settled, is_document=True).cells(split_payload(body), _PLACE)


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


def _read_arrow(body: bytes) -> pa.Table:
    buffer, is_file = pa.py_buffer(body), body.startswith(_FILE_MARK)
    try:
        # Some writers put no stream in the file format, which then cannot be checked.
        stream = buffer[body.index(_STREAM_MARK) :] if is_file else buffer
        if any(map(_is_compressed, pa.ipc.MessageReader.open_stream(stream))):
            raise InputError("it is compressed; send it with compression='uncompressed'")
        table = pa.ipc.open_stream(stream).read_all()
        if len(table) <= MAX_EVENTS:
            table.validate(full=True)
    except (pa.ArrowException, OSError, ValueError, struct.error) as error:
        raise InputError(f"the body is not an Arrow stream that can be read: {error}") from None
    if len(table) > MAX_EVENTS:
        raise TooLarge(f"the body has {len(table):,} events, and the limit is {MAX_EVENTS:,}; send smaller batches")
    return table


def _text_bytes(chunk: pa.Array) -> int:
    values = chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk
    if values.type == pa.string_view():
        lengths = pa.array(np.frombuffer(values.buffers()[1], np.uint32, 4 * len(values), 16 * values.offset)[::4])
    elif values is not chunk and values.type in TEXT_TYPES:
        lengths = pc.binary_length(values)
    else:
        return 0
    return max(pc.sum(lengths).as_py() or 0, 0 if values is chunk else pc.sum(lengths.take(chunk.indices)).as_py() or 0)


def _cells_of(table: pa.Table, given: EventFormat, settled: EventFormat) -> Cells:
    for name, column in zip(table.column_names, table.columns, strict=True):
        if table.column_names.count(name) > 1:
            raise InputError(f"the table has several columns called {name!r:.80}")
        if sum(map(_text_bytes, column.chunks)) > MAX_TEXT_BYTES:
            raise TooLarge(f"the column {name!r} stands for over {MAX_TEXT_BYTES >> 20} MB of text, which is the limit")
    opened, format = open_columns(dict(zip(table.column_names, table.columns, strict=True)), given)
    if given.keys or not {"u", "v"} <= set(table.column_names) <= {"u", "v", "t", "op"}:
        format = settle(opened, replace(format, places=None))
    places = (
        format.places if format.keys and format.places else {name: at for at, name in enumerate(table.column_names)}
    )
    block = Block([column_of(table[at]) for at in places.values()], _PLACE, from_text=False)
    return Cells(block, list(places), replace(format, readings=given.readings or settled.readings, places=None))
