"""Weigh interactions, before a rule sees them. An unweighted tracker does without all of this.

Events go to a graph of their own, ``pairs``, which has every pair with a weight. Those that are heavy enough *count*,
and make up the tracker's graph. That graph has no ttl. It is told of each birth, change of weight and death by the
events in ``news``.

Each pair stands in one heap, under the next time at which something happens to it. So the news comes in the same order
however the events were batched.

Decay scales all weights alike, which changes no community. So weights are told as they were, or will be, at one time,
the ``landmark``. They are also told in whole units, in which a rule's sums are exact in any order. When the total gets
too large or too small for that, the unit and the landmark are chosen anew, and every edge is told again.
"""

import math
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
    move_deadline,
    new_deadlines,
)
from dyngraph.graph._live_kernels import NEVER, Graph, due_after, due_of, link, new_graph, reserve_nodes, unlink
from dyngraph.graph._sums_kernels import Sums, add_to_sum, clear_sum, expire_until, list_interaction, new_sums
from dyngraph.graph._turn_kernels import (
    DEATH,
    DONE,
    EXPIRIES_PER_CALL,
    NO_END,
    Events,
    new_events,
    next_turn,
    sight_event,
)
from dyngraph.jit import Struct, array_of, grown, hot, kernel, record, stretched, threaded, tiny
from dyngraph.jit._lists_kernels import Stack, contents, new_stack, pop, push

LEAST_WEIGHT = 1e-100  # anything less is 0, so that no scaling of a weight can overflow
_NEGLIGIBLE = 2.0**-53  # a pair that has decayed to this share of the least weight can no longer change a sum
# The total weight in units. Floats must hold twice the most exactly, with 16 bits to spare for Leiden's inertia.
_LEAST_UNITS, _USUAL_UNITS, _MOST_UNITS = 1 << 24, 1 << 30, 1 << 35

COUNTED = record(units=np.int64, place=np.int64)  # the units are 0 for a pair that does not count


class Weights(Struct):
    pairs: Graph
    sums: Sums  # with a half-life, each is as of the pair's last sighting
    lists_interactions: bool  # they expire one by one, after a ttl
    half_life: float  # 0 for none
    min_weight: float

    heap: Deadlines
    heap_places: Ages
    counted: Stack
    told: Annotated[NDArray[Any], array_of(COUNTED)]  # by pair: its units, and its place among the counted
    landmark: int
    per_unit: float  # the units in a weight of 1; a power of two
    n_units: int

    news: Events
    n_news: int


@kernel
def new_weights(graph: Graph, min_weight: float, lists_interactions: bool) -> Weights:
    """It makes the tracker's graph, which must be new, a weighted one."""
    weights, graph.real_weights = Weights(), np.zeros(1, np.int64)
    weights.pairs, weights.sums, weights.lists_interactions = new_graph(), new_sums(), lists_interactions
    weights.pairs.has_ages, weights.min_weight, weights.per_unit = True, max(min_weight, LEAST_WEIGHT), 1.0
    weights.heap, weights.heap_places = new_deadlines(), np.zeros(0, AGE)
    weights.counted, weights.told = new_stack(), np.zeros(0, COUNTED)
    weights.news = new_events(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0, np.int8))
    return weights


@kernel
def parts_of(weights: Weights) -> tuple[Graph, Events]:
    return weights.pairs, weights.news


@kernel
def reserve_pairs(weights: Weights) -> None:
    size = len(weights.pairs.edges)
    weights.sums.by_pair, weights.told = grown(weights.sums.by_pair, size), grown(weights.told, size)
    weights.heap_places = grown(weights.heap_places, size)


@kernel
def _enlarge_news(news: Events) -> None:
    news.us, news.vs, news.ops = stretched(news.us, 0), stretched(news.vs, 0), stretched(news.ops, 0)
    news.weights, news.units = stretched(news.weights, 0), stretched(news.units, 0)
    news.times = np.zeros(len(news.us), np.int64)


@tiny
def decay(weights: Weights, start: int, end: int) -> float:
    """The factor by which a weight changes between two times."""
    if not weights.half_life:
        return 1.0
    elapsed = as_float(end) - as_float(start) if weights.pairs.float_time else float(end - start)
    return 2.0 ** (-elapsed / weights.half_life)


@kernel
def decay_since_landmark(weights: Weights, now: int) -> float:
    return decay(weights, weights.landmark, now)


@hot
def _when_under(weights: Weights, pair: int, least: float) -> int:
    """The first time at which a decaying pair weighs less than this."""
    seen, weight = weights.pairs.ages[pair].seen, weights.sums.by_pair[pair].weight
    if weight < least:
        return seen
    wait = weights.half_life * math.log2(weight / least)
    if weights.pairs.float_time:
        return as_bits(np.nextafter(as_float(seen) + wait, np.inf))
    return seen + int(wait) + 1 if wait < 2.0**62 and seen + wait < 9e18 else NEVER


@tiny
def _at_landmark(weights: Weights, pair: int) -> float:
    return weights.sums.by_pair[pair].weight * decay(weights, weights.pairs.ages[pair].seen, weights.landmark)


