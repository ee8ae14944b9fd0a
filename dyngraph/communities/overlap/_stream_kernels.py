"""Keep the cover true to the graph and to Leiden's partition of it, and show its last round in the cores.

Each round is a function of the graph and the round before. So the cover has no history of its own, and a query leaves
no trace in it. A round is worked out again only for the nodes at which something that it reads has changed.
"""

import math

import numpy as np

from dyngraph.communities._cores_kernels import NONE, bit_of, new_cores, reserve_nodes
from dyngraph.communities._editing_kernels import add_core, dissolve, join, leave, tidy
from dyngraph.communities._overlap_kernels import equal_core
from dyngraph.communities._reason_kernels import CLOSE
from dyngraph.communities._replay_kernels import Replay, replay_with
from dyngraph.communities.leiden._stream_kernels import (
    LeidenState,
    apply_events,
    begin_labelling,
    end_labelling,
    is_update_due,
    reserve,
)
from dyngraph.communities.leiden._update_kernels import apply_moves, has_region, is_whole_graph, optimise_region
from dyngraph.communities.overlap._cover_kernels import (
    LAST_ROUND,
    LEVELS_PER_DOUBLING,
    Cover,
    add_label,
    drop_label,
    holds_label,
    label_at,
    n_labels_at,
    new_cover,
    place_of,
    reserve_cover,
    schedule_check,
    set_degree,
    tidy_holders,
)
from dyngraph.communities.overlap._membership_kernels import (
    LEAST_TIES,
    LabelChooser,
    choose_labels,
    new_chooser,
    reserve_chooser,
)
from dyngraph.communities.overlap._scale_kernels import find_best_scale
from dyngraph.graph._live_kernels import degree, expect_neighbours
from dyngraph.graph._turn_kernels import Events, status
from dyngraph.jit import Bytes, Int32s, Struct, grown, hot, kernel, prefetch, threaded, tiny
from dyngraph.jit._lists_kernels import Stack, contents, items, new_stack, pop, push

_STEPS = tuple(2 ** (step / LEVELS_PER_DOUBLING) for step in range(LEVELS_PER_DOUBLING))


class OverlapState(Struct):
    leiden: LeidenState  # its ``slots`` has the core of each label that is shown
    cover: Cover
    chooser: LabelChooser
    finds_scale: bool  # the resolution is chosen anew when the whole graph is reworked
    closed_level: int  # the chooser's total level at the last close

    queue: Stack  # the nodes to test in this round; those whose edges or home changed come first, and stay for all
    is_queued: Bytes
    changed: Stack  # the nodes whose labels changed in the round before


@kernel
def new_state(leiden: LeidenState, significance: float, finds_scale: bool) -> OverlapState:
    state = OverlapState()
    state.finds_scale = finds_scale
    state.leiden, state.cover, leiden.cores.has_overlapping_pairs = leiden, new_cover(), True
    state.chooser = new_chooser(leiden.buffers, state.cover, significance)
    state.queue, state.is_queued, state.changed = new_stack(), np.zeros(0, np.uint8), new_stack()
    return state


@kernel
def _reserve(state: OverlapState, n_labels: int) -> None:
    n_nodes = len(state.leiden.shown)
    reserve_cover(state.cover, n_nodes, n_labels)
    reserve_chooser(state.chooser, n_labels)
    if n_nodes > len(state.is_queued):
        state.is_queued = grown(state.is_queued, n_nodes)


@tiny
def _enqueue(state: OverlapState, node: int) -> None:
    if not state.is_queued[node]:
        state.is_queued[node] = 1
        push(state.queue, node)


@tiny
def _enqueue_neighbours(state: OverlapState, node: int) -> None:
    for neighbour in items(state.leiden.buffers.graph.neighbours, node):
        _enqueue(state, neighbour)


@hot
def _enqueue_candidates(state: OverlapState, label: int) -> None:
    """The nodes whose place in a community may depend on its volume: those at home there, or with enough ties to it."""
    cover, neighbours = state.cover, state.leiden.buffers.graph.neighbours
    tidy_holders(cover, label)
    for node in items(cover.holders, label):
        _enqueue(state, node)
        for neighbour in items(neighbours, node):
            cover.marked[neighbour] = min(int(cover.marked[neighbour]) + 1, LEAST_TIES)
    for node in items(cover.holders, label):
        for neighbour in items(neighbours, node):
            if cover.marked[neighbour] == LEAST_TIES:
                _enqueue(state, neighbour)
            cover.marked[neighbour] = 0


