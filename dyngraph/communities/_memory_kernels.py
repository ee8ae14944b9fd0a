"""``remember``: know each community by its usual members, for as long as it lives and for a while after.

A community's last members say little about it: a class dies as a few stragglers, or merged with the whole school. So
each id keeps every member's *presence*: the windows that it spent there, halved for each span of ``remember`` since.
The usual members of all ids stand in a ``Cores`` of their own, which finds those that a present core overlaps.

Presence is brought up to date only when a community changes, so that an unchanged one costs nothing.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import NONE, Cores, bit_of, holds, new_cores, published, reserve_nodes
from dyngraph.communities._editing_kernels import add_core, dissolve, join, leave, tidy
from dyngraph.communities._order_kernels import sort_cores
from dyngraph.communities._overlap_kernels import count_overlaps, equal_core
from dyngraph.graph._deadline_kernels import as_bits, as_float
from dyngraph.graph._ids_kernels import Ids
from dyngraph.jit import Bytes, Floats, Int32s, Struct, array_of, grown, hot, kernel, record, stretched, threaded, tiny
from dyngraph.jit._index_kernels import Index, delete, insert, new_index, next_match, scramble
from dyngraph.jit._lists_kernels import Stack, WideLists, append, contents, items, new_stack, new_wide_lists, push

# A node is a usual member of a community if its presence there is this share of the greatest of any node.
USUAL_SHARE = 1 / 3
# A core takes an old id only if its Jaccard index with that id's usual members is at least this.
LEAST_JACCARD = 1 / 3
# A former member is forgotten once its presence is under this share of the greatest.
_KEPT_SHARE = 1 / 16

ENTRY = record(
    community=np.int64,  # 0 in a free entry
    changed_at=np.float64,  # the time of the close at which it last changed, or ended
    n_closes=np.int64,  # how many closes there had been by then
    has_ended=np.bool_,
    offered_from=np.int32,  # while cores are matched: the slot of its published core, if that has changed; else NONE
)
CANDIDATE = record(jaccard=np.float64, community=np.int64, rank=np.int64, entry=np.int64, slot=np.int64)


class Memory(Struct):
    ids: Ids
    cores: Cores
    usual: Cores  # a slot there is an entry here
    entries: Annotated[NDArray[Any], array_of(ENTRY)]
    by_id: Index  # of entries, each plus 1
    presence: WideLists  # by entry: a node and the bits of its presence, which is negated if it has left; and so on
    n_closes: int
    purged_at: float

    # Of the match under way
    changed: Stack  # the slots of present cores that equal no published one
    offered: Stack  # the entries of published cores that equal no present one


@kernel
def new_memory(ids: Ids, cores: Cores) -> Memory:
    memory = Memory()
    memory.ids, memory.cores, memory.usual, memory.purged_at = ids, cores, new_cores(), -np.inf
    memory.entries, memory.by_id, memory.presence = np.zeros(0, ENTRY), new_index(), new_wide_lists()
    memory.changed, memory.offered = new_stack(), new_stack()
    return memory


@hot
def _entry_of(memory: Memory, community: int) -> int:
    hashed = at = scramble(community)
    while True:
        place, at = next_match(memory.by_id, hashed, at)
        if place == 0 or memory.entries[place - 1].community == community:
            return place - 1


@kernel
def _new_entry(memory: Memory, community: int, now: float) -> int:
    entry = add_core(memory.usual)
    if entry >= len(memory.entries):
        memory.entries = grown(memory.entries, entry + 1)
        memory.presence.heads = grown(memory.presence.heads, len(memory.entries))
    known = memory.entries[entry]
    known.community, known.changed_at, known.n_closes, known.offered_from = community, now, memory.n_closes, NONE
    insert(memory.by_id, scramble(community), entry + 1)
    return entry


@kernel
def _reserve(memory: Memory) -> None:
    if len(memory.usual.marked) < len(memory.cores.marked):
        reserve_nodes(memory.usual, len(memory.cores.marked))


@kernel
def _list_changes(memory: Memory) -> None:
    cores = memory.cores
    for entry in contents(memory.offered):
        memory.entries[entry].offered_from = NONE
    memory.changed.size = memory.offered.size = 0
    for slot in contents(cores.touched):
        tidy(cores, slot)
        cores.slots[slot].target, cores.slots[slot].least_node = NONE, NONE
    for slot in contents(cores.touched):
        if cores.slots[slot].published_size:
            equal = equal_core(cores, published(cores, slot))
            if equal == NONE:
                entry = _entry_of(memory, cores.slots[slot].published_id)
                memory.entries[entry].offered_from = slot
                push(memory.offered, entry)
            else:
                cores.slots[equal].target = slot
    for slot in contents(cores.touched):
        if cores.slots[slot].length and cores.slots[slot].target == NONE:
            push(memory.changed, slot)
    sort_cores(cores, memory.ids, contents(memory.changed))


@threaded
def candidates(memory: Memory, now: float, span: float) -> NDArray[Any]:
    """The pairs of a changed core and an id that it may take. ``rank`` is the core's, by its sorted nodes."""
    _reserve(memory)
    _list_changes(memory)
    usual, rows, count = memory.usual, np.empty(memory.changed.size, CANDIDATE), 0
    for rank in range(memory.changed.size):
        slot = memory.changed.values[rank]
        members = items(memory.cores.members, slot)
        count_overlaps(usual, members, len(members) * LEAST_JACCARD <= 1)
        for entry in contents(usual.hits):
            known, shared = memory.entries[entry], usual.overlaps[entry]
            jaccard = shared / (len(members) + usual.slots[entry].length - shared)
            is_free = now - known.changed_at <= span if known.has_ended else known.offered_from != NONE
            if is_free and jaccard >= LEAST_JACCARD:
                rows = rows if count < len(rows) else stretched(rows, 0)
                row, count = rows[count], count + 1
                row.jaccard, row.community, row.rank, row.entry, row.slot = jaccard, known.community, rank, entry, slot
    return rows[:count]


