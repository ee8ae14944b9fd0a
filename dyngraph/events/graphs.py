"""A static graph from whatever holds one: a file, a table, pairs, a snapshot or a networkx graph."""

import functools
import os
from collections.abc import Sequence, Set
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.events.batch import ADD, MAX_WEIGHT, Batch
from dyngraph.events.columns import ColumnSpec
from dyngraph.events.format import EventFormat, settle
from dyngraph.events.graph_files import open_events
from dyngraph.events.reading import Reading
from dyngraph.events.tables import as_columns, batch_of, batch_of_rows, is_collection, open_columns
from dyngraph.graph.frozen import FrozenGraph
from dyngraph.io import PathLike, Source
from dyngraph.threads import interruptibly


def read_edges(
    path: PathLike | Source,
    columns: ColumnSpec | None = None,
    *,
    weight: str | None = None,
    notes: list[str] | None = None,
    **options: Any,
) -> pa.Table:
    """The edges in a file. Where it has removals, they are those left at its end.

    Parameters
    ----------
    path, columns, **options
        As for ``read_events``. Where nothing says otherwise, the first two columns are the nodes.
    weight
        The name of a column, or its number from 1. It keeps that name in the table.
    notes
        A list to which to add what was skipped or assumed. By default that is logged.

    Returns
    -------
    pyarrow.Table
        Columns ``u`` and ``v``, and that of the weights if one was named.

    Raises
    ------
    InputError
        As ``read_events`` does, or if the file has no rows of data.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "contacts.txt").write_text("1600000000 7 8\\n1600000020 8 9")
    ...     read_edges(f"{folder}/contacts.txt").to_pydict()
    {'u': [7, 8], 'v': [8, 9]}
    """
    source = path if isinstance(path, Source) else Source(path)
    reading = Reading(is_static=True, in_memory=True)
    reading.read(
        [functools.partial(open_events, source, EventFormat.given(columns, weight=weight or False, **options))]
    )
    if not reading.spools[0].n_events:
        raise InputError(f"{source.name} has no rows of data")
    reading.say() if notes is None else notes.extend(reading.notes)
    edges, _ = reading.spools[0].whole()
    table = pa.table({"u": edges.u, "v": edges.v} | ({} if weight is None else {weight: edges.weights}))
    return table if (edges.ops == ADD).all() else table.take(_left_at_end(edges))


def _left_at_end(events: Batch) -> NDArray[np.int64]:
    """The rows that are the last of their pair, and add it."""
    order = np.arange(len(events)) if events.times is None else events.times.ticks.argsort(kind="stable")
    codes = edge_codes(events, canonical_edges([events])[0])[order]
    last = order[::-1][np.unique(codes[::-1], return_index=True)[1]]
    return np.sort(last[events.ops[last] == ADD])


def edge_list(graph: Any) -> Batch:
    """The edges of a snapshot, a networkx graph, a table (with its nodes' columns found as in a file) or some pairs."""
    if callable(getattr(graph, "edges", None)):
        graph = graph.edges()
    columns = None if isinstance(graph, Set) else as_columns(graph)  # networkx's edge view is a set and a mapping
    if columns is None:
        if not is_collection(graph):
            raise InputError(f"{graph!r:.80} is not a graph; give a networkx graph, an edge table or (u, v) pairs")
        rows: list[Any] = list(graph)
        rows = [row[:2] if isinstance(row, tuple | list | np.ndarray) else row for row in rows]
        return batch_of_rows(rows)
    if {"u", "v"} <= set(columns):
        return batch_of(columns["u"], columns["v"])
    places = settle(*open_columns(columns, EventFormat(bipartite=False)), is_static=True).places or {}
    return batch_of(*(list(columns.values())[places[end]] for end in "uv"))


def canonical_edges(edge_lists: Sequence[Batch]) -> tuple[pa.Array, list[NDArray[np.int64]]]:
    """The sorted node ids, and for each list its distinct edges as sorted codes ``low * len(nodes) + high``.

    Self-loops go. So the order and direction in which edges were listed leave no trace.
    """
    columns = [column for edges in edge_lists if len(edges) for column in (edges.u, edges.v)]
    if len({column.type for column in columns}) > 1:
        raise InputError("node ids must be all integers or all strings, but these graphs have both")
    nodes = pc.unique(pa.chunked_array(columns or [pa.array([], pa.int64())])).sort()
    codes = (edge_codes(edges, nodes) for edges in edge_lists)
    return nodes, [_distinct(listed) for listed in codes]


