"""The live graph: simple, undirected, over node slots.

Edge slots are recycled. Slot 0 is no edge: it anchors the ring of edges in order of last sighting, which makes
refreshing and expiring O(1). An edge that dies out of that order stands in ``deadlines`` instead.
Times are 64-bit patterns, of integers or of floats as ``float_time`` says.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.graph._deadline_kernels import (
    AGE,
    Ages,
    Deadlines,
    add_deadline,
    as_bits,
    as_float,
    drop_deadline,
    is_before,
    new_deadlines,
)
from dyngraph.graph._neighbours_kernels import FarPlaces, new_far_places, remove
from dyngraph.graph._rows_kernels import Rows, bit_at, flip, new_rows, request_row, reserve_rows
from dyngraph.jit import (
    SPAN,
    Bytes,
    Int32s,
    Int64s,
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
    weight=np.int64,  # its interactions or, in a weighted graph, its weight in whole units; 0 in a dead edge
)
NEVER = np.iinfo(np.int64).max
_NEVER_AS_FLOAT = int(np.float64(np.inf).view(np.int64))

# Scanning a neighbour list costs about this many times less, per node, than probing the edge index.
PROBE_COST = 12
_LEAST_FOR_A_ROW = 16
CHANGED, NEWBORN = 1, 2


class Graph(Struct):
    neighbours: Lists
    far: FarPlaces
    rows: Rows
    edges: Annotated[NDArray[Any], array_of(EDGE)]
    ages: Ages  # by edge slot, if it has_ages
    real_weights: Int64s  # by edge slot, as the bits of floats; empty unless the graph is weighted
    deadlines: Deadlines
    has_deadlines: bool  # or has had; until then no event looks at them
    index: Index
    n_slots: int
    free_slot: int
    n_nodes: int  # those with an edge

    ttl: int  # 0 for none
    float_time: bool
    has_ages: bool  # with a ttl, or where events may come late

    changed: Stack  # edge slots, since they were last reported; it has room for all
    news: Bytes  # by edge slot: CHANGED and NEWBORN, since it was last reported
    common: Stack  # the result of find_common
    known_neighbour: Int32s  # by node: one of its neighbours, or 0
    newest: Int32s  # by node: its edge that was seen last, or 0 if unknown; empty until features are asked for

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
    graph.deadlines, graph.real_weights = new_deadlines(), np.zeros(0, np.int64)
    graph.changed, graph.news = new_stack(), np.zeros(1, np.uint8)
    graph.common, graph.known_neighbour = new_stack(), np.zeros(0, np.int32)
    graph.newest = np.zeros(0, np.int32)
    return graph


@kernel
def reserve_nodes(graph: Graph, n_nodes: int) -> None:
    graph.neighbours.heads = grown(graph.neighbours.heads, n_nodes)
    graph.known_neighbour = grown(graph.known_neighbour, n_nodes)
    if len(graph.newest):
        graph.newest = grown(graph.newest, len(graph.known_neighbour))
    graph.far.n_indexed = grown(graph.far.n_indexed, n_nodes)
    reserve_rows(graph.rows, n_nodes, graph.index.size)


@kernel
def _reserve_edges(graph: Graph) -> None:
    if graph.n_slots >= 1 << 30:
        raise MemoryError("a graph holds at most 2**30 live edges; set a ttl, or a shorter one")
    graph.edges = stretched(graph.edges, 1024)
    graph.news = grown(graph.news, len(graph.edges))
    reserve_stack(graph.changed, len(graph.edges))
    if graph.has_ages:
        graph.ages = stretched(graph.ages, len(graph.edges))
    if len(graph.real_weights):
        graph.real_weights = stretched(graph.real_weights, len(graph.edges))


@tiny
def degree(graph: Graph, node: int) -> int:
    return graph.neighbours.heads[node].length


@tiny
def stored_weight(graph: Graph, slot: int) -> int:
    """An edge's interactions or, in a weighted graph, the bits of its real weight. It is 0 only for a dead edge."""
    weight = graph.edges[slot].weight
    return graph.real_weights[slot] if len(graph.real_weights) and weight else weight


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
def _leave_order(graph: Graph, slot: int) -> None:
    ages = graph.ages
    age = ages[slot]
    if age.older < 0:
        drop_deadline(graph.deadlines, ages, slot, graph.float_time)
    else:
        ages[age.older].newer, ages[age.newer].older = age.newer, age.older


@tiny
def _join_ring(graph: Graph, slot: int, time: int) -> None:
    ages = graph.ages
    age = ages[slot]
    age.seen, age.older, age.newer = time, ages[0].older, 0
    ages[age.older].newer = ages[0].older = slot


@tiny
def due_after(graph: Graph, seen: int) -> int:
    """When the ttl ends for an edge last seen then."""
    if graph.float_time:
        return as_bits(as_float(seen) + as_float(graph.ttl)) if graph.ttl else _NEVER_AS_FLOAT
    return seen + graph.ttl if graph.ttl and seen < NEVER - graph.ttl else NEVER


@tiny
def due_of(graph: Graph, slot: int) -> int:
    age = graph.ages[slot]
    return graph.deadlines.entries[-1 - age.older].due if age.older < 0 else due_after(graph, age.seen)


