"""Read back what ``dyngraph run`` wrote, in any of its formats, or what ``dyngraph serve`` has so far."""

import bisect
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.errors import InputError, option
from dyngraph.io import Block, PathLike, open_table
from dyngraph.io.output import RUN_FILE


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
        """``windows``, ``communities``, ``memberships``, ``changes`` or ``edges``; whole, or for some windows."""
        return pa.concat_tables(self._pieces(name, windows))

    def snapshots(self) -> Iterator[StoredWindow]:
        """The windows in order, one in memory at a time."""
        if not self.record["settings"].get("edges", True):
            raise InputError(f"{self.folder} was written with {option('edges', False)}, so its windows have no graphs")
        windows = self.table("windows")
        numbers = windows["window"].to_pylist()
        edges, memberships = (_by_window(self._pieces(name, numbers), numbers) for name in ("edges", "memberships"))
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

    def _pieces(self, name: str, windows: Collection[int] | None) -> Iterator[pa.Table]:
        files = {Path(file).stem: file for file in self.record["tables"]}
        if name not in files:
            raise InputError(f"a run has no table {name!r}, only {', '.join(files)}")
        schema = pa.schema({column: _type(spelled) for column, spelled in self.record["tables"][files[name]].items()})

        if windows is None and self.record.get("live") and name != "windows":  # a window is whole once it is listed
            windows = self.table("windows")["window"].to_pylist()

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
            rows = pa.table(typed, schema=schema)
            return (
                rows if windows is None else rows.filter(pc.is_in(rows["window"], pa.array(list(windows), pa.int64())))
            )

        table = open_table(self.folder / files[name], comments="", growing=True)
        table.take_header(lambda row: row == schema.names)
        yield schema.empty_table()
        yield from table.map(convert, range(len(schema)))

    def __repr__(self) -> str:
        return f"<Run in {self.folder}>"


def _by_window(pieces: Iterator[pa.Table], numbers: list[int]) -> Iterator[pa.Table]:
    held = next(pieces)
    for number in numbers:
        while not (len(held) and held["window"][-1].as_py() > number) and (more := next(pieces, None)) is not None:
            held = pa.concat_tables([held, more])
        count = bisect.bisect_right(held["window"], number, key=lambda cell: cell.as_py())
        yield held[:count]
        held = held[count:]


def _type(spelled: str) -> pa.DataType:
    zone = spelled.partition("tz=")[2].removesuffix("]")
    return pa.timestamp("us", zone) if zone else pa.type_for_alias(spelled)


def read_run(folder: PathLike) -> Run:
    """Open the folder of ``dyngraph run`` or ``serve``. Tables are read when asked for, with their own types."""
    try:
        record = json.loads(Path(folder, RUN_FILE).read_bytes())
    except (OSError, ValueError):
        record = None
    if not isinstance(record, dict) or "tables" not in record:
        raise InputError(f"{folder} is not the output of 'dyngraph run': it has no {RUN_FILE} from one")
    if not record["tables"]:
        raise InputError(f"{folder} has no results yet: no window has closed")
    return Run(Path(folder), record)
