"""Ids and the lifecycle: match the present cores to those published when the last window closed.

Only touched slots are looked at. An untouched core equals its old self, so it would pair with it first.
Nothing here depends on slot numbers, which vary with batching and queries.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import NONE, Cores, count_overlaps, holds, tidy
from dyngraph.events._ids_kernels import Ids, precedes
from dyngraph.graph._lists_kernels import append, items
from dyngraph.jit import Int32s, grown, hot, kernel, record, tiny

KINDS = ("birth", "split", "growth", "contraction", "merge", "death")
BIRTH, SPLIT, GROWTH, CONTRACTION, MERGE, DEATH = range(len(KINDS))

PAIR = record(old=np.int64, new=np.int64, shared=np.int64)
CHANGE = record(community=np.int64, kind=np.int64, other=np.int64)  # other is 0 for none
CORE_ROW = record(slot=np.int64, id=np.int64, size=np.int64)


@tiny
def _old_size(cores: Cores, slot: int) -> int:
    return cores.published.heads[slot].size


@tiny
def _jaccard(cores: Cores, pair: Any) -> float:
    return pair.shared / (_old_size(cores, pair.old) + cores.slots[pair.new].size - pair.shared)


@hot
def _least_node(cores: Cores, ids: Ids, slot: int, outside: int) -> int:
    least = NONE
    for node in items(cores.members, slot):
        if (least == NONE or precedes(ids, node, least)) and (outside == NONE or not holds(cores, outside, node)):
            least = node
    return least


@hot
def _sorts_first(cores: Cores, ids: Ids, a: int, b: int) -> bool:
    """Compare two cores' sorted node lists. Neither contains the other, so the least node in only one decides."""
    for slot in (a, b):
        if cores.slots[slot].least_node == NONE:
            cores.slots[slot].least_node = _least_node(cores, ids, slot, NONE)
    if cores.slots[a].least_node != cores.slots[b].least_node:
        return precedes(ids, cores.slots[a].least_node, cores.slots[b].least_node)
    return precedes(ids, _least_node(cores, ids, a, b), _least_node(cores, ids, b, a))


@tiny
def _ranks_first(cores: Cores, ids: Ids, a: Any, b: Any) -> bool:
    if a.old == NONE:
        return _sorts_first(cores, ids, a.new, b.new)
    if _jaccard(cores, a) != _jaccard(cores, b):
        return _jaccard(cores, a) > _jaccard(cores, b)
    return cores.slots[a.old].published_id < cores.slots[b.old].published_id


@hot
def _sort(cores: Cores, ids: Ids, pairs: NDArray[Any], spare: NDArray[Any]) -> None:
    """Merge sort: best Jaccard index, then oldest id; pairs with no old core by their sorted node lists."""
    width = 1
    while width < len(pairs):
        for start in range(0, len(pairs) - width, 2 * width):
            left, middle, stop = start, start + width, min(start + 2 * width, len(pairs))
            right = middle
            for at in range(start, stop):
                if left == middle or (right < stop and _ranks_first(cores, ids, pairs[right], pairs[left])):
                    spare[at] = pairs[right]
                    right += 1
                else:
                    spare[at] = pairs[left]
                    left += 1
            for at in range(start, stop):
                pairs[at] = spare[at]
        width *= 2


@kernel
def _related_pairs(cores: Cores, touched: Int32s) -> NDArray[Any]:
    """Old touched cores with the present ones that share half of the smaller, or that continue them for now."""
    slots = cores.slots
    pairs, count = np.zeros(len(touched), PAIR), 0
    for old in touched:
        count_overlaps(cores, items(cores.published, old), False)
        if count + cores.hits.size > len(pairs):
            pairs = grown(pairs, count + cores.hits.size)
        for new in cores.hits.values[: cores.hits.size]:
            shared = slots[new].overlap
            if slots[new].parent == old:
                slots[new].shared = shared
            if 2 * shared >= min(_old_size(cores, old), slots[new].size):
                pairs[count].old, pairs[count].new, pairs[count].shared = old, new, shared
                count += 1
    return pairs[:count]


@hot
def _pair_greedily(cores: Cores, ids: Ids, touched: Int32s, pairs: NDArray[Any]) -> None:
    slots = cores.slots
    for slot in touched:
        slots[slot].parent = NONE
    at = 0
    while at < len(pairs):
        # Node lists are dear to compare, so the sort left that last tie-break to the pairs that are still open.
        first, best = pairs[at], NONE
        while at < len(pairs) and not _ranks_first(cores, ids, first, pairs[at]):
            new = pairs[at].new
            is_open = not slots[first.old].has_heir and slots[new].parent == NONE
            if is_open and (best == NONE or _sorts_first(cores, ids, new, pairs[best].new)):
                best = at
            at += 1
        if best != NONE:
            slots[first.old].has_heir = True
            slots[pairs[best].new].parent, slots[pairs[best].new].shared = first.old, pairs[best].shared


