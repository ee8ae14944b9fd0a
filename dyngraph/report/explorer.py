"""The explorer's page, and what it reads: an overview of the windows, and rows of a few tables.

A page that is a file holds the rows of the latest windows, up to a limit for each table. One that is served asks for
the rows that it needs. Either way a row stands once for all the successive windows that hold it.
"""

import base64
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.communities.attributes import attributes_of
from dyngraph.report import render
from dyngraph.report.labels import window_labels
from dyngraph.runs.intervals import as_intervals, merged
from dyngraph.runs.reading import RunTables

_SIZES = "n_nodes", "n_edges", "n_communities", "n_core_nodes", "n_unassigned", "churn"
_NOT_SHOWN = "events", "comments", "format", "periphery", "edges", "graphml", "max_memberships"
_RESIZES = "growth", "contraction"
_ROWS_PER_READ = 1 << 21


class PageTable(NamedTuple):
    stored: str  # the run's table that it comes from
    columns: tuple[str, ...]
    size: str  # the column of the table of windows that tells about how many rows a window has
    most_rows: int  # in a file
    role: str | None = None


TABLES = {
    "cores": PageTable("memberships", ("community", "role", "node", "strength"), "n_core_nodes", 2_000_000, "core"),
    "peripheries": PageTable("memberships", ("community", "role", "node"), "n_edges", 300_000, "periphery"),
    "edges": PageTable("edges", ("u", "v"), "n_edges", 300_000),
    "measures": PageTable(
        "communities", ("community", "periphery", "density", "conductance"), "n_communities", 200_000
    ),
    "changes": PageTable("changes", ("kind", "community", "other"), "n_communities", 500_000),
    "resizes": PageTable("changes", ("kind", "community"), "n_communities", 200_000),
}


def overview(run: RunTables, after: int = -1) -> dict[str, Any]:
    """The windows with a higher number than ``after``, and what else there is to know of the run."""
    timeline = run._timeline()
    windows, settings = timeline.windows, run.record["settings"]
    is_new = windows["window"].to_numpy() > after
    starts, ends = (windows[bound].to_pylist() for bound in ("start", "end"))
    columns = {
        "number": windows["window"],
        "label": window_labels(timeline),
        **{name: windows[name] for name in _SIZES},
    }
    columns["follows_pause"] = [False, *(start != end for start, end in zip(starts[1:], ends, strict=False))]
    return {
        "settings": {name: value for name, value in settings.items() if value and name not in _NOT_SHOWN},
        "zone": timeline.zone,
        "attributes": [] if run.nodes is None else run.nodes.column_names[1:],
        "first": windows["window"][0].as_py(),
        "windows": pa.table(columns).filter(is_new).to_pydict(),
    }


def _intervals(rows: pa.Table, name: str) -> pa.Table:
    """Floats are rounded to what the page shows, so that more rows stay equal."""
    table = TABLES[name]
    if table.stored == "changes":
        is_resize = pc.is_in(rows["kind"], pa.array(_RESIZES))
        rows = rows.filter(is_resize if name == "resizes" else pc.invert(is_resize))
    kept = {column: rows[column] for column in ("window", *table.columns) if column in rows.column_names}
    kept |= {column: pc.round(cells, 2).fill_null(-1) for column, cells in kept.items() if cells.type == pa.float64()}
    return _merged([as_intervals(pa.table(kept))], name)


def _merged(pieces: list[pa.Table], name: str) -> pa.Table:
    rows = pa.concat_tables(pieces, promote_options="permissive")
    return rows if TABLES[name].stored == "changes" else merged(rows, TABLES[name].stored)


