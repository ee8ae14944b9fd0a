"""Cells from messages, each a JSON object or a row of text. One that is no event is at fault alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dyngraph.errors import InputError
from dyngraph.events.columns import named_roles, refusal, take_header
from dyngraph.events.format import EventFormat, settle
from dyngraph.events.guessing import guessed_roles
from dyngraph.io import Block
from dyngraph.io.json_rows import JsonTable, json_block
from dyngraph.io.rows import SEPARATORS, Dialect
from dyngraph.io.table import COMMENTS
from dyngraph.io.text import TextTable

_HEAD = 20  # so many messages show a format
_OWN_PLACES = {"u": 0, "v": 1, "t": 2, "op": 3}
_OWN_KEYS = {role: role for role in _OWN_PLACES}

Place = Callable[[int], str]


class Cells(NamedTuple):
    block: Block
    roles: list[str]  # of its columns
    format: EventFormat  # with what these messages showed
    origin: Callable[[int], int] = int  # the number of a row's message


@dataclass(frozen=True)
class MessageReader:
    """What neither the options nor earlier events have ``settled`` is taken from the first messages.

    Messages that make a document, such as the body of a request, may have a header, keys and a separator of their own.
    """

    given: EventFormat
    settled: EventFormat
    is_document: bool = False

    def cells(self, messages: Sequence[bytes], place: Place) -> Cells:
        format, chunk = self.given.filled_from(self.settled), b"\n".join(messages)
        if format.width is not None or not (b"{" in chunk or b"[" in chunk):  # a file of rows has no JSON
            return self._rows(messages, chunk, format, place)
        if chunk.startswith(b"{") and chunk.count(b"\n{") == len(messages) - 1:
            return self._objects(messages, chunk, format, place)
        is_json = np.array([message.lstrip()[:1] in (b"{", b"[") for message in messages])
        objects, rows = np.flatnonzero(is_json).tolist(), np.flatnonzero(~is_json).tolist()
        texts = [messages[at] for at in objects]
        first = self._objects(texts, b"\n".join(texts), format, lambda at: place(objects[at]))
        lines = [messages[at] for at in rows]
        second = self._rows(lines, b"\n".join(lines), first.format, lambda at: place(rows[at]))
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
        keys = format.keys or _OWN_KEYS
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
        found = settle(table, replace(self.given, places=None))
        return replace(format, keys=found.keys, bipartite=found.bipartite, time_unit=found.time_unit)

    def _rows(self, messages: Sequence[bytes], chunk: bytes, format: EventFormat, place: Place) -> Cells:
        problem, is_file = None, format.width is not None
        if not is_file and (self.is_document or format.separator is None):
            try:
                format = self._with_dialect(messages[:_HEAD], format)
            except InputError as error:
                problem = str(error)
        places, marks = format.places or _OWN_PLACES, COMMENTS if format.comments is None else format.comments
        most_cells = None if format.places else len(places)
        dialect = Dialect(format.separator or ",", marks * is_file, format.width, format.header, most_cells)
        block, origin = dialect.cut(chunk, list(places.values()), place, keeps_marked=format.comments is None)
        block = replace(block, faults=dict.fromkeys(range(len(block)), problem)) if problem else block
        return Cells(block, list(places), format, origin)

    def _with_dialect(self, head: Sequence[bytes], format: EventFormat) -> EventFormat:
        """Without a header, rows are u, v, t and perhaps op, unless their values leave no doubt of another order."""
        if not (head := [line for line in head if any(mark.encode() in line.strip() for mark in (*SEPARATORS, '"'))]):
            return format
        table = TextTable("the message", b"\n".join(head) + b"\n", iter(()), "")
        format = replace(format, separator=table.dialect.separator)
        take_header(table, list(self.given.keys.values()))
        if table.header is not None and (self.given.places or self.given.keys or named_roles(table)):
            found = settle(table, self.given)
            return replace(
                format, places=found.places, header=found.header, bipartite=found.bipartite, time_unit=found.time_unit
            )
        guess = None if format.places else guessed_roles(table)
        return format if guess is None or guess.items() <= _OWN_PLACES.items() else replace(format, places=guess)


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