def _distinct(listed: NDArray[np.int64]) -> NDArray[np.int64]:
    """Sorted, and without the -1 of self-loops. ``np.unique`` hashes, which takes ten times as long as this sort."""
    codes = np.sort(listed)
    return codes[np.diff(codes, prepend=-1) > 0]


def edge_codes(edges: Batch, nodes: pa.Array) -> NDArray[np.int64]:
    """A code for each row, and -1 for a self-loop."""
    u, v = (pc.index_in(end.cast(nodes.type), nodes).to_numpy().astype(np.int64) for end in (edges.u, edges.v))
    return np.where(u == v, -1, np.minimum(u, v) * len(nodes) + np.maximum(u, v))


def frozen_graph(graph: Any, weight: str | None = None) -> FrozenGraph:
    """From a snapshot, a networkx graph, an edge table, pairs or a file.

    Directions and self-loops are ignored. A repeated edge takes its largest weight, and one of weight 0 is none.
    """
    if isinstance(graph, FrozenGraph):
        return graph
    if hasattr(graph, "_frozen") and weight in (None, "weight"):  # a snapshot has its edges sorted already
        return graph._frozen(weight is not None)
    if isinstance(graph, str | os.PathLike):
        graph = read_edges(graph, weight=weight)
    return interruptibly(lambda: _built(graph, weight))


def has_weights(graph: Any) -> bool:
    if hasattr(graph, "adj"):
        return any(weight is not None for *_, weight in graph.edges(data="weight"))
    return callable(getattr(graph, "edges", None)) or "weight" in (as_columns(graph) or {})


def simple_edges(graph: Any, weight: str | None) -> tuple[pa.Array, NDArray[np.int64], NDArray[np.float64] | None]:
    """The nodes and the codes of ``canonical_edges``, and beside those the weights, by ``frozen_graph``'s rules."""
    edges, is_networkx = edge_list(graph), hasattr(graph, "adj")
    everyone = [batch_of(list(graph), list(graph))] if is_networkx else []  # isolated nodes too
    nodes, (codes, *_) = canonical_edges([edges, *everyone])
    if weight is None:
        return nodes, codes, None
    weights = weights_of(graph, weight, edge_codes(edges, nodes), codes)
    return nodes, codes[weights > 0], weights[weights > 0]


def weights_of(graph: Any, name: str, listed: NDArray[np.int64], codes: NDArray[np.int64]) -> NDArray[np.float64]:
    """Of the distinct edges with these ``codes``. ``listed`` has the code of each edge as the graph lists them."""
    weights = np.zeros(len(codes))
    order = listed.argsort()[np.count_nonzero(listed < 0) :]  # a search is far faster for values that come in order
    np.maximum.at(weights, codes.searchsorted(listed[order]), _weights(graph, name)[order])
    return weights


def _built(graph: Any, weight: str | None) -> FrozenGraph:
    nodes, codes, weights = simple_edges(graph, weight)
    return FrozenGraph.of_edges(nodes, *np.divmod(codes, max(len(nodes), 1)), weights)


def _weights(graph: Any, name: str) -> NDArray[np.float64]:
    if hasattr(graph, "adj"):
        values = [value for *_, value in graph.edges(data=name)]
        if values and all(value is None for value in values):
            raise InputError(f"no edge of the graph has the attribute {name!r}")
        values = [1 if value is None else value for value in values]
    else:
        columns = as_columns(graph.edges() if callable(getattr(graph, "edges", None)) else graph) or {}
        if name not in columns:
            raise InputError(f"the edges have no column {name!r} to take weights from; give a table that has one")
        values = columns[name]
    try:
        weights = np.asarray(values, np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"weights must be numbers: {error}") from None
    if not (valid := (weights >= 0) & (weights <= MAX_WEIGHT)).all():
        raise InputError(f"an edge has weight {weights[~valid][0]}, but weights must be finite and not negative")
    return weights
