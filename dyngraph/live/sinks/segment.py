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


class GrowingSegment:
    def __init__(self, first: int) -> None:
        self.windows = range(first, first)
        self.start: Any = None  # of its first window
        self._stored: dict[str, pa.Table] = {}
        self._added: dict[str, list[pa.Table]] = defaultdict(list)
        self._n_stored = self._n_added = 0  # rows
        self._id_type: pa.DataType | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        """The windows that it lists. After a kill, its other tables may have more."""
        segment, tables = cls(int(path.name)), {name: read_stored(path, name) for name in STORED}
        segment._stored, segment._id_type = tables, tables["memberships"]["node"].type
        segment._clip(range(segment.windows.start, tables["windows"]["window"][-1].as_py() + 1))
        return segment

    def takes(self, tables: dict[str, pa.Table]) -> bool:
        """Whether it has room for this window, whose ids must be of its kind."""
        has_room = self._n_stored < max(MAX_ROWS, _MAX_GROWTH * sum(map(len, tables.values())))
        return has_room and len(self.windows) < MAX_WINDOWS and tables["memberships"]["node"].type == self._id_type

    def add(self, tables: dict[str, pa.Table]) -> None:
        if not self.windows:
            self.start, self._id_type = tables["windows"]["start"][0].as_py(), tables["memberships"]["node"].type
        self.windows = range(self.windows.start, self.windows.stop + 1)
        for name, table in tables.items():
            self._added[name].append(table)
            self._n_added += len(table) + 20  # a piece costs memory even if it is empty
        if self._n_added >= max(MAX_ROWS // 2, self._n_stored):
            self._merge()

    def _merge(self) -> None:
        for name, pieces in self._added.items():
            rows = pa.concat_tables(pieces, promote_options="permissive")
            earlier = [self._stored[name]] if name in self._stored else []
            rows = pa.concat_tables(
                [*earlier, as_intervals(rows) if name in KEYS else rows], promote_options="permissive"
            )
            self._stored[name] = merged(rows.combine_chunks(), name) if name in KEYS else rows.combine_chunks()
        self._added.clear()
        self._n_stored, self._n_added = sum(map(len, self._stored.values())), 0

    def _clip(self, windows: range) -> None:
        self.windows, self._stored = windows, {name: clipped(rows, windows) for name, rows in self._stored.items()}
        self._n_stored, self.start = sum(map(len, self._stored.values())), self._stored["windows"]["start"][0].as_py()

    def drop_before(self, window: int) -> None:
        """It must have that window."""
        self._merge()
        self._clip(range(window, self.windows.stop))

    def write(self, path: Path) -> None:
        self._merge()
        path.mkdir(exist_ok=True)
        for name in STORED:
            write_stored(path, name, self._stored[name])
