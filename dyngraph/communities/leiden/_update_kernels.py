"""Bring a partition up to date, from the nodes that changed.

The Leiden method runs on a *region*, with the rest of each community as an anchor. The region holds the new nodes,
the changed nodes that might gain by moving, and whole communities that have changed enough to be optimised again: that
is where splits and merges come from. Neighbours of nodes that moved make the next region.

A region is ordered by a hash of its nodes' ids, so the result depends on neither slots nor the order of neighbours.
"""

import numpy as np

from dyngraph.communities.leiden._optimise_kernels import Levels, new_levels
from dyngraph.communities.leiden._partition_kernels import Partition, make_dirty, move, new_label, reconnect, relabel
from dyngraph.communities.leiden._steady_kernels import find_steady_labels
from dyngraph.graph._ids_kernels import Ids, fingerprint
from dyngraph.graph._live_kernels import Graph, degree, find_edge
from dyngraph.jit import Int32s, Int64s, Struct, clear, hot, kernel, tiny
from dyngraph.jit._index_kernels import scramble
from dyngraph.jit._lists_kernels import Stack, contents, items, new_stack, pop, push

# A whole community is re-optimised once its changed volume exceeds a share of its volume. This is the highest share.
MAX_CHANGED_SHARE = 0.75
# A thorough update lowers that share where the work is cheap: in proportion, if the graph has fewer edges than the
# first number, or if a smaller share of its nodes than the second has changed since the last update.
EDGES_FOR_MAX_SHARE, DIRTY_FOR_MAX_SHARE = 300_000, 0.075
# Having few changed nodes never lowers the share below this. Only a small graph does.
MIN_CHANGED_SHARE = 0.02
# A node's community is checked once its unchecked weight is this share of its strength, so that a hub is not checked
# at each change.
UNCHECKED_SHARE = 0.02
# The whole graph is never re-optimised for a smaller change of its total weight than this share.
MIN_DRIFT = 0.05
MAX_ROUNDS = 8
# Weights in the levels are multiplied by this, so that an inertia can be a small fraction of an edge.
GRAIN = 1 << 16


class UpdateBuffers(Struct):
    """What an update reads, and its scratch space."""

    graph: Graph
    ids: Ids
    is_weighted: bool
    seed: int
    region: Stack
    anchored: Stack  # the labels that the region has or touches
    places: Int32s  # by node: where in the level it stands, from 1; all 0 between rounds
    anchors: Int32s  # by label; likewise
    moved: Stack  # since it was last emptied; perhaps with repeats
    n_rounds: int  # of the update under way
    changed_share: float  # at which it re-optimises a community


@kernel
def new_buffers(graph: Graph, ids: Ids, seed: int) -> UpdateBuffers:
    buffers = UpdateBuffers()
    buffers.graph, buffers.ids, buffers.seed = graph, ids, seed
    buffers.is_weighted = len(graph.real_weights) > 0
    buffers.region, buffers.anchored, buffers.moved = new_stack(), new_stack(), new_stack()
    buffers.places, buffers.anchors = np.zeros(0, np.int32), np.zeros(0, np.int32)
    return buffers


@tiny
def weight_between(buffers: UpdateBuffers, u: int, v: int) -> int:
    return buffers.graph.edges[find_edge(buffers.graph, u, v)].weight if buffers.is_weighted else 1


@tiny
def scale_of(resolution: float, volume: int) -> float:
    """The bounds keep gains finite. A resolution beyond them would give the same partition."""
    return (1e-100 if resolution < 1e-100 else 1e100 if resolution > 1e100 else resolution) / (volume or 1)


@tiny
def is_whole_graph(buffers: UpdateBuffers) -> bool:
    return buffers.region.size == buffers.graph.n_nodes


@tiny
def _include(buffers: UpdateBuffers, partition: Partition, node: int) -> None:
    partition.nodes[node].unchecked_weight = 0
    if not buffers.places[node]:
        buffers.places[node] = 1
        push(buffers.region, node)