@kernel
def recall(memory: Memory, rows: NDArray[Any]) -> None:
    """Go down the candidates, and give each core the first id that is still free."""
    slots, is_taken = memory.cores.slots, memory.usual.slots
    for row in rows:
        core, parent = slots[row.slot], memory.entries[row.entry].offered_from
        if not (core.is_recalled or is_taken[row.entry].is_claimed):
            core.is_recalled, core.shown_id, core.target = True, row.community, parent
            is_taken[row.entry].is_claimed = True
            if parent != NONE:
                slots[parent].is_claimed = True
    for row in rows:
        is_taken[row.entry].is_claimed = False


@hot
def _choose_usual(memory: Memory, entry: int) -> None:
    """Also forget the former members that no longer matter."""
    usual, listed, greatest, count = memory.usual, items(memory.presence, entry), 0.0, 0
    for at in range(0, len(listed), 2):
        greatest = max(greatest, abs(as_float(listed[at + 1])))
    for at in range(0, len(listed), 2):  # all joins come first, since an empty core would lose its slot
        if abs(as_float(listed[at + 1])) >= USUAL_SHARE * greatest:
            join(usual, listed[at], entry >> 6, bit_of(entry))
    for at in range(0, len(listed), 2):
        node, presence = listed[at], as_float(listed[at + 1])
        if abs(presence) < USUAL_SHARE * greatest and holds(usual, entry, node):
            leave(usual, node, entry >> 6, bit_of(entry))
        if presence > 0 or -presence >= _KEPT_SHARE * greatest:
            listed[count], listed[count + 1] = node, listed[at + 1]
            count += 2
    memory.presence.heads[entry].length = count


@hot
def _note_change(memory: Memory, entry: int, members: Int32s, now: float, span: float) -> None:
    """A community has these members at the close under way; none, if it has ended."""
    known, listed, is_member = memory.entries[entry], items(memory.presence, entry), memory.usual.marked
    n_unchanged, kept = memory.n_closes - known.n_closes - 1, 2.0 ** ((known.changed_at - now) / span)
    for node in members:
        is_member[node] = 1
    for at in range(0, len(listed), 2):
        node, before = listed[at], as_float(listed[at + 1])
        presence = abs(before) * kept + (n_unchanged if before > 0 else 0)
        listed[at + 1], is_member[node] = as_bits(presence + 1 if is_member[node] else -presence), 0
    for node in members:
        if is_member[node]:
            is_member[node] = 0
            append(memory.presence, entry, node)
            append(memory.presence, entry, as_bits(1.0))
    known.changed_at, known.n_closes, known.has_ended, known.offered_from = now, memory.n_closes, not len(members), NONE
    _choose_usual(memory, entry)


@tiny
def _purge(memory: Memory, now: float, span: float) -> None:
    memory.purged_at = now
    for entry in range(memory.usual.n_slots):
        known = memory.entries[entry]
        if known.community and known.has_ended and now - known.changed_at > span:
            delete(memory.by_id, scramble(known.community), entry + 1)
            dissolve(memory.usual, entry)
            known.community, memory.presence.heads[entry].length = 0, 0


@threaded
def note_close(memory: Memory, now: float, span: float) -> None:
    """Once the cores that ``candidates`` looked at have been published."""
    cores = memory.cores
    memory.n_closes += 1
    for slot in contents(memory.changed):
        entry = _entry_of(memory, cores.slots[slot].published_id)
        entry = _new_entry(memory, cores.slots[slot].published_id, now) if entry == NONE else entry
        _note_change(memory, entry, published(cores, slot), now, span)
    for entry in contents(memory.offered):
        if memory.entries[entry].offered_from != NONE:
            _note_change(memory, entry, cores.history[:0], now, span)
    if now - memory.purged_at > span / 4:
        _purge(memory, now, span)


@kernel
def mark_needed(memory: Memory, needed: Bytes) -> None:
    for entry in range(memory.usual.n_slots):
        for node in items(memory.presence, entry)[::2]:
            needed[node] = 1


@threaded
def saved(memory: Memory) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], int]:
    """The entries with their lists' places, the pool of those, and the number of closes."""
    count = memory.usual.n_slots
    return memory.entries[:count], memory.presence.heads[:count], memory.presence.pool, memory.n_closes


@threaded
def restore(
    memory: Memory, entries: NDArray[Any], sizes: NDArray[Any], nodes: Int32s, presence: Floats, n_closes: int
) -> None:
    """Each entry has so many of the nodes, which stand end to end beside their presence."""
    _reserve(memory)
    memory.n_closes, start = n_closes, 0
    for i in range(len(entries)):
        entry = _new_entry(memory, entries[i].community, entries[i].changed_at)
        memory.entries[entry].n_closes, memory.entries[entry].has_ended = entries[i].n_closes, entries[i].has_ended
        for at in range(start, start + sizes[i]):
            append(memory.presence, entry, nodes[at])
            append(memory.presence, entry, as_bits(presence[at]))
        start += sizes[i]
        _choose_usual(memory, entry)
