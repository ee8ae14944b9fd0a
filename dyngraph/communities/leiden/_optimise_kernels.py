"""The Leiden method on a graph in compressed rows, of which the first nodes are anchors.

An anchor stands for the part of a community that is not being worked on. It has a volume but no row, and never moves.
Nothing here depends on the order within a row: weights are whole numbers, and ties go by number.

An iteration makes ever coarser graphs, its *levels*. It can then go back through them and move nodes again at each
(multilevel refinement), which gains as much as a second iteration would, for less.
"""

import numpy as np

from dyngraph.jit import Floats, Int32s, Int64s, Struct, clear, hot, kernel, part, stretched, tiny
from dyngraph.jit._index_kernels import scramble
from dyngraph.jit._lists_kernels import Stack, new_stack, pop, push

# A smaller gain may be an error of rounding, and moves for such gains could go round in circles.
_LEAST_GAIN_PER_VOLUME = 1e-12
_LABEL_MASK = (1 << 31) - 1
# Where an iteration moves nodes: in the first level alone, in each on the way up, or on the way back down too.
FIRST_LEVEL, UP, UP_AND_DOWN = range(3)


class Levels(Struct):
    """A level's nodes follow those of the level before, in the arrays by node. Ends and labels count from its first."""

    n_anchors: int
    n_nodes: int  # of the first level, with the anchors
    scale: float  # the resolution over twice the total weight
    leaving_cost: float  # what a node or a group must gain by leaving an anchor's community
    ends: Int32s
    weights: Int64s
    sizes: Stack  # of the levels before the one that is being worked on

    # By node of any level.
    starts: Int64s
    volumes: Floats
    labels: Int32s
    parts: Int32s  # its node in the next level
    order: Int32s  # in which the level's nodes are visited

    # Scratch space, by node or label of one level. The names are for ``_move_nodes``; other steps borrow it.
    totals: Floats
    ties: Int64s
    margins: Int64s
    unused: Int32s
    queue: Int32s


@kernel
def new_levels(n_anchors: int, n_nodes: int, n_entries: int) -> Levels:
    """The caller fills in the first level. There is room for those that usually follow."""
    levels, room = Levels(), 2 * n_nodes + 2
    levels.n_anchors, levels.n_nodes, levels.sizes = n_anchors, n_nodes, new_stack()
    levels.ends, levels.weights = np.empty(4 * n_entries, np.int32), np.empty(4 * n_entries, np.int64)
    levels.starts, levels.volumes = np.empty(room, np.int64), np.empty(room, np.float64)
    levels.labels, levels.parts = np.empty(room, np.int32), np.empty(room, np.int32)
    levels.order, levels.totals = np.empty(room, np.int32), np.empty(n_nodes, np.float64)
    levels.ties, levels.margins = np.empty(n_nodes, np.int64), np.empty(n_nodes, np.int64)
    levels.unused, levels.queue = np.empty(n_nodes + 1, np.int32), np.empty(n_nodes + 1, np.int32)
    return levels


@kernel
def _reserve(levels: Levels, n_nodes: int, n_entries: int) -> None:
    if n_nodes >= len(levels.starts):
        levels.starts, levels.volumes = stretched(levels.starts, n_nodes), stretched(levels.volumes, n_nodes)
        levels.labels, levels.parts = stretched(levels.labels, n_nodes), stretched(levels.parts, n_nodes)
        levels.order = stretched(levels.order, n_nodes)
    if n_entries > len(levels.ends):
        levels.ends, levels.weights = stretched(levels.ends, n_entries), stretched(levels.weights, n_entries)


@tiny
def copy_labels(levels: Levels, source: Int32s, target: Int32s) -> None:
    for node in range(levels.n_nodes):
        target[node] = source[node]


@tiny
def add_up_volumes(levels: Levels, labels: Int32s, first: int, size: int) -> None:
    """Sets ``totals`` to the volume of each community of a level."""
    clear(part(levels.totals, 0, size))
    for node in range(size):
        levels.totals[labels[node]] += levels.volumes[first + node]


