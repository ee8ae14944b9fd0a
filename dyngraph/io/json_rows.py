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
from dyngraph.io.rows import count_lines
from dyngraph.io.table import HEAD_ROWS, SMALL_BYTES, Result, Table, over_pieces
from dyngraph.io.typed import column_of

JSON_START = re.compile(rb'\s*(\[\s*|(\S[^\n]*\n\s*){1,5}?)?\{\s*"[^"]')  # a few stray lines above do not make it text
_ARRAY_START = re.compile(rb"\s*\[\s*[{\]]")
_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.large_string(), type(None): pa.null()}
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


def json_block(
    chunk: bytes,
    objects: Callable[[], Sequence[bytes]],
    n_objects: int,
    keys: Sequence[str],
    place: Callable[[int], str],
) -> Block:
    """A column for each key, with a null where an object lacks it. The chunk has the objects as its lines."""
    columns, faults = _plain_columns(chunk, n_objects, keys) if n_objects > 100 else None, {}
    if columns is None:
        decode, rows = _decoder(tuple(keys)).decode, []
        for at, text in enumerate(objects()):
            try:
                rows.append(decode(text))
            except _ERRORS as error:
                rows.append(decode(b"{}"))
                faults[at] = str(error)
        columns = [column_of(list(map(operator.attrgetter(f"cell{at}"), rows))) for at in range(len(keys))]
    return Block(columns, place, False, faults, (), lambda row: objects()[row].decode(errors="backslashreplace"))


def _plain_columns(chunk: bytes, n_objects: int, keys: Sequence[str]) -> list[pa.Array] | None:
    """Arrow reads them if all are well formed, and have the types of the first."""
    from pyarrow import json

    try:
        first = msgspec.structs.astuple(_decoder(tuple(keys)).decode(chunk[: chunk.index(b"\n")]))
        schema = pa.schema(zip(keys, (_TYPES[type(cell)] for cell in first), strict=True))
        options = json.ReadOptions(False, len(chunk) + 1), json.ParseOptions(schema, False, "ignore")
        table = json.read_json(pa.py_buffer(chunk), *options)
        table.validate(full=not chunk.isascii())
    except (*_ERRORS, ValueError, pa.ArrowException):
        return None
    return list(map(column_of, table.columns)) if len(table) == n_objects else None


class JsonTable(Table):
    """Its header has the keys of the first objects. A caller may add to it those that later ones could bring."""

    header: list[str]

    def __init__(self, name: str, first: bytes, chunks: Iterator[bytes]) -> None:
        super().__init__(name)
        self._unit = "item" if _ARRAY_START.match(first) else "line"
        self._first, self._chunks = first, chunks
        if self._unit == "item":  # which then stand on a line each
            items = split_payload(b"".join([first, *chunks]))
            self._first = b"\n".join(item.replace(b"\n", b" ").replace(b"\r", b" ") for item in items)
        objects, problem = [], "it has no JSON object"
        for text in self._first[: max(1 << 16, self._first.find(b"\n") + 1 or len(self._first))].splitlines()[
            :HEAD_ROWS
        ]:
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
        def numbered(line: int) -> Iterator[tuple[bytes, int, int]]:
            for chunk in itertools.chain([self._first], self._chunks):
                yield chunk, line, (n_lines := count_lines(chunk))
                line += n_lines

        def work(task: tuple[bytes, int, int]) -> list[Result]:
            chunk, first, n_lines = task
            filled = functools.cache(
                lambda: {at: line for at, line in enumerate(chunk.splitlines(), first) if line.strip()}
            )
            objects, numbers = functools.cache(lambda: list(filled().values())), functools.cache(lambda: list(filled()))
            keys = [self.header[at] for at in columns]
            block = json_block(chunk, objects, n_lines, keys, lambda row: f"{self.name}, {self._unit} {numbers()[row]}")
            return [convert(block)] if len(block) else []

        return itertools.chain.from_iterable(over_pieces(work, numbered(1), len(self._first) < SMALL_BYTES))
