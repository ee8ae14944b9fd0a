"""The peripheries of cores, and the ties of each. They are derived from the graph here, and stored nowhere."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.jit import SPAN, Bytes, Floats, Int32s, Int64s, hot, kernel, record, threaded
from dyngraph.jit._lists_kernels import HEAD, Lists, Stack, contents, new_lists, new_stack, reserve_stack

_CORE, _SEEN = 1, 2  # bits of a node's mark
# Of a core's edge ends: how many there are, and how many lead to the core; and the weights of those.
TIES = record(n_all=np.int64, n_inside=np.int64, weight=np.float64, weight_inside=np.float64)


@hot
def _add_periphery(
    neighbours: Lists, weights: Floats, core: Int32s, marked: Bytes, periphery: Stack, ties: Any
) -> None:
    """Also count the core's ``ties``, and add up their ``weights`` if any stand beside the neighbours."""
    start, n_inside, weight, weight_inside = periphery.size, 0, 0.0, 0.0
    for node in core:
        marked[node] = _CORE
    for node in core:
        head = neighbours.heads[node]
        ties.n_all += head.length
        if periphery.size + head.length >= len(periphery.values):
            reserve_stack(periphery, periphery.size + head.length + 1)
        listed, size = periphery.values, periphery.size
        for at in range(head.start, head.start + head.length):
            neighbour = neighbours.pool[at]
            mark = marked[neighbour]
            n_inside += mark & _CORE
            if len(weights):
                weight += weights[at]
                weight_inside += weights[at] * (mark & _CORE)
            listed[size] = neighbour  # without a branch, which would be unpredictable
            size += int(mark == 0)
            marked[neighbour] = mark | _SEEN
        periphery.size = size
    ties.n_inside, ties.weight, ties.weight_inside = n_inside, weight, weight_inside
    for node in core:
        marked[node] = 0
    for node in periphery.values[start : periphery.size]:
        marked[node] = 0


@kernel
def _survey(
    neighbours: Lists, weights: Floats, rows: NDArray[Any], members: Int32s, marked: Bytes
) -> tuple[Int64s, Int32s, NDArray[Any]]:
    offsets, nodes, ties = np.zeros(len(rows) + 1, np.int64), new_stack(), np.zeros(len(rows), TIES)
    for i in range(len(rows)):
        _add_periphery(
            neighbours, weights, members[rows[i].start : rows[i].start + rows[i].length], marked, nodes, ties[i]
        )
        offsets[i + 1] = nodes.size
    return offsets, contents(nodes), ties


@kernel
def peripheries(neighbours: Lists, rows: NDArray[Any], members: Int32s, marked: Bytes) -> tuple[Int64s, Int32s]:
    offsets, nodes, _ = _survey(neighbours, np.zeros(0), rows, members, marked)
    return offsets, nodes


@hot
def _fill(neighbours: Lists, beside: Floats, edges: NDArray[Any], weights: Floats) -> None:
    for edge in edges:
        neighbours.heads[edge.u].room += 1
        neighbours.heads[edge.v].room += 1
    for head in neighbours.heads:
        head.start = neighbours.used
        neighbours.used += head.room
    for i in range(len(edges)):
        for node, other in ((edges[i].u, edges[i].v), (edges[i].v, edges[i].u)):
            head = neighbours.heads[node]
            neighbours.pool[head.start + head.length], beside[head.start + head.length] = other, weights[i]
            head.length += 1


@threaded
def survey(
    edges: NDArray[Any], weights: Floats, rows: NDArray[Any], members: Int32s, n_slots: int
) -> tuple[Int64s, Int32s, NDArray[Any]]:
    """Of listed cores in a listed graph: the peripheries' offsets, their nodes end to end, and each core's ``TIES``."""
    neighbours, beside = new_lists(), np.empty(2 * len(edges))
    neighbours.heads, neighbours.pool = np.zeros(n_slots, HEAD), np.empty(2 * len(edges) + SPAN, np.int32)
    _fill(neighbours, beside, edges, weights)
    return _survey(neighbours, beside, rows, members, np.zeros(n_slots, np.uint8))
