"""The weights out of their structures, and back: for saving, and for when the clock begins to count in another way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.graph._deadline_kernels import as_bits
from dyngraph.graph._live_kernels import Graph, find_edge, link, set_weight
from dyngraph.graph._sums_kernels import SUM, list_interaction
from dyngraph.graph._weights_kernels import Weights, keep_units_in_range, reserve_pairs, review
from dyngraph.jit import Floats, Int32s, Int64s, kernel, threaded


@threaded
def saved(weights: Weights, u: Int32s, v: Int32s) -> tuple[NDArray[Any], Int64s, Int64s, Int64s, Floats, int, float]:
    """For these pairs: the sums, the places in the heap and the numbers of interactions. Then the interactions' dues
    and weights end to end, the landmark, and the units in a weight of 1.
    """
    sums, listed, count = np.zeros(len(u), SUM), weights.sums.interactions, 0
    places, lengths = np.zeros(len(u), np.int64), np.zeros(len(u), np.int64)
    dues, parts = np.empty(weights.sums.n_interactions, np.int64), np.empty(weights.sums.n_interactions)
    for i in range(len(u)):
        pair = find_edge(weights.pairs, u[i], v[i])
        sums[i], places[i] = weights.sums.by_pair[pair], -1 - weights.heap_places[pair].older
        at = sums[i].first
        while at:
            dues[count], parts[count], at = listed[at].due, listed[at].weight, listed[at].next
            lengths[i] += 1
            count += 1
    return sums, places, lengths, dues[:count], parts[:count], weights.landmark, weights.per_unit


@threaded
def restore_sums(
    weights: Weights, u: Int32s, v: Int32s, sums: NDArray[Any], lengths: Int64s, dues: Int64s, parts: Floats
) -> None:
    """Of pairs that are in place. ``sums`` has a row for each, with its weight, rest and loss."""
    reserve_pairs(weights)
    start = 0
    for i in range(len(u)):
        pair = find_edge(weights.pairs, u[i], v[i])
        total = weights.sums.by_pair[pair]
        total.weight, total.rest, total.lost = sums[i, 0], sums[i, 1], sums[i, 2]
        for at in range(start, start + lengths[i]):
            list_interaction(weights.sums, pair, dues[at], parts[at], weights.pairs.float_time)
        start += lengths[i]


@threaded
def restore_graph(
    weights: Weights, graph: Graph, u: Int32s, v: Int32s, now: int, landmark: int, per_unit: float
) -> None:
    """Put these pairs in the heap in this order, and those that count in the graph, without a word to the rule."""
    weights.landmark, weights.per_unit, n_births = landmark, per_unit, weights.pairs.n_births
    for i in range(len(u)):
        review(weights, find_edge(weights.pairs, u[i], v[i]), now)
    keep_units_in_range(weights, now)
    news = weights.news
    for i in range(weights.n_news):
        slot = find_edge(graph, news.us[i], news.vs[i]) or link(graph, news.us[i], news.vs[i])
        set_weight(graph, slot, news.units[i], as_bits(news.weights[i]))
    weights.n_news, graph.n_births = 0, n_births


@kernel
def interactions_and_landmark(weights: Weights) -> tuple[NDArray[Any], int]:
    """The first are for their dues to be rewritten."""
    return weights.sums.interactions[: weights.sums.n_interactions], weights.landmark


@threaded
def set_times(weights: Weights, half_life: float, landmark: int, now: int) -> None:
    """Build the heap anew, once the pairs' times and the interactions' have been rewritten."""
    weights.half_life, weights.landmark = half_life, landmark
    entries, weights.heap.size = weights.heap.entries[: weights.heap.size].copy(), 0
    for entry in entries:
        weights.heap_places[entry.slot].older = 0
        review(weights, entry.slot, now)
