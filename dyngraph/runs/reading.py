"""Read back the tables of a run: in a folder, in memory, or as a service has them so far."""

import bisect
import contextlib
import math
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.communities.attributes import check_some_are_known
from dyngraph.errors import InputError
from dyngraph.events.id_cells import integers_in, mended_ids
from dyngraph.runs.intervals import KEYS
from dyngraph.runs.parts import Part, parts_of
from dyngraph.runs.rows import TABLES, Values
from dyngraph.runs.segments import SegmentGone
from dyngraph.runs.times import Timeline

CORE: dict[str, Any] = {"role": "core"}


class RunTables:
    def __init__(self, folder: Path | None, record: dict[str, Any], parts: list[Part], nodes: pa.Table | None) -> None:
        self.folder, self.record, self._first_parts, self.nodes = folder, record, parts, nodes
        if nodes is not None:
            check_some_are_known((rows["node"] for rows in self._pieces("memberships", None, {})), nodes)

    def _parts(self) -> list[Part]:
        """A service's are listed anew for each question."""
        return parts_of(self.folder, self.record) if self.folder and self.record.get("live") else self._first_parts

    def _timeline(self) -> Timeline:
        return Timeline(self.table("windows"), self.record["settings"])

    def _as_id(self, node: Any) -> Any:
        """In the run's kind of ids, or None if it cannot be one."""
        text = pa.array([str(node)], pa.large_string())
        if self._parts()[-1].empty("memberships")["node"].type != pa.int64():
            return str(node)
        return integers_in(pa.array(mended_ids(text), text.type))[0].as_py()

    def table(self, name: str, windows: Collection[int] | None = None) -> pa.Table:
        """One of the run's tables, with the full rows of each window.

        Parameters
        ----------
        name
            ``windows``, ``communities``, ``memberships``, ``changes`` or ``edges``.
        windows
            The numbers of the windows to read. By default all.

        Raises
        ------
        InputError
            If a file that holds some of these rows is damaged.

        Examples
        --------
        >>> import dyngraph as dg
        >>> dg.track(dg.Tiles(window=10), [(1, 2, 5), (2, 3, 15)]).table("edges", windows=[0]).to_pylist()
        [{'window': 0, 'u': 1, 'v': 2, 'weight': 1}]
        """
        if name not in TABLES:
            raise InputError(f"a run has no table {name!r}, only {', '.join(TABLES)}")
        return self._rows(name, windows, {})

    def _rows(self, name: str, windows: Collection[int] | None, values: Values) -> pa.Table:
        while True:
            with contextlib.suppress(SegmentGone):  # the next listing is without it
                parts = self._parts()
                table = pa.concat_tables(_pieces(parts, name, windows, values), promote_options="permissive")
                return self._with_late(table, parts) if name == "windows" and self.record.get("live") else table

    def _with_late(self, windows: pa.Table, parts: list[Part]) -> pa.Table:
        first = windows["window"][0].as_py() if len(windows) else math.inf
        pairs = [pair for part in parts if part.stop > first for pair in part.late()]
        if self.record.get("open_window", -1) >= parts[-1].n_closed:  # else a segment has them by now
            pairs += self.record.get("late", [])
        counts = np.zeros(len(windows) + 1, np.int64)  # the last is for windows that are not among these
        if pairs:
            starts = pa.array(datetime.fromisoformat(start) if isinstance(start, str) else start for start, _ in pairs)
            rows = pc.index_in(starts.cast(windows["start"].type), windows["start"]).fill_null(len(windows))
            np.add.at(counts, rows.to_numpy(), [count for _, count in pairs])
        return windows.append_column("n_late", [counts[:-1]])

    def _pieces(self, name: str, windows: Collection[int] | None, values: Values) -> Iterator[pa.Table]:
        return _pieces(self._parts(), name, windows, values)

    def _by_window(self, name: str, values: Values, numbers: list[int]) -> Iterator[pa.Table]:
        """The rows of each of these windows in turn."""
        pieces = self._pieces(name, numbers, values)
        held = next(pieces)
        for number in numbers:
            while not (len(held) and held["window"][-1].as_py() > number) and (more := next(pieces, None)) is not None:
                held = pa.concat_tables([held, more])
            count = bisect.bisect_right(held["window"], number, key=lambda cell: cell.as_py())
            yield held[:count]
            held = held[count:]


def _pieces(parts: list[Part], name: str, windows: Collection[int] | None, values: Values) -> Iterator[pa.Table]:
    """An empty table, and then the rows. Types only ever widen, so those of the newest part suit all."""
    wanted = None if windows is None else np.unique(np.fromiter(windows, np.int64))
    empty = parts[-1].empty(name)
    yield empty
    for part in parts:
        if wanted is None or ((part.first <= wanted) & (wanted < part.stop)).any():
            for rows in part.pieces(name, wanted, values):
                yield rows if name == "windows" or rows.schema == empty.schema else _widened(rows, name, empty.schema)


def _widened(rows: pa.Table, name: str, schema: pa.Schema) -> pa.Table:
    """Integer ids as text, and in the order of text, as if they had been so from the start. Newer columns are null."""
    rows = pa.table(
        [rows[field.name] if field.name in rows.column_names else pa.nulls(len(rows)) for field in schema], schema.names
    ).cast(schema)
    if name == "edges":
        ends = pc.min_element_wise(rows["u"], rows["v"]), pc.max_element_wise(rows["u"], rows["v"])
        rows = rows.set_column(1, "u", ends[0]).set_column(2, "v", ends[1])
    return rows.sort_by([(column, "ascending") for column in ("window", *KEYS[name])])