@tiny
def _add_tie(levels: Levels, label: int, weight: int, floor: int, cost: float) -> int:
    """Add to a node's ties to a community. Returns a key with the gain of joining it above, and its label below.

    Ties count from a ``floor`` that rises with each node, so they need no clearing. Keys with a gain are positive, and
    in the order of its first six digits, then of lower labels. A further tie only raises a key. So the greatest key
    that a node's edges give is that of its best community, which takes one loop and no unpredictable branch.
    """
    ties = max(levels.ties[label] - floor, 0) + weight
    levels.ties[label] = ties + floor
    bits: int = np.float64(ties - cost * levels.totals[label]).view(np.int64)  # type: ignore[assignment]
    return (bits | _LABEL_MASK) ^ label


@hot
def _shuffle(levels: Levels, first: int, size: int, seed: int) -> None:
    """Seed 0 keeps the nodes in order, which is the quickest in a large graph."""
    order = part(levels.order, first, size)
    for i in range(size - levels.n_anchors):
        k = scramble(seed << 32 | i) * (i + 1) >> 31 if seed else i
        order[i] = order[k]
        order[k] = levels.n_anchors + i


@hot
def _move_nodes(levels: Levels, first: int, size: int) -> None:
    """Move each node to its best community.

    A node's *margin* is by how much it prefers to stay. It is looked at again once its neighbours' moves may have used
    that up.
    """
    labels, starts = part(levels.labels, first, size), part(levels.starts, first, size + 1)
    ends, weights, totals, margins, queue = levels.ends, levels.weights, levels.totals, levels.margins, levels.queue
    add_up_volumes(levels, labels, first, size)
    n_unused = 0
    for node in range(levels.n_anchors, size):
        margins[node], levels.unused[n_unused] = -1, node
        n_unused += totals[node] == 0
    while True:
        n_queued = floor = 0
        for i in range(size - levels.n_anchors):
            node = queue[n_queued] = levels.order[first + i]
            n_queued += margins[node] < 0
        if not n_queued:
            return
        clear(part(levels.ties, 0, size))
        for i in range(n_queued):
            node = queue[i]
            own, volume, top, strength = labels[node], levels.volumes[first + node], 0, 0
            cost, rest = levels.scale * volume, totals[own] - volume
            totals[own] = np.inf  # so that the best is another
            for at in range(starts[node], starts[node + 1]):
                top = max(top, _add_tie(levels, labels[ends[at]], weights[at], floor, cost))
                strength += weights[at]
            best = ~top & _LABEL_MASK
            margin = max(levels.ties[own] - floor, 0) - cost * rest + _LEAST_GAIN_PER_VOLUME * volume
            margin += levels.leaving_cost * (own < levels.n_anchors)
            margin -= levels.ties[best] - floor - cost * totals[best] if top else 0.0
            floor += strength
            if margin >= 0:
                totals[own], margins[node] = rest + volume, margin
                continue
            if not top:  # better off alone
                n_unused -= 1
                best = levels.unused[n_unused]
            totals[own], margins[node], labels[node], levels.unused[n_unused] = rest, 0, best, own
            n_unused += (rest == 0) & (own >= levels.n_anchors)
            totals[best] += volume
            for at in range(starts[node], starts[node + 1]):
                label = labels[ends[at]]
                margins[ends[at]] -= weights[at] * (label != best) + weights[at] * (label == own)


