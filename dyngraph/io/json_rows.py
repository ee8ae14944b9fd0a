"""JSON objects as rows: one on each line, or the items of an array."""

import functools
import itertools
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
import pyarrow as pa

from dyngraph.errors import InputError
from dyngraph.io.block import Block
from dyngraph.io.table import HEAD_ROWS, Result, Table
from dyngraph.io.typed import column_of

JSON_START = re.compile(rb'\s*(\[\s*|(\S[^\n]*\n\s*){1,5}?)?\{\s*"[^"]')  # a few stray lines above do not make it text
_ARRAY_START = re.compile(rb"\s*\[\s*[{\]]")
_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError)


def split_payload(payload: bytes) -> list[bytes]:
    """The items of a JSON array, one JSON object however laid out, or else the lines."""
    payload = payload.removeprefix(b"\xef\xbb\xbf")
    try:
        if _ARRAY_START.match(payload):
            return [bytes(item) for item in msgspec.json.decode(payload, type=list[msgspec.Raw])]
        if re.match(rb"\s*\{\s*\n", payload):
            return [bytes(msgspec.json.decode(payload, type=msgspec.Raw))]
    except _ERRORS:
        pass
    return payload.splitlines()


@functools.lru_cache(maxsize=64)
def _decoder(keys: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    names = {f"cell{at}": key for at, key in enumerate(keys)}
    fields: list[Any] = [(name, int | float | str | None, None) for name in names]
    return msgspec.json.Decoder(msgspec.defstruct("Row", fields, rename=names, gc=False))


def json_block(objects: Sequence[bytes], keys: Sequence[str], place: Callable[[int], str]) -> Block:
    """A column for each key, with a null where an object lacks it."""
    decode, faults = _decoder(tuple(keys)).decode, {}
    try:
        rows = list(map(decode, objects))
    except _ERRORS:
        rows = []
        for at, text in enumerate(objects):
            try:
                rows.append(decode(text))
            except _ERRORS as error:
                rows.append(decode(b"{}"))
                faults[at] = str(error)
    return Block(_columns(rows, len(keys)), place, False, faults, (), lambda row: _shown(objects[row]))


def _columns(rows: list[Any], width: int) -> list[pa.Array]:
    columns = []
    for at in range(width):
        cells = list(map(operator.attrgetter(f"cell{at}"), rows))
        columns.append(
            pa.nulls(len(rows)) if cells[:1] == [None] and cells.count(None) == len(rows) else column_of(cells)
        )
    return columns


def _shown(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


class JsonTable(Table):
    """Its header has the keys of the first objects. A caller may add to it those that later ones could bring."""

    header: list[str]

    def __init__(self, name: str, first: bytes, chunks: Iterator[bytes]) -> None:
        super().__init__(name)
        self._unit = "item" if _ARRAY_START.match(first) else "line"
        self._chunks = chunks
        self._first = split_payload(b"".join([first, *chunks]) if self._unit == "item" else first)
        objects, problem = [], "it has no JSON object"
        for text in self._first[:HEAD_ROWS]:
            try:
                objects.append(msgspec.json.decode(text, type=dict[str, Any]))
            except _ERRORS as error:
                problem = str(error)
        if not objects:
            raise InputError(f"{name} cannot be read as JSON: {problem}")
        self.header = list(dict.fromkeys(itertools.chain.from_iterable(objects)))
        self.head = [["" if row.get(key) is None else str(row[key]) for key in self.header] for row in objects]
        self.width = len(self.header)

    def add_column(self, key: str) -> int:
        if key not in self.header:
            self.header.append(key)
            self.width += 1
        return self.header.index(key)

    def _map(self, convert: Callable[[Block], Result], columns: Sequence[int], *_: Any) -> Iterator[Result]:
        n_before = 0
        for lines in itertools.chain([self._first], map(bytes.splitlines, self._chunks)):
            if objects := list(filter(bytes.strip, lines)):
                yield convert(json_block(objects, [self.header[at] for at in columns], self._place(lines, n_before)))
            n_before += len(lines)

    def _place(self, lines: list[bytes], n_before: int) -> Callable[[int], str]:
        numbers = functools.cache(lambda: [at for at, line in enumerate(lines, n_before + 1) if line.strip()])
        return lambda row: f"{self.name}, {self._unit} {numbers()[row]}"
