"""A static graph from a file."""

import logging
import os
from collections.abc import Sequence, Set
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.events.batch import Batch
from dyngraph.events.cells import node_ids
from dyngraph.events.columns import ColumnSpec, edge_columns, find_roles
from dyngraph.events.tables import as_columns, batch_of, batch_of_rows, is_collection, is_row
from dyngraph.graph.frozen import FrozenGraph
from dyngraph.io import Block, PathLike, open_table, to_numbers
from dyngraph.threads import interruptibly


def read_edges(path: PathLike, columns: ColumnSpec | None = None, *, weight: str | None = None) -> pa.Table:
    """An edge table with ``u`` and ``v``, from the columns named as ends, or given, or else the first two.

    ``weight`` is the name of a column, or its number from 1. It keeps that name in the table.
    """
    table = open_table(path)
    if columns is None:
        wanted = list(edge_columns(table))
    else:
        roles = find_roles(table, columns)
        wanted = [roles["u"], roles["v"]]
    if weight is not None:
        wanted.append(int(weight) - 1 if weight.isdigit() and int(weight) else table.column_named(weight))
        if wanted[2] in wanted[:2]:
            raise InputError(f"column {weight} of {table.name} holds node ids, so it cannot be the weight")
    block = table.read(wanted)
    edges = dict(zip("uv", node_ids(Block(block.columns, block.place)), strict=True))
    if weight is not None:
        edges[weight] = pa.array(to_numbers(block, [2], "the weight")[:, 0])
        block.require(
            pa.array(edges[weight].to_numpy() >= 0), block.text(2), "the weight is {}, but must not be negative"
        )
    for note in table.notes:
        logging.getLogger("dyngraph").info(note)
    return pa.table(edges)


def edge_list(graph: Any) -> Batch:
    """The edges of a snapshot, a networkx graph, a table (``u`` and ``v``, or its first two columns) or some pairs."""
    if callable(getattr(graph, "edges", None)):
        graph = graph.edges()
    columns = None if isinstance(graph, Set) else as_columns(graph)  # networkx's edge view is a set and a mapping
    if columns is None:
        if not is_collection(graph):
            raise InputError(f"{graph!r:.80} is not a graph; give a networkx graph, an edge table or (u, v) pairs")
        rows = list(graph)
        return batch_of_rows([row[:2] if is_row(row) else row for row in rows])
    if len(columns) < 2:
        raise InputError(f"an edge table needs two columns of node ids, but this has only {list(columns)}")
    u, v = ("u", "v") if {"u", "v"} <= set(columns) else list(columns)[:2]
    return batch_of(columns[u], columns[v])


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


def frozen_graph(graph: Any, weight: str | None = None) -> FrozenGraph:
    """From a snapshot, a networkx graph, an edge table, pairs or a file.

    Directions and self-loops are ignored. A repeated edge takes its largest weight, and one of weight 0 is none.
    """
    if isinstance(graph, FrozenGraph):
        return graph
    if isinstance(graph, str | os.PathLike):
        graph = read_edges(graph, weight=weight)
    return interruptibly(lambda: _built(graph, weight))


def _built(graph: Any, weight: str | None) -> FrozenGraph:
    edges, is_networkx = edge_list(graph), hasattr(graph, "adj")
    everyone = [batch_of(list(graph), list(graph))] if is_networkx else []  # isolated nodes too
    nodes, (codes, *_) = canonical_edges([edges, *everyone])
    weights = None
    if weight is not None:
        listed, weights = edge_codes(edges, nodes), np.zeros(len(codes))
        np.maximum.at(weights, codes.searchsorted(listed[listed >= 0]), _weights(graph, weight)[listed >= 0])
        codes, weights = codes[weights > 0], weights[weights > 0]
    low, high = np.divmod(codes, max(len(nodes), 1))
    rows, columns = np.concatenate([high, low]), np.concatenate([low, high])
    order = rows.argsort(kind="stable")
    starts = np.concatenate([[0], np.bincount(rows, minlength=len(nodes)).cumsum()])
    return FrozenGraph(
        nodes, starts, columns[order].astype(np.int32), None if weights is None else np.tile(weights, 2)[order]
    )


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
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"an edge has weight {weights[~valid][0]}, but weights must be finite and not negative")
    return weights