@hot
def _refine(levels: Levels, first: int, size: int) -> int:
    """Cut each community into parts, as lone nodes join their best neighbours. Numbers them, and returns how many."""
    labels, parts = part(levels.labels, first, size), part(levels.parts, first, size)
    ends, weights, totals, floor = levels.ends, levels.weights, levels.totals, 0
    for node in range(size):
        parts[node], levels.ties[node] = node, 0
        totals[node] = np.inf if node < levels.n_anchors else levels.volumes[first + node]  # no node joins an anchor
    for i in range(size - levels.n_anchors):
        node = levels.order[first + i]
        own, volume, top, strength = labels[node], levels.volumes[first + node], 0, 0
        if totals[node] != volume:  # another has joined it
            continue
        cost = levels.scale * volume
        for at in range(levels.starts[first + node], levels.starts[first + node + 1]):
            top = max(top, _add_tie(levels, parts[ends[at]], weights[at], floor, cost) * (labels[ends[at]] == own))
            strength += weights[at]
        floor += strength
        if top > _LABEL_MASK:  # it has a gain
            parts[node], totals[node] = ~top & _LABEL_MASK, 0
            totals[parts[node]] += volume
    n_parts, numbers = 0, levels.queue
    for node in range(size):
        numbers[node] = n_parts
        n_parts += parts[node] == node
    for node in range(size):
        parts[node] = numbers[parts[node]]
    return n_parts


@hot
def _aggregate(levels: Levels, first: int, size: int, n_parts: int) -> None:
    """Make the next level, with a node for each part. ``places`` has where in the row each part was last listed."""
    labels, parts, coarse = part(levels.labels, first, size), part(levels.parts, first, size), first + size
    starts, ends, weights = levels.starts, levels.ends, levels.weights
    heads, nexts, places, names = levels.unused, levels.queue, levels.ties, levels.margins
    for group in range(n_parts):
        heads[group], places[group], levels.volumes[coarse + group] = -1, -1, 0
    for node in range(size - 1, -1, -1):
        nexts[node], heads[parts[node]] = heads[parts[node]], node
        names[labels[node]] = parts[node]  # a community takes the number of its first part: its anchor, if it has one
        levels.volumes[coarse + parts[node]] += levels.volumes[first + node]
    stop = starts[coarse]
    for group in range(n_parts):
        node, start = heads[group], stop
        levels.labels[coarse + group] = names[labels[node]]
        places[group] = 2 * starts[coarse] - starts[first] + 1  # edges inside it go to a place beyond the new rows
        while node >= 0:
            for at in range(starts[first + node], starts[first + node + 1]):
                other = ends[stop] = parts[ends[at]]
                is_new, weights[stop] = places[other] < start, 0
                places[other] += (stop - places[other]) * is_new
                weights[places[other]] += weights[at]
                stop += is_new
            node = nexts[node]
        places[group], starts[coarse + group + 1] = -1, stop


@hot
def improve(levels: Levels, seed: int, reach: int) -> None:
    """One iteration, from the first level's labels."""
    first, size = 0, levels.n_nodes
    while True:
        _shuffle(levels, first, size, seed)
        _move_nodes(levels, first, size)
        n_parts = size if reach == FIRST_LEVEL else _refine(levels, first, size)
        if n_parts == size:
            break
        _reserve(levels, first + size + n_parts, 2 * levels.starts[first + size] - levels.starts[first] + 2)
        _aggregate(levels, first, size, n_parts)
        push(levels.sizes, size)
        first, size = first + size, n_parts
    while levels.sizes.size:
        size = pop(levels.sizes)
        first -= size
        for node in range(first, first + size):
            levels.labels[node] = levels.labels[first + size + levels.parts[node]]
        if reach == UP_AND_DOWN:
            _move_nodes(levels, first, size)


@hot
def inside_weight(levels: Levels) -> float:
    """Twice the weight of the edges inside communities, without those to anchors."""
    labels, ends = levels.labels, levels.ends
    inside = 0.0  # a sum of integers would be vectorised, which is slower for short rows
    for node in range(levels.n_anchors, levels.n_nodes):
        for at in range(levels.starts[node], levels.starts[node + 1]):
            inside += levels.weights[at] * ((labels[ends[at]] == labels[node]) & (ends[at] >= levels.n_anchors))
    return inside


@hot
def quality(levels: Levels) -> float:
    """Modularity times twice the total weight, if the first level is the whole graph."""
    add_up_volumes(levels, levels.labels, 0, levels.n_nodes)
    expected = 0.0
    for label in range(levels.n_nodes):
        expected += levels.scale * levels.totals[label] * levels.totals[label]
    return inside_weight(levels) - expected
