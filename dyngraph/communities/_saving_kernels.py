"""The logical state out of the kernels' structures, and back into fresh ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import NONE, Cores, holds, published
from dyngraph.communities._editing_kernels import add_core_of, dissolve, tidy
from dyngraph.communities._journal_kernels import Journal, log_cores
from dyngraph.communities._lifecycle_kernels import current_id
from dyngraph.graph._live_kernels import PROBE_COST, Graph, degree, find_edge, is_adjacent, link, sight, sight_until
from dyngraph.jit import Int32s, Int64s, hot, threaded
from dyngraph.jit._lists_kernels import contents, items, new_stack, push

# Flags for when a saved core had its members: at the last close, now, or (their sum) both.
CLOSED, PRESENT = 1, 2


@threaded
def saved_edges(graph: Graph, places: Int32s) -> tuple[Int32s, Int32s, Int64s, Int64s, Int64s]:
    """Ends (by their ``places``), times and weights, the oldest first; and the deadlines of the last ones."""
    count, edges, heap, slot = graph.index.size, graph.edges, graph.deadlines, 0
    u, v = np.empty(count, np.int32), np.empty(count, np.int32)
    seen, weights, dues = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(heap.size, np.int64)
    for i in range(count):
        at = i - (count - heap.size)
        if at >= 0:
            slot, dues[at] = heap.entries[at].slot, heap.entries[at].due
        else:
            slot = graph.ages[slot].newer if graph.has_ages else slot + 1
        while not edges[slot].weight:
            slot += 1
        u[i], v[i], weights[i] = places[edges[slot].u], places[edges[slot].v], edges[slot].weight
        seen[i] = graph.ages[slot].seen if graph.has_ages else 0
    return u, v, seen, weights, dues


@hot
def _restore_edges(graph: Graph, u: Int32s, v: Int32s, seen: Int64s, weights: Int64s, dues: Int64s) -> bool:
    for i in range(len(u)):
        if u[i] == v[i] or find_edge(graph, u[i], v[i]):
            return False
        slot = link(graph, u[i], v[i])
        at = i - (len(u) - len(dues))
        if at >= 0:
            sight_until(graph, slot, seen[i], dues[at])
        else:
            sight(graph, slot, seen[i])
        graph.edges[slot].weight = weights[i]
    return True


@threaded
def restore_edges(
    graph: Graph, u: Int32s, v: Int32s, seen: Int64s, weights: Int64s, dues: Int64s, counts: Int64s
) -> bool:
    """Returns whether they were the edges of a simple graph."""
    is_simple = _restore_edges(graph, u, v, seen, weights, dues)
    graph.n_events, graph.n_births = counts[0], counts[1]
    graph.n_self_loops, graph.n_absent_removals = counts[2], counts[3]
    return is_simple


@threaded
def saved_cores(cores: Cores) -> tuple[Int64s, Int32s, int, int]:
    """A row (id, when, size) for each core, their members end to end, and the last final and provisional ids."""
    rows, count, members = np.zeros((2 * cores.n_slots, 3), np.int64), 0, new_stack()
    for slot in range(cores.n_slots):
        core = cores.slots[slot]
        tidy(cores, slot)
        for when in (CLOSED, PRESENT):
            nodes = published(cores, slot) if when == CLOSED else items(cores.members, slot)
            if len(nodes) and (core.touched or when == CLOSED):
                rows[count, 0] = core.published_id if when == CLOSED else current_id(cores, slot)
                rows[count, 1], rows[count, 2] = when if core.touched else CLOSED + PRESENT, len(nodes)
                count += 1
                for node in nodes:
                    push(members, node)
    return rows[:count], contents(members), cores.last_id, cores.n_founded


@threaded
def repeats_a_member(sizes: Int64s, members: Int32s, n_nodes: int) -> bool:
    """Whether any of these cores, whose members stand end to end, lists a node twice."""
    last_core, start = np.full(n_nodes, NONE), 0
    for core in range(len(sizes)):
        for node in members[start : start + sizes[core]]:
            if last_core[node] == core:
                return True
            last_core[node] = core
        start += sizes[core]
    return False


@threaded
def restore_cores(journal: Journal, rows: NDArray[Any], members: Int32s, last_id: int, n_founded: int) -> None:
    """Rows are (id, when, start, stop, parent), those of the last close first. A parent is the number of a row."""
    cores = journal.cores
    cores.last_id, cores.n_founded, n_closed = last_id, n_founded, 0
    for i in range(len(rows)):
        if rows[i, 1] & CLOSED:  # fresh slots count from 0, so they follow the rows
            slot = add_core_of(cores, members[rows[i, 2] : rows[i, 3]])
            cores.slots[slot].shown_id = rows[i, 0]
            n_closed += 1
    log_cores(journal, True)
    for i in range(n_closed):
        if rows[i, 1] == CLOSED:
            dissolve(cores, i)
    for i in range(n_closed, len(rows)):
        slot = add_core_of(cores, members[rows[i, 2] : rows[i, 3]])
        cores.slots[slot].parent = rows[i, 4]
        if rows[i, 4] == NONE:
            cores.slots[slot].serial = -rows[i, 0]


@hot
def _is_connected(graph: Graph, cores: Cores, slot: int, reached: Int32s, queue: Int32s) -> bool:
    """``reached`` holds, by node, one more than the last slot whose search met it."""
    members = items(cores.members, slot)
    queue[0], reached[members[0]], at, size = members[0], slot + 1, 0, 1
    while at < size < len(members):
        node = queue[at]
        at += 1
        is_hub = PROBE_COST * len(members) < degree(graph, node)
        for other in members if is_hub else items(graph.neighbours, node):
            if reached[other] <= slot and (is_adjacent(graph, other, node) if is_hub else holds(cores, slot, other)):
                queue[size], reached[other] = other, slot + 1
                size += 1
    return size == len(members)


@threaded
def are_connected(graph: Graph, cores: Cores) -> bool:
    """Whether every core is, once they have been restored."""
    reached, queue = np.zeros(len(cores.marked), np.int32), np.empty(len(cores.marked), np.int32)
    for slot in range(cores.n_slots):
        if cores.slots[slot].length and not _is_connected(graph, cores, slot, reached, queue):
            return False
    return True
