"""JSON objects as rows: one on each line, or the items of an array.

A key with dots is also a path into nested objects. A path through "after" is into a change event, as Debezium writes
them: where "after" is null, as in a delete, "before" stands in for it.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.errors import InputError
from dyngraph.io._json_kernels import INTEGER, STRING, read_lines, strings_at
from dyngraph.io.block import Block
from dyngraph.io.rows import count_lines
from dyngraph.io.table import HEAD_ROWS, SMALL_BYTES, Table, over_pieces
from dyngraph.io.typed import column_of

JSON_START = re.compile(rb'\s*(\[\s*|(\S[^\n]*\n\s*){1,5}?)?\{\s*"[^"]')  # a few stray lines above do not make it text
_ARRAY_START = re.compile(rb"\s*\[\s*[{\]]")
_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.large_string(), type(None): pa.null()}
_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError)
_OBJECT_START = re.compile(rb"""\{\s*\\?["'][^"']+["']\s*:""")
_TOMBSTONE = re.compile(rb'\s*(null|\{\s*"schema"\s*:\s*null\s*,\s*"payload"\s*:\s*null\s*\})\s*')
_QUOTED = rb'"(?:[^"\\]|\\.)*+"'
# A key, a string, an integer, or another number.
_TOKEN = re.compile(rb"%b\s*:|(?P<string>%b)|(?P<integer>-?\d++(?![.eE]))|-?\d[\d.eE+-]*" % (_QUOTED, _QUOTED))
_MARK = re.compile(b'%c|"%c"' % (INTEGER, STRING))
# These codes are read only in change events, since elsewhere an "r" may well mean "remove".
_CHANGE_OPS = {"c": "+", "r": "+", "u": "+", "d": "-"}

type Path = tuple[str, ...]


def has_object(text: bytes) -> bool:
    return _OBJECT_START.search(text) is not None


def wraps_json(line: bytes) -> bool:
    """Whether an object follows other text, such as a log's prefix."""
    return has_object(line) and not line.lstrip().startswith((b"{", b"[{"))


def change_op_key(keys: Iterable[str]) -> str | None:
    """The key of the op, if these are paths into change events."""
    found = next(filter(None, (re.match(r"(.*\.)?after\.", key) for key in keys)), None)
    return found and f"{found[1] or ''}op"


def with_change_op(keys: Mapping[str, str]) -> dict[str, str]:
    """Keys by role. Without its op, a change event that deletes an edge would add it."""
    op = change_op_key(keys.values())
    return {**keys, "op": op} if op and set(keys) <= {"u", "v", "t"} else dict(keys)


def is_tombstone(message: bytes) -> bool:
    """Such a message follows a change event that deletes, and says nothing more."""
    return _TOMBSTONE.fullmatch(message) is not None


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


def _paths(key: str, keys: Sequence[str]) -> list[Path]:
    """Where a key's cell may be. Nothing is nested in a cell, so "node.1" beside "node" is only a key."""
    is_nested = "." in key and not any(key.startswith(f"{other}.") for other in keys)
    return [(key,), tuple(key.split("."))] if is_nested else [(key,)]


def _tree(leaves: Mapping[Path, Any], branch: Callable[[dict[str, Any]], Any]) -> Any:
    """The type of an object that has these types at these paths. ``branch`` makes one from those of its fields."""
    fields = {path[0]: leaf for path, leaf in leaves.items() if len(path) == 1}
    for name in dict.fromkeys(path[0] for path in leaves if len(path) > 1):
        fields[name] = _tree({path[1:]: leaf for path, leaf in leaves.items() if path[0] == name}, branch)
        if name == "after":
            fields.setdefault("before", fields[name])
    return branch(fields)


def _attribute(key: str) -> str:
    return f"key_{key.encode(errors='replace').hex()}"


@functools.lru_cache(maxsize=64)
def _decoder(keys: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    cell = int | float | str | None

    def struct(fields: dict[str, Any]) -> Any:
        typed: list[Any] = [(_attribute(key), kind | cell, None) for key, kind in fields.items()]
        return msgspec.defstruct("Row", typed, rename={_attribute(key): key for key in fields}, gc=False)

    return msgspec.json.Decoder(_tree({path: cell for key in keys for path in _paths(key, keys)}, struct))


def _cells(rows: list[Any], paths: list[Path]) -> list[Any]:
    """From decoded objects, by the first path that leads to a value."""

    def step(objects: list[Any], key: str) -> list[Any]:
        return list(map(getattr, objects, itertools.repeat(_attribute(key)), itertools.repeat(None)))

    def either(first: list[Any], second: list[Any]) -> list[Any]:
        return [other if cell is None else cell for cell, other in zip(first, second, strict=True)]

    return _follow(rows, paths, step, either)


def _follow(objects: Any, paths: list[Path], step: Callable[[Any, str], Any], either: Callable[[Any, Any], Any]) -> Any:
    def cells_at(path: Path) -> Any:
        inner = objects
        for key in path[:-1]:
            inner = either(step(inner, key), step(inner, "before")) if key == "after" else step(inner, key)
        return step(inner, path[-1])

    return functools.reduce(either, map(cells_at, paths))


def json_block(
    chunk: bytes,
    objects: Callable[[], Sequence[bytes]],
    n_objects: int,
    keys: Sequence[str],
    place: Callable[[int], str],
) -> Block:
    """A column for each key, with a null where an object lacks it. The chunk has the objects as its lines."""
    # Arrow would take a tombstone for a row of nulls.
    is_plain = n_objects > 100 and not (change_op_key(keys) and any(map(is_tombstone, chunk.splitlines())))
    columns, faults = None, {}
    if is_plain:
        columns = _columns_by_pattern(chunk, n_objects, keys) or _columns_by_arrow(chunk, n_objects, keys)
    if columns is None:
        decode, rows = _decoder(tuple(keys)).decode, []
        for at, text in enumerate(objects()):
            try:
                rows.append(decode(text))
            except _ERRORS as error:
                rows.append(decode(b"{}"))
                faults[at] = str(error)
        columns = [column_of(_cells(rows, _paths(key, keys))) for key in keys]
    op_keys = change_op_key(keys), "__op"  # The second is that of a change event which Debezium has flattened.
    for at in (at for at, key in enumerate(keys) if key in op_keys and columns[at].type == _TYPES[str]):
        codes = columns[at].dictionary_encode()
        columns[at] = column_of([_CHANGE_OPS.get(op, op) for op in codes.dictionary.to_pylist()]).take(codes.indices)
    return Block(columns, place, False, faults, (), lambda row: objects()[row].decode(errors="backslashreplace"))


def _columns_by_pattern(chunk: bytes, n_objects: int, keys: Sequence[str]) -> list[pa.Array] | None:
    """A kernel reads them if all are like the first but for their integers and strings. See ``_json_kernels``."""
    line, marks = chunk[: chunk.find(b"\n") + 1], list[int]()

    def marked(token: re.Match[bytes]) -> bytes:
        return b"%c" % INTEGER if token["integer"] else b'"%c"' % STRING if token["string"] else token[0]

    def numbered(mark: re.Match[bytes]) -> bytes:
        marks.append(STRING if len(mark[0]) > 1 else INTEGER)
        return b"%d" % (len(marks) - 1)

    try:
        decode = _decoder(tuple(keys)).decode
        decode(line), chunk.isascii() or chunk.decode()  # so the pattern is JSON, and the strings are UTF-8
        pattern = _TOKEN.sub(marked, line)
        # With each mark's number in its place, the first line says which mark holds the cell of each key.
        first = [decode(_MARK.sub(numbered, pattern))]
    except _ERRORS:
        return None
    numbers = [_cells(first, _paths(key, keys))[0] for key in keys]
    text = np.frombuffer(chunk if chunk.endswith(b"\n") else chunk + b"\n", np.uint8)
    if not all(isinstance(number, int | None) for number in numbers) or len(marks) * n_objects > len(text):
        return None
    if not read_lines(text, np.frombuffer(pattern, np.uint8), cells := np.empty((len(marks), n_objects), np.int64)):
        return None

    def column(number: int) -> pa.Array:
        if marks[number] == INTEGER:
            return pa.array(cells[number].copy())  # a view would keep the unused cells in memory too
        return pa.LargeStringArray.from_buffers(n_objects, *map(pa.py_buffer, strings_at(text, cells[number])))

    return [pa.nulls(n_objects) if number is None else column(number) for number in numbers]


def _columns_by_arrow(chunk: bytes, n_objects: int, keys: Sequence[str]) -> list[pa.Array] | None:
    """Arrow reads them if all are well formed, and have the types of the first."""
    from pyarrow import json

    try:
        first = [_decoder(tuple(keys)).decode(chunk[: chunk.index(b"\n")])]
        paths = [_paths(key, keys) for key in keys]
        types = {path: _TYPES[type(_cells(first, ways)[0])] for ways in paths for path in ways}
        schema = pa.schema(_tree(types, pa.struct))
        options = json.ReadOptions(False, len(chunk) + 1), json.ParseOptions(schema, False, "ignore")
        table = json.read_json(pa.py_buffer(chunk), *options)
        table.validate(full=not chunk.isascii())
    except (*_ERRORS, ValueError, pa.ArrowException):
        return None
    if len(table) != n_objects:
        return None

    def step(objects: Any, key: str) -> Any:
        return table[key] if objects is table else pc.struct_field(objects, [key])

    return [column_of(_follow(table, ways, step, pc.coalesce)) for ways in paths]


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
        self._texts: list[bytes] = []  # of the head
        objects, problem = [], "it has no JSON object"
        for text in self._first[: max(1 << 16, self._first.find(b"\n") + 1 or len(self._first))].splitlines()[
            :HEAD_ROWS
        ]:
            try:
                objects.append(msgspec.json.decode(text, type=dict[str, Any]))
                self._texts.append(text)
            except _ERRORS as error:
                problem = str(error)
        if not objects:
            raise InputError(f"{name} cannot be read as JSON: {problem}")
        self.header = list(dict.fromkeys(itertools.chain.from_iterable(objects)))
        self.head = [["" if row.get(key) is None else str(row[key]) for key in self.header] for row in objects]
        self.width = len(self.header)

    def column_named(self, name: str) -> int:
        if "." in name and name not in self.header:
            cells = json_block(b"\n".join(self._texts), lambda: self._texts, 0, [name], str).text(0).to_pylist()
            if any(cells):
                self.head = [[*row, cell] for row, cell in zip(self.head, cells, strict=True)]
                return self.add_column(name)
        return super().column_named(name)

    def add_column(self, key: str) -> int:
        if key not in self.header:
            self.header.append(key)
            self.width += 1
        return self.header.index(key)

    def _map[Result](self, convert: Callable[[Block], Result], columns: Sequence[int], *_: Any) -> Iterator[Result]:
        keys = [self.header[at] for at in columns]
        has_tombstones = change_op_key(keys) is not None

        def is_row(line: bytes) -> bool:
            return bool(line.strip()) and not (has_tombstones and is_tombstone(line))

        def numbered(line: int) -> Iterator[tuple[bytes, int, int]]:
            for chunk in itertools.chain([self._first], self._chunks):
                yield chunk, line, (n_lines := count_lines(chunk))
                line += n_lines

        def work(task: tuple[bytes, int, int]) -> list[Result]:
            chunk, first, n_lines = task
            filled = functools.cache(
                lambda: {at: line for at, line in enumerate(chunk.splitlines(), first) if is_row(line)}
            )
            objects, numbers = functools.cache(lambda: list(filled().values())), functools.cache(lambda: list(filled()))
            block = json_block(chunk, objects, n_lines, keys, lambda row: f"{self.name}, {self._unit} {numbers()[row]}")
            return [convert(block)] if len(block) else []

        return itertools.chain.from_iterable(over_pieces(work, numbered(1), len(self._first) < SMALL_BYTES))
