"""Bring a partition up to date, from the nodes that changed.

The Leiden method runs on a *region*, with the rest of each community as an anchor. The region holds the new nodes,
the changed nodes that might gain by moving, and whole communities that have changed enough to be optimised again: that
is where splits and merges come from. Neighbours of nodes that moved make the next region.

A region is ordered by a hash of its nodes' ids, so the result depends on neither slots nor the order of neighbours.
"""

import numpy as np

from dyngraph.communities.leiden._optimise_kernels import Level, new_level
from dyngraph.communities.leiden._partition_kernels import Partition, make_dirty, move, new_label, reconnect, relabel
from dyngraph.communities.leiden._scale_kernels import at_best_scale
from dyngraph.communities.leiden._steady_kernels import steady_labels
from dyngraph.graph._ids_kernels import Ids, fingerprint
from dyngraph.graph._live_kernels import Graph, degree, find_edge
from dyngraph.jit import Int32s, Int64s, Struct, hot, kernel, tiny
from dyngraph.jit._index_kernels import scramble
from dyngraph.jit._lists_kernels import Stack, contents, items, new_stack, push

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
MAX_ROUNDS = 8
# When the whole graph is re-optimised, it gets one run from scratch for each of these edge counts that it is under.
EDGES_FOR_FRESH_RUNS = (100_000, 2000, 1000, 500)


class UpdateBuffers(Struct):
    """What an update reads, and its scratch space."""

    graph: Graph
    ids: Ids
    is_weighted: bool
    finds_scale: bool  # the resolution is chosen anew when the whole graph is reworked
    seed: int
    region: Stack
    homes: Stack  # the labels that the region has or touches
    places: Int32s  # by node: where in the level it stands, from 1; all 0 between rounds
    anchors: Int32s  # by label; likewise
    moved: Stack  # since it was last emptied; perhaps with repeats


@kernel
def new_buffers(graph: Graph, ids: Ids, finds_scale: bool, seed: int) -> UpdateBuffers:
    buffers = UpdateBuffers()
    buffers.graph, buffers.ids, buffers.finds_scale, buffers.seed = graph, ids, finds_scale, seed
    buffers.is_weighted = len(graph.real_weights) > 0
    buffers.region, buffers.homes, buffers.moved = new_stack(), new_stack(), new_stack()
    buffers.places, buffers.anchors = np.zeros(0, np.int32), np.zeros(0, np.int32)
    return buffers


@tiny
def weight_between(buffers: UpdateBuffers, u: int, v: int) -> int:
    return buffers.graph.edges[find_edge(buffers.graph, u, v)].weight if buffers.is_weighted else 1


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
        inside += weight_between(buffers, node, neighbour) * int(labels[neighbour] == labels[node])
    return strength - 2 * inside + scale * strength * (partition.communities[labels[node]].volume - strength) > 0


@hot
def _choose_region(buffers: UpdateBuffers, partition: Partition, scale: float, changed_share: float) -> None:
    for node in contents(partition.dirty):
        state, label = partition.nodes[node], partition.labels[node]
        state.is_dirty, community = False, partition.communities[label]
        if not state.strength:
            continue
        if not label:
            _include(buffers, partition, node)
        elif community.changed_volume > changed_share * community.volume:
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
    for hashed in hashes:
        stops[(hashed >> shift) + 1] += 1
    for bucket in range(1, len(stops)):
        stops[bucket] += stops[bucket - 1]
    given, placed = values.copy(), np.empty(len(values), np.int64)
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
def _meet_label(buffers: UpdateBuffers, label: int, node: int, salt: int, hashes: Int64s) -> int:
    """A label's hash is the least among its nodes that the region has or touches."""
    hashed = fingerprint(buffers.ids, node, salt)
    if not buffers.anchors[label]:
        hashes[buffers.homes.size] = hashed
        push(buffers.homes, label)
        buffers.anchors[label] = buffers.homes.size
    hashes[buffers.anchors[label] - 1] = min(hashes[buffers.anchors[label] - 1], hashed)
    return hashed


@kernel
def _number_region(buffers: UpdateBuffers, partition: Partition, salt: int) -> int:
    """Order the region and its anchors. Returns how many neighbours its nodes have in all."""
    region, labels, n_entries = contents(buffers.region), partition.labels, 0
    for node in region:
        n_entries += degree(buffers.graph, node)
    hashes, label_hashes = (
        np.empty(len(region), np.int64),
        np.empty(min(partition.n_labels, n_entries + len(region)), np.int64),
    )
    _hash_region(buffers, labels, salt, hashes, label_hashes)
    homes = contents(buffers.homes)
    for i in range(len(homes)):  # the least of many hashes is small, so it is spread out again
        label_hashes[i] = label_hashes[i] * 0x1E3779B97F4A7C15 & 0x7FFFFFFFFFFFFFFF
    _sort_by_hash(region, hashes)
    _sort_by_hash(homes, label_hashes[: len(homes)])
    for i in range(len(homes)):
        buffers.anchors[homes[i]] = i + 1
    for i in range(len(region)):
        buffers.places[region[i]] = len(homes) + i + 1
    return n_entries


@hot
def _hash_region(buffers: UpdateBuffers, labels: Int32s, salt: int, hashes: Int64s, label_hashes: Int64s) -> None:
    for i in range(len(hashes)):
        node = int(buffers.region.values[i])
        hashes[i] = (
            _meet_label(buffers, int(labels[node]), node, salt, label_hashes)
            if labels[node]
            else fingerprint(buffers.ids, node, salt)
        )
        if len(hashes) < buffers.graph.n_nodes:
            for neighbour in items(buffers.graph.neighbours, node):
                if not buffers.places[neighbour]:
                    _meet_label(buffers, int(labels[neighbour]), neighbour, salt, label_hashes)


