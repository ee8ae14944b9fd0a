"""A graph at each step, turned into births and deaths."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.events.batch import ADD, REMOVE, Batch, EventStream, Times
from dyngraph.events.graphs import canonical_edges, edge_list
from dyngraph.events.tables import times_of


class StepEvents(EventStream):
    """The changes from each graph of a series to the next: a step's deaths, then its births, each sorted by node ids.

    Attributes
    ----------
    steps
        A row for each step: its time ``t``, its live ``nodes`` and ``edges``, and its ``births`` and ``deaths``.
    """

    def __init__(self, nodes: pa.Array, graphs: Sequence[NDArray[np.int64]], times: Times) -> None:
        batches, rows, before = [], [], np.zeros(0, np.int64)
        for tick, alive in zip(times.ticks, graphs, strict=True):
            dead, born = (
                np.setdiff1d(before, alive, assume_unique=True),
                np.setdiff1d(alive, before, assume_unique=True),
            )
            u, v = np.divmod(np.concatenate([dead, born]), max(len(nodes), 1))
            ops = np.repeat(np.array([REMOVE, ADD], np.int8), [len(dead), len(born)])
            batches.append(
                Batch(nodes.take(u), nodes.take(v), Times(np.full(len(u), tick), times.dates, times.zone), ops)
            )
            rows.append((len(np.unique(np.divmod(alive, max(len(nodes), 1)))), len(alive), len(born), len(dead)))
            before = alive
        super().__init__(batches, sum(map(len, batches)))
        counts = np.array(rows, np.int64).reshape(-1, 4).T
        self.steps = pa.table([times.to_arrow(), *counts], names=["t", "nodes", "edges", "births", "deaths"])


def graph_events(graphs: Iterable[Any], times: Sequence[Any] | None = None) -> StepEvents:
    """Events that take a tracker through a series of graphs, at ``times`` or at steps 0, 1, 2, ...

    Each graph is a networkx graph, a snapshot, an edge table or a list of pairs. Directions, repeats and
    self-loops are ignored.

    Examples
    --------
    >>> events = graph_events([[(1, 2), (2, 3)], [(3, 2), (3, 4)]])
    >>> events.to_arrow().to_pydict()
    {'u': [1, 2, 1, 3], 'v': [2, 3, 2, 4], 't': [0, 0, 1, 1], 'op': [1, 1, -1, 1]}
    """
    nodes, codes = canonical_edges([edge_list(graph) for graph in graphs])
    checked = times_of(np.arange(len(codes)) if times is None else times)
    if len(checked.ticks) != len(codes) or (np.diff(checked.ticks) <= 0).any():
        raise InputError(f"{len(codes)} graphs need as many times, each later than the one before, not {times!r:.200}")
    return StepEvents(nodes, codes, checked)
