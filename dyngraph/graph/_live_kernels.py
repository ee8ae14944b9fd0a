"""The live graph: simple, undirected, over node slots.

Edge slots are recycled. Slot 0 is no edge: it anchors the ring of edges in order of last sighting, which makes
refreshing and expiring O(1). Times are 64-bit patterns, of integers or of floats as ``float_time`` says.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.graph._neighbours_kernels import FarPlaces, new_far_places, remove
from dyngraph.graph._rows_kernels import Rows, bit_at, flip, new_rows, request_row, reserve_rows
from dyngraph.jit import (
    SPAN,
    Bytes,
    Int32s,
    Struct,
    array_of,
    grown,
    hot,
    kernel,
    places_of,
    prefetch,
    record,
    stretched,
    tiny,
)
from dyngraph.jit._index_kernels import Index, delete, hash_pair, insert, new_index, next_match
from dyngraph.jit._lists_kernels import Lists, Stack, append, items, new_lists, new_stack, reserve_stack

EDGE = record(
    u=np.int32,  # u < v; in a dead edge, the next free slot
    v=np.int32,
    weight=np.int64,  # 0 in a dead edge
)
AGE = record(older=np.int32, newer=np.int32, seen=np.int64)

# Scanning a neighbour list costs about this many times less, per node, than probing the edge index.
PROBE_COST = 12
_LEAST_FOR_A_ROW = 16
CHANGED, NEWBORN = 1, 2


class Graph(Struct):
    neighbours: Lists
    far: FarPlaces
    rows: Rows
    edges: Annotated[NDArray[Any], array_of(EDGE)]
    ages: Annotated[NDArray[Any], array_of(AGE)]  # by edge slot, if there is a ttl
    index: Index
    n_slots: int
    free_slot: int
    n_nodes: int  # those with an edge

    ttl: int  # 0 for none
    float_time: bool

    changed: Stack  # edge slots, since they were last reported; it has room for all
    news: Bytes  # by edge slot: CHANGED and NEWBORN, since it was last reported
    common: Stack  # the result of find_common
    known_neighbour: Int32s  # by node: one of its neighbours, or 0

    n_expired: int  # since it was last reported
    n_events: int
    n_births: int
    n_self_loops: int
    n_absent_removals: int


@kernel
def new_graph() -> Graph:
    graph = Graph()
    graph.neighbours, graph.far, graph.rows, graph.index = new_lists(), new_far_places(), new_rows(), new_index()
    graph.edges, graph.ages, graph.n_slots = np.zeros(1, EDGE), np.zeros(1, AGE), 1
    graph.changed, graph.news = new_stack(), np.zeros(1, np.uint8)
    graph.common, graph.known_neighbour = new_stack(), np.zeros(0, np.int32)
    return graph


@kernel
def reserve_nodes(graph: Graph, n_nodes: int) -> None:
    graph.neighbours.heads = grown(graph.neighbours.heads, n_nodes)
    graph.known_neighbour = grown(graph.known_neighbour, n_nodes)
    graph.far.n_indexed = grown(graph.far.n_indexed, n_nodes)
    reserve_rows(graph.rows, n_nodes, graph.index.size)


@kernel
def _reserve_edges(graph: Graph) -> None:
    if graph.n_slots >= 1 << 30:
        raise MemoryError("a graph holds at most 2**30 live edges; set a ttl, or a shorter one")
    graph.edges = stretched(graph.edges, 1024)
    graph.news = grown(graph.news, len(graph.edges))
    reserve_stack(graph.changed, len(graph.edges))
    if graph.ttl:
        graph.ages = stretched(graph.ages, len(graph.edges))


@tiny
def degree(graph: Graph, node: int) -> int:
    return graph.neighbours.heads[node].length


@tiny
def find_edge(graph: Graph, a: int, b: int) -> int:
    """The slot of a live edge, or 0."""
    u, v = min(a, b), max(a, b)
    hashed = at = hash_pair(u, v)
    while True:
        slot, at = next_match(graph.index, hashed, at)
        if slot == 0 or (graph.edges[slot].u == u and graph.edges[slot].v == v):
            return slot


@tiny
def expect_edge(graph: Graph, a: int, b: int) -> None:
    """Start to fetch what an event at this pair will read."""
    entries = graph.index.entries
    prefetch(entries, hash_pair(min(a, b), max(a, b)) & (len(entries) - 1))
    prefetch(graph.neighbours.heads, a)
    prefetch(graph.neighbours.heads, b)


@tiny
def expect_neighbours(graph: Graph, node: int) -> None:
    """Likewise, once ``expect_edge`` has had its time."""
    head = graph.neighbours.heads[node]
    prefetch(graph.neighbours.pool, head.start)
    prefetch(graph.neighbours.pool, head.start + 16)
    prefetch(graph.rows.starts, node)


@tiny
def is_adjacent(graph: Graph, node: int, other: int) -> bool:
    head = graph.neighbours.heads[node]
    if graph.rows.starts[node]:
        return bit_at(graph.rows.words, graph.rows.starts[node], other) != 0
    if head.length > SPAN:
        return find_edge(graph, node, other) != 0
    return places_of(graph.neighbours.pool, head.start, other) & ((1 << int(head.length)) - 1) != 0


@tiny
def _note_change(graph: Graph, slot: int) -> None:
    changed = graph.changed
    changed.values[changed.size] = slot  # without a branch, which would be unpredictable
    changed.size += 1 - (int(graph.news[slot]) & CHANGED)
    graph.news[slot] |= CHANGED


@tiny
def _leave_ring(graph: Graph, slot: int) -> None:
    ages = graph.ages
    age = ages[slot]
    ages[age.older].newer, ages[age.newer].older = age.newer, age.older


@tiny
def sight(graph: Graph, slot: int, time: int) -> None:
    """Count an interaction on a live edge."""
    edge = graph.edges[slot]
    if graph.ttl:
        if edge.weight:
            _leave_ring(graph, slot)
        ages = graph.ages
        age = ages[slot]
        age.seen, age.older, age.newer = time, ages[0].older, 0
        ages[age.older].newer = ages[0].older = slot
    edge.weight += 1
    _note_change(graph, slot)


@hot
def link(graph: Graph, a: int, b: int) -> int:
    """Give birth to an edge, which must then be sighted. Returns its slot."""
    slot = graph.free_slot
    if slot:
        graph.free_slot = graph.edges[slot].u
    else:
        if graph.n_slots == len(graph.edges):
            _reserve_edges(graph)
        slot = graph.n_slots
        graph.n_slots += 1
    u, v = min(a, b), max(a, b)
    edge = graph.edges[slot]
    edge.u, edge.v, edge.weight = u, v, 0
    graph.n_nodes += int(degree(graph, u) == 0) + int(degree(graph, v) == 0)
    graph.n_births += 1
    graph.news[slot] |= NEWBORN
    append(graph.neighbours, u, v)
    append(graph.neighbours, v, u)
    flip(graph.rows, u, v)
    flip(graph.rows, v, u)
    insert(graph.index, hash_pair(u, v), slot)
    return slot


@hot
def unlink(graph: Graph, slot: int) -> tuple[int, int]:
    """Kill an edge. Returns its ends."""
    edge = graph.edges[slot]
    u, v = edge.u, edge.v
    remove(graph.neighbours, graph.far, u, v)
    remove(graph.neighbours, graph.far, v, u)
    graph.n_nodes -= int(degree(graph, u) == 0) + int(degree(graph, v) == 0)
    flip(graph.rows, u, v)
    flip(graph.rows, v, u)
    graph.known_neighbour[u] = graph.known_neighbour[v] = 0
    delete(graph.index, hash_pair(u, v), slot)
    if graph.ttl:
        _leave_ring(graph, slot)
    edge.weight, edge.u = 0, graph.free_slot
    graph.free_slot = slot
    _note_change(graph, slot)
    return u, v


@tiny
def as_float(bits: int) -> Any:
    return np.int64(bits).view(np.float64)


@tiny
def _is_due(graph: Graph, slot: int, now: int) -> bool:
    seen = graph.ages[slot].seen
    if graph.float_time:
        return as_float(seen) + as_float(graph.ttl) <= as_float(now)
    # Unsigned, so that no pair of times can overflow
    return bool(np.uint64(np.int64(now)) - np.uint64(seen) >= np.uint64(graph.ttl))


@tiny
def next_expired(graph: Graph, now: int) -> int:
    """The slot of the oldest edge if it is due to die, or 0."""
    slot = graph.ages[0].newer
    return slot if _is_due(graph, slot, now) else 0


@tiny
def are_all_due(graph: Graph, now: int) -> bool:
    return _is_due(graph, graph.ages[0].older, now)


@hot
def find_common(graph: Graph, a: int, b: int) -> None:
    """Put the common neighbours in ``graph.common``, at a cost bounded by the smaller degree."""
    a, b = (a, b) if degree(graph, a) <= degree(graph, b) else (b, a)
    few, many = items(graph.neighbours, a), items(graph.neighbours, b)
    if len(graph.common.values) <= len(few):
        reserve_stack(graph.common, len(few) + 1)
    common, known, count = graph.common.values, graph.known_neighbour, 0
    row = graph.rows.starts[b]
    if not row and len(many) > _LEAST_FOR_A_ROW:
        row = request_row(graph.rows, b, many, min(len(many), PROBE_COST * len(few)), graph.index.size)
    if row:
        words = graph.rows.words
        for node in few:
            common[count] = node
            count += bit_at(words, row, node)
    elif len(many) <= SPAN or len(many) > PROBE_COST * len(few):
        for node in few:
            common[count] = node
            count += int(is_adjacent(graph, b, node))
    else:
        for node in many:
            known[node] = b
        for node in few:
            common[count] = node
            count += int(known[node] == b)
    graph.common.size = count


@kernel
def set_time(graph: Graph, ttl: int, float_time: bool) -> NDArray[Any]:
    """Say how times are to be read, before the first edge if there is a ttl. Returns the ages, to rewrite to match."""
    graph.ttl, graph.float_time = ttl, float_time
    return graph.ages[: graph.n_slots]


@kernel
def forget_events(graph: Graph) -> None:
    graph.n_events = 0


@kernel
def counters(graph: Graph) -> tuple[int, int, int, int, int, int]:
    return graph.n_nodes, graph.index.size, graph.n_events, graph.n_births, graph.n_self_loops, graph.n_absent_removals
