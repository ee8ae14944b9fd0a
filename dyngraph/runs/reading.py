"""Read back what ``dyngraph run`` wrote, in any of its formats, or what ``dyngraph serve`` has so far."""

import bisect
import contextlib
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.errors import InputError, option
from dyngraph.io import PathLike
from dyngraph.io.output import RUN_FILE, read_record
from dyngraph.runs.intervals import KEYS
from dyngraph.runs.parts import TABLES, Part, parts_of
from dyngraph.runs.segments import SegmentGone


class StoredCommunity(NamedTuple):
    id: int
    core: frozenset[Any]


@dataclass(frozen=True)
class StoredWindow:
    """A window of a run. It serves as a snapshot wherever only the graph and the cores are needed."""

    number: int
    start: Any
    end: Any
    n_edges: int
    communities: list[StoredCommunity]
    _edges: pa.Table = field(repr=False)

    def edges(self) -> pa.Table:
        return self._edges

    @property
    def nodes(self) -> list[Any]:
        return (
            pc.unique(pa.chunked_array(self._edges["u"].chunks + self._edges["v"].chunks, self._edges["u"].type))
            .sort()
            .to_pylist()
        )


class Run:
    """A run's folder. ``record`` is its ``run.json``."""

    def __init__(self, folder: Path, record: dict[str, Any]) -> None:
        self.folder, self.record = folder, record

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
        """
        if name not in TABLES:
            raise InputError(f"a run has no table {name!r}, only {', '.join(TABLES)}")
        while True:
            with contextlib.suppress(SegmentGone):  # the next listing is without it
                parts = parts_of(self.folder, self.record)
                table = pa.concat_tables(_pieces(parts, name, windows), promote_options="permissive")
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

    def snapshots(self) -> Iterator[StoredWindow]:
        """The windows in order, a few in memory at a time."""
        if not self.record["settings"].get("edges", True):
            raise InputError(f"{self.folder} was written with {option('edges', False)}, so its windows have no graphs")
        parts = parts_of(self.folder, self.record)
        windows = pa.concat_tables(_pieces(parts, "windows", None), promote_options="permissive")
        numbers = windows["window"].to_pylist()
        edges, memberships = (_by_window(_pieces(parts, name, numbers), numbers) for name in ("edges", "memberships"))
        for row, graph, members in zip(windows.to_pylist(), edges, memberships, strict=True):
            cores = (
                members.filter(pc.field("role") == "core")
                .group_by("community", use_threads=False)
                .aggregate([("node", "list")])
            )
            listed = sorted(
                zip(cores["community"].to_pylist(), map(frozenset, cores["node_list"].to_pylist()), strict=True)
            )
            communities = list(map(StoredCommunity._make, listed))
            yield StoredWindow(
                row["window"], row["start"], row["end"], len(graph), communities, graph.drop_columns("window")
            )

    def __repr__(self) -> str:
        return f"<Run in {self.folder}>"


def _pieces(parts: list[Part], name: str, windows: Collection[int] | None) -> Iterator[pa.Table]:
    """An empty table, and then the rows. Types only ever widen, so those of the newest part suit all."""
    wanted = None if windows is None else np.unique(np.fromiter(windows, np.int64))
    empty = parts[-1].empty(name)
    yield empty
    for part in parts:
        if wanted is None or ((part.first <= wanted) & (wanted < part.stop)).any():
            for rows in part.pieces(name, wanted):
                yield rows if name == "windows" or rows.schema == empty.schema else _widened(rows, name, empty.schema)


def _widened(rows: pa.Table, name: str, schema: pa.Schema) -> pa.Table:
    """Integer ids as text, and in the order of text, as if they had been so from the start."""
    rows = rows.cast(schema)
    if name == "edges":
        ends = pc.min_element_wise(rows["u"], rows["v"]), pc.max_element_wise(rows["u"], rows["v"])
        rows = rows.set_column(1, "u", ends[0]).set_column(2, "v", ends[1])
    return rows.sort_by([(column, "ascending") for column in ("window", *KEYS[name])])


def _by_window(pieces: Iterator[pa.Table], numbers: list[int]) -> Iterator[pa.Table]:
    held = next(pieces)
    for number in numbers:
        while not (len(held) and held["window"][-1].as_py() > number) and (more := next(pieces, None)) is not None:
            held = pa.concat_tables([held, more])
        count = bisect.bisect_right(held["window"], number, key=lambda cell: cell.as_py())
        yield held[:count]
        held = held[count:]


def read_run(folder: PathLike) -> Run:
    """Open a run. Tables are read when asked for, with their own types.

    Parameters
    ----------
    folder
        What ``dyngraph run`` wrote; or the state of ``dyngraph serve``, which may be running; or an archive of that.

    Raises
    ------
    InputError
        If it is no such folder, or holds no window.
    """
    record = read_record(Path(folder))
    if "tables" not in record:
        raise InputError(f"{folder} is not the output of 'dyngraph run': it has no {RUN_FILE} from one")
    parts_of(Path(folder), record)
    return Run(Path(folder), record)
