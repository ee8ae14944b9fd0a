"""Which node is in which community, and what has changed around each since it was last looked at.

Label 0 is that of a node that is new, or has no edge. Each community has a spanning tree, so that only the loss of a
tree edge calls for a search. Labels and trees depend on batching; the communities that they describe do not.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.graph._live_kernels import Graph
from dyngraph.jit import Int32s, Struct, array_of, grown, hot, kernel, record, tiny
from dyngraph.jit._lists_kernels import Stack, contents, items, new_stack, pop, push

NODE = record(
    strength=np.int64,  # its degree, or the sum of its edges' weights
    changed_volume=np.int64,  # the weight of changes at it since its whole community was last optimised
    unchecked_weight=np.int64,  # lost inside its community or gained outside, since it was last checked for a move
    next=np.int32,  # in the list of its community's members
    previous=np.int32,
    parent=np.int32,  # in the tree; itself at the root, and 0 if the link is broken
    is_dirty=np.bool_,
    is_orphan=np.bool_,  # whether it is in ``Partition.orphans``: its link to its parent broke
    visit=np.int64,  # the last search that met it; negated if that found it joined to the root
)
COMMUNITY = record(volume=np.int64, changed_volume=np.int64, first=np.int32, root=np.int32)

# Weight gained between two communities counts this many times in their changed volume. It may be the start of a
# merge, which only the optimising of a whole community can make.
CROSSING_FACTOR = 4
# A node's counts of changes stop here. That is above any volume, and keeps their sums from overflowing.
_MOST_COUNTED = 1 << 38


class Partition(Struct):
    labels: Int32s  # by node; apart from the rest, since it is read for every edge
    nodes: Annotated[NDArray[Any], array_of(NODE)]
    communities: Annotated[NDArray[Any], array_of(COMMUNITY)]  # by label
    n_labels: int
    unused: Stack
    dirty: Stack
    orphans: Stack

    volume: int  # twice the total weight
    reworked_volume: int  # when all communities were last reworked
    resolution: float
    implied_resolution: float  # see ``overlap._scale_kernels``; as it was when the resolution was last searched for
    n_updates: int
    n_searches: int


@kernel
def new_partition() -> Partition:
    partition = Partition()
    partition.labels, partition.nodes = np.zeros(0, np.int32), np.zeros(0, NODE)
    partition.communities, partition.n_labels = np.zeros(0, COMMUNITY), 1
    partition.unused, partition.dirty, partition.orphans = new_stack(), new_stack(), new_stack()
    return partition


@kernel
def reserve_nodes(partition: Partition, n_nodes: int) -> None:
    partition.labels, partition.nodes = grown(partition.labels, n_nodes), grown(partition.nodes, n_nodes)
    partition.communities = grown(partition.communities, 2 * n_nodes + 1)


@kernel
def copy_of(partition: Partition) -> Partition:
    twin = new_partition()
    twin.labels, twin.nodes = partition.labels.copy(), partition.nodes.copy()
    twin.communities, twin.n_labels = partition.communities.copy(), partition.n_labels
    for stack, source in (
        (twin.unused, partition.unused),
        (twin.dirty, partition.dirty),
        (twin.orphans, partition.orphans),
    ):
        stack.values, stack.size = source.values.copy(), source.size
    twin.volume, twin.reworked_volume = partition.volume, partition.reworked_volume
    twin.resolution, twin.implied_resolution = partition.resolution, partition.implied_resolution
    twin.n_updates, twin.n_searches = partition.n_updates, partition.n_searches
    return twin


@tiny
def make_dirty(partition: Partition, node: int) -> None:
    if not partition.nodes[node].is_dirty:
        partition.nodes[node].is_dirty = True
        push(partition.dirty, node)


@tiny
def _orphan(partition: Partition, node: int) -> None:
    partition.nodes[node].parent = 0
    if not partition.nodes[node].is_orphan:
        partition.nodes[node].is_orphan = True
        push(partition.orphans, node)


@hot
def note_change(partition: Partition, u: int, v: int, weight: int) -> None:
    """An edge gained some weight, or lost it. One that dies loses all that it had."""
    is_inside = partition.labels[u] == partition.labels[v]
    changed_volume = abs(weight) if is_inside else CROSSING_FACTOR * max(weight, 0)
    partition.volume += 2 * weight
    for end, other in ((u, v), (v, u)):
        node, label = partition.nodes[end], partition.labels[end]
        node.strength += weight
        make_dirty(partition, end)
        if label:
            amount = changed_volume if partition.labels[other] else abs(weight)
            amount = min(amount, _MOST_COUNTED - node.changed_volume)
            node.changed_volume += amount
            partition.communities[label].changed_volume += amount
            partition.communities[label].volume += weight
            node.unchecked_weight = min(
                node.unchecked_weight + abs(weight) * (is_inside == (weight < 0)), _MOST_COUNTED
            )
            if weight < 0 and node.parent == other:
                _orphan(partition, end)


@tiny
def new_label(partition: Partition) -> int:
    if partition.unused.size:
        return pop(partition.unused)
    partition.n_labels += 1
    return partition.n_labels - 1


@hot
def relabel(partition: Partition, node: int, label: int) -> None:
    """The trees are for the caller to mend, and so is a label left empty."""
    nodes, moved, old = partition.nodes, partition.nodes[node], partition.labels[node]
    if old:
        community = partition.communities[old]
        community.volume -= moved.strength
        community.changed_volume -= moved.changed_volume
        community.root = 0 if community.root == node else community.root
        nodes[moved.next].previous, nodes[moved.previous].next = moved.previous, moved.next
        if community.first == node:
            community.first = moved.next
    partition.labels[node] = label
    if label:
        community = partition.communities[label]
        community.volume += moved.strength
        community.changed_volume += moved.changed_volume
        moved.previous, moved.next, nodes[community.first].previous = 0, community.first, node
        community.first = node


@hot
def move(partition: Partition, graph: Graph, node: int, label: int) -> None:
    relabel(partition, node, label)
    _orphan(partition, node)
    for neighbour in items(graph.neighbours, node):
        if partition.nodes[neighbour].parent == node:
            _orphan(partition, neighbour)


@hot
def _reaches_root(partition: Partition, node: int, since: int) -> bool:
    """Marks the path as rooted if it is. A search never asks of the nodes that it has met, and stops at them."""
    nodes, search, top = partition.nodes, partition.n_searches, int(node)
    while 0 != nodes[top].parent != top and nodes[top].visit != search and nodes[top].visit > -since:
        top = nodes[top].parent
    if nodes[top].parent == 0 or nodes[top].visit == search:
        return False
    while node != top:
        nodes[node].visit, node = -search, nodes[node].parent
    return True


@hot
def _search(partition: Partition, graph: Graph, orphan: int, since: int, met: Stack) -> bool:
    """Grow a tree from an orphan until it meets its community's, and hang it there. Returns whether it did."""
    nodes, label, at = partition.nodes, partition.labels[orphan], 0
    has_root = partition.communities[label].root != 0
    while at < met.size:
        node = met.values[at]
        at += 1
        for neighbour in items(graph.neighbours, node):
            if partition.labels[neighbour] != label or nodes[neighbour].visit == partition.n_searches:
                continue
            if has_root and _reaches_root(partition, neighbour, since):
                parent = int(neighbour)
                while node:  # turn the path from the orphan round
                    above = nodes[node].parent
                    nodes[node].parent, parent, node = parent, node, above
                return True
            nodes[neighbour].parent, nodes[neighbour].visit = node, partition.n_searches
            push(met, neighbour)
    return False


@hot
def reconnect(partition: Partition, graph: Graph, met: Stack, moved: Stack) -> None:
    """Mend the trees. A part that has come off its community becomes one of its own, and is listed in ``moved``."""
    nodes, since = partition.nodes, partition.n_searches + 1
    while partition.orphans.size:
        orphan = pop(partition.orphans)
        nodes[orphan].is_orphan, label = False, partition.labels[orphan]
        if nodes[orphan].parent or not label:
            continue
        partition.n_searches += 1
        nodes[orphan].visit, met.size = partition.n_searches, 0
        push(met, orphan)
        if _search(partition, graph, orphan, since, met):
            continue
        if partition.communities[label].root:
            label = new_label(partition)
            for node in contents(met):
                relabel(partition, node, label)
                push(moved, node)
        nodes[orphan].parent = partition.communities[label].root = orphan
