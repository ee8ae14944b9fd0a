"""Write snapshots as they come, in constant memory."""

import contextlib
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from dyngraph.communities.snapshot import Snapshot
from dyngraph.io import OutputFolder, TableWriter
from dyngraph.io.writers import write_text
from dyngraph.runs.rows import TABLES
from dyngraph.threads import in_threads

NODES = "nodes.parquet"
_NO_EDGES = pa.schema(dict.fromkeys(("u", "v", "weight"), pa.int64())).empty_table()


def window_tables(window: int, snapshot: Snapshot, memberships: pa.Table, edges: bool = True) -> dict[str, pa.Table]:
    """The memberships may be all of the snapshot's, or the first of them."""
    sizes = snapshot.communities_table()
    summary = {
        "start": snapshot.start,
        "end": snapshot.end,
        "partial": snapshot.partial,
        "n_nodes": snapshot.n_nodes,
        "n_edges": snapshot.n_edges,
        "n_communities": len(sizes),
        "n_core_nodes": snapshot.n_core_nodes,
        "n_unassigned": snapshot.n_unassigned,
        "churn": snapshot.churn,
    }
    tables = {
        "windows": pa.Table.from_struct_array(pa.array([summary])),
        "communities": sizes,
        "memberships": memberships,
        "changes": snapshot.changes_table(),
        "edges": snapshot.edges() if edges else _NO_EDGES,
    }
    number = pa.scalar(window, pa.int64())
    return {name: _numbered(table, number) for name, table in tables.items()}


def _numbered(table: pa.Table, window: int | pa.Scalar) -> pa.Table:
    return table.add_column(0, "window", pa.repeat(window, len(table)))


def _column_types(tables: dict[str, pa.Table], ending: str) -> dict[str, dict[str, str]]:
    """Text has no types, so reading it back needs them."""
    return {f"{name}.{ending}": {field.name: str(field.type) for field in tables[name].schema} for name in TABLES}


def write_run(
    snapshots: Iterable[Snapshot], folder: OutputFolder, format: str, periphery: bool
) -> tuple[int, Snapshot | None]:
    """Returns the number of windows, and the last one."""
    ending = "tsv" if format == "tsv" else "parquet"

    def write(numbered: tuple[int, Snapshot]) -> tuple[int, Snapshot]:
        window, snapshot = numbered
        memberships = snapshot.membership_pieces(periphery=periphery)
        tables = window_tables(window, snapshot, next(memberships))
        for name, table in tables.items():
            writers[name].write(table)
        for piece in memberships:
            writers["memberships"].write(_numbered(piece, window))
        if window == 0:
            folder.record["tables"] = _column_types(tables, ending)
        if format == "tiles":
            _write_as_tiles(snapshot, tables["edges"].drop_columns("window"), folder, window)
        return window + 1, snapshot

    with contextlib.ExitStack() as stack:
        writers = {name: stack.enter_context(TableWriter(folder / f"{name}.{ending}")) for name in TABLES}
        written = in_threads(write, enumerate(snapshots), 1, spare=4)  # while the tracker goes on
        last = deque(written, maxlen=1)
    folder.record["lengths"] = {file: (folder / file).stat().st_size for file in folder.record.get("tables", ())}
    return last[0] if last else (0, None)


def _write_as_tiles(snapshot: Snapshot, edges: pa.Table, folder: OutputFolder, window: int) -> None:
    """The four files that the TILES authors' program writes for a window."""
    lists: dict[str, dict[Any, list[Any]]] = {"merge": defaultdict(list), "split": defaultdict(list)}
    for kind, community, other in snapshot.changes:
        if kind in lists:
            lists[kind][other].append(community)
    cores = {community.id: sorted(community.core) for community in snapshot.communities}
    for name, rows in {"strong-communities": cores, "merging": lists["merge"], "splitting": lists["split"]}.items():
        with pa.output_stream(folder / f"{name}-{window}.gz") as file:
            file.write("".join(f"{community}\t{members}\n" for community, members in sorted(rows.items())).encode())
    with pa.output_stream(folder / f"graph-{window}.gz") as file:
        write_text(edges, file, "\t")
