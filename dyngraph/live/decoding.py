"""Messages to columns of cells. A message that is no event is set aside alone, and the others go on."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.events.batch import ADD
from dyngraph.events.columns import ROLES
from dyngraph.io.dialect import SEPARATORS, Dialect
from dyngraph.io.table import COMMENTS
from dyngraph.io.text import plain_cells
from dyngraph.live.layout import Layout

_JSON_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError)


@dataclass
class Cells:
    """Would-be events. A column holds values of one type or, where they were mixed, all of them as text."""

    columns: dict[str, pa.Array]  # u and v; perhaps t and op
    origins: NDArray[np.int64]  # the number of each row's message
    has_text_ids: bool = False  # the sender said so, as by quotes in JSON
    unreadable: dict[int, str] = field(default_factory=dict)  # the reason, by message
    _rows: list[tuple[Any, ...]] = field(default_factory=list)

    def as_json(self, row: int) -> str:
        """A row as a message that could be sent again."""
        if not self._rows:
            plain = (c.cast(pa.string()) if pa.types.is_temporal(c.type) else c for c in self.columns.values())
            self._rows = list(zip(*(column.to_pylist() for column in plain), strict=True))
        return msgspec.json.encode(dict(zip(self.columns, self._rows[row], strict=True))).decode()


def split_payload(payload: bytes) -> list[bytes]:
    """The messages in a body: the items of a JSON array, one JSON object however laid out, or else its lines."""
    payload = payload.removeprefix(b"\xef\xbb\xbf")
    try:
        if re.match(rb"\s*\[\s*[{\]]", payload):
            return [bytes(item) for item in msgspec.json.decode(payload, type=list[msgspec.Raw])]
        if re.match(rb"\s*\{\s*\n", payload):
            return [bytes(msgspec.json.decode(payload, type=msgspec.Raw))]
    except _JSON_ERRORS:
        pass
    return payload.splitlines()


@functools.cache
def _json_decoder(keys: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    fields: list[Any] = [("u", int | str), ("v", int | str), ("t", int | float | str | None, None)]
    fields.append(("op", int | str | None, ADD))
    event = msgspec.defstruct("Event", fields, rename=dict(zip(ROLES, keys, strict=True)), gc=False)
    return msgspec.json.Decoder(event)


def decode(messages: Sequence[bytes], layout: Layout) -> Cells:
    everyone = np.arange(len(messages))
    read_json = _json_decoder(tuple(layout.keys.get(role, role) for role in ROLES)).decode
    if layout.separator is None:
        try:
            events = list(map(read_json, messages))
        except _JSON_ERRORS:
            pass
        else:
            values = [e.u for e in events], [e.v for e in events], [e.t for e in events], [e.op for e in events]
            columns = dict(zip(ROLES, map(_column, values), strict=True))
            return Cells(columns, everyone, bool(events) and str in (type(events[0].u), type(events[0].v)))
    if columns := _plain_text(messages, layout):
        return Cells(columns, everyone)

    rows: list[tuple[Any, ...]] = []
    origins, unreadable, has_text_ids = [], {}, False
    for number, message in enumerate(messages):
        try:
            if layout.separator is None and message.lstrip().startswith((b"{", b"[")):
                row = msgspec.structs.astuple(read_json(message))
                has_text_ids |= not rows and str in map(type, row[:2])
            else:
                row = _text_row(message, layout)
        except (*_JSON_ERRORS, InputError) as error:
            unreadable[number] = str(error)
            continue
        if row:
            rows.append(row)
            origins.append(number)
    columns = {role: _column([row[at] for row in rows]) for at, role in enumerate(ROLES)}
    return Cells(columns, np.array(origins, np.int64), has_text_ids, unreadable)


def _column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if value is None else str(value) for value in values], pa.large_string())


def _dialect(text: bytes, layout: Layout) -> Dialect:
    separator = layout.separator or next((mark for mark in SEPARATORS if mark.encode() in text), " ")
    return Dialect("the message", separator, tuple(COMMENTS if layout.separator else ""))


def _plain_text(messages: Sequence[bytes], layout: Layout) -> dict[str, pa.Array]:
    chunk = b"\n".join(messages)
    if layout.separator is None and (b"{" in chunk or b"[" in chunk):
        return {}
    dialect = _dialect(chunk, layout)
    width = layout.width or messages[0].count(dialect.separator.encode()) + 1
    places = layout.places_among(width) or {}
    cells = plain_cells(dialect, width, chunk, list(places.values())) if places else None
    return dict(zip(places, cells, strict=True)) if cells and len(cells[0]) == len(messages) else {}


def _text_row(message: bytes, layout: Layout) -> tuple[Any, ...]:
    """Empty for a blank line, a comment or the header."""
    dialect = _dialect(message, layout)
    try:
        message.decode()
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text") from None
    _, cells = next(dialect.rows(message, 1), (0, []))
    if not cells or cells == layout.header:
        return ()
    if not (places := layout.places_among(len(cells))):
        expected = f"{layout.width} columns like the other rows" if layout.width else "a JSON object or u,v,t"
        raise InputError(f"expected {expected}, but found {len(cells)} {SEPARATORS[dialect.separator]}-separated")
    return tuple(cells[places[role]] if role in places else ADD if role == "op" else None for role in ROLES)