@hot
def _shorten_queue(state: OverlapState, length: int) -> None:
    while state.queue.size > length:
        state.is_queued[pop(state.queue)] = 0


@hot
def _set_homes(state: OverlapState, labels: Int32s, nodes: Stack) -> None:
    shown = state.leiden.shown
    for node in contents(nodes):
        if shown[node] != labels[node]:
            if shown[node]:
                drop_label(state.cover, node, 0, 0)
            if labels[node]:
                add_label(state.cover, node, 0, labels[node])
            shown[node] = labels[node]
            _enqueue(state, node)
            push(state.changed, node)


@hot
def _show_change(state: OverlapState, node: int, label: int, is_joining: bool) -> None:
    cores, slots = state.leiden.cores, state.leiden.slots
    slot = slots[label] - 1
    schedule_check(state.cover, label)
    if slot != NONE and is_joining:
        join(cores, node, slot >> 6, bit_of(slot))
    elif slot != NONE:
        leave(cores, node, slot >> 6, bit_of(slot))
        slots[label] *= cores.slots[slot].length > 0


@hot
def _set_labels(state: OverlapState, node: int, round: int) -> bool:
    """Give a node the labels that ``choose_labels`` chose. Returns whether that changed any."""
    cover, place, is_chosen = state.cover, place_of(node, round), state.chooser.ties
    chosen, has_changed = contents(state.chooser.chosen), False
    for label in chosen:
        is_chosen[label] = 1
    for k in range(n_labels_at(cover, place) - 1, -1, -1):
        label = label_at(cover, place, k)
        if not is_chosen[label]:
            drop_label(cover, node, round, k)
            has_changed = True
            if round == LAST_ROUND:
                _show_change(state, node, label, False)
        is_chosen[label] = 0
    for label in chosen:
        if is_chosen[label]:
            add_label(cover, node, round, label)
            is_chosen[label], has_changed = 0, True
            if round == LAST_ROUND:
                _show_change(state, node, label, True)
    for k in range(len(chosen) if has_changed and round == LAST_ROUND else 0):
        schedule_check(cover, chosen[k])
    return has_changed


