"""The newest segment of a service's results, which stays in memory while it grows."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from dyngraph.runs.intervals import KEYS, GrowingIntervals, as_intervals, clipped
from dyngraph.runs.segments import STORED, read_stored, write_stored

MAX_WINDOWS = 10_000
MAX_ROWS = 1 << 20
# A segment repeats the rows that were alive when it began. So for a large graph it grows to this many times those.
_MAX_GROWTH = 3
# Small windows are stored several at a time, since each call costs as much as some thousand rows.
_ROWS_PER_BATCH = 1 << 15
_LEAST_ROWS = 100  # a window counts as so many more, for the memory that its tables take even if they are empty


class _GrowingRows:
    """For the tables that are stored in full, what ``GrowingIntervals`` is for the others."""

    def __init__(self, stored: pa.Table) -> None:
        self._rows = stored

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, windows: list[pa.Table]) -> None:
        """Times may have become fractional meanwhile."""
        rows = pa.concat_tables(windows, promote_options="permissive").combine_chunks()
        self._rows = pa.concat_tables([self._rows, rows], promote_options="permissive")

    def sorted_pieces(self) -> Iterable[pa.Table]:
        self._rows = self._rows.combine_chunks()
        return [self._rows]


class GrowingSegment:
    def __init__(self, first: int) -> None:
        self.windows = range(first, first)
        self.start: Any = None  # of its first window
        self._stored: dict[str, GrowingIntervals | _GrowingRows] = {}
        self._added: list[dict[str, pa.Table]] = []  # the latest windows, which are yet to be stored
        self._n_added = 0  # rows
        self._id_type: pa.DataType | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        """The windows that it lists. After a kill, its other tables may have more."""
        segment, tables = cls(int(path.name)), {name: read_stored(path, name) for name in STORED}
        segment._keep(tables, range(segment.windows.start, tables["windows"]["window"][-1].as_py() + 1))
        return segment

    def _keep(self, tables: dict[str, pa.Table], windows: range) -> None:
        """Hold what these stored tables say of these windows, and nothing else."""
        tables = {name: clipped(rows, windows) for name, rows in tables.items()}
        self._stored = {
            name: GrowingIntervals(name, rows, windows.stop) if name in KEYS else _GrowingRows(rows)
            for name, rows in tables.items()
        }
        self.windows, self._id_type = windows, tables["memberships"]["node"].type
        self.start = tables["windows"]["start"][0].as_py() if windows else None

    def takes(self, tables: dict[str, pa.Table]) -> bool:
        """Whether it has room for this window, whose ids must be of its kind."""
        limit = max(MAX_ROWS, _MAX_GROWTH * sum(map(len, tables.values())))
        if sum(map(len, self._stored.values())) + self._n_added >= limit:
            self._store_added()  # most of their rows may only extend stored ones
        has_room = sum(map(len, self._stored.values())) < limit
        return has_room and len(self.windows) < MAX_WINDOWS and tables["memberships"]["node"].type == self._id_type

    def add(self, tables: dict[str, pa.Table]) -> None:
        if not self.windows:
            empty = {name: as_intervals(rows[:0]) if name in KEYS else rows[:0] for name, rows in tables.items()}
            self._keep(empty, self.windows)
            self.start = tables["windows"]["start"][0].as_py()
        self.windows = range(self.windows.start, self.windows.stop + 1)
        self._added.append(tables)
        self._n_added += sum(map(len, tables.values())) + _LEAST_ROWS
        if self._n_added >= _ROWS_PER_BATCH:
            self._store_added()

    def _store_added(self) -> None:
        for name, stored in self._stored.items() if self._added else ():
            stored.add([tables[name] for tables in self._added])
        self._added, self._n_added = [], 0

    def pieces(self, name: str) -> Iterable[pa.Table]:
        """One of its tables, as it is stored."""
        self._store_added()
        return self._stored[name].sorted_pieces()

    def drop_before(self, window: int) -> None:
        """It must have that window."""
        self._keep({name: pa.concat_tables(self.pieces(name)) for name in STORED}, range(window, self.windows.stop))

    def write(self, path: Path) -> None:
        path.mkdir(exist_ok=True)
        for name in STORED:
            write_stored(path, name, self.pieces(name))
