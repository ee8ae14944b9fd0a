"""Which labels a node should hold in a round, given those that its neighbours held in the round before.

If its edges went to nodes at random, in proportion to their degrees, its ties to a community would be a Poisson count.
Volumes enter that test rounded to a *level*, so that most changes of a volume change no verdict.
"""

import math

import numpy as np

from dyngraph.communities.leiden._update_kernels import UpdateBuffers, weight_between
from dyngraph.communities.overlap._cover_kernels import Cover, place_of
from dyngraph.jit import Floats, Int32s, Int64s, Struct, grown, hot, kernel, tiny
from dyngraph.jit._lists_kernels import Stack, items, new_stack

# A node needs at least this many edges to a community other than its home to be a member of it.
LEAST_TIES = 3
# A node stays in its home if this share of its weight goes there, or if chance is this unlikely to give it those ties.
HOME_STRENGTH, HOME_SIGNIFICANCE = 0.25, 0.01
_MOST_LISTED = 64  # the test's threshold is kept for each number of ties under this


class LabelChooser(Struct):
    buffers: UpdateBuffers
    cover: Cover
    significance: float
    total_level: int  # of the whole graph's volume
    rounded_total: float  # the volume at that level
    most_means: Floats  # by twice a number of ties, plus 1 for a home: under which it is unlikely; -1 until needed

    ties: Int32s  # by label; all 0 between calls
    weights: Int64s  # likewise, in a weighted graph
    chosen: Stack  # it has room for all labels


@kernel
def new_chooser(buffers: UpdateBuffers, cover: Cover, significance: float) -> LabelChooser:
    chooser = LabelChooser()
    chooser.buffers, chooser.cover, chooser.significance = buffers, cover, significance
    chooser.ties, chooser.weights, chooser.chosen = np.zeros(0, np.int32), np.zeros(0, np.int64), new_stack()
    chooser.most_means = np.full(2 * _MOST_LISTED, -1.0)
    return chooser


@kernel
def reserve_chooser(chooser: LabelChooser, n_labels: int) -> None:
    if n_labels > len(chooser.ties):
        chooser.ties = grown(chooser.ties, n_labels)
        chooser.weights = np.zeros(len(chooser.ties), np.int64)
        chooser.chosen.values = np.zeros(len(chooser.ties) + 1, np.int32)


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


@hot
def _most_mean(count: int, significance: float) -> float:
    """The mean under which a count is unlikely."""
    low, high = 0.0, float(count)
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _is_unlikely(count, middle, significance) else (low, middle)
    return low


@tiny
def _is_significant(chooser: LabelChooser, ties: int, mean: float, is_home: bool) -> bool:
    significance = max(HOME_SIGNIFICANCE, chooser.significance) if is_home else chooser.significance
    if ties >= _MOST_LISTED:
        return _is_unlikely(ties, mean, significance)
    at = 2 * ties + int(is_home)
    if chooser.most_means[at] < 0:
        chooser.most_means[at] = _most_mean(ties, significance)
    return bool(mean < chooser.most_means[at])


@tiny
def _add_tie(chooser: LabelChooser, label: int, count: int, weight: int) -> int:
    """Label 0 gathers the ties to nobody, which spares a branch that would be unpredictable."""
    chooser.chosen.values[count] = label
    count += int(chooser.ties[label] == 0)
    chooser.ties[label] += 1
    if weight:
        chooser.weights[label] += weight
    return count


@tiny
def _count_ties(chooser: LabelChooser, node: int, round: int, is_weighted: bool) -> tuple[int, int]:
    """List the labels of the neighbours in ``chosen``. Returns how many there are, and the node's total weight."""
    cover, count, strength = chooser.cover, 0, 0
    for neighbour in items(chooser.buffers.graph.neighbours, node):
        place = place_of(neighbour, round)
        weight = weight_between(chooser.buffers, node, neighbour) if is_weighted else 0
        first, second = cover.held[place].first, cover.held[place].second
        strength += weight if is_weighted else 1
        count = _add_tie(chooser, first, count, weight)
        if round:
            count = _add_tie(chooser, abs(second), count, weight)
        if second < 0:
            for label in items(cover.more, place):
                count = _add_tie(chooser, label, count, weight)
    return count, strength


@hot
def choose_labels(chooser: LabelChooser, node: int, round: int) -> None:
    """List them in ``chooser.chosen``."""
    cover, chosen, is_weighted = chooser.cover, chooser.chosen, chooser.buffers.is_weighted
    # With a constant, each of the two calls is compiled to a loop of its own.
    n_tied, strength = (
        _count_ties(chooser, node, round - 1, True) if is_weighted else _count_ties(chooser, node, round - 1, False)
    )
    home, degree, n_chosen = cover.held[place_of(node, 0)].first, cover.degrees[node], 0
    for i in range(n_tied):
        label = chosen.values[i]
        weight = ties = int(chooser.ties[label])
        chooser.ties[label] = 0
        if is_weighted:  # light ties count for less than their number
            weight, chooser.weights[label] = chooser.weights[label], 0
            ties = min(ties, int(degree * (weight / strength) + 0.5))
        if (ties >= LEAST_TIES or label == home) and label:
            mean = degree * cover.rounded[place_of(label, round - 1)] / chooser.rounded_total
            is_strong_home = label == home and weight >= HOME_STRENGTH * strength
            if is_strong_home or _is_significant(chooser, ties, mean, label == home):
                chosen.values[n_chosen] = label
                n_chosen += 1
    chosen.size = n_chosen