@hot
def _fill_level(buffers: UpdateBuffers, partition: Partition, level: Level, start: Int32s, scale: float) -> float:
    """Copy the region into a level. Returns the region's modularity, unscaled, as edge weight per node.

    Each node that has a community gets one more edge, to that community's anchor, to carry its inertia.
    """
    labels, places, anchors, n_anchors = partition.labels, buffers.places, buffers.anchors, level.n_anchors
    ends, weights, at, modularity = level.ends, level.weights, 0, 0.0
    for i in range(n_anchors):
        start[i], level.volumes[i] = i, partition.communities[buffers.homes.values[i]].volume
    for i in range(n_anchors, len(start)):
        node = buffers.region.values[i - n_anchors]
        label, strength, inside = labels[node], partition.nodes[node].strength, 0
        start[i], level.volumes[i] = anchors[label] - 1 if label else i, strength
        for neighbour in items(buffers.graph.neighbours, node):
            weight = weight_between(buffers, node, neighbour)
            ends[at], weights[at] = (places[neighbour] or anchors[labels[neighbour]]) - 1, weight
            inside += weight * int(labels[neighbour] == label)
            at += 1
        if label:
            modularity += inside - scale * strength * partition.communities[label].volume
            level.volumes[start[i]] -= strength
            ends[at] = start[i]
            at += 1
        level.starts[i + 1] = at
    return modularity / (2 * buffers.region.size)


@hot
def _apply_moves(buffers: UpdateBuffers, partition: Partition, found: Int32s, names: Int32s) -> None:
    n_anchors, first_move = buffers.homes.size, buffers.moved.size
    for i in range(n_anchors):
        names[i] = buffers.homes.values[i]
    for i in range(n_anchors, len(found)):
        node = buffers.region.values[i - n_anchors]
        if not names[found[i]]:
            names[found[i]] = new_label(partition)
        if names[found[i]] != partition.labels[node]:
            move(partition, buffers.graph, node, names[found[i]])
            push(buffers.moved, node)
    for node in buffers.moved.values[first_move : buffers.moved.size]:
        for neighbour in items(buffers.graph.neighbours, node):
            if not buffers.places[neighbour] and partition.labels[neighbour] != partition.labels[node]:
                partition.nodes[neighbour].unchecked_weight += weight_between(buffers, node, neighbour)
                make_dirty(partition, neighbour)
    for label in buffers.homes.values[:n_anchors]:
        buffers.anchors[label] = 0
        if not partition.communities[label].first:
            push(partition.unused, label)
    for node in contents(buffers.region):
        buffers.places[node] = 0
    buffers.homes.size = buffers.region.size = 0


@hot
def _drop_lone_nodes(buffers: UpdateBuffers, partition: Partition) -> int:
    """Take the dirty nodes with no edge out of their communities. Returns how many dirty nodes have an edge."""
    count = 0
    for node in contents(partition.dirty):
        state, label = partition.nodes[node], partition.labels[node]
        count += int(state.strength > 0)
        if label and not state.strength:
            relabel(partition, node, 0)
            state.changed_volume = state.unchecked_weight = state.parent = 0
            push(buffers.moved, node)
            if not partition.communities[label].first:
                push(partition.unused, label)
    return count


@kernel
def update(buffers: UpdateBuffers, partition: Partition, is_thorough: bool) -> None:
    """Lists in ``buffers.moved`` the nodes whose label changed."""
    dirty_share = _drop_lone_nodes(buffers, partition) / max(buffers.graph.n_nodes, 1)
    partition.n_updates += 1
    n_edges, changed_share = buffers.graph.index.size, MAX_CHANGED_SHARE
    if is_thorough:
        by_change = max(MAX_CHANGED_SHARE * dirty_share / DIRTY_FOR_MAX_SHARE, MIN_CHANGED_SHARE)
        changed_share = min(MAX_CHANGED_SHARE, MAX_CHANGED_SHARE * n_edges / EDGES_FOR_MAX_SHARE, by_change)
    # The total weight sets how large communities should be, even those that nothing touched.
    drift = abs(partition.volume - partition.reworked_volume)
    for turn in range(MAX_ROUNDS):
        scale = partition.resolution / max(partition.volume, 1)
        _choose_region(buffers, partition, scale, changed_share if turn == 0 else np.inf)
        if turn == 0 and (
            drift > max(changed_share / 2, 0.05) * partition.volume or 2 * buffers.region.size > buffers.graph.n_nodes
        ):
            partition.reworked_volume = partition.volume
            for label in range(1, partition.n_labels):
                _include_community(buffers, partition, label)
        if not buffers.region.size:
            break
        n_entries = _number_region(buffers, partition, scramble(buffers.seed) << 32 ^ partition.n_updates)
        n_nodes, is_all = buffers.homes.size + buffers.region.size, buffers.region.size == buffers.graph.n_nodes
        level, start = new_level(buffers.homes.size, n_nodes, n_entries + n_nodes), np.empty(n_nodes, np.int32)
        per_node, n_fresh = _fill_level(buffers, partition, level, start, scale), 0
        for limit in EDGES_FOR_FRESH_RUNS:
            n_fresh += int(is_all and n_edges < limit)
        found = steady_labels(level, start, scale, per_node, n_fresh)
        if is_all and buffers.finds_scale:
            found = at_best_scale(partition, level, start, found, n_edges)
        _apply_moves(buffers, partition, found, np.zeros(n_nodes, np.int32))
    for node in contents(partition.dirty):
        partition.nodes[node].is_dirty = False
    partition.dirty.size = 0
    reconnect(partition, buffers.graph, buffers.region, buffers.moved)
    buffers.region.size = 0
