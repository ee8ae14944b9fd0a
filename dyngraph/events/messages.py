"""Cells from messages, each a JSON object or a row of text. One that is no event is at fault alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dyngraph.errors import InputError, option
from dyngraph.events.columns import ROLES, named_roles, refusal, take_header
from dyngraph.events.format import LATER_WEIGHT, WRAPPED_JSON, EventFormat, settle
from dyngraph.events.guessing import guessed_roles
from dyngraph.events.time_cells import is_time
from dyngraph.io import Block, Table
from dyngraph.io.json_rows import JsonTable, change_op_key, has_object, is_tombstone, json_block, with_change_op
from dyngraph.io.rows import SEPARATORS, SPACES, Dialect
from dyngraph.io.table import COMMENTS
from dyngraph.io.text import TextTable

_HEAD = 20  # so many messages show a format
_OWN_PLACES = {"u": 0, "v": 1, "t": 2, "op": 3}
_OWN_KEYS = {role: role for role in _OWN_PLACES}
_NOT_JSON = "it is not a JSON object, and this source's events are found by their keys"

type Place = Callable[[int], str]


class Cells(NamedTuple):
    block: Block
    roles: list[str]  # of its columns
    format: EventFormat  # with what these messages showed
    origin: Callable[[int], int] = int  # the number of a row's message


@dataclass(frozen=True)
class MessageReader:
    """What neither the options nor earlier events have ``settled`` is taken from the first messages.

    Messages that make a document, such as the body of a request, may have keys of their own, or a header and with it a
    separator.
    """

    given: EventFormat
    settled: EventFormat
    is_document: bool = False

    def cells(self, messages: Sequence[bytes], place: Place, chunk: bytes | None = None) -> Cells:
        """The ``chunk`` is the messages joined by newlines, if the caller has it already."""
        format, chunk = self.given.filled_from(self.settled), chunk or b"\n".join(messages)
        if change_op_key(format.keys.values()) and any(map(is_tombstone, messages)):
            kept = [at for at, message in enumerate(messages) if not is_tombstone(message)]
            cells = self.cells([messages[at] for at in kept], lambda at: place(kept[at]))
            return cells._replace(origin=lambda row: kept[cells.origin(row)])
        if format.width is not None or not (b"{" in chunk or b"[" in chunk):  # a file of rows has no JSON
            return self._rows(messages, chunk, format, place)
        if _count_object_lines(chunk) == len(messages):
            return self._objects(messages, chunk, format, place)
        is_json = np.array([message.lstrip()[:1] in (b"{", b"[") for message in messages])
        objects, rows = np.flatnonzero(is_json).tolist(), np.flatnonzero(~is_json).tolist()
        texts = [messages[at] for at in objects]
        first = self._objects(texts, b"\n".join(texts), format, lambda at: place(objects[at]))
        lines = [messages[at] for at in rows]
        sound = (at for row, at in enumerate(objects) if row not in first.block.faults)
        follows_json = bool(rows) and next(sound, len(messages)) < rows[0]
        known = first.format if follows_json else format
        second = self._rows(lines, b"\n".join(lines), known, lambda at: place(rows[at]), follows_json)
        second = second._replace(format=second.format.filled_from(first.format))
        return _merged(
            first._replace(origin=objects.__getitem__), second._replace(origin=lambda at: rows[second.origin(at)])
        )

    def _objects(self, messages: Sequence[bytes], chunk: bytes, format: EventFormat, place: Place) -> Cells:
        problem = None
        if messages and not self.given.keys and (self.is_document or not format.keys):
            try:
                format = self._with_keys(messages[:_HEAD], format)
            except InputError as error:
                problem = None if format.keys else str(error)
        # Only some events may have an end. The search for one letter is much the quicker, and often enough.
        if format.keys == _OWN_KEYS and not self.given.keys and b"d" in chunk and b'"end":' in chunk:
            format = replace(format, keys=_OWN_KEYS | {"end": "end"})
        keys = with_change_op(format.keys) or _OWN_KEYS
        if format.weight and "weight" not in keys:
            keys = keys | ({LATER_WEIGHT: "weight"} if format.weight is True else {"weight": format.weight})
        elif not format.weight:
            keys = {role: key for role, key in keys.items() if role != "weight"}
        block = json_block(chunk, lambda: messages, len(messages), list(keys.values()), place)
        if problem:  # the usual keys may yet serve later messages
            lacking = np.flatnonzero(block.columns[0].is_null().to_numpy(zero_copy_only=False)).tolist()
            block = replace(block, faults=dict.fromkeys(lacking, problem) | dict(block.faults))
        return Cells(block, list(keys), format)

    def _with_keys(self, head: Sequence[bytes], format: EventFormat) -> EventFormat:
        table = JsonTable("the message", b"\n".join(message.replace(b"\n", b" ") for message in head) + b"\n", iter(()))
        if set(table.header) <= set(_OWN_KEYS):
            return replace(format, keys=_OWN_KEYS)
        if named_roles(table) is None:
            raise refusal(table, "cannot tell which keys are the two nodes and the time")
        found = _settle(table, replace(self.given, places=None))
        return replace(format, keys=found.keys, bipartite=found.bipartite, time_unit=found.time_unit)

    def _rows(
        self, messages: Sequence[bytes], chunk: bytes, format: EventFormat, place: Place, follows_json: bool = False
    ) -> Cells:
        problem, is_file, has_objects = None, format.width is not None, b"{" in chunk and has_object(chunk)
        if not is_file and (format.separator is None or (self.is_document and _may_be_header(chunk, format.separator))):
            # Prose must not settle a separator, and a log's prefix is prose.
            head = messages[:_HEAD] if not has_objects else [line for line in messages if not has_object(line)][:_HEAD]
            try:
                format = self._with_dialect(head or messages[: _HEAD * bool(format.places)], format, follows_json)
            except InputError as error:
                problem = str(error)
        places, marks = format.places or _OWN_PLACES, COMMENTS if format.comments is None else format.comments
        if not format.weight:
            places = {role: at for role, at in places.items() if role != "weight"}
        elif "weight" not in places and format.weight is not True:
            problem = (
                problem or f"rows with no header need the weight's place, as in {option('columns', 'u,v,t,weight')}"
            )
        elif not format.places:
            places = places | {LATER_WEIGHT: len(places)}
        most_cells = None if format.places else len(places)
        dialect = Dialect(format.separator or ",", marks * is_file, format.width, format.header, most_cells)
        block, origin = dialect.cut(chunk, list(places.values()), place, keeps_marked=format.comments is None)
        block = replace(block, faults=dict.fromkeys(range(len(block)), problem)) if problem else block
        if has_objects:
            block = _without_wrapped_json(
                block, bool(format.header or self.given.places) and dialect.separator != SPACES
            )
        return Cells(block, list(places), format, origin)

    def _with_dialect(self, head: Sequence[bytes], format: EventFormat, follows_json: bool) -> EventFormat:
        """Without a header, rows are u, v, t and perhaps op, unless their values leave no doubt of another order."""
        if not (head := [line for line in head if any(mark.encode() in line.strip() for mark in (*SEPARATORS, '"'))]):
            return format
        table = TextTable("the message", b"\n".join(head) + b"\n", iter(()), "")
        separator = table.dialect.separator
        take_header(table, list(self.given.keys.values()))
        if table.header is not None and (self.given.places or self.given.keys or named_roles(table)):
            found = _settle(table, self.given)
            format = replace(format, separator=separator, places=found.places, header=found.header)
            return replace(format, bipartite=found.bipartite, time_unit=found.time_unit)
        if format.separator not in (None, separator):
            return format
        # Another client may post rows where one posts JSON, but rows with spaces between them could be any sentence.
        is_other_client = self.is_document and not follows_json and separator != SPACES
        if format.separator is None and format.keys and not is_other_client:
            raise InputError(_NOT_JSON)
        format = replace(format, separator=separator)
        guess = None if format.places else guessed_roles(table)
        return format if guess is None or guess.items() <= _OWN_PLACES.items() else replace(format, places=guess)


def _count_object_lines(chunk: bytes) -> int:
    """How many lines begin with a brace, or 0 if the first does not."""
    codes = np.frombuffer(chunk, np.uint8)
    is_start = (codes[:-1] == ord("\n")) & (codes[1:] == ord("{"))
    return 1 + int(np.count_nonzero(is_start)) if chunk.startswith(b"{") else 0


def _may_be_header(chunk: bytes, separator: str) -> bool:
    """Not so a first line that has a number, or a date, for a cell."""
    cells = chunk[:1000].partition(b"\n")[0].decode(errors="replace").split(separator)
    return len(cells) < 2 or not any(map(is_time, cells))


def _settle(table: Table, given: EventFormat) -> EventFormat:
    """Where all names are those of roles, a duration is the edge's own. Among other names it may be any attribute."""
    names = table.header or []
    if {"u", "v", "t", "duration"} <= set(names) <= set(ROLES) - {"end"} and not (given.keys or given.places):
        given = replace(given, keys=dict(zip(names, names, strict=True)))
    return settle(table, given)


