"""A run that has one file for each table, as text or as Parquet. ``parts`` says what its methods give."""

import bisect
import functools
import json
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from dyngraph.errors import InputError
from dyngraph.io import Block, open_table
from dyngraph.io.output import read_record
from dyngraph.runs.intervals import expanded
from dyngraph.runs.node_index import NodeIndex
from dyngraph.runs.rows import ANY, Numbers, Values, selected
from dyngraph.runs.segments import WRITTEN, reading_stored

LEAST_INDEXED_ROWS = 1 << 21  # fewer memberships are quick to search in full
_INDEXING = threading.Lock()  # a page asks several questions at once, and only one should make the index


def _type(spelled: str) -> pa.DataType:
    zone = spelled.partition("tz=")[2].removesuffix("]")
    return pa.timestamp("us", zone) if zone else pa.type_for_alias(spelled)


@functools.lru_cache(maxsize=64)
def _empty_table(types: tuple[tuple[str, str], ...]) -> pa.Table:
    return pa.schema({column: _type(spelled) for column, spelled in types}).empty_table()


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
        return next(file for file in self.record["tables"] if file.startswith(f"{name}."))

    def empty(self, name: str) -> pa.Table:
        return _empty_table(tuple(self.record["tables"][self._file(name)].items()))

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
            rows = selected(pa.table(typed, schema=schema), windows, values)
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
                yield from expanded(selected(index.intervals_of(values["node"]), None, values), windows)
                return
            with parquet.ParquetFile(path, metadata=footer) as file:
                for group in _groups_with(footer, windows):
                    rows = selected(file.read_row_group(group), windows, values)
                    yield rows if rows.schema == schema else rows.cast(schema)


def _groups_with(footer: parquet.FileMetaData, windows: Numbers | None) -> Iterator[int]:
    groups = range(footer.num_row_groups if footer.num_rows else 0)
    if windows is None or not len(windows):
        yield from groups if windows is None else ()
        return

    def bounds(group: int) -> tuple[int, int]:
        """Those of the group before, for one that is empty."""
        statistics = footer.row_group(group).column(0).statistics
        if statistics and statistics.has_min_max:
            return statistics.min, statistics.max
        return bounds(group - 1) if group > 0 else (-1, -1)

    for group in groups[bisect.bisect_left(groups, windows[0], key=lambda group: bounds(group)[1]) :]:
        first, last = bounds(group)
        if first > windows[-1]:
            return
        if windows[windows.searchsorted(first)] <= last:
            yield group
