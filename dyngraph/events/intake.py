"""The many shapes in which users hold events and graphs, brought to one."""

import itertools
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.events.batch import Batch, EventStream, is_collection, is_row, not_an_event


def as_columns(table: Any) -> dict[str, Any] | None:
    """The columns of a dict of arrays or of an Arrow-compatible table; None for anything else."""
    if hasattr(table, "keys"):  # pandas too, whose other columns may hold what Arrow cannot convert
        return {name: table[name] for name in table.keys()}  # noqa: SIM118
    if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pa.RecordBatchReader | EventStream):
        arrow = table if isinstance(table, pa.Table) else pa.table(table)
        return dict(zip(arrow.column_names, arrow.columns, strict=True))
    return None


def _batch_of_columns(columns: dict[str, Any]) -> Batch:
    for name in ("u", "v"):
        if name not in columns:
            raise InputError(f"the events have no column {name!r}, only {list(columns)}; name them u, v, t (and op)")
        if not is_collection(columns[name]):
            raise not_an_event(columns)
    return Batch.of(columns["u"], columns["v"], columns.get("t"), columns.get("op"))


def pieces(events: Any) -> Iterator[Batch | Sequence[Any]]:
    """Batches of whatever is in memory, and single rows from an iterator, which is never read ahead."""
    if not is_collection(events) and not hasattr(events, "__arrow_c_stream__"):
        raise not_an_event(events)
    if isinstance(events, Batch):
        yield events
    elif (columns := as_columns(events)) is not None:
        yield _batch_of_columns(columns)
    elif isinstance(events, np.ndarray) and events.dtype.names:
        yield _batch_of_columns({name: events[name] for name in events.dtype.names})
    elif isinstance(events, np.ndarray) and events.ndim == 2 and 2 <= events.shape[1] <= 4:
        yield Batch.of(*events.T)
    elif isinstance(events, Sequence) and events and is_row(events[0]):
        yield Batch.of_rows(events)
    else:
        for item in events:
            if is_row(item):
                yield item
            elif is_collection(item) or hasattr(item, "__arrow_c_stream__"):
                yield from pieces(item)
            else:
                raise not_an_event(events if isinstance(events, Sequence) else item)


def batches(events: Any) -> Iterator[Batch]:
    """As ``pieces``, with each run of single rows as one batch."""
    for are_batches, group in itertools.groupby(pieces(events), lambda piece: isinstance(piece, Batch)):
        run: Iterable[Any] = group
        yield from run if are_batches else [Batch.of_rows(list(run))]


def edge_list(graph: Any) -> Batch:
    """The edges of a snapshot, a networkx graph, a table (``u`` and ``v``, or its first two columns) or some pairs."""
    if callable(getattr(graph, "edges", None)):
        graph = graph.edges()
    columns = None if isinstance(graph, Set) else as_columns(graph)  # networkx's edge view is a set and a mapping
    if columns is None:
        if not is_collection(graph):
            raise InputError(f"{graph!r:.80} is not a graph; give a networkx graph, an edge table or (u, v) pairs")
        rows = list(graph)
        return Batch.of_rows([row[:2] if is_row(row) else row for row in rows])
    if len(columns) < 2:
        raise InputError(f"an edge table needs two columns of node ids, but this has only {list(columns)}")
    u, v = ("u", "v") if {"u", "v"} <= set(columns) else list(columns)[:2]
    return Batch.of(columns[u], columns[v])


def canonical_edges(edge_lists: Sequence[Batch]) -> tuple[pa.Array, list[NDArray[np.int64]]]:
    """The sorted node ids, and for each list its distinct edges as sorted codes ``low * len(nodes) + high``.

    Self-loops go. So the order and direction in which edges were listed leave no trace.
    """
    columns = [column for edges in edge_lists if len(edges) for column in (edges.u, edges.v)]
    if len({column.type for column in columns}) > 1:
        raise InputError("node ids must be all integers or all strings, but these graphs have both")
    nodes = pc.unique(pa.chunked_array(columns or [pa.array([], pa.int64())])).sort()
    codes = (edge_codes(edges, nodes) for edges in edge_lists)
    return nodes, [np.unique(listed[listed >= 0]) for listed in codes]


def edge_codes(edges: Batch, nodes: pa.Array) -> NDArray[np.int64]:
    """A code for each row, and -1 for a self-loop."""
    u, v = (pc.index_in(end.cast(nodes.type), nodes).to_numpy().astype(np.int64) for end in (edges.u, edges.v))
    return np.where(u == v, -1, np.minimum(u, v) * len(nodes) + np.maximum(u, v))
