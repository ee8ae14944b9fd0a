"""The Leiden method on a graph in compressed rows, of which the first nodes are anchors.

An anchor stands for the part of a community that is not being worked on. It has a volume but no row, and never moves.
Nothing here depends on the order within a row: weights are such that their sums are exact, and ties go by number.
"""

from typing import Any

import numpy as np

from dyngraph.jit import Bytes, Floats, Int32s, Int64s, Struct, hot, kernel, tiny
from dyngraph.jit._index_kernels import scramble

# A smaller gain may be an error of rounding, and moves for such gains could go round in circles.
_LEAST_GAIN, _LEAST_GAIN_PER_VOLUME = 1e-7, 1e-12


class Level(Struct):
    n_anchors: int
    toll: float  # what a node or a group must gain by leaving an anchor's community
    starts: Int64s
    ends: Int32s
    weights: Floats
    volumes: Floats

    # A node's ties by community; all 0 between uses.
    ties: Floats
    tied: Int32s


@kernel
def new_level(n_anchors: int, n_nodes: int, n_entries: int) -> Level:
    level = Level()
    level.n_anchors, level.starts, level.volumes = n_anchors, np.zeros(n_nodes + 1, np.int64), np.zeros(n_nodes)
    level.ends, level.weights = np.empty(n_entries, np.int32), np.empty(n_entries)
    level.ties, level.tied = np.zeros(n_nodes), np.zeros(n_nodes + 1, np.int32)
    return level


@tiny
def _gather_ties(level: Level, node: int, labels: Int32s, count: int) -> int:
    ends, weights, ties, tied = level.ends, level.weights, level.ties, level.tied
    for at in range(level.starts[node], level.starts[node + 1]):
        label = labels[ends[at]]
        tied[count] = label
        count += int(ties[label] == 0)
        ties[label] += weights[at]
    return count


@kernel
def _visiting_order(level: Level, shuffle: int) -> Int32s:
    order = np.empty(len(level.volumes) - level.n_anchors, np.int32)
    for i in range(len(order)):
        k = scramble(shuffle << 32 | i) % (i + 1) if shuffle else i
        order[i] = order[k]
        order[k] = level.n_anchors + i
    return order


@hot
def _move_nodes(
    level: Level, labels: Int32s, order: Int32s, scale: float, totals: Floats, unused: Int32s, settled: Bytes
) -> None:
    """Move each node to its best community, and look again at the neighbours of those that moved."""
    for node in range(len(labels)):
        totals[labels[node]] += level.volumes[node]
    n_unused, n_moves = 0, 1
    for label in range(level.n_anchors, len(labels)):
        if totals[label] == 0:
            unused[n_unused] = label
            n_unused += 1
    while n_moves:
        n_moves = 0
        for node in order:
            if settled[node]:
                continue
            settled[node], own, volume = 1, labels[node], level.volumes[node]
            count = _gather_ties(level, node, labels, 0)
            totals[own] -= volume
            staying, best_gain, best = level.ties[own] - scale * volume * totals[own], 0.0, -1
            for label in level.tied[:count]:
                gain, level.ties[label] = level.ties[label] - scale * volume * totals[label], 0
                if gain > best_gain or (gain == best_gain and label < best):
                    best_gain, best = gain, label
            if best_gain > staying + _LEAST_GAIN + _LEAST_GAIN_PER_VOLUME * volume + level.toll * (
                own < level.n_anchors
            ):
                if best < 0:  # better off alone
                    n_unused -= 1
                    best = unused[n_unused]
                if totals[own] == 0 and own >= level.n_anchors:
                    unused[n_unused] = own
                    n_unused += 1
                labels[node] = best
                n_moves += 1
                for neighbour in level.ends[level.starts[node] : level.starts[node + 1]]:
                    settled[neighbour] &= labels[neighbour] == best
            totals[labels[node]] += volume