@tiny
def current_id(cores: Cores, slot: int) -> int:
    """A core's id between closes: that of the core it continues, or a negative one."""
    parent = cores.slots[slot].parent
    return -1 - slot if parent == NONE else cores.slots[parent].published_id


@tiny
def _shown_id(cores: Cores, slot: int) -> int:
    core = cores.slots[slot]
    return core.shown_id if core.touched else core.published_id


@tiny
def _consider(relative: Any, community: int, shared: int, size: int) -> None:
    """Keep in ``relative`` the community that shares most, and at least half, of a core; the oldest on a tie."""
    if 2 * shared >= size and (shared, -community) > (relative.shared, -relative.new):
        relative.new, relative.shared = community, shared


@tiny
def _record(changes: NDArray[Any], count: int, community: int, kind: int, other: int) -> int:
    changes[count].community, changes[count].kind, changes[count].other = community, kind, other
    return count + 1


@kernel
def _describe(cores: Cores, touched: Int32s, pairs: NDArray[Any]) -> NDArray[Any]:
    slots = cores.slots
    for i in range(len(touched)):
        slots[touched[i]].place = i
    targets, sources = np.zeros(len(touched), PAIR), np.zeros(len(touched), PAIR)
    for pair in pairs:
        old, new = slots[pair.old], slots[pair.new]
        _consider(targets[old.place], _shown_id(cores, pair.new), pair.shared, _old_size(cores, pair.old))
        if new.touched:
            _consider(sources[new.place], old.published_id, pair.shared, new.size)

    changes, count = np.zeros(3 * len(touched), CHANGE), 0
    for slot in touched:
        core = slots[slot]
        if core.published_id and not core.has_heir:
            target = targets[core.place].new
            count = _record(changes, count, core.published_id, MERGE if target else DEATH, target)
        if core.size and core.parent == NONE:
            source = sources[core.place]
            count_overlaps(cores, items(cores.members, slot), False)
            for other in cores.hits.values[: cores.hits.size]:
                if not slots[other].touched:
                    _consider(source, slots[other].published_id, slots[other].overlap, core.size)
            count = _record(changes, count, core.shown_id, SPLIT if source.new else BIRTH, source.new)
        elif core.size:
            if core.size > core.shared:
                count = _record(changes, count, core.shown_id, GROWTH, 0)
            if _old_size(cores, core.parent) > core.shared:
                count = _record(changes, count, core.shown_id, CONTRACTION, 0)
    return changes[:count].copy()


@kernel
def list_cores(cores: Cores, slots: Int32s) -> tuple[NDArray[Any], Int32s]:
    """A row for each slot, and their members end to end."""
    rows, total = np.zeros(len(slots), CORE_ROW), 0
    for i in range(len(slots)):
        tidy(cores, slots[i])
        rows[i].slot, rows[i].id, rows[i].size = slots[i], current_id(cores, slots[i]), cores.slots[slots[i]].size
        total += rows[i].size
    members, at = np.empty(total, np.int32), 0
    for slot in slots:
        for node in items(cores.members, slot):
            members[at] = node
            at += 1
    return rows, members


@hot
def _publish(cores: Cores, touched: Int32s) -> None:
    for slot in touched:
        core = cores.slots[slot]
        core.published_id, core.parent, core.touched = core.shown_id if core.size else 0, slot, False
        cores.last_id = max(cores.last_id, core.published_id)
        cores.published.heads[slot].size = 0
        for node in items(cores.members, slot):
            append(cores.published, slot, node)
    cores.touched.size = 0


@kernel
def match(cores: Cores, ids: Ids, closing: bool, publish: bool) -> tuple[NDArray[Any], Int32s, NDArray[Any]]:
    """The touched cores (as from ``list_cores``) and the changes since the last close.

    With ``closing``, ids are given by the rules; without, they are the provisional ones.
    With ``publish``, the next match starts from here.
    """
    touched, slots = cores.touched.values[: cores.touched.size], cores.slots
    for slot in touched:
        tidy(cores, slot)
        slots[slot].has_heir, slots[slot].shared, slots[slot].least_node = False, 0, NONE
    pairs = _related_pairs(cores, touched)
    if closing:
        _sort(cores, ids, pairs, np.zeros(len(pairs), PAIR))
        _pair_greedily(cores, ids, touched, pairs)

    fresh, n_fresh = np.zeros(len(touched), PAIR), 0
    for slot in touched:
        slots[slot].shown_id = current_id(cores, slot)
        if slots[slot].size and slots[slot].parent != NONE:
            slots[slots[slot].parent].has_heir = True
        elif slots[slot].size and closing:
            fresh[n_fresh].old, fresh[n_fresh].new = NONE, slot
            n_fresh += 1
    _sort(cores, ids, fresh[:n_fresh], np.zeros(n_fresh, PAIR))
    for i in range(n_fresh):
        slots[fresh[i].new].shown_id = cores.last_id + 1 + i

    changes = _describe(cores, touched, pairs)
    rows, members = list_cores(cores, touched)
    for row in rows:
        row.id = slots[row.slot].shown_id
    if publish:
        _publish(cores, touched)
    return rows, members, changes