@tiny
def _volume_at(level: int) -> float:
    return float(1 << level // LEVELS_PER_DOUBLING) * _STEPS[level % LEVELS_PER_DOUBLING]


@hot
def _redo_round(state: OverlapState, round: int, is_all_queued: bool) -> None:
    cover = state.cover
    for label in contents(cover.resized):
        place = place_of(label, round - 1)
        rounded = _volume_at(int(LEVELS_PER_DOUBLING * math.log2(max(cover.volumes[place], 1)) + 0.5))
        if rounded != cover.rounded[place] and not is_all_queued:
            _enqueue_candidates(state, label)
        cover.rounded[place] = rounded
    for i in range(0 if is_all_queued else state.changed.size):
        _enqueue_neighbours(state, state.changed.values[i])
    state.changed.size = 0
    queue, last, graph = contents(state.queue), state.queue.size - 1, state.leiden.buffers.graph
    for i in range(len(queue)):
        node = queue[i]
        if not is_all_queued:  # the nodes are then scattered over memory, so theirs is fetched in three stages
            far, near, following = queue[min(i + 6, last)], queue[min(i + 3, last)], queue[min(i + 1, last)]
            prefetch(graph.neighbours.heads, far)
            prefetch(state.cover.degrees, far)
            prefetch(state.cover.held, place_of(far, round))
            expect_neighbours(graph, near)
            for neighbour in items(graph.neighbours, following):
                prefetch(state.cover.held, place_of(neighbour, round - 1))
        choose_labels(state.chooser, node, round)
        if _set_labels(state, node, round):
            push(state.changed, node)


@hot
def _lies_inside_another(state: OverlapState, label: int) -> bool:
    """Of labels with the same members, all but the lowest do."""
    cover, others, count, size = state.cover, state.chooser.chosen.values, -1, state.cover.labels[label].n_members
    for node in items(cover.holders, label):
        place = place_of(node, LAST_ROUND)
        if not holds_label(cover, place, label):
            continue
        n_before, count = count, 0
        for k in range(n_labels_at(cover, place) if n_before < 0 else n_before):
            other = label_at(cover, place, k) if n_before < 0 else int(others[k])
            others[count] = other
            count += int((cover.labels[other].n_members, -other) > (size, -label) and holds_label(cover, place, other))
        if not count:
            return False
    return True


@hot
def _show_or_hide(state: OverlapState, label: int) -> None:
    cover, cores, slots = state.cover, state.leiden.cores, state.leiden.slots
    is_shown = cover.labels[label].n_members > 1 and not _lies_inside_another(state, label)
    if is_shown == (slots[label] > 0):
        return
    slot = add_core(cores) if is_shown else slots[label] - 1
    slots[label] = (slot + 1) * is_shown
    if not is_shown:
        dissolve(cores, slot)
    for node in items(cover.holders, label):
        place = place_of(node, LAST_ROUND)
        if holds_label(cover, place, label):
            if is_shown:
                join(cores, node, slot >> 6, bit_of(slot))
            # A label that has, or had, the same members may now have to take this one's place, or give up its own.
            for k in range(n_labels_at(cover, place)):
                schedule_check(cover, label_at(cover, place, k))


@hot
def _update_cover(state: OverlapState) -> None:
    """From the nodes in the queue."""
    cover, graph = state.cover, state.leiden.buffers.graph
    # The total level moves only once it is a whole step off, since all nodes must then be tested again.
    steps = LEVELS_PER_DOUBLING * math.log2(max(2 * graph.index.size, 1)) - state.closed_level
    level = state.closed_level + int(steps)
    is_all_queued = level != state.chooser.total_level or 2 * state.queue.size > graph.n_nodes
    if is_all_queued:
        state.queue.size = 0  # in the order of their slots, the nodes are quicker to read
        for node in range(len(state.leiden.shown)):
            if state.leiden.shown[node] or state.is_queued[node]:
                state.is_queued[node] = 1
                push(state.queue, node)
    state.chooser.total_level, state.chooser.rounded_total, n_always = level, _volume_at(level), state.queue.size
    for node in contents(state.queue):
        set_degree(cover, node, degree(graph, node))
    for round in range(1, LAST_ROUND + 1):
        _redo_round(state, round, is_all_queued)
        _shorten_queue(state, n_always)
    _shorten_queue(state, 0)
    state.changed.size = 0
    while cover.resized.size:
        cover.labels[pop(cover.resized)].is_resized = False
    while cover.to_check.size:
        label = pop(cover.to_check)
        cover.labels[label].is_to_check = False
        _show_or_hide(state, label)


@threaded
def apply(
    state: OverlapState, n_nodes: int, events: Events, start: int, stop: int, until: int, reason: int
) -> tuple[int, int, int, int]:
    """See ``Rule.apply``."""
    leiden = state.leiden
    if n_nodes > len(leiden.shown):
        reserve(leiden, n_nodes)
        _reserve(state, 0)
    reached = apply_events(leiden, events, start, stop, until)
    if is_update_due(leiden, reason):
        buffers, partition = leiden.buffers, begin_labelling(leiden, reason)
        for node in contents(partition.dirty):
            _enqueue(state, node)
        while has_region(buffers, partition):
            levels, start_labels = optimise_region(buffers, partition)
            if state.finds_scale and is_whole_graph(buffers):
                find_best_scale(partition, levels, start_labels, buffers.graph.index.size)
            apply_moves(buffers, partition, levels)
        end_labelling(leiden, partition)
        _reserve(state, partition.n_labels)
        _set_homes(state, partition.labels, buffers.moved)
        _update_cover(state)
        if reason == CLOSE:
            state.closed_level = state.chooser.total_level
    return status(leiden.buffers.graph, start, reached)


@threaded
def replay_rows(state: OverlapState, replay: Replay, n_nodes: int) -> tuple[int, int]:
    return replay_with(apply, state, replay, n_nodes)


@kernel
def closed_level(state: OverlapState) -> int:
    return state.closed_level


@threaded
def restore(state: OverlapState, closed_level: int) -> bool:
    """Work out the cover from the restored partition. Returns whether the restored cores are those that it shows."""
    leiden, cores, shown = state.leiden, state.leiden.cores, new_cores()
    reserve_nodes(shown, len(leiden.shown))
    _reserve(state, leiden.kept.n_labels)
    for node in range(len(leiden.shown)):
        if leiden.shown[node]:
            add_label(state.cover, node, 0, leiden.shown[node])
            _enqueue(state, node)
    leiden.cores, state.closed_level = shown, closed_level
    _update_cover(state)
    leiden.cores = cores
    for label in range(leiden.kept.n_labels):
        slot = leiden.slots[label] - 1
        if slot != NONE:
            tidy(shown, slot)
            leiden.slots[label] = equal_core(cores, items(shown.members, slot)) + 1
            if not leiden.slots[label]:
                return False
    return shown.n_cores == cores.n_cores