@hot
def _refine(level: Level, labels: Int32s, order: Int32s, scale: float, parts: Int32s, totals: Floats) -> int:
    """Cut each community into parts, as lone nodes join their best neighbours. Numbers them, and returns how many."""
    for node in range(len(parts)):
        parts[node], totals[node] = node, level.volumes[node]
    for node in order:
        volume, best_gain, best = level.volumes[node], _LEAST_GAIN, -1
        if totals[node] != volume:
            continue
        count = _gather_ties(level, node, parts, 0)
        for part in level.tied[:count]:
            gain, level.ties[part] = level.ties[part] - scale * volume * totals[part], 0
            is_better = gain > best_gain or (gain == best_gain and part < best)
            if is_better and part >= level.n_anchors and labels[part] == labels[node]:
                best_gain, best = gain, part
        if best >= 0:
            parts[node], totals[node] = best, 0
            totals[best] += volume
    n_parts, numbers = 0, level.tied
    for node in range(len(parts)):
        numbers[node] = n_parts
        n_parts += int(parts[node] == node)
    for node in range(len(parts)):
        parts[node] = numbers[parts[node]]
    return n_parts


@hot
def _fill_coarser(level: Level, parts: Int32s, coarser: Level, firsts: Int32s, nexts: Int32s) -> None:
    for node in range(len(parts) - 1, -1, -1):
        nexts[node], firsts[parts[node]] = firsts[parts[node]], node + 1
        coarser.volumes[parts[node]] += level.volumes[node]
    at, ends, weights, ties = 0, coarser.ends, coarser.weights, level.ties
    for part in range(len(firsts)):
        count, member = 0, firsts[part]
        while member:
            count = _gather_ties(level, member - 1, parts, count)
            member = nexts[member - 1]
        for other in level.tied[:count]:
            if other != part:
                ends[at], weights[at] = other, ties[other]
                at += 1
            ties[other] = 0
        coarser.starts[part + 1] = at


@kernel
def improve(level: Level, labels: Int32s, scale: float, shuffle: int) -> None:
    """One iteration, from the given labels. ``scale`` is the resolution over twice the total weight."""
    places, current = np.empty(len(labels), np.int32), labels.copy()
    for node in range(len(places)):
        places[node] = node
    while True:
        n_nodes, order = len(current), _visiting_order(level, shuffle)
        totals, parts = np.zeros(n_nodes), np.zeros(n_nodes, np.int32)
        _move_nodes(level, current, order, scale, totals, parts, np.zeros(n_nodes, np.uint8))
        n_parts = _refine(level, current, order, scale, parts, totals)
        if n_parts == n_nodes:
            break
        coarser = new_level(level.n_anchors, n_parts, level.starts[n_nodes])
        coarser.toll = level.toll
        _fill_coarser(level, parts, coarser, np.zeros(n_parts, np.int32), np.zeros(n_nodes, np.int32))
        renamed, inherited = np.zeros(n_nodes, np.int32), np.zeros(n_parts, np.int32)
        for node in range(n_nodes):  # a community takes the number of its first part: its anchor, if it has one
            if not renamed[current[node]]:
                renamed[current[node]] = parts[node] + 1
            inherited[parts[node]] = renamed[current[node]] - 1
        for node in range(len(places)):
            places[node] = parts[places[node]]
        level, current = coarser, inherited
    for node in range(len(labels)):
        labels[node] = current[places[node]]


@kernel
def quality(level: Level, labels: Int32s, scale: float) -> Any:
    """Modularity times twice the total weight, up to a constant."""
    inside, totals = 0.0, np.zeros(len(labels))
    for node in range(len(labels)):
        totals[labels[node]] += level.volumes[node]
        for at in range(level.starts[node], level.starts[node + 1]):
            if labels[level.ends[at]] == labels[node]:
                inside += level.weights[at] * (2 if level.ends[at] < level.n_anchors else 1)
    for total in totals:
        inside -= scale * total * total
    return inside
