"""The newest segment of a service's results, which stays in memory while it grows."""

from collections import defaultdict
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from dyngraph.runs.intervals import KEYS, as_intervals, clipped, merged
from dyngraph.runs.segments import STORED, read_stored, write_stored

MAX_WINDOWS = 10_000
MAX_ROWS = 1 << 20
# A segment repeats the rows that were alive when it began. So for a large graph it grows to this many times those.
_MAX_GROWTH = 3
# This many rows can be merged within the processor's cache.
_ROWS_PER_BATCH = 1 << 17
# In fewer windows than this, too few rows are equal for merging to pay.
_WINDOWS_PER_BATCH = 4


def _joined(pieces: list[pa.Table]) -> pa.Table:
    """Times may have become fractional meanwhile."""
    return pa.concat_tables(pieces, promote_options="permissive").combine_chunks()


class GrowingSegment:
    def __init__(self, first: int) -> None:
        self.windows = range(first, first)
        self.start: Any = None  # of its first window
        self._stored: dict[str, list[pa.Table]] = defaultdict(list)  # in the form that they have on disk
        self._added: list[dict[str, pa.Table]] = []  # the latest windows, in full
        self._n_stored = self._n_added = 0  # rows
        self._n_merged = 0  # the rows when all were last merged
        self._id_type: pa.DataType | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        """The windows that it lists. After a kill, its other tables may have more."""
        segment, tables = cls(int(path.name)), {name: read_stored(path, name) for name in STORED}
        segment._id_type = tables["memberships"]["node"].type
        segment._clip(tables, range(segment.windows.start, tables["windows"]["window"][-1].as_py() + 1))
        return segment

    def takes(self, tables: dict[str, pa.Table]) -> bool:
        """Whether it has room for this window, whose ids must be of its kind."""
        limit = max(MAX_ROWS, _MAX_GROWTH * sum(map(len, tables.values())))
        if self._n_stored >= limit * 3 // 2:
            self._tables()  # batches repeat each other's rows, so it may turn out to have room
        has_room = self._n_merged < limit
        return has_room and len(self.windows) < MAX_WINDOWS and tables["memberships"]["node"].type == self._id_type

    def add(self, tables: dict[str, pa.Table]) -> None:
        if not self.windows:
            self.start, self._id_type = tables["windows"]["start"][0].as_py(), tables["memberships"]["node"].type
        self.windows = range(self.windows.start, self.windows.stop + 1)
        self._added.append(tables)
        self._n_added += sum(map(len, tables.values())) + 100  # a piece costs memory even if it is empty
        if self._n_added >= (_ROWS_PER_BATCH if len(self._added) >= _WINDOWS_PER_BATCH else MAX_ROWS):
            self._store_added()

    def _store_added(self) -> None:
        for name in STORED if self._added else ():
            rows = _joined([tables[name] for tables in self._added])
            self._stored[name].append(rows := merged(as_intervals(rows), name) if name in KEYS else rows)
            self._n_stored += len(rows)
        self._added, self._n_added = [], 0

    def _tables(self) -> dict[str, pa.Table]:
        self._store_added()
        for name, pieces in self._stored.items():
            if len(pieces) > 1:
                pieces[:] = [merged(_joined(pieces), name) if name in KEYS else _joined(pieces)]
        self._n_stored = self._n_merged = sum(len(rows) for [rows] in self._stored.values())
        return {name: rows for name, [rows] in self._stored.items()}

    def _clip(self, tables: dict[str, pa.Table], windows: range) -> None:
        self.windows, self._stored = windows, {name: [clipped(rows, windows)] for name, rows in tables.items()}
        self.start = self._tables()["windows"]["start"][0].as_py()

    def drop_before(self, window: int) -> None:
        """It must have that window."""
        self._clip(self._tables(), range(window, self.windows.stop))

    def write(self, path: Path) -> None:
        path.mkdir(exist_ok=True)
        for name, rows in self._tables().items():
            write_stored(path, name, rows)