@hot
def _include_community(buffers: UpdateBuffers, partition: Partition, label: int) -> None:
    node, partition.communities[label].changed_volume = partition.communities[label].first, 0
    while node:
        partition.nodes[node].changed_volume = 0
        _include(buffers, partition, node)
        node = partition.nodes[node].next


@hot
def _may_gain(buffers: UpdateBuffers, partition: Partition, node: int, scale: float) -> bool:
    """Whether a move could pay if all its ties outside its community led to one place."""
    labels, strength, inside = partition.labels, partition.nodes[node].strength, 0
    for neighbour in items(buffers.graph.neighbours, node):
        inside += weight_between(buffers, node, neighbour) * (labels[neighbour] == labels[node])
    return strength - 2 * inside + scale * strength * (partition.communities[labels[node]].volume - strength) > 0


@hot
def _choose_region(buffers: UpdateBuffers, partition: Partition) -> None:
    scale = scale_of(partition.resolution, partition.volume)
    for node in contents(partition.dirty):
        state, label = partition.nodes[node], partition.labels[node]
        state.is_dirty, community = False, partition.communities[label]
        if not state.strength:
            continue
        if not label:
            _include(buffers, partition, node)
        elif community.changed_volume > buffers.changed_share * community.volume:
            _include_community(buffers, partition, label)
        elif state.unchecked_weight >= UNCHECKED_SHARE * state.strength and not buffers.places[node]:
            state.unchecked_weight = 0
            if _may_gain(buffers, partition, node, scale):
                _include(buffers, partition, node)
    partition.dirty.size = 0


@kernel
def _sort_by_hash(values: Int32s, hashes: Int64s) -> None:
    """A bucket sort. Hashes are spread evenly, so a bucket for each value of their top bits holds about one."""
    shift = 63
    while 1 << 63 - shift < len(values):
        shift -= 1
    stops = np.zeros((1 << 63 - shift) + 1, np.int32)
    given, placed = np.empty(len(values), np.int32), np.empty(len(values), np.int64)
    for i in range(len(values)):
        given[i] = values[i]
        stops[(hashes[i] >> shift) + 1] += 1
    for bucket in range(1, len(stops)):
        stops[bucket] += stops[bucket - 1]
    for i in range(len(given)):
        at = stops[hashes[i] >> shift]
        stops[hashes[i] >> shift] += 1
        values[at], placed[at] = given[i], hashes[i]
    for i in range(1, len(values)):
        at = i
        while at and placed[at - 1] > placed[at]:
            values[at - 1], values[at] = values[at], values[at - 1]
            placed[at - 1], placed[at] = placed[at], placed[at - 1]
            at -= 1


@tiny
def _meet_label(buffers: UpdateBuffers, label: int, hashed: int, hashes: Int64s) -> None:
    """A label's hash is the least among its nodes that the region has or touches."""
    if not buffers.anchors[label]:
        hashes[buffers.anchored.size] = hashed
        push(buffers.anchored, label)
        buffers.anchors[label] = buffers.anchored.size
    hashes[buffers.anchors[label] - 1] = min(hashes[buffers.anchors[label] - 1], hashed)


@hot
def _hash_region(buffers: UpdateBuffers, labels: Int32s, salt: int, hashes: Int64s, label_hashes: Int64s) -> None:
    for i in range(len(hashes)):
        node = buffers.region.values[i]
        hashes[i] = fingerprint(buffers.ids, node, salt)
        if labels[node]:
            _meet_label(buffers, labels[node], hashes[i], label_hashes)
        if not is_whole_graph(buffers):
            for neighbour in items(buffers.graph.neighbours, node):
                if not buffers.places[neighbour]:
                    hashed = fingerprint(buffers.ids, neighbour, salt)
                    _meet_label(buffers, int(labels[neighbour]), hashed, label_hashes)


