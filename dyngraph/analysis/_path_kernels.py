"""Shortest paths from many sources at once: a node carries a word with a bit for each source that has reached it."""

import numpy as np

from dyngraph.jit import Floats, Int32s, Int64s, count_bits, hot, kernel, lowest_bit, threaded, tiny
from dyngraph.jit.lanes import FLOAT_LANES, load, spread, store

type Graph = tuple[Int64s, Int32s]


@hot
def _expand(graph: Graph, nodes: Int32s, words: Int64s, start: int, stop: int, seen: Int64s, arriving: Int64s) -> int:
    """From the level in ``nodes[start:stop]``, with ``words`` beside them, list the next after it. Returns its end."""
    starts, neighbours = graph
    end = stop
    for i in range(start, stop):
        word = words[i]
        for node in neighbours[starts[nodes[i]] : starts[nodes[i] + 1]]:
            new, before = word & ~seen[node], arriving[node]
            arriving[node], nodes[end] = before | new, node
            end += int((new != 0) & (before == 0))
    for i in range(stop, end):
        words[i], arriving[nodes[i]] = arriving[nodes[i]], 0
        seen[nodes[i]] |= words[i]
    return end


@tiny
def _begin(sources: Int32s, nodes: Int32s, words: Int64s, seen: Int64s) -> None:
    for i in range(len(sources)):
        nodes[i] = sources[i]
        words[i] = seen[sources[i]] = np.int64(1) << i


@threaded
def distance_sums(graph: Graph, sources: Int32s) -> Int64s:
    """For each node, the sum of its distances from those of up to 64 sources that reach it."""
    n = len(graph[0]) - 1
    nodes, words = np.zeros(2 * n + 1, np.int32), np.zeros(2 * n + 1, np.int64)
    seen, arriving, sums = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    _begin(sources, nodes, words, seen)
    count, distance = len(sources), 0
    while count:
        end = _expand(graph, nodes, words, 0, count, seen, arriving)
        distance += 1
        for i in range(count, end):
            sums[nodes[i]] += distance * count_bits(words[i])
            nodes[i - count], words[i - count] = nodes[i], words[i]
        count = end - count
    return sums


@tiny
def _sum_over_neighbours(graph: Graph, node: int, values: Floats, into: Floats) -> None:
    starts, neighbours = graph
    lanes = spread(0.0)
    for other in neighbours[starts[node] : starts[node + 1]]:
        lanes = lanes + load(values, FLOAT_LANES * int(other))
    store(into, 0, lanes)


@hot
def _accumulate(
    graph: Graph,
    nodes: Int32s,
    words: Int64s,
    levels: Int32s,
    paths: Floats,
    shares: Floats,
    sums: Floats,
    scores: Floats,
) -> None:
    """Brandes' two passes, a source in each lane.

    A sum over all neighbours picks out the level before (or after), since only that has been written in the lane yet;
    so a level's results wait in ``shares`` (or ``paths``) until it is complete.
    """
    for i in range(levels[1]):
        paths[FLOAT_LANES * nodes[i] + i] = 1
    for backward in (False, True):
        done, waiting = (shares, paths) if backward else (paths, shares)
        for turn in range(1, len(levels) - 1):
            level = len(levels) - 1 - turn if backward else turn
            for i in range(levels[level], levels[level + 1]):
                node, word = int(nodes[i]), words[i]
                _sum_over_neighbours(graph, node, done, sums)
                while word:
                    lane = lowest_bit(word)
                    word &= word - 1
                    at = FLOAT_LANES * node + lane
                    if backward:
                        scores[node] += paths[at] * sums[lane]
                    waiting[at] = 1 / paths[at] + sums[lane] if backward else sums[lane]
            for i in range(levels[level], levels[level + 1]):
                word = words[i]
                while word:
                    at = FLOAT_LANES * int(nodes[i]) + lowest_bit(word)
                    word &= word - 1
                    done[at], waiting[at] = waiting[at], 0
    for i in range(levels[-1]):
        store(shares, FLOAT_LANES * int(nodes[i]), spread(0.0))
        store(paths, FLOAT_LANES * int(nodes[i]), spread(0.0))


@threaded
def dependencies(graph: Graph, sources: Int32s, paths: Floats, shares: Floats) -> Floats:
    """For each node, its share of the shortest paths from the sources. The last two are zeroed working space."""
    n = len(graph[0]) - 1
    nodes, words = np.empty(FLOAT_LANES * n + 1, np.int32), np.empty(FLOAT_LANES * n + 1, np.int64)
    seen, arriving, levels = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n + 2, np.int32)
    scores, sums = np.zeros(n), np.zeros(FLOAT_LANES)
    for first in range(0, len(sources), FLOAT_LANES):
        _begin(sources[first : first + FLOAT_LANES], nodes, words, seen)
        levels[1], depth = min(FLOAT_LANES, len(sources) - first), 1
        while levels[depth] > levels[depth - 1]:
            levels[depth + 1] = _expand(graph, nodes, words, levels[depth - 1], levels[depth], seen, arriving)
            depth += 1
        _accumulate(graph, nodes, words, levels[:depth], paths, shares, sums, scores)
        for node in nodes[: levels[depth]]:
            seen[node] = 0
    return scores


@kernel
def in_patches(graph: Graph, size: int) -> Int32s:
    """All nodes, with each run of ``size`` grown from one. Nearby sources reach a node at about the same level."""
    starts, neighbours = graph
    order, taken, count = np.zeros(len(starts) - 1, np.int32), np.zeros(len(starts) - 1, np.uint8), 0
    scanned = starts[:-1].copy()
    for seed in range(len(order)):
        if taken[seed]:
            continue
        order[count], taken[seed], at = seed, 1, count
        count += 1
        while at < count and count % size:
            node = order[at]
            if scanned[node] == starts[node + 1]:
                at += 1
                continue
            other = neighbours[scanned[node]]
            scanned[node] += 1
            if not taken[other]:
                order[count], taken[other] = other, 1
                count += 1
    return order
