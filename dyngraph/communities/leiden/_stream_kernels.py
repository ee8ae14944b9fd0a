"""Apply events to the graph, and show a partition in the cores.

There are two partitions. ``kept`` moves only when a window closes. Queries in between work on a ``draft``, copied from
it when first needed, so that they cost what changed since the query before, and leave no trace in later windows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import Cores, bit_of, published
from dyngraph.communities._cores_kernels import reserve_nodes as reserve_core_nodes
from dyngraph.communities._editing_kernels import found, join, leave, tidy
from dyngraph.communities._reason_kernels import CLOSE, NO_UPDATE, PREVIEW
from dyngraph.communities.leiden._partition_kernels import (
    Partition,
    copy_of,
    make_dirty,
    move,
    new_partition,
    note_change,
    reserve_nodes,
)
from dyngraph.communities.leiden._update_kernels import Workshop, new_workshop, update
from dyngraph.graph._ids_kernels import Ids
from dyngraph.graph._live_kernels import Graph, find_edge, link, unlink
from dyngraph.graph._live_kernels import reserve_nodes as reserve_graph_nodes
from dyngraph.graph._turn_kernels import (
    DEATH,
    DONE,
    EXPIRIES_PER_CALL,
    SIGHTING,
    Events,
    next_turn,
    sight_event,
    status,
)
from dyngraph.jit import Bytes, Int32s, Int64s, Struct, grown, hot, kernel, threaded, tiny
from dyngraph.jit._lists_kernels import Stack, contents, items, new_stack, push


class LeidenState(Struct):
    shop: Workshop
    cores: Cores
    kept: Partition
    draft: Partition
    has_draft: bool
    shown: Int32s  # by node: the label under which it stands in the cores
    slots: Int32s  # by label: its core, plus 1
    drafted: Stack  # the nodes that any draft since the last close has moved
    is_drafted: Bytes


@kernel
def new_state(graph: Graph, cores: Cores, ids: Ids, is_weighted: bool, seed: int) -> LeidenState:
    state = LeidenState()
    state.shop, state.cores = new_workshop(graph, ids, is_weighted, seed), cores
    state.kept, state.draft, state.drafted = new_partition(), new_partition(), new_stack()
    state.shown, state.slots, state.is_drafted = np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.uint8)
    return state


@kernel
def _reserve(state: LeidenState, n_nodes: int) -> None:
    shop = state.shop
    state.shown = grown(state.shown, n_nodes)
    n_nodes = len(state.shown)
    state.is_drafted, shop.places = grown(state.is_drafted, n_nodes), grown(shop.places, n_nodes)
    reserve_graph_nodes(shop.graph, n_nodes)
    reserve_core_nodes(state.cores, n_nodes)
    reserve_nodes(state.kept, n_nodes)
    if state.has_draft:
        reserve_nodes(state.draft, n_nodes)
    # While a region is relabelled, its old labels are not yet free.
    state.slots, shop.anchors = grown(state.slots, 2 * n_nodes + 1), grown(shop.anchors, 2 * n_nodes + 1)


@tiny
def _note(state: LeidenState, u: int, v: int, weight: int) -> None:
    note_change(state.kept, u, v, weight)
    if state.has_draft:
        note_change(state.draft, u, v, weight)


@hot
def _apply(state: LeidenState, events: Events, i: int, stop: int, until: int) -> int:
    graph, is_weighted, us, vs = state.shop.graph, state.shop.is_weighted, events.us, events.vs
    while True:
        turn, slot, i = next_turn(graph, events, i, stop, until)
        if turn == DONE:
            return i
        if turn >= DEATH:
            weight = graph.edges[slot].weight if is_weighted else 1
            u, v = unlink(graph, slot)
            _note(state, u, v, -weight)
        else:
            if turn != SIGHTING or is_weighted:
                _note(state, us[i - 1], vs[i - 1], 1)
            sight_event(graph, slot or link(graph, us[i - 1], vs[i - 1]), events, i - 1)


@hot
def _show(state: LeidenState, labels: Int32s, nodes: Stack) -> None:
    cores, slots = state.cores, state.slots
    for node in contents(nodes):
        old, new = state.shown[node], labels[node]
        if old and old != new:
            slot = slots[old] - 1
            leave(cores, node, slot >> 6, bit_of(slot))
            slots[old] *= cores.slots[slot].length > 0
        if new and old != new:
            slots[new] = slots[new] or found(cores) + 1
            join(cores, node, slots[new] - 1 >> 6, bit_of(slots[new] - 1))
        state.shown[node] = new


@tiny
def _note_drafted(state: LeidenState, node: int) -> None:
    if not state.is_drafted[node]:
        state.is_drafted[node] = 1
        push(state.drafted, node)


@kernel
def _settle(state: LeidenState, resolution: float, reason: int) -> None:
    shop, drafted = state.shop, state.drafted
    is_copied = reason == PREVIEW or (reason != CLOSE and not state.has_draft)
    if is_copied:
        state.draft = copy_of(state.kept)
    state.has_draft = reason != CLOSE
    partition = state.draft if state.has_draft else state.kept
    if partition.dirty.size:
        update(shop, partition, resolution, reason == CLOSE or is_copied)
    _show(state, partition.labels, shop.moved)
    if is_copied or reason == CLOSE:
        _show(state, partition.labels, drafted)
    if reason == CLOSE:
        for node in contents(drafted):
            state.is_drafted[node] = 0
        drafted.size = 0
    else:
        for node in contents(shop.moved):
            _note_drafted(state, node)
    shop.moved.size = 0


@threaded
def apply(
    state: LeidenState,
    resolution: float,
    n_nodes: int,
    events: Events,
    start: int,
    stop: int,
    until: int,
    reason: int,
) -> tuple[int, int, int, int]:
    """See ``Rule.apply``."""
    if n_nodes > len(state.shown):
        _reserve(state, n_nodes)
    reached = _apply(state, events, start, stop, until)
    if reason != NO_UPDATE and state.kept.dirty.size and state.shop.graph.n_expired < EXPIRIES_PER_CALL:
        _settle(state, resolution, reason)
    return status(state.shop.graph, start, reached)


@kernel
def add_weights(state: LeidenState, us: Int32s, vs: Int32s, weights: Int64s) -> None:
    graph = state.shop.graph
    for i in range(len(us)):
        graph.edges[find_edge(graph, us[i], vs[i])].weight += weights[i]
        _note(state, us[i], vs[i], weights[i])


@kernel
def saved(state: LeidenState) -> tuple[NDArray[Any], int, int]:
    return state.kept.nodes, state.kept.reworked_volume, state.kept.n_updates


@threaded
def restore(state: LeidenState, history: NDArray[Any], reworked_volume: int, n_updates: int) -> bool:
    """From the graph and the cores, and a row (wear, doubt, whether dirty) for each node from 1.

    Returns whether the cores, then and now, are such that this could have saved them.
    """
    graph, cores, kept = state.shop.graph, state.cores, state.kept
    kept.reworked_volume, kept.n_updates = reworked_volume, n_updates
    for edge in graph.edges[: graph.n_slots]:
        if edge.weight:
            weight = edge.weight if state.shop.is_weighted else 1
            kept.nodes[edge.u].strength += weight
            kept.nodes[edge.v].strength += weight
            kept.volume += 2 * weight
    if cores.n_slots > 2 * len(history):
        return False
    kept.n_labels = cores.n_slots + 1
    draft = copy_of(kept)
    for node in range(1, len(history) + 1):
        kept.nodes[node].wear, kept.nodes[node].doubt = history[node - 1, 0], history[node - 1, 1]
    for slot in range(cores.n_slots):
        tidy(cores, slot)
        state.slots[slot + 1] = slot + 1 if cores.slots[slot].length else 0
        for partition, members in ((kept, published(cores, slot)), (draft, items(cores.members, slot))):
            if not len(members):
                push(partition.unused, slot + 1)
            for node in members:
                if partition.labels[node]:
                    return False
                move(partition, graph, node, slot + 1)
    for node in range(1, len(history) + 1):
        state.shown[node], is_alive = draft.labels[node], kept.nodes[node].strength > 0
        if history[node - 1, 2]:
            make_dirty(kept, node)
        if is_alive != (draft.labels[node] > 0) or not (history[node - 1, 2] or is_alive == (kept.labels[node] > 0)):
            return False
        if draft.labels[node] != kept.labels[node]:
            _note_drafted(state, node)
    draft.reworked_volume = draft.volume
    state.draft, state.has_draft = draft, kept.dirty.size > 0
    return state.has_draft or state.drafted.size == 0