@kernel
def _number_region(buffers: UpdateBuffers, partition: Partition, salt: int) -> int:
    """Order the region and its anchors. Returns how many neighbours its nodes have in all."""
    region, labels, n_entries = contents(buffers.region), partition.labels, 0
    for node in region:
        n_entries += degree(buffers.graph, node)
    hashes = np.empty(len(region), np.int64)
    label_hashes = np.empty(min(partition.n_labels, n_entries + len(region)), np.int64)
    _hash_region(buffers, labels, salt, hashes, label_hashes)
    anchored = contents(buffers.anchored)
    for i in range(len(anchored)):  # the least of many hashes is small, so it is spread out again
        label_hashes[i] = label_hashes[i] * 0x1E3779B97F4A7C15 & 0x7FFFFFFFFFFFFFFF
    _sort_by_hash(region, hashes)
    _sort_by_hash(anchored, label_hashes)
    for i in range(len(anchored)):
        buffers.anchors[anchored[i]] = i + 1
    for i in range(len(region)):
        buffers.places[region[i]] = len(anchored) + i + 1
    return n_entries


@hot
def _fill_level(buffers: UpdateBuffers, partition: Partition, levels: Levels, start: Int32s) -> float:
    """Copy the region into the first level. Returns the region's modularity, unscaled, as weight per node.

    Each node that has a community gets one more edge, to that community's anchor, to carry its inertia.
    """
    labels, places, anchors, n_anchors = partition.labels, buffers.places, buffers.anchors, levels.n_anchors
    ends, weights, at, modularity = levels.ends, levels.weights, 0, 0.0
    scale = scale_of(partition.resolution, partition.volume)
    levels.scale, levels.starts[0] = scale / GRAIN, 0
    for i in range(n_anchors):
        start[i], levels.labels[i], levels.starts[i + 1] = i, i, 0
        levels.volumes[i] = GRAIN * partition.communities[buffers.anchored.values[i]].volume
    for i in range(n_anchors, len(start)):
        node = buffers.region.values[i - n_anchors]
        label, strength, inside = labels[node], partition.nodes[node].strength, 0
        start[i] = levels.labels[i] = anchors[label] - 1 if label else i
        levels.volumes[i] = GRAIN * strength
        for neighbour in items(buffers.graph.neighbours, node):
            weight = weight_between(buffers, node, neighbour)
            ends[at], weights[at] = (places[neighbour] or anchors[labels[neighbour]]) - 1, GRAIN * weight
            inside += weight * (labels[neighbour] == label)
            at += 1
        if label:
            modularity += inside - scale * strength * partition.communities[label].volume
            levels.volumes[start[i]] -= GRAIN * strength
            ends[at] = start[i]
            at += 1
        levels.starts[i + 1] = at
    return GRAIN * modularity / (2 * buffers.region.size)


@kernel
def optimise_region(buffers: UpdateBuffers, partition: Partition) -> tuple[Levels, Int32s]:
    """Returns levels with the new labels in the first, and the labels that it started from."""
    n_entries = _number_region(buffers, partition, scramble(buffers.seed) << 32 ^ partition.n_updates)
    n_nodes = buffers.anchored.size + buffers.region.size
    levels, start = new_levels(buffers.anchored.size, n_nodes, n_entries + n_nodes), np.empty(n_nodes, np.int32)
    per_node = _fill_level(buffers, partition, levels, start)
    n_edges = buffers.graph.index.size if is_whole_graph(buffers) else 0
    find_steady_labels(levels, start, per_node, n_edges, partition.n_updates)
    return levels, start