def _newest_first(
    run: RunTables, name: str, windows: pa.Table, values: dict[str, Any]
) -> Iterator[tuple[int, pa.Table]]:
    """Some windows at a time: the first one's number, and their rows."""
    table, numbers = TABLES[name], windows["window"].to_numpy()
    values = values | ({"role": table.role} if table.role else {})
    n_rows = windows[table.size].to_numpy()[::-1].cumsum()[::-1] * ("node" not in values)
    starts = np.flatnonzero(np.diff(n_rows // min(_ROWS_PER_READ, table.most_rows), prepend=-1))
    for part in reversed(np.split(numbers, starts[1:])):
        yield int(part[0]) if len(part) else 0, _intervals(run._rows(table.stored, part, values), name)


def _without(rows: pa.Table, column: str) -> pa.Table:
    return rows.select([name for name in rows.column_names if name != column])


def _packed(values: Any) -> str:
    """Little-endian 32-bit numbers, compressed."""
    kind = "<f4" if values.dtype.kind == "f" else "<i4"
    return kind[1] + base64.b64encode(zlib.compress(values.astype(kind).tobytes(), 3)).decode()


def _encoded(rows: pa.Table, run: RunTables) -> dict[str, Any]:
    """Ids and kinds are places in ``names``, and the nodes' attributes stand beside those."""
    rows = _without(rows, "role")
    named = [column for column in rows.column_names if column in ("node", "u", "v", "kind")]
    texts = [in_one_piece(rows[column]).cast(pa.large_string()) for column in named]
    codes = pa.concat_arrays(texts or [pa.array([], pa.large_string())]).dictionary_encode()
    columns = {column: rows[column].fill_null(0).to_numpy() for column in rows.column_names if column not in named}
    columns |= dict(zip(named, codes.indices.to_numpy().reshape(len(named), len(rows)), strict=True))
    has_attributes = run.nodes is not None and "node" in named
    attributes = attributes_of(codes.dictionary, run.nodes) if has_attributes else pa.table({})
    return {
        "columns": {column: _packed(values) for column, values in columns.items()},
        "named": named,
        "names": codes.dictionary.to_pylist(),
        "attributes": attributes.cast(pa.schema(dict.fromkeys(attributes.column_names, pa.large_string()))).to_pydict(),
    }


def rows_of(
    run: RunTables, name: str, first: int, last: int, community: int | None, node: str | None
) -> dict[str, Any]:
    """For a page that is served: a table's rows in some windows, perhaps only those of one community or one node.

    A community's edges are those inside its core in the first of the windows.
    """
    windows = run.table("windows").filter((pc.field("window") >= first) & (pc.field("window") <= last))
    values: dict[str, Any] = {} if community is None or name == "edges" else {"community": community}
    if node is not None and "node" in TABLES[name].columns:
        values["node"] = run._as_id(node)
        windows = windows[:0] if values["node"] is None else windows
    rows = _merged([rows for _, rows in _newest_first(run, name, windows, values)][::-1], name)
    if name == "edges" and community is not None:
        core = in_one_piece(run._rows("memberships", [first], {"role": "core", "community": community})["node"])
        rows = rows.filter(pc.field("u").isin(core) & pc.field("v").isin(core))
    return _encoded(rows, run)


def _embedded(run: RunTables, name: str, windows: pa.Table) -> dict[str, Any]:
    """As many of the latest windows as the table's limit allows. ``from`` is the first of those, or None for none."""
    most, first, kept = TABLES[name].most_rows, None, _intervals(run._rows(TABLES[name].stored, [], {}), name)
    has_strengths = windows["n_core_nodes"].to_numpy().sum() < most  # they change too often for a large run
    for start, rows in _newest_first(run, name, windows, {}):
        pieces = [piece if has_strengths else _without(piece, "strength") for piece in (rows, kept)]
        if len(rows := _merged(pieces, name)) > most:
            break
        first, kept = start, rows
    return _encoded(kept, run) | {"from": first}


def explorer_page(run: RunTables) -> str:
    """One file that needs no network."""
    about = overview(run)
    windows = run.table("windows", about["windows"]["number"])  # a service may close more of them meanwhile
    data = {"overview": about, "tables": {name: _embedded(run, name, windows) for name in TABLES}}
    return render("explorer.html", title=title_of(run), mode="file", data=data)


def served_page(title: str, is_live: bool) -> str:
    return render("explorer.html", title=title, mode="live" if is_live else "served", data={})


def title_of(run: RunTables) -> str:
    name = run.record["settings"]["events"].replace("\\", "/").split("/")[-1]
    return f"Communities in {name}" if name else "Communities"
