"""The parts in which a run's windows are stored: a file for each table, a service's segments, or memory.

Each part gives the ``pieces`` of a table in order: the rows of some windows, or of all, that have certain values.
"""

import bisect
import itertools
import json
import sys
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import parquet

from dyngraph.errors import InputError, NotFound
from dyngraph.io import Block, open_table
from dyngraph.io.output import read_record
from dyngraph.runs.intervals import KEYS, expanded
from dyngraph.runs.node_index import NodeIndex
from dyngraph.runs.segments import OPEN_WINDOW, RESULTS, WRITTEN, read_stored, reading_stored, segments_in, table_path

TABLES = ("windows", "communities", "memberships", "changes", "edges")
Numbers: TypeAlias = NDArray[np.int64]  # of windows, sorted
Values: TypeAlias = Mapping[str, Any]  # by column
ANY: Values = MappingProxyType({})
_INDEXING = threading.Lock()  # a page asks several questions at once, and only one should make the index
LEAST_INDEXED_ROWS = 1 << 21  # fewer memberships are quick to search in full


def _only(rows: pa.Table, windows: Numbers | None, values: Values = ANY) -> pa.Table:
    """A text id may be asked of older rows, whose ids are still integers."""
    for name, value in values.items():
        rows = rows.filter(
            pc.equal(
                rows[name].cast(pa.large_string())
                if isinstance(value, str) and rows[name].type == pa.int64()
                else rows[name],
                value,
            )
        )
    if windows is None or not len(rows):
        return rows
    numbers = rows["window"].to_numpy()  # sorted too, so one stretch of windows is one slice of the rows
    inside = windows[windows.searchsorted(numbers[0]) : windows.searchsorted(numbers[-1], "right")]
    if len(inside) and inside[-1] - inside[0] == len(inside) - 1:
        return rows[numbers.searchsorted(inside[0]) : numbers.searchsorted(inside[-1], "right")]
    return rows.filter(np.isin(numbers, inside))


def _type(spelled: str) -> pa.DataType:
    zone = spelled.partition("tz=")[2].removesuffix("]")
    return pa.timestamp("us", zone) if zone else pa.type_for_alias(spelled)


def check_length(path: Path, length: int) -> None:
    if (missing := length - path.stat().st_size) > 0:
        raise InputError(
            f"{path} is cut short: {missing:,} bytes are missing; restore it from a copy, or move the tables away"
        )


@dataclass
class WholeTables:
    """What ``dyngraph run`` writes, and what a service of version 0.1 wrote. It serves the windows before ``stop``."""

    folder: Path
    record: dict[str, Any]
    stop: int = sys.maxsize
    first = n_closed = 0

    def _file(self, name: str) -> str:
        return next(file for file in self.record["tables"] if Path(file).stem == name)

    def empty(self, name: str) -> pa.Table:
        types = self.record["tables"][self._file(name)]
        return pa.schema({column: _type(spelled) for column, spelled in types.items()}).empty_table()

    def late(self) -> list[tuple[Any, int]]:
        return []

    def _check(self, path: Path) -> None:
        if path.exists():
            lengths = read_record(self.folder, WRITTEN).get("lengths") or self.record.get("lengths", {})
            check_length(path, lengths.get(path.name, 0))

    def pieces(self, name: str, windows: Numbers | None, values: Values = ANY) -> Iterator[pa.Table]:
        if self.record.get("live") and name != "windows":  # a window is whole once it is listed
            listed = [self.empty("windows"), *self.pieces("windows", windows)]
            windows = pa.concat_tables(listed)["window"].to_numpy()
        schema, path = self.empty(name).schema, self.folder / self._file(name)

        def convert(block: Block) -> pa.Table:
            columns = (
                [pc.if_else(pc.equal(c, ""), None, c) for c in block.columns] if block.from_text else block.columns
            )
            try:
                typed = [
                    pa.nulls(len(c)) if kind == pa.null() else c.cast(kind)
                    for c, kind in zip(columns, schema.types, strict=True)
                ]
            except pa.ArrowInvalid as error:
                raise block.error(0, f"this row or a later one is not as it was written: {error}") from None
            rows = _only(pa.table(typed, schema=schema), windows, values)
            return rows.filter(pc.less(rows["window"], self.stop)) if name == "windows" else rows

        self._check(path)
        table = open_table(path, comments="", growing=True)
        table.take_header(lambda row: row == schema.names)
        yield from table.map(convert, range(len(schema)))