def _without_wrapped_json(block: Block, has_named_columns: bool) -> Block:
    """A row that holds an object is at fault, unless the columns are named and it is in one that is not used."""
    if has_named_columns:
        texts = map(" ".join, zip(*(block.text(at).to_pylist() for at in range(len(block.columns))), strict=True))
        wrapped = [row for row, text in enumerate(texts) if has_object(text.encode())]
    else:
        wrapped = [row for row in range(len(block)) if has_object(block.row_text(row, ()).encode())]
    return replace(block, faults={**block.faults, **dict.fromkeys(wrapped, WRAPPED_JSON)})


def _merged(first: Cells, second: Cells) -> Cells:
    """In the order of the messages, and as text if both have rows."""
    if not (len(first.block) and len(second.block)):
        return first if len(first.block) else second
    sources = [(part.origin(row), part, row) for part in (first, second) for row in range(len(part.block))]
    order, roles = np.argsort([origin for origin, *_ in sources]), list(dict.fromkeys(first.roles + second.roles))
    sources = [sources[at] for at in order]

    def text(part: Cells, role: str) -> pa.Array:
        is_there = role in part.roles
        return (
            part.block.text(part.roles.index(role)) if is_there else pa.array([""] * len(part.block), pa.large_string())
        )

    block = Block(
        [pa.concat_arrays([text(first, role), text(second, role)]).take(order) for role in roles],
        lambda at: sources[at][1].block.place(sources[at][2]),
        faults={at: part.block.faults[row] for at, (_, part, row) in enumerate(sources) if row in part.block.faults},
        original=lambda at: sources[at][1].block.row_text(sources[at][2], ()),
    )
    return Cells(block, roles, second.format, lambda at: sources[at][0])
