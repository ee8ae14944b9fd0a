"""Topological centralities."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.analysis import _path_kernels as paths
from dyngraph.analysis import spectral
from dyngraph.analysis._neighbourhood_kernels import neighbourhood_counts
from dyngraph.analysis._structure_kernels import components
from dyngraph.errors import InputError
from dyngraph.events.graphs import frozen_graph
from dyngraph.graph.frozen import FrozenGraph
from dyngraph.jit.lanes import FLOAT_LANES, aligned_zeros
from dyngraph.threads import in_threads, interruptibly

type Scores = NDArray[Any]


def _ratio(above: Scores, below: Scores) -> Scores:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)


def _sum_over_sources(graph: FrozenGraph, patch: int, per_task: int, work: Callable[..., Scores]) -> Scores:
    arrays = graph.starts, graph.neighbours
    sources = paths.in_patches(arrays, patch)
    tasks = (sources[first : first + per_task] for first in range(0, len(sources), per_task))
    return sum(in_threads(lambda task: work(arrays, task), tasks), np.zeros(len(graph)))


def _betweenness(graph: FrozenGraph) -> Scores:
    def work(arrays: paths.Graph, sources: Scores) -> Scores:
        return paths.dependencies(
            arrays, sources, *(aligned_zeros(FLOAT_LANES * len(graph), np.float64) for _ in range(2))
        )

    per_task = FLOAT_LANES * int(np.clip(2e6 // (len(graph.neighbours) + 1), 2, 16))
    return _sum_over_sources(graph, FLOAT_LANES, per_task, work) / max((len(graph) - 1) * (len(graph) - 2), 1)


def _closeness(graph: FrozenGraph) -> Scores:
    labels = components(graph.starts, graph.neighbours)
    n_reached = np.bincount(labels)[labels] - 1
    return _ratio(n_reached**2, _sum_over_sources(graph, 64, 64, paths.distance_sums) * (len(graph) - 1))


def _counts(graph: FrozenGraph) -> tuple[Scores, Scores]:
    return interruptibly(lambda: neighbourhood_counts(graph.starts, graph.neighbours))


def _common(graph: FrozenGraph) -> Scores:
    return _counts(graph)[0]


def _by_node(graph: FrozenGraph, by_entry: Scores) -> Scores:
    return np.bincount(graph.rows, by_entry, len(graph))


def _edge_clustering(graph: FrozenGraph) -> Scores:
    return _ratio(_common(graph), np.minimum(graph.degrees[graph.rows], graph.degrees[graph.neighbours]) - 1)


def _interaction_density(graph: FrozenGraph) -> Scores:
    common = _common(graph)
    return _ratio(_by_node(graph, common) / 2, _by_node(graph, common > 0))


_MEASURES: dict[str, Callable[[FrozenGraph], Scores]] = {
    "degree dc": lambda graph: graph.degrees / (len(graph) - 1) if len(graph) > 1 else np.ones(1),
    "betweenness bc": _betweenness,
    "closeness cc": _closeness,
    "eigenvector ec": spectral.eigenvector,
    "subgraph sc": spectral.subgraph,
    "clustering clusterc": lambda graph: _ratio(_by_node(graph, _common(graph)), graph.degrees * (graph.degrees - 1)),
    "nc soecc": lambda graph: _by_node(graph, _edge_clustering(graph)),
    "lac": lambda graph: _ratio(_by_node(graph, _common(graph)), graph.degrees),
    "lid": _interaction_density,
    "mnc": lambda graph: _counts(graph)[1],
}


def centrality(graph: Any, name: str) -> dict[Any, float]:
    """Each node's score, in the order of sorted ids. Weights and directions are ignored.

    Parameters
    ----------
    graph
        A snapshot, a networkx graph, an edge table or an edge file.
    name
        In any letter case. As in networkx: ``degree`` (DC), ``betweenness`` (BC), ``closeness`` (CC), ``eigenvector``
        (EC), ``subgraph`` (SC) and ``clustering``. On the graph among a node's neighbours: ``LAC``, its mean degree;
        ``LID``, its edges over its nodes that have any; ``MNC``, its largest component. ``NC`` (SoECC) is the sum of
        ``edge_clustering`` over a node's edges.

    Returns
    -------
    dict
        ``{node: score}``.

    Raises
    ------
    InputError
        If there is no centrality of that name.

    Examples
    --------
    >>> centrality([("a", "b"), ("b", "c")], "betweenness")
    {'a': 0.0, 'b': 1.0, 'c': 0.0}
    """
    measure = next((measure for names, measure in _MEASURES.items() if name.lower() in names.split()), None)
    if measure is None:
        raise InputError(f"there is no centrality {name!r}; choose from {', '.join(n.split()[0] for n in _MEASURES)}")
    frozen = frozen_graph(graph)
    return dict(zip(frozen.nodes.to_pylist(), measure(frozen).astype(float).tolist(), strict=True)) if frozen else {}


def edge_clustering(graph: Any) -> pa.Table:
    """Each edge's clustering coefficient: its ends' common neighbours over ``min(deg u, deg v) - 1``.

    Parameters
    ----------
    graph
        A snapshot, a networkx graph, an edge table, pairs or an edge file.

    Returns
    -------
    pyarrow.Table
        Columns ``u``, ``v`` and ``ecc``, sorted, with u < v. An edge with an end of degree 1 has 0.

    Examples
    --------
    >>> edge_clustering([(1, 2), (2, 3), (3, 1), (3, 4)]).to_pydict()
    {'u': [1, 1, 2, 3], 'v': [2, 3, 3, 4], 'ecc': [1.0, 1.0, 1.0, 0.0]}
    """
    frozen = frozen_graph(graph)
    once = frozen.rows < frozen.neighbours
    ends = {"u": frozen.nodes.take(frozen.rows[once]), "v": frozen.nodes.take(frozen.neighbours[once])}
    return pa.table(ends | {"ecc": _edge_clustering(frozen)[once]})