@tiny
def sight(graph: Graph, slot: int, time: int) -> None:
    """Count an interaction on a live edge, at the clock's time."""
    edge = graph.edges[slot]
    if graph.has_ages:
        if (
            graph.has_deadlines
            and edge.weight
            and graph.ages[slot].older < 0
            and is_before(due_after(graph, time), due_of(graph, slot), graph.float_time)
        ):
            graph.ages[slot].seen = time
        else:
            if edge.weight:
                _leave_order(graph, slot)
            _join_ring(graph, slot, time)
        if len(graph.newest):
            graph.newest[edge.u] = graph.newest[edge.v] = slot
    edge.weight += 1
    _note_change(graph, slot)


@hot
def sight_until(graph: Graph, slot: int, seen: int, due: int) -> None:
    """Count one of any time, which keeps the edge alive until ``due``. It never shortens a life."""
    edge, age, float_time = graph.edges[slot], graph.ages[slot], graph.float_time
    is_news = True
    if edge.weight:
        is_newer, is_longer = is_before(age.seen, seen, float_time), is_before(due_of(graph, slot), due, float_time)
        seen, due, is_news = (
            seen if is_newer else age.seen,
            due if is_longer else due_of(graph, slot),
            is_newer or is_longer,
        )
        if is_news:
            _leave_order(graph, slot)
    if is_news:
        age.seen, graph.has_deadlines = seen, True
        add_deadline(graph.deadlines, graph.ages, slot, due, float_time)
        if len(graph.newest):
            graph.newest[edge.u] = graph.newest[edge.v] = 0
    edge.weight += 1
    _note_change(graph, slot)


@tiny
def set_weight(graph: Graph, slot: int, units: int, real_bits: int) -> None:
    """What ``sight`` is to an unweighted graph. A weighted one keeps no ages, since it is told when its edges die."""
    graph.edges[slot].weight, graph.real_weights[slot] = units, real_bits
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
    if graph.has_ages:
        _leave_order(graph, slot)
        if len(graph.newest):
            graph.newest[u] *= graph.newest[u] != slot
            graph.newest[v] *= graph.newest[v] != slot
    edge.weight, edge.u = 0, graph.free_slot
    graph.free_slot = slot
    _note_change(graph, slot)
    return u, v


@hot
def newest_edge(graph: Graph, node: int) -> int:
    """The slot of the node's live edge that was seen last, or 0. Only a removal or a late event costs a search."""
    newest = int(graph.newest[node])
    if not newest:
        for neighbour in items(graph.neighbours, node):
            slot = find_edge(graph, node, neighbour)
            if not newest or is_before(graph.ages[newest].seen, graph.ages[slot].seen, graph.float_time):
                newest = slot
        graph.newest[node] = newest
    return newest


@tiny
def _is_due(graph: Graph, slot: int, now: int) -> bool:
    seen = graph.ages[slot].seen
    if graph.float_time:
        return as_float(seen) + as_float(graph.ttl) <= as_float(now)
    # Unsigned, so that no pair of times can overflow
    return bool(np.uint64(np.int64(now)) - np.uint64(seen) >= np.uint64(graph.ttl))


@tiny
def next_expired(graph: Graph, now: int) -> int:
    """The slot of the edge that is first due to die, or 0 if none is due by now."""
    heap, slot = graph.deadlines, graph.ages[0].newer
    if (
        graph.has_deadlines
        and heap.size
        and not is_before(now, heap.entries[0].due, graph.float_time)
        and not (slot and is_before(due_of(graph, slot), heap.entries[0].due, graph.float_time))
    ):
        return heap.entries[0].slot
    return slot if graph.ttl and _is_due(graph, slot, now) else 0


@tiny
def next_due(graph: Graph) -> int:
    """When the next edge dies; ``NEVER``, or infinity, if none will."""
    slot, heap = graph.ages[0].newer, graph.deadlines
    due = due_of(graph, slot) if slot else _NEVER_AS_FLOAT if graph.float_time else NEVER
    return heap.entries[0].due if heap.size and is_before(heap.entries[0].due, due, graph.float_time) else due


@tiny
def are_all_due(graph: Graph, now: int) -> bool:
    return graph.deadlines.size == 0 and _is_due(graph, graph.ages[0].older, now)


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
def set_time(graph: Graph, ttl: int, float_time: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    """Say how times are to be read, before the first edge if there is a ttl.

    Returns the ages and the deadlines, to rewrite to match.
    """
    graph.ttl, graph.float_time, graph.has_ages = ttl, float_time, graph.has_ages or ttl != 0
    return graph.ages[: graph.n_slots], graph.deadlines.entries[: graph.deadlines.size]


@kernel
def keep_ages(graph: Graph, now: int) -> None:
    """From here on, even with no ttl. The edges so far count as seen now."""
    if not graph.has_ages:
        graph.has_ages, graph.ages = True, np.zeros(len(graph.edges), AGE)
        for slot in range(graph.n_slots):
            if graph.edges[slot].weight:
                _join_ring(graph, slot, now)


@kernel
def forget_events(graph: Graph) -> None:
    graph.n_events = 0


@kernel
def counters(graph: Graph) -> tuple[int, int, int, int, int, int]:
    return graph.n_nodes, graph.index.size, graph.n_events, graph.n_births, graph.n_self_loops, graph.n_absent_removals