@hot
def apply_moves(buffers: UpdateBuffers, partition: Partition, levels: Levels) -> None:
    """Give the region the labels that were found for it, and empty it."""
    n_anchors, first_move, found, names = buffers.anchored.size, buffers.moved.size, levels.labels, levels.queue
    clear(names)
    for i in range(n_anchors):
        names[i] = buffers.anchored.values[i]
    for i in range(n_anchors, levels.n_nodes):
        node = buffers.region.values[i - n_anchors]
        if not names[found[i]]:
            names[found[i]] = new_label(partition)
        if names[found[i]] != partition.labels[node]:
            move(partition, buffers.graph, node, names[found[i]])
            push(buffers.moved, node)
    for i in range(first_move, 0 if is_whole_graph(buffers) else buffers.moved.size):
        node = buffers.moved.values[i]
        for neighbour in items(buffers.graph.neighbours, node):
            if not buffers.places[neighbour] and partition.labels[neighbour] != partition.labels[node]:
                partition.nodes[neighbour].unchecked_weight += weight_between(buffers, node, neighbour)
                make_dirty(partition, neighbour)
    for label in contents(buffers.anchored):
        buffers.anchors[label] = 0
        if not partition.communities[label].first:
            push(partition.unused, label)
    for node in contents(buffers.region):
        buffers.places[node] = 0
    buffers.anchored.size = buffers.region.size = 0


@hot
def _drop_lone_nodes(buffers: UpdateBuffers, partition: Partition) -> int:
    """Take the dirty nodes with no edge out of their communities. Returns how many dirty nodes have an edge."""
    count = 0
    for node in contents(partition.dirty):
        state, label = partition.nodes[node], partition.labels[node]
        count += state.strength > 0
        if label and not state.strength:
            relabel(partition, node, 0)
            state.changed_volume = state.unchecked_weight = state.parent = 0
            push(buffers.moved, node)
            if not partition.communities[label].first:
                push(partition.unused, label)
    return count


@hot
def begin_update(buffers: UpdateBuffers, partition: Partition, is_thorough: bool) -> None:
    """While ``has_region``, the caller then calls ``optimise_region`` and ``apply_moves``; and last, ``end_update``."""
    buffers.moved.size = 0
    buffers.n_rounds = 0 if partition.dirty.size else MAX_ROUNDS  # a draft may have nothing to do
    partition.n_updates += partition.dirty.size > 0
    dirty_share = _drop_lone_nodes(buffers, partition) / (buffers.graph.n_nodes or 1)
    by_size = buffers.graph.index.size / EDGES_FOR_MAX_SHARE
    by_change = max(dirty_share / DIRTY_FOR_MAX_SHARE, MIN_CHANGED_SHARE / MAX_CHANGED_SHARE)
    buffers.changed_share = MAX_CHANGED_SHARE * (min(min(by_size, by_change), 1.0) if is_thorough else 1.0)


@hot
def has_region(buffers: UpdateBuffers, partition: Partition) -> bool:
    """Choose the next round's region. Returns whether there is one."""
    if buffers.n_rounds == MAX_ROUNDS:
        return False
    _choose_region(buffers, partition)
    # The total weight sets how large communities should be, even those that nothing touched.
    drift = abs(partition.volume - partition.reworked_volume)
    has_drifted = drift > max(buffers.changed_share / 2, MIN_DRIFT) * partition.volume
    if not buffers.n_rounds and (has_drifted or 2 * buffers.region.size > buffers.graph.n_nodes):
        partition.reworked_volume = partition.volume
        for label in range(1, partition.n_labels):
            _include_community(buffers, partition, label)
    buffers.n_rounds, buffers.changed_share = buffers.n_rounds + 1, np.inf  # only the first takes whole communities
    return buffers.region.size > 0


@hot
def end_update(buffers: UpdateBuffers, partition: Partition) -> None:
    """``buffers.moved`` then lists the nodes whose label changed."""
    while partition.dirty.size:
        partition.nodes[pop(partition.dirty)].is_dirty = False
    reconnect(partition, buffers.graph, buffers.region, buffers.moved)
    buffers.region.size = 0
