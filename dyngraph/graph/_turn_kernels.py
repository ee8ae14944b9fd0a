"""The order in which events and expiries reach a graph. Every tracker's rule takes its turns from here."""

from dyngraph.graph._live_kernels import (
    Graph,
    are_all_due,
    as_float,
    expect_edge,
    expect_neighbours,
    find_edge,
    next_expired,
)
from dyngraph.jit import Int8s, Int32s, Int64s, Struct, kernel, tiny

EXPIRIES_PER_CALL = 1 << 14  # then a kernel returns, so that Ctrl-C is heard; it is called again for the rest
DONE, BIRTH, SIGHTING, DEATH, EXTINCTION = range(5)  # the last is a death that those of all other edges will follow
_CACHED_EDGES, _LEAD = 1 << 12, 4  # a larger graph is fetched from memory so many events ahead


class Events(Struct):
    us: Int32s
    vs: Int32s
    times: Int64s
    ops: Int8s


@kernel
def new_events(us: Int32s, vs: Int32s, times: Int64s, ops: Int8s) -> Events:
    events = Events()
    events.us, events.vs, events.times, events.ops = us, vs, times, ops
    return events


@kernel
def first_from(events: Events, start: int, time: int, float_time: bool) -> int:
    """The first event from ``start`` on that is not before the time. A call of NumPy's search costs more."""
    stop = len(events.times)
    while start < stop:
        middle = (start + stop) >> 1
        is_before = as_float(events.times[middle]) < as_float(time) if float_time else events.times[middle] < time
        start, stop = (middle + 1, stop) if is_before else (start, middle)
    return start


@tiny
def next_turn(graph: Graph, events: Events, i: int, stop: int, until: int) -> tuple[int, int, int]:
    """What must happen next, to which live edge (0 for a birth), and how many events are then used up."""
    us, vs = events.us, events.vs
    while True:
        now = events.times[i] if i < stop else until
        doomed = next_expired(graph, now) if graph.ttl else 0
        if doomed and graph.n_expired == EXPIRIES_PER_CALL:
            return DONE, 0, i
        if doomed:
            graph.n_expired += 1
            return EXTINCTION if are_all_due(graph, now) else DEATH, doomed, i
        if i == stop:
            return DONE, 0, i
        u, v, is_removal = us[i], vs[i], events.ops[i] < 0
        if graph.n_slots > _CACHED_EDGES and i + _LEAD < stop:
            expect_edge(graph, us[i + _LEAD], vs[i + _LEAD])
            expect_neighbours(graph, us[i + 1])
            expect_neighbours(graph, vs[i + 1])
        i += 1
        if u == v:
            graph.n_self_loops += 1
            continue
        slot = find_edge(graph, u, v)
        if not is_removal:
            return SIGHTING if slot else BIRTH, slot, i
        if slot:
            return DEATH, slot, i
        graph.n_absent_removals += 1


@tiny
def status(graph: Graph, start: int, reached: int) -> tuple[int, int, int, int]:
    """See ``Rule.apply``."""
    graph.n_events += reached - start
    n_expired, graph.n_expired = graph.n_expired, 0
    return reached, n_expired, graph.index.size, graph.ages[graph.ages[0].newer].seen
