"""From a snapshot's rows to its nodes and its sorted edges."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.jit import Int32s, Int64s, kernel, threaded


@threaded
def mark_members(starts: Int64s, sizes: Int64s, members: Int32s, is_member: NDArray[np.bool_]) -> None:
    for i in range(len(starts)):
        for node in members[starts[i] : starts[i] + sizes[i]]:
            is_member[node] = True


@threaded
def neighbours_of(edges: NDArray[Any], is_chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """By node slot, whether it has an edge to a chosen one."""
    is_near = np.zeros(len(is_chosen), np.bool_)
    for edge in edges:
        is_near[edge.u] |= is_chosen[edge.v]
        is_near[edge.v] |= is_chosen[edge.u]
    return is_near


@kernel
def _sorted_by(keys: Int64s, order: Int64s, n_keys: int) -> Int64s:
    """A stable counting sort."""
    starts, result = np.zeros(n_keys + 1, np.int64), np.empty(len(order), np.int64)
    for key in keys:
        starts[key + 1] += 1
    for key in range(n_keys):
        starts[key + 1] += starts[key]
    for row in order:
        result[starts[keys[row]]] = row
        starts[keys[row]] += 1
    return result


@threaded
def sorted_edges(edges: NDArray[Any], places: Int64s, n_nodes: int) -> tuple[Int64s, Int64s, Int64s]:
    """The lower and the higher place of each edge's ends, and its weight."""
    lows, highs, rows = np.empty(len(edges), np.int64), np.empty(len(edges), np.int64), np.empty(len(edges), np.int64)
    for row in range(len(edges)):
        u, v = places[edges[row].u], places[edges[row].v]
        lows[row], highs[row], rows[row] = min(u, v), max(u, v), row
    order, weights = _sorted_by(lows, _sorted_by(highs, rows, n_nodes), n_nodes), rows
    for at in range(len(order)):
        u, v = places[edges[order[at]].u], places[edges[order[at]].v]
        lows[at], highs[at], weights[at] = min(u, v), max(u, v), edges[order[at]].length
    return lows, highs, weights
