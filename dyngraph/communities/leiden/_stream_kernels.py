"""Apply events to the graph, and show a partition in the cores.

There are two partitions. ``kept`` moves only when a window closes. Queries in between work on a ``draft``, copied from
it when first needed, so that they cost what changed since the query before, and leave no trace in later windows.
"""

import numpy as np

from dyngraph.communities._cores_kernels import Cores, bit_of
from dyngraph.communities._cores_kernels import reserve_nodes as reserve_core_nodes
from dyngraph.communities._editing_kernels import add_core, join, leave
from dyngraph.communities._reason_kernels import CLOSE, NO_UPDATE, QUERY
from dyngraph.communities._replay_kernels import Replay, replay_with
from dyngraph.communities.leiden._partition_kernels import Partition, copy_of, new_partition, note_change, reserve_nodes
from dyngraph.communities.leiden._update_kernels import (
    UpdateBuffers,
    apply_moves,
    begin_update,
    end_update,
    has_region,
    new_buffers,
    optimise_region,
)
from dyngraph.graph._ids_kernels import Ids
from dyngraph.graph._live_kernels import Graph, link, unlink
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
from dyngraph.jit import Bytes, Int32s, Struct, grown, hot, kernel, threaded, tiny
from dyngraph.jit._lists_kernels import Stack, contents, new_stack, pop, push


class LeidenState(Struct):
    buffers: UpdateBuffers
    cores: Cores
    kept: Partition
    draft: Partition
    has_draft: bool
    is_thorough: bool  # the update under way starts from ``kept``, or from a new copy of it
    shown: Int32s  # by node: the label under which it stands in the cores
    slots: Int32s  # by label: its core, plus 1
    drafted: Stack  # the nodes that any draft since the last close has moved
    is_drafted: Bytes


@kernel
def new_state(graph: Graph, cores: Cores, ids: Ids, resolution: float, seed: int) -> LeidenState:
    state = LeidenState()
    state.buffers, state.cores = new_buffers(graph, ids, seed), cores
    state.kept, state.draft, state.drafted = new_partition(), new_partition(), new_stack()
    state.shown, state.slots, state.is_drafted = np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.uint8)
    state.kept.resolution = resolution
    return state


@kernel
def reserve(state: LeidenState, n_nodes: int) -> None:
    buffers = state.buffers
    state.shown = grown(state.shown, n_nodes)
    n_nodes = len(state.shown)
    state.is_drafted, buffers.places = grown(state.is_drafted, n_nodes), grown(buffers.places, n_nodes)
    reserve_graph_nodes(buffers.graph, n_nodes)
    reserve_core_nodes(state.cores, n_nodes)
    reserve_nodes(state.kept, n_nodes)
    if state.has_draft:
        reserve_nodes(state.draft, n_nodes)
    # While a region is relabelled, its old labels are not yet free.
    state.slots, buffers.anchors = grown(state.slots, 2 * n_nodes + 1), grown(buffers.anchors, 2 * n_nodes + 1)


@tiny
def _note(state: LeidenState, u: int, v: int, weight: int) -> None:
    note_change(state.kept, u, v, weight)
    if state.has_draft:
        note_change(state.draft, u, v, weight)


@hot
def apply_events(state: LeidenState, events: Events, i: int, stop: int, until: int) -> int:
    graph, is_weighted, us, vs = state.buffers.graph, state.buffers.is_weighted, events.us, events.vs
    while True:
        turn, slot, i = next_turn(graph, events, i, stop, until)
        if turn == DONE:
            return i
        if turn >= DEATH:
            weight = graph.edges[slot].weight if is_weighted else 1
            u, v = unlink(graph, slot)
            _note(state, u, v, -weight)
        else:
            if is_weighted:
                _note(state, us[i - 1], vs[i - 1], events.units[i - 1] - graph.edges[slot].weight)
            elif turn != SIGHTING:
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
            slots[new] = slots[new] or add_core(cores) + 1
            join(cores, node, slots[new] - 1 >> 6, bit_of(slots[new] - 1))
        state.shown[node] = new


@tiny
def note_drafted(state: LeidenState, node: int) -> None:
    if not state.is_drafted[node]:
        state.is_drafted[node] = 1
        push(state.drafted, node)


@tiny
def is_update_due(state: LeidenState, reason: int) -> bool:
    return reason != NO_UPDATE and state.kept.dirty.size > 0 and state.buffers.graph.n_expired < EXPIRIES_PER_CALL


@kernel
def begin_labelling(state: LeidenState, reason: int) -> Partition:
    """Begin to update a partition, and return it: ``kept`` when a window closes, and otherwise the draft."""
    state.is_thorough = reason != QUERY or not state.has_draft
    state.has_draft = reason != CLOSE
    if state.is_thorough and state.has_draft:
        state.draft = copy_of(state.kept)
    partition = state.draft if state.has_draft else state.kept
    begin_update(state.buffers, partition, state.is_thorough)
    return partition


@hot
def end_labelling(state: LeidenState, partition: Partition) -> None:
    """``buffers.moved`` then has the nodes whose label may differ from the one shown, perhaps with repeats."""
    end_update(state.buffers, partition)
    moved, drafted = state.buffers.moved, state.drafted
    while state.is_thorough and drafted.size:  # what earlier drafts moved goes back
        node = pop(drafted)
        state.is_drafted[node] = 0
        push(moved, node)
    for i in range(moved.size if state.has_draft else 0):
        note_drafted(state, moved.values[i])


@threaded
def apply(
    state: LeidenState, n_nodes: int, events: Events, start: int, stop: int, until: int, reason: int
) -> tuple[int, int, int, int]:
    """See ``Rule.apply``."""
    if n_nodes > len(state.shown):
        reserve(state, n_nodes)
    reached = apply_events(state, events, start, stop, until)
    if is_update_due(state, reason):
        partition = begin_labelling(state, reason)
        while has_region(state.buffers, partition):
            apply_moves(state.buffers, partition, optimise_region(state.buffers, partition)[0])
        end_labelling(state, partition)
        _show(state, partition.labels, state.buffers.moved)
    return status(state.buffers.graph, start, reached)


@threaded
def replay_rows(state: LeidenState, replay: Replay, n_nodes: int) -> tuple[int, int]:
    return replay_with(apply, state, replay, n_nodes)
