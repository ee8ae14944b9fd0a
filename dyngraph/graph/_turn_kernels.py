"""The order in which events and expiries reach a graph. Every tracker's rule takes its turns from here."""

import numpy as np

from dyngraph.graph._deadline_kernels import as_bits, is_before
from dyngraph.graph._live_kernels import (
    Graph,
    are_all_due,
    due_after,
    expect_edge,
    expect_neighbours,
    find_edge,
    next_due,
    next_expired,
    set_weight,
    sight,
    sight_until,
)
from dyngraph.jit import Floats, Int8s, Int32s, Int64s, Struct, kernel, tiny

# A kernel returns after this many expiries, so that Python can handle Ctrl-C. It is called again for the rest.
EXPIRIES_PER_CALL = 1 << 14
# What ``next_turn`` finds. An EXTINCTION is the death of an edge when all the others are about to die too.
DONE, BIRTH, SIGHTING, DEATH, EXTINCTION = range(5)
# Marks an event with no end of its own. Read as a float, these bits are too near 0 to be a real time.
NO_END = np.iinfo(np.int64).min + 1
# A graph of more edges than fit the processor's cache has each event's edge prefetched, this many events ahead.
_CACHED_EDGES, _PREFETCH_DISTANCE = 1 << 12, 4


class Events(Struct):
    us: Int32s
    vs: Int32s
    times: Int64s
    ops: Int8s
    seen: Int64s  # when each happened, if any is applied later than that, or has an end; otherwise empty
    ends: Int64s  # beside those: its own end, or NO_END
    weights: Floats  # empty if each weighs 1
    units: Int64s  # only in what a weighted graph is told: beside the weights, which are then whole edges' new ones


@kernel
def new_events(us: Int32s, vs: Int32s, times: Int64s, ops: Int8s) -> Events:
    events = Events()
    events.us, events.vs, events.times, events.ops = us, vs, times, ops
    events.seen = events.ends = events.units = np.zeros(0, np.int64)
    events.weights = np.zeros(0)
    return events


@kernel
def set_own_times(events: Events, seen: Int64s, ends: Int64s) -> None:
    events.seen, events.ends = seen, ends


@kernel
def set_weights(events: Events, weights: Floats) -> None:
    events.weights = weights


@tiny
def sight_event(graph: Graph, slot: int, events: Events, i: int) -> None:
    if len(events.units):
        set_weight(graph, slot, events.units[i], as_bits(events.weights[i]))
    elif len(events.seen) and (events.ends[i] != NO_END or events.seen[i] != events.times[i]):
        seen = events.seen[i]
        sight_until(graph, slot, seen, due_after(graph, seen) if events.ends[i] == NO_END else events.ends[i])
    else:
        sight(graph, slot, events.times[i])


@kernel
def first_from(events: Events, start: int, time: int, float_time: bool) -> int:
    """The first event from ``start`` on that is not before the time. A call of NumPy's search costs more."""
    stop = len(events.times)
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (middle + 1, stop) if is_before(events.times[middle], time, float_time) else (start, middle)
    return start


@tiny
def next_turn(graph: Graph, events: Events, i: int, stop: int, until: int) -> tuple[int, int, int]:
    """What must happen next, to which live edge (0 for a birth), and how many events are then used up."""
    us, vs = events.us, events.vs
    while True:
        now = events.times[i] if i < stop else until
        doomed = next_expired(graph, now) if graph.has_ages else 0
        if doomed and graph.n_expired == EXPIRIES_PER_CALL:
            return DONE, 0, i
        if doomed:
            graph.n_expired += 1
            return EXTINCTION if are_all_due(graph, now) else DEATH, doomed, i
        if i == stop:
            return DONE, 0, i
        u, v, is_removal = us[i], vs[i], events.ops[i] < 0
        if graph.n_slots > _CACHED_EDGES and i + _PREFETCH_DISTANCE < stop:
            expect_edge(graph, us[i + _PREFETCH_DISTANCE], vs[i + _PREFETCH_DISTANCE])
            expect_neighbours(graph, us[i + 1])
            expect_neighbours(graph, vs[i + 1])
        i += 1
        if u == v:
            graph.n_self_loops += 1
            continue
        slot = find_edge(graph, u, v)
        if not is_removal:
            return SIGHTING if slot else BIRTH, slot, i
        # A late removal does not undo what happened after it.
        if slot and not (len(events.seen) and is_before(events.seen[i - 1], graph.ages[slot].seen, graph.float_time)):
            return DEATH, slot, i
        graph.n_absent_removals += 1


@tiny
def status(graph: Graph, start: int, reached: int) -> tuple[int, int, int, int]:
    """See ``Rule.apply``."""
    graph.n_events += reached - start
    n_expired, graph.n_expired = graph.n_expired, 0
    return reached, n_expired, graph.index.size, next_due(graph)
