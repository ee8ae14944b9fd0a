"""From rows of edges and cores to what users read. The periphery is derived here, and stored nowhere."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.jit import SPAN, Bytes, Int32s, Int64s, hot, kernel, threaded
from dyngraph.jit._lists_kernels import HEAD, Lists, Stack, append, contents, items, new_lists, new_stack, push


@hot
def _add_periphery(neighbours: Lists, core: Int32s, marked: Bytes, periphery: Stack) -> None:
    start = periphery.size
    for node in core:
        marked[node] = 1
    for node in core:
        for neighbour in items(neighbours, node):
            if not marked[neighbour]:
                marked[neighbour] = 1
                push(periphery, neighbour)
    for node in core:
        marked[node] = 0
    for node in periphery.values[start : periphery.size]:
        marked[node] = 0


@kernel
def peripheries(neighbours: Lists, rows: NDArray[Any], members: Int32s, marked: Bytes) -> tuple[Int64s, Int32s]:
    offsets, nodes = np.zeros(len(rows) + 1, np.int64), new_stack()
    for i in range(len(rows)):
        _add_periphery(neighbours, members[rows[i].start : rows[i].start + rows[i].length], marked, nodes)
        offsets[i + 1] = nodes.size
    return offsets, contents(nodes)


@hot
def _fill(neighbours: Lists, edges: NDArray[Any]) -> None:
    for edge in edges:
        neighbours.heads[edge.u].room += 1
        neighbours.heads[edge.v].room += 1
    for head in neighbours.heads:
        head.start = neighbours.used
        neighbours.used += head.room
    for edge in edges:
        append(neighbours, edge.u, edge.v)
        append(neighbours, edge.v, edge.u)


@threaded
def frozen_peripheries(edges: NDArray[Any], rows: NDArray[Any], members: Int32s, n_slots: int) -> tuple[Int64s, Int32s]:
    """The peripheries of listed cores in a listed graph: offsets, and nodes end to end."""
    neighbours = new_lists()
    neighbours.heads, neighbours.pool = np.zeros(n_slots, HEAD), np.empty(2 * len(edges) + SPAN, np.int32)
    _fill(neighbours, edges)
    return peripheries(neighbours, rows, members, np.zeros(n_slots, np.uint8))


@threaded
def membership_codes(ranks: Int64s, starts: Int64s, sizes: Int64s, members: Int32s, places: Int64s) -> Int64s:
    """``rank << 32 | place`` for each member of each group, for the caller to sort."""
    codes, at = np.empty(sizes.sum(), np.int64), 0
    for i in range(len(ranks)):
        for node in members[starts[i] : starts[i] + sizes[i]]:
            codes[at] = ranks[i] << 32 | places[node]
            at += 1
    return codes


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