class ParquetTables(WholeTables):
    """Rows are in the order of their windows, so the row groups' statistics say which of them a window needs."""

    def __init__(self, folder: Path, record: dict[str, Any]) -> None:
        super().__init__(folder, record)
        self._footers: dict[str, tuple[int, parquet.FileMetaData]] = {}  # with the time at which the file was written
        self._index: NodeIndex | None = None

    def _footer(self, path: Path) -> parquet.FileMetaData:
        if self._footers.get(path.name, [None])[0] != (written := path.stat().st_mtime_ns):
            self._check(path)
            self._footers[path.name], self._index = (written, parquet.read_metadata(path)), None
        return self._footers[path.name][1]

    def pieces(self, name: str, windows: Numbers | None, values: Values = ANY) -> Iterator[pa.Table]:
        path, schema = self.folder / self._file(name), self.empty(name).schema
        with reading_stored(path, "run it again"):
            footer = self._footer(path)
            if "node" in values and footer.num_rows >= LEAST_INDEXED_ROWS and windows is not None:
                stamp = json.dumps([self.record["started"], path.stat().st_size])
                with _INDEXING:
                    index = self._index or NodeIndex(self.folder, stamp, self.pieces(name, None), self.empty(name))
                    self._index = index
                yield from expanded(_only(index.intervals_of(values["node"]), None, values), windows)
                return
            with parquet.ParquetFile(path, metadata=footer) as file:
                for group in _groups_with(footer, windows):
                    yield _only(file.read_row_group(group).cast(schema), windows, values)


def _groups_with(footer: parquet.FileMetaData, windows: Numbers | None) -> Iterator[int]:
    groups = range(footer.num_row_groups if footer.num_rows else 0)
    if windows is None or not len(windows):
        yield from groups if windows is None else ()
        return

    def bounds(group: int) -> tuple[int, int]:
        """Those of the group before, for one that is empty."""
        statistics = footer.row_group(group).column(0).statistics if group >= 0 else None
        return (
            (statistics.min, statistics.max)
            if statistics and statistics.has_min_max
            else bounds(group - 1)
            if group > 0
            else (-1, -1)
        )

    for group in groups[bisect.bisect_left(groups, windows[0], key=lambda group: bounds(group)[1]) :]:
        first, last = bounds(group)
        if first > windows[-1]:
            return
        if windows[windows.searchsorted(first)] <= last:
            yield group


@dataclass
class InMemory:
    tables: dict[str, pa.Table]
    first, stop = 0, sys.maxsize
    n_closed = 0

    @classmethod
    def of(cls, windows: list[dict[str, pa.Table]]) -> "InMemory":
        """Times may have become fractional meanwhile, and a first window with no edges has no kind of ids."""
        pieces = {
            name: [tables[name] for tables in windows if len(tables[name])] or [windows[-1][name]] for name in TABLES
        }
        return cls({name: pa.concat_tables(rows, promote_options="permissive") for name, rows in pieces.items()})

    def empty(self, name: str) -> pa.Table:
        return self.tables[name][:0]

    def late(self) -> list[tuple[Any, int]]:
        return []

    def pieces(self, name: str, windows: Numbers | None, values: Values = ANY) -> Iterator[pa.Table]:
        rows = self.tables[name]
        if windows is not None and len(windows):
            first, stop = (
                bisect.bisect_left(rows["window"], at, key=pa.Int64Scalar.as_py) for at in (windows[0], windows[-1] + 1)
            )
            rows = rows[first:stop]
        yield _only(rows, windows, values)


@dataclass
class Segment:
    """It serves the windows from ``first`` that it lists, up to the next part's first, which is ``stop``."""

    path: Path
    first: int
    stop: int = sys.maxsize

    @property
    def n_closed(self) -> int:
        """How many windows had closed by its end."""
        is_open = self.path.name == OPEN_WINDOW
        return self.first if is_open else read_stored(self.path, "windows")["window"][-1].as_py() + 1

    def empty(self, name: str) -> pa.Table:
        columns = read_stored(self.path, name, rows=False)
        return next(expanded(columns, np.zeros(1, np.int64))) if name in KEYS else columns

    def late(self) -> list[tuple[Any, int]]:
        rows = (row for piece in self.pieces("late", None) for row in piece.to_pylist())
        return [(row["start"], row["n_events"]) for row in rows]

    def pieces(self, name: str, windows: Numbers | None, values: Values = ANY) -> Iterator[pa.Table]:
        listed = _only(read_stored(self.path, "windows"), windows)  # first, since the service replaces it last
        listed = listed.filter(pc.less(listed["window"], self.stop))
        rows, numbers = listed if name == "windows" else read_stored(self.path, name), listed["window"].to_numpy()
        yield from expanded(_only(rows, None, values), numbers) if name in KEYS else [_only(rows, numbers, values)]


Part: TypeAlias = WholeTables | Segment | InMemory


def parts_of(folder: Path, record: dict[str, Any]) -> list[Part]:
    """Those that are there now, oldest first."""
    if not record.get("live"):
        return [(ParquetTables if "windows.parquet" in record["tables"] else WholeTables)(folder, record)]
    parts: list[Part] = [WholeTables(folder, record)] if record["tables"] and (folder / "windows.tsv").exists() else []
    parts += [Segment(path, int(path.name)) for path in segments_in(folder)]
    if table_path(path := folder / RESULTS / OPEN_WINDOW, "windows").exists():
        parts.append(Segment(path, read_stored(path, "windows")["window"][0].as_py()))
    if not parts:
        raise NotFound(f"{folder} has no results yet: no window has closed, or all were moved away")
    for part, following in itertools.pairwise(parts):
        part.stop = following.first
    return parts
