"""Which labels a node should hold in a round, given those that its neighbours held in the round before.

If its edges went to nodes at random, in proportion to their degrees, its ties to a community would be a Poisson count.
Volumes enter that test rounded to a *level*, so that most changes of a volume change no verdict.
"""

import math

import numpy as np

from dyngraph.communities.leiden._update_kernels import UpdateBuffers, weight_between
from dyngraph.communities.overlap._cover_kernels import LEVELS_PER_DOUBLING, Cover, label_at, n_labels_at, place_of
from dyngraph.jit import Int32s, Int64s, Struct, grown, hot, kernel, tiny
from dyngraph.jit._lists_kernels import Stack, items, new_stack

LEAST_TIES = 3  # to a community that is not the node's home
# A node stays in its home if this share of its weight goes there, or if chance is this unlikely to give it those ties.
HOME_STRENGTH, HOME_SIGNIFICANCE = 0.25, 0.01


class Judge(Struct):
    buffers: UpdateBuffers
    cover: Cover
    significance: float
    total_level: int  # of the whole graph's volume

    ties: Int32s  # by label; all 0 between calls
    weights: Int64s  # likewise, in a weighted graph
    chosen: Stack  # it has room for all labels


@kernel
def new_judge(buffers: UpdateBuffers, cover: Cover, significance: float) -> Judge:
    judge = Judge()
    judge.buffers, judge.cover, judge.significance = buffers, cover, significance
    judge.ties, judge.weights, judge.chosen = np.zeros(0, np.int32), np.zeros(0, np.int64), new_stack()
    return judge


@kernel
def reserve_judge(judge: Judge, n_labels: int) -> None:
    if n_labels > len(judge.ties):
        judge.ties = grown(judge.ties, n_labels)
        judge.weights, judge.chosen.values = np.zeros(len(judge.ties), np.int64), np.zeros(len(judge.ties), np.int32)


@hot
def _is_unlikely(count: int, mean: float, significance: float) -> bool:
    """Whether a Poisson count reaches this one with a chance under ``significance``, which is at most a half."""
    if count <= mean:
        return False
    tail = term = math.exp(count * math.log(mean) - mean - math.lgamma(count + 1.0))
    while tail < significance:
        count += 1
        term *= mean / count
        if tail + term / (1 - mean / count) < significance or term < 1e-15 * tail:  # the first bounds all later terms
            return True
        tail += term
    return False


@tiny
def _count_ties(judge: Judge, node: int, round: int) -> tuple[int, int]:
    """List the labels of the neighbours in ``chosen``. Returns how many there are, and the node's total weight."""
    cover, ties, tied, count, strength = judge.cover, judge.ties, judge.chosen.values, 0, 0
    for neighbour in items(judge.buffers.graph.neighbours, node):
        place, weight = place_of(neighbour, round), weight_between(judge.buffers, node, neighbour)
        strength += weight
        for k in range(n_labels_at(cover, place)):
            label = label_at(cover, place, k)
            tied[count] = label
            count += int(ties[label] == 0)
            ties[label] += 1
            if judge.buffers.is_weighted:
                judge.weights[label] += weight
    return count, strength


@hot
def choose_labels(judge: Judge, node: int, round: int) -> None:
    """List them in ``judge.chosen``."""
    cover, chosen = judge.cover, judge.chosen
    (n_tied, strength), chosen.size = _count_ties(judge, node, round - 1), 0
    home, degree = cover.first[place_of(node, 0)], cover.degrees[node]
    for i in range(n_tied):
        label = chosen.values[i]
        weight = ties = int(judge.ties[label])
        judge.ties[label] = 0
        if judge.buffers.is_weighted:  # light ties count for less than their number
            weight, judge.weights[label] = judge.weights[label], 0
            ties = min(ties, (degree * weight + strength // 2) // strength)
        is_member = label == home and weight >= HOME_STRENGTH * strength
        if not is_member and (ties >= LEAST_TIES or label == home):
            share = 2.0 ** ((cover.levels[place_of(label, round - 1)] - judge.total_level) / LEVELS_PER_DOUBLING)
            significance = max(HOME_SIGNIFICANCE, judge.significance) if label == home else judge.significance
            is_member = _is_unlikely(ties, degree * share, significance)
        chosen.values[chosen.size] = label
        chosen.size += int(is_member)
