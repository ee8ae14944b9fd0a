"""A graph at each step, turned into births and deaths."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.events.batch import ADD, REMOVE, Batch, EventStream, Times
from dyngraph.events.graphs import canonical_edges, edge_codes, edge_list, weights_of
from dyngraph.events.tables import times_of


class StepEvents(EventStream):
    """The changes from each graph of a series to the next: a step's deaths, then its births, each sorted by node ids.

    Attributes
    ----------
    steps
        A row for each step: its time ``t``, its live ``nodes`` and ``edges``, and its ``births`` and ``deaths``.

    Examples
    --------
    >>> graph_events([[(1, 2), (2, 3)], [(2, 3)]]).steps.to_pydict()
    {'t': [0, 1], 'nodes': [3, 2], 'edges': [2, 1], 'births': [2, 0], 'deaths': [0, 1]}
    """

    def __init__(
        self,
        nodes: pa.Array,
        graphs: Sequence[NDArray[np.int64]],
        times: Times,
        weights: Sequence[NDArray[np.float64]] | None = None,
        weight_error: str | None = None,
    ) -> None:
        batches, rows, before = [], [], np.zeros(0, np.int64)
        for step, (tick, alive) in enumerate(zip(times.ticks, graphs, strict=True)):
            _, old, new = np.intersect1d(before, alive, assume_unique=True, return_indices=True)
            stays = weights[step - 1][old] == weights[step][new] if weights else slice(None)
            dead, born = np.delete(before, old[stays]), np.delete(alive, new[stays])
            u, v = np.divmod(np.concatenate([dead, born]), max(len(nodes), 1))
            ops = np.repeat(np.array([REMOVE, ADD], np.int8), [len(dead), len(born)])
            own = np.append(np.zeros(len(dead)), np.delete(weights[step], new[stays])) if weights else None
            when = Times(np.full(len(u), tick), times.dates, times.zone)
            batches.append(Batch(nodes.take(u), nodes.take(v), when, ops, weights=own, weight_error=weight_error))
            rows.append((len(np.unique(np.divmod(alive, max(len(nodes), 1)))), len(alive), len(born), len(dead)))
            before = alive
        super().__init__(batches, sum(map(len, batches)))
        counts = np.array(rows, np.int64).reshape(-1, 4).T
        self.steps = pa.table([times.to_arrow(), *counts], names=["t", "nodes", "edges", "births", "deaths"])


def graph_events(graphs: Iterable[Any], times: Sequence[Any] | None = None, weight: str | None = None) -> StepEvents:
    """Events that take a tracker through a series of graphs.

    Parameters
    ----------
    graphs
        Each is a networkx graph, a snapshot, an edge table or a list of pairs. Directions, repeats and self-loops are
        ignored.
    times
        One for each graph. By default they are the steps 0, 1, 2, ...
    weight
        The column or attribute with the edges' weights. An edge whose weight changes dies, and is born with the new.

    Returns
    -------
    StepEvents
        The deaths and births that lead from each graph to the next.

    Raises
    ------
    InputError
        Unless there is one time for each graph, each later than the one before.

    Examples
    --------
    >>> events = graph_events([[(1, 2), (2, 3)], [(3, 2), (3, 4)]])
    >>> events.to_arrow().to_pydict()
    {'u': [1, 2, 1, 3], 'v': [2, 3, 2, 4], 't': [0, 0, 1, 1], 'op': [1, 1, -1, 1]}
    """
    return StepEvents(*step_graphs(list(graphs), times, weight))


def step_graphs(
    graphs: Sequence[Any], times: Sequence[Any] | None, weight: str | None
) -> tuple[pa.Array, list[NDArray[np.int64]], Times, list[NDArray[np.float64]] | None]:
    """What ``StepEvents`` takes."""
    edge_lists = [edge_list(graph) for graph in graphs]
    nodes, codes = canonical_edges(edge_lists)
    checked = times_of(np.arange(len(codes)) if times is None else times)
    if len(checked.ticks) != len(codes) or (np.diff(checked.ticks) <= 0).any():
        raise InputError(f"{len(codes)} graphs need as many times, each later than the one before, not {times!r:.200}")
    if weight is None:
        return nodes, codes, checked, None
    weights = [
        weights_of(graph, weight, edge_codes(edges, nodes), own) if len(own) else np.zeros(0)
        for graph, edges, own in zip(graphs, edge_lists, codes, strict=True)
    ]
    return nodes, codes, checked, weights
