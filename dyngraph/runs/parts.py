"""The parts in which a run's windows are stored: a file for each table, or a service's segments, or both."""

import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.io import Block, open_table
from dyngraph.io.output import read_record
from dyngraph.runs.intervals import KEYS, expanded
from dyngraph.runs.segments import OPEN_WINDOW, RESULTS, WRITTEN, read_stored, segments_in, table_path

TABLES = ("windows", "communities", "memberships", "changes", "edges")
Numbers: TypeAlias = NDArray[np.int64]


def _only(rows: pa.Table, windows: Numbers | None) -> pa.Table:
    return rows if windows is None else rows.filter(pc.is_in(rows["window"], pa.array(windows)))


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

    def pieces(self, name: str, windows: Numbers | None) -> Iterator[pa.Table]:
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
            rows = _only(pa.table(typed, schema=schema), windows)
            return rows.filter(pc.less(rows["window"], self.stop)) if name == "windows" else rows

        if path.exists():
            lengths = read_record(self.folder, WRITTEN).get("lengths") or self.record.get("lengths", {})
            check_length(path, lengths.get(path.name, 0))
        table = open_table(path, comments="", growing=True)
        table.take_header(lambda row: row == schema.names)
        yield from table.map(convert, range(len(schema)))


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

    def pieces(self, name: str, windows: Numbers | None) -> Iterator[pa.Table]:
        listed = _only(read_stored(self.path, "windows"), windows)  # first, since the service replaces it last
        listed = listed.filter(pc.less(listed["window"], self.stop))
        rows, numbers = listed if name == "windows" else read_stored(self.path, name), listed["window"].to_numpy()
        yield from expanded(rows, numbers) if name in KEYS else [_only(rows, numbers)]


Part: TypeAlias = WholeTables | Segment


def parts_of(folder: Path, record: dict[str, Any]) -> list[Part]:
    """Those that are there now, oldest first."""
    if not record.get("live"):
        return [WholeTables(folder, record)]
    parts: list[Part] = [WholeTables(folder, record)] if record["tables"] and (folder / "windows.tsv").exists() else []
    parts += [Segment(path, int(path.name)) for path in segments_in(folder)]
    if table_path(path := folder / RESULTS / OPEN_WINDOW, "windows").exists():
        parts.append(Segment(path, read_stored(path, "windows")["window"][0].as_py()))
    if not parts:
        raise InputError(f"{folder} has no results yet: no window has closed, or all were moved away")
    for part, following in itertools.pairwise(parts):
        part.stop = following.first
    return parts
