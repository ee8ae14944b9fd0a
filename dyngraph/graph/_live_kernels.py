"""The live graph: simple, undirected, over node slots.

Edge slots are recycled. Slot 0 is no edge: it anchors the ring of edges in order of last sighting, which makes
refreshing and expiring O(1). Times are 64-bit patterns, of integers or of floats as ``float_time`` says.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.graph._index_kernels import Index, delete, insert, new_index, next_match, scramble
from dyngraph.graph._lists_kernels import Lists, Stack, append, items, new_lists, new_stack, push, reserve_stack
from dyngraph.jit import Bytes, Struct, array_of, grown, hot, kernel, record, tiny

EDGE = record(
    u=np.int32,  # u < v
    v=np.int32,
    place_at_u=np.int32,  # where v stands in u's list of neighbours
    place_at_v=np.int32,
    older=np.int32,
    newer=np.int32,  # in a dead edge: the next free slot
    seen=np.int64,
    weight=np.int64,  # 0 in a dead edge
)

# Scanning a neighbour list costs about this many times less, per node, than probing the edge index.
PROBE_COST = 8


class Graph(Struct):
    neighbours: Lists
    edges: Annotated[NDArray[Any], array_of(EDGE)]
    index: Index
    n_slots: int
    free_slot: int
    n_nodes: int  # those with an edge

    ttl: int  # 0 for none
    float_time: bool

    changed: Stack  # edge slots, since they were last reported
    is_changed: Bytes
    common: Stack  # the result of find_common
    marked: Bytes  # by node; all 0 between calls

    n_expired: int  # since it was last reported
    n_births: int
    n_self_loops: int
    n_absent_removals: int


@kernel
def new_graph() -> Graph:
    graph = Graph()
    graph.neighbours, graph.index = new_lists(), new_index()
    graph.edges, graph.n_slots = np.zeros(1, EDGE), 1
    graph.changed, graph.is_changed = new_stack(), np.zeros(1, np.uint8)
    graph.common, graph.marked = new_stack(), np.zeros(0, np.uint8)
    return graph


@kernel
def reserve_nodes(graph: Graph, n_nodes: int) -> None:
    graph.neighbours.heads = grown(graph.neighbours.heads, n_nodes)
    graph.marked = grown(graph.marked, n_nodes)


@kernel
def _reserve_edge(graph: Graph) -> None:
    if graph.n_slots >= 1 << 30:
        raise MemoryError("a graph holds at most 2**30 live edges; set a ttl, or a shorter one")
    graph.edges = grown(graph.edges, graph.n_slots + 1)
    graph.is_changed = grown(graph.is_changed, graph.n_slots + 1)


@tiny
def degree(graph: Graph, node: int) -> int:
    return graph.neighbours.heads[node].length


@tiny
def _hash(low: int, high: int) -> int:
    return scramble(int(low) << 32 | int(high))


@tiny
def find_edge(graph: Graph, a: int, b: int) -> int:
    """The slot of a live edge, or 0."""
    u, v = min(a, b), max(a, b)
    hashed = at = _hash(u, v)
    while True:
        slot, at = next_match(graph.index, hashed, at)
        if slot == 0 or (graph.edges[slot].u == u and graph.edges[slot].v == v):
            return slot


@tiny
def _note_change(graph: Graph, slot: int) -> None:
    if not graph.is_changed[slot]:
        graph.is_changed[slot] = 1
        push(graph.changed, slot)


@tiny
def _leave_ring(graph: Graph, slot: int) -> None:
    edges = graph.edges
    edge = edges[slot]
    edges[edge.older].newer, edges[edge.newer].older = edge.newer, edge.older


@tiny
def sight(graph: Graph, slot: int, time: int) -> None:
    """Count an interaction on a live edge."""
    edges = graph.edges
    edge = edges[slot]
    if graph.ttl:
        if edge.weight:
            _leave_ring(graph, slot)
        edge.seen, edge.older, edge.newer = time, edges[0].older, 0
        edges[edge.older].newer = edges[0].older = slot
    edge.weight += 1
    _note_change(graph, slot)


@hot
def link(graph: Graph, a: int, b: int) -> int:
    """Give birth to an edge, which must then be sighted. Returns its slot."""
    slot = graph.free_slot
    if slot:
        graph.free_slot = graph.edges[slot].newer
    else:
        if graph.n_slots == len(graph.edges):
            _reserve_edge(graph)
        slot = graph.n_slots
        graph.n_slots += 1
    u, v = min(a, b), max(a, b)
    edge = graph.edges[slot]
    edge.u, edge.v, edge.place_at_u, edge.place_at_v = u, v, degree(graph, u), degree(graph, v)
    graph.n_nodes += int(edge.place_at_u == 0) + int(edge.place_at_v == 0)
    graph.n_births += 1
    append(graph.neighbours, u, v)
    append(graph.neighbours, v, u)
    insert(graph.index, _hash(u, v), slot)
    return slot


@hot
def _drop_neighbour(graph: Graph, node: int, place: int) -> None:
    head, pool = graph.neighbours.heads[node], graph.neighbours.pool
    head.length -= 1
    graph.n_nodes -= int(head.length == 0)
    if place < head.length:
        moved = pool[head.start + place] = pool[head.start + head.length]
        edge = graph.edges[find_edge(graph, node, moved)]
        if edge.u == node:
            edge.place_at_u = place
        else:
            edge.place_at_v = place


@hot
def unlink(graph: Graph, slot: int) -> tuple[int, int]:
    """Kill an edge. Returns its ends."""
    edge = graph.edges[slot]
    _drop_neighbour(graph, edge.u, edge.place_at_u)
    _drop_neighbour(graph, edge.v, edge.place_at_v)
    delete(graph.index, _hash(edge.u, edge.v), slot)
    if graph.ttl:
        _leave_ring(graph, slot)
    edge.weight, edge.newer = 0, graph.free_slot
    graph.free_slot = slot
    _note_change(graph, slot)
    return edge.u, edge.v


@tiny
def _as_float(bits: int) -> Any:
    return np.int64(bits).view(np.float64)


@tiny
def next_expired(graph: Graph, now: int) -> int:
    """The slot of the oldest edge if it is due to die, or 0."""
    slot = graph.edges[0].newer
    seen = graph.edges[slot].seen
    if graph.float_time:
        due = _as_float(seen) + _as_float(graph.ttl) <= _as_float(now)
    else:  # unsigned, so that no pair of times can overflow
        due = np.uint64(np.int64(now)) - np.uint64(seen) >= np.uint64(graph.ttl)
    return slot if due else 0


@hot
def find_common(graph: Graph, a: int, b: int) -> None:
    """Put the common neighbours in ``graph.common``, at a cost bounded by the smaller degree."""
    if degree(graph, a) > degree(graph, b):
        a, b = b, a
    few, many = items(graph.neighbours, a), items(graph.neighbours, b)
    if len(graph.common.values) <= len(few):
        reserve_stack(graph.common, len(few) + 1)
    common, marked, count = graph.common.values, graph.marked, 0
    if len(many) > PROBE_COST * len(few):
        for node in few:
            if find_edge(graph, node, b):
                common[count] = node
                count += 1
    else:
        for node in few:
            marked[node] = 1
        for node in many:  # without a branch, which would be unpredictable
            common[count] = node
            count += int(marked[node])
        for node in few:
            marked[node] = 0
    graph.common.size = count


@kernel
def set_time(graph: Graph, ttl: int, float_time: bool) -> NDArray[Any]:
    """Say how times are to be read. Returns the edges, for the caller to rewrite their times to match."""
    graph.ttl, graph.float_time = ttl, float_time
    return graph.edges


@kernel
def counters(graph: Graph) -> tuple[int, int, int, int, int]:
    return graph.n_nodes, graph.index.size, graph.n_births, graph.n_self_loops, graph.n_absent_removals
