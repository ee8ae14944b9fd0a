"""The partitions out of a state, and back into a fresh one."""

from typing import Any

from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import published
from dyngraph.communities._editing_kernels import tidy
from dyngraph.communities.leiden._partition_kernels import copy_of, make_dirty, move
from dyngraph.communities.leiden._stream_kernels import LeidenState, note_drafted
from dyngraph.jit import Int32s, Int64s, kernel, threaded
from dyngraph.jit._lists_kernels import items, push


@kernel
def saved(state: LeidenState) -> tuple[NDArray[Any], Int32s, Int32s, tuple[int, int, float, float]]:
    """By node its record, and its labels at the last close and now; and the numbers that ``restore`` takes."""
    kept = state.kept
    numbers = kept.reworked_volume, kept.n_updates, kept.resolution, kept.implied_resolution
    return kept.nodes, kept.labels, state.shown, numbers


@kernel
def saved_draft(state: LeidenState) -> tuple[bool, NDArray[Any], tuple[int, int, float, float]]:
    """Whether there is a draft; and what it has beyond the labels that are shown, as ``saved`` gives it."""
    draft = state.draft
    numbers = draft.reworked_volume, draft.n_updates, draft.resolution, draft.implied_resolution
    return state.has_draft, draft.nodes, numbers


@kernel
def restore_draft(
    state: LeidenState, changed_volume: Int64s, unchecked_weight: Int64s, numbers: tuple[int, int, float, float]
) -> None:
    """Call this after ``restore``. The arrays have an item for each node, beginning with node 1."""
    draft = state.draft
    draft.reworked_volume, draft.n_updates, draft.resolution, draft.implied_resolution = numbers
    for node in range(1, len(changed_volume) + 1):
        if draft.labels[node]:
            draft.nodes[node].changed_volume = changed_volume[node - 1]
            draft.nodes[node].unchecked_weight = unchecked_weight[node - 1]
            draft.communities[draft.labels[node]].changed_volume += changed_volume[node - 1]


@threaded
def labels_from_cores(state: LeidenState, closed: Int32s, present: Int32s) -> bool:
    """Give each core a label, and fill in each node's at the last close and now. Returns whether none has two."""
    cores = state.cores
    if cores.n_slots >= len(state.slots):
        return False
    for slot in range(cores.n_slots):
        tidy(cores, slot)
        state.slots[slot + 1] = slot + 1 if cores.slots[slot].length else 0
        for labels, members in ((closed, published(cores, slot)), (present, items(cores.members, slot))):
            for node in members:
                if labels[node]:
                    return False
                labels[node] = slot + 1
    return True


@threaded
def restore(
    state: LeidenState, history: NDArray[Any], closed: Int32s, present: Int32s, numbers: tuple[int, int, float, float]
) -> bool:
    """From the graph, each node's labels at the last close and now, and a row of ``history`` for each node from 1.

    The row has its changed volume, its unchecked weight and whether it is dirty. Returns whether all this is such that
    a tracker could have saved it.
    """
    graph, kept = state.buffers.graph, state.kept
    kept.reworked_volume, kept.n_updates, kept.resolution, kept.implied_resolution = numbers
    for edge in graph.edges[: graph.n_slots]:
        if edge.weight:
            weight = edge.weight if state.buffers.is_weighted else 1
            kept.nodes[edge.u].strength += weight
            kept.nodes[edge.v].strength += weight
            kept.volume += 2 * weight
    for node in range(len(closed)):
        kept.n_labels = max(kept.n_labels, closed[node] + 1, present[node] + 1)
    draft = copy_of(kept)
    for node in range(1, len(closed)):
        kept.nodes[node].changed_volume, kept.nodes[node].unchecked_weight = history[node - 1, 0], history[node - 1, 1]
        state.shown[node], is_dirty, is_alive = present[node], history[node - 1, 2], kept.nodes[node].strength > 0
        if is_alive != (present[node] > 0) or not (is_dirty or is_alive == (closed[node] > 0)):
            return False
        for partition, label in ((kept, closed[node]), (draft, present[node])):
            if label:
                move(partition, graph, node, label)
        if is_dirty:
            make_dirty(kept, node)
        if closed[node] != present[node]:
            note_drafted(state, node)
    for partition in (kept, draft):
        for label in range(1, partition.n_labels):
            if not partition.communities[label].first:
                push(partition.unused, label)
    draft.reworked_volume = draft.volume
    state.draft, state.has_draft = draft, kept.dirty.size > 0
    return state.has_draft or state.drafted.size == 0
