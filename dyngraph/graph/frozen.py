"""A simple undirected graph in compressed rows, for the analyses that need no changes."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.events.batch import Batch
from dyngraph.events.intake import as_columns, canonical_edges, edge_codes, edge_list
from dyngraph.graph.edge_files import read_edges
from dyngraph.threads import interruptibly

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True)
class FrozenGraph:
    """Node i is ``nodes[i]``, in sorted order. Its sorted neighbours are ``neighbours[starts[i] : starts[i + 1]]``."""

    nodes: pa.Array
    starts: NDArray[np.int64]
    neighbours: NDArray[np.int32]
    weights: NDArray[np.float64] | None  # beside the neighbours

    @classmethod
    def of(cls, graph: Any, weight: str | None = None) -> "FrozenGraph":
        """From a snapshot, a networkx graph, an edge table, pairs or a file.

        Directions and self-loops are ignored. A repeated edge takes its largest weight, and one of weight 0 is none.
        """
        if isinstance(graph, FrozenGraph):
            return graph
        if isinstance(graph, str | os.PathLike):
            graph = read_edges(graph, weight=weight)
        return interruptibly(lambda: cls._built(graph, weight))

    @classmethod
    def _built(cls, graph: Any, weight: str | None) -> "FrozenGraph":
        edges, is_networkx = edge_list(graph), hasattr(graph, "adj")
        everyone = [Batch.of(list(graph), list(graph))] if is_networkx else []  # isolated nodes too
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
        return cls(
            nodes, starts, columns[order].astype(np.int32), None if weights is None else np.tile(weights, 2)[order]
        )

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def degrees(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    @property
    def rows(self) -> NDArray[np.int64]:
        """The node to which each entry of ``neighbours`` belongs."""
        return np.repeat(np.arange(len(self)), self.degrees)

    def adjacency(self) -> "sparse.csr_array":
        from scipy import sparse

        return sparse.csr_array((np.ones(len(self.neighbours)), self.neighbours, self.starts), shape=(len(self),) * 2)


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
