"""Connected components, PageRank and k-core numbers. Each takes any graph that ``centrality`` takes."""

from typing import Any

import numpy as np
import pyarrow as pa

from dyngraph.analysis import _structure_kernels as kernels
from dyngraph.errors import InputError, option
from dyngraph.events.graphs import frozen_graph

_TOLERANCE = 1e-10  # of the ranks' summed error


def connected_components(graph: Any) -> pa.Table:
    """Each node's connected component.

    Parameters
    ----------
    graph
        A snapshot, a networkx graph, an edge table, pairs or an edge file.

    Returns
    -------
    pyarrow.Table
        Columns ``node``, sorted, and ``component``. Components count from 0, the largest first.

    Examples
    --------
    >>> connected_components([(1, 2), (3, 4), (4, 5)])["component"].to_pylist()
    [1, 1, 0, 0, 0]
    """
    frozen = frozen_graph(graph)
    labels = kernels.components(frozen.starts, frozen.neighbours)
    ranks = (-np.bincount(labels)).argsort(kind="stable").argsort()
    return pa.table({"node": frozen.nodes, "component": ranks.take(labels)})


def pagerank(graph: Any, *, damping: float = 0.85, weight: str | None = None) -> pa.Table:
    """Each node's PageRank, as networkx defines it.

    Parameters
    ----------
    graph
        A snapshot, a networkx graph, an edge table, pairs or an edge file.
    damping
        The chance of following an edge rather than jumping to any node.
    weight
        The column or edge attribute with the weights. By default there are none.

    Returns
    -------
    pyarrow.Table
        Columns ``node``, sorted, and ``pagerank``, which adds up to 1.

    Raises
    ------
    InputError
        If ``damping`` is not from 0 to 0.9999.

    Examples
    --------
    >>> [round(rank, 3) for rank in pagerank([("a", "b"), ("b", "c")])["pagerank"].to_pylist()]
    [0.257, 0.486, 0.257]
    """
    if not 0 <= damping <= 0.9999:
        raise InputError(f"{option('damping', damping)} must be from 0 to 0.9999")
    frozen = frozen_graph(graph, weight)
    weights = np.zeros(0) if frozen.weights is None else frozen.weights
    ranks = kernels.pagerank(
        frozen.starts, frozen.neighbours, weights, frozen.strengths * 1.0, float(damping), _TOLERANCE
    )
    return pa.table({"node": frozen.nodes, "pagerank": ranks / (ranks.sum() or 1)})


def core_numbers(graph: Any) -> pa.Table:
    """For each node, the greatest k such that it lies in a subgraph whose degrees are all at least k.

    These k-cores have nothing to do with a community's core.

    Parameters
    ----------
    graph
        A snapshot, a networkx graph, an edge table, pairs or an edge file.

    Returns
    -------
    pyarrow.Table
        Columns ``node``, sorted, and ``core_number``.

    Examples
    --------
    >>> core_numbers([(1, 2), (2, 3), (3, 1), (3, 4)])["core_number"].to_pylist()
    [2, 2, 2, 1]
    """
    frozen = frozen_graph(graph)
    return pa.table({"node": frozen.nodes, "core_number": kernels.core_numbers(frozen.starts, frozen.neighbours)})