@hot
def _report_weight(weights: Weights, pair: int, counts: bool) -> None:
    told, news, at = weights.told[pair], weights.news, weights.n_news
    if not (counts or told.units):
        return
    if not told.units:
        told.place = weights.counted.size
        push(weights.counted, pair)
    elif not counts:
        last = pop(weights.counted)
        weights.counted.values[told.place], weights.told[last].place = last, told.place
    if at == len(news.us):
        _enlarge_news(news)
    weight = _at_landmark(weights, pair)
    units = max(int(min(weight * weights.per_unit + 0.5, 2.0 * _MOST_UNITS)), 1) if counts else 0
    news.us[at], news.vs[at] = weights.pairs.edges[pair].u, weights.pairs.edges[pair].v
    news.ops[at], news.weights[at], news.units[at] = 1 if counts else -1, weight, units
    weights.n_news, weights.n_units, told.units = at + 1, weights.n_units + units - told.units, units


@hot
def keep_units_in_range(weights: Weights, now: int) -> None:
    if _LEAST_UNITS <= weights.n_units <= _MOST_UNITS or not weights.n_units:
        return
    weights.landmark, heaviest, total = now, 0.0, 0
    for pair in contents(weights.counted):
        heaviest = max(heaviest, _at_landmark(weights, pair))
    for pair in contents(weights.counted):  # in integers, since the order of the pairs must not matter
        total += int(_at_landmark(weights, pair) / heaviest * _USUAL_UNITS)
    weights.per_unit = 2.0 ** math.floor(math.log2(_USUAL_UNITS / total * _USUAL_UNITS / heaviest))
    for pair in contents(weights.counted):
        _report_weight(weights, pair, True)


@hot
def _forget(weights: Weights, pair: int) -> None:
    _report_weight(weights, pair, False)
    if weights.heap_places[pair].older:
        drop_deadline(weights.heap, weights.heap_places, pair, weights.pairs.float_time)
    weights.heap_places[pair].older = 0
    clear_sum(weights.sums, pair)
    unlink(weights.pairs, pair)


@hot
def review(weights: Weights, pair: int, now: int) -> None:
    """Tell how a pair stands now, and note when that will next change; or forget it, if its time is up."""
    total, float_time = weights.sums.by_pair[pair], weights.pairs.float_time
    due = due_of(weights.pairs, pair)
    if weights.lists_interactions:
        expire_until(weights.sums, pair, now, float_time)
        expires = weights.sums.interactions[total.first].due if total.first else now
        due = expires if is_before(expires, due, float_time) else due
    counts = total.weight >= weights.min_weight
    if weights.half_life:
        fades = _when_under(weights, pair, weights.min_weight)
        counts = is_before(now, fades, float_time)
        if not counts:
            fades = _when_under(weights, pair, max(weights.min_weight * _NEGLIGIBLE, LEAST_WEIGHT))
        due = fades if is_before(fades, due, float_time) else due
    if not is_before(now, due, float_time):
        _forget(weights, pair)
        return
    _report_weight(weights, pair, counts)
    if weights.heap_places[pair].older:
        move_deadline(weights.heap, weights.heap_places, pair, due, float_time)
    else:
        add_deadline(weights.heap, weights.heap_places, pair, due, float_time)


@hot
def _add(weights: Weights, pair: int, events: Events, i: int) -> None:
    """Of a pair that has this slot, or 0 if it is new."""
    pairs, is_new = weights.pairs, pair == 0
    if is_new:
        pair = link(pairs, events.us[i], events.vs[i])
        if pair >= len(weights.told):
            reserve_pairs(weights)
    seen, end = (events.seen[i], events.ends[i]) if len(events.seen) else (events.times[i], NO_END)
    weight, before = events.weights[i] if len(events.weights) else 1.0, seen if is_new else pairs.ages[pair].seen
    sight_event(pairs, pair, events, i)
    if weights.half_life:
        total, latest = weights.sums.by_pair[pair], pairs.ages[pair].seen
        total.weight = total.weight * decay(weights, before, latest) + weight * decay(weights, seen, latest)
    else:
        add_to_sum(weights.sums, pair, weight)
    if weights.lists_interactions:
        list_interaction(weights.sums, pair, due_after(pairs, seen) if end == NO_END else end, weight, pairs.float_time)
    review(weights, pair, events.times[i])


@hot
def _weigh(weights: Weights, events: Events, i: int, stop: int, until: int) -> tuple[int, int]:
    pairs, heap, n_expired = weights.pairs, weights.heap, 0
    while True:
        now = events.times[i] if i < stop else until
        while heap.size and not is_before(now, heap.entries[0].due, pairs.float_time):
            if n_expired == EXPIRIES_PER_CALL:
                return i, n_expired
            due, n_news = heap.entries[0].due, weights.n_news
            review(weights, heap.entries[0].slot, due)
            n_expired += weights.n_news - n_news
            keep_units_in_range(weights, due)
        if i == stop:
            return i, n_expired
        turn, pair, i = next_turn(pairs, events, i, i + 1, now)  # no pair is overdue, so this is the event's own turn
        if turn == DEATH:
            _forget(weights, pair)
        elif turn != DONE:
            _add(weights, pair, events, i - 1)
        keep_units_in_range(weights, now)


@threaded
def weigh(
    weights: Weights, n_nodes: int, events: Events, start: int, stop: int, until: int
) -> tuple[int, int, int, int]:
    """Apply events as ``Rule.apply`` does, and return what that does, but with the length of the news for the edges."""
    if n_nodes > len(weights.pairs.known_neighbour):
        reserve_nodes(weights.pairs, n_nodes)
    reached, n_expired = _weigh(weights, events, start, stop, until)
    weights.pairs.n_events += reached - start
    never = as_bits(np.inf) if weights.pairs.float_time else NEVER
    n_news, weights.n_news = weights.n_news, 0
    return reached, n_expired, n_news, weights.heap.entries[0].due if weights.heap.size else never
