"""Ids and the lifecycle: match the present cores to those published when the last window closed.

Only touched slots are looked at. An untouched core equals its old self, so it would pair with it first.
Nothing here depends on slot numbers, which vary with batching and queries.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import NONE, Cores, holds, published
from dyngraph.communities._editing_kernels import tidy
from dyngraph.communities._order_kernels import sort_cores, sorts_first
from dyngraph.communities._overlap_kernels import count_overlaps
from dyngraph.graph._ids_kernels import Ids
from dyngraph.jit import Int32s, blank, hot, kernel, part, record, stretched, tiny
from dyngraph.jit._lists_kernels import contents, items

KINDS = ("birth", "split", "growth", "contraction", "merge", "death", "resurgence")
BIRTH, SPLIT, GROWTH, CONTRACTION, MERGE, DEATH, RESURGENCE = range(len(KINDS))
# Cores are sorted by their nodes once there are more than this many pairs, or comparisons of node lists, per core.
_WORK_BEFORE_SORTING = 4

PAIR = record(old=np.int32, new=np.int32, shared=np.int32)
RELATIVE = record(community=np.int64, shared=np.int64)
CHANGE = record(community=np.int64, kind=np.int64, other=np.int64)  # other is 0 for none


@tiny
def _old_size(cores: Cores, slot: int) -> int:
    return cores.slots[slot].published_size


@tiny
def _jaccard(cores: Cores, old: int, new: int, shared: int) -> float:
    return shared / (_old_size(cores, old) + cores.slots[new].length - shared)


@kernel
def _related_pairs(cores: Cores, touched: Int32s) -> NDArray[Any]:
    """Old touched cores with the present ones that share half of the smaller, grouped by the old."""
    slots = cores.slots
    pairs, count = np.empty(4 * len(touched), PAIR), 0
    for old in touched:
        slots[old].first_pair = count
        if not slots[old].published_size:
            continue
        count_overlaps(cores, published(cores, old), cores.has_overlapping_pairs)
        if count + cores.hits.size > len(pairs):
            pairs = stretched(pairs, count + cores.hits.size)
        for new in contents(cores.hits):
            shared = cores.overlaps[new]
            if 2 * shared >= min(_old_size(cores, old), slots[new].length):
                pairs[count].old, pairs[count].new, pairs[count].shared = old, new, shared
                count += 1
    return pairs[:count]


@tiny
def _bid(cores: Cores, pair: Any) -> float:
    """The pair's Jaccard index, or 0 if its new core has a better offer."""
    new, offer = cores.slots[pair.new], _jaccard(cores, pair.old, pair.new, pair.shared)
    if new.is_recalled:
        return 0.0
    if new.parent == NONE:
        return offer
    held = _jaccard(cores, new.parent, pair.new, new.shared) if new.touched else 2.0
    is_older = cores.slots[pair.old].published_id < cores.slots[new.parent].published_id
    return offer if offer > held or (offer == held and is_older) else 0.0


@hot
def _propose(cores: Cores, ids: Ids, pairs: NDArray[Any], old: int) -> int:
    """Pair an old core with the best new one that will have it. Returns the old core that it displaces, or NONE."""
    at, best_bid, best, is_tied = cores.slots[old].first_pair, 0.0, NONE, False
    while at < len(pairs) and pairs[at].old == old:
        bid = _bid(cores, pairs[at])
        if bid >= best_bid and bid:
            best_bid, best, is_tied = bid, at, bid == best_bid
        at += 1
    if best == NONE:
        return NONE
    for tied in range(cores.slots[old].first_pair, best if is_tied else 0):  # only now: node lists are dear to compare
        if _bid(cores, pairs[tied]) == best_bid and sorts_first(cores, ids, pairs[tied].new, pairs[best].new):
            best = tied
    new = cores.slots[pairs[best].new]
    displaced, new.parent, new.shared = new.parent, old, pairs[best].shared
    return displaced


@kernel
def _rank_by_nodes(cores: Cores, ids: Ids, touched: Int32s) -> None:
    present, count = blank(touched, len(touched)), 0
    for slot in touched:
        present[count] = slot
        count += int(cores.slots[slot].length > 0)
    sort_cores(cores, ids, part(present, 0, count))
    for i in range(count):
        cores.slots[present[i]].rank = i + 1


@kernel
def _pair_greedily(cores: Cores, ids: Ids, touched: Int32s, pairs: NDArray[Any]) -> None:
    """Proposals end in the pairs that going down the sorted list would take, with no sort of the pairs.

    Among near-equal cores nearly all bids are ties. Then the oldest go first, to displace no one, and node lists are
    ranked once rather than compared for each tie.
    """
    olds, count = blank(touched, len(touched)), 0
    for slot in touched:
        core = cores.slots[slot]
        core.parent, core.rank, olds[count] = NONE, core.published_id, slot
        count += int(core.published_id > 0 and not core.is_claimed)
    olds = part(olds, 0, count)
    if len(pairs) > _WORK_BEFORE_SORTING * len(olds):
        sort_cores(cores, ids, olds)
    for slot in touched:
        cores.slots[slot].rank = 0
    cores.n_compared, is_ranked = 0, False
    for slot in olds:
        if cores.n_compared > _WORK_BEFORE_SORTING * len(touched) and not is_ranked:
            _rank_by_nodes(cores, ids, touched)
            is_ranked = True
        old = int(slot)
        while old != NONE:
            old = _propose(cores, ids, pairs, old)


@hot
def _count_inherited(cores: Cores, slot: int) -> None:
    """Count the nodes that a core has from its parent."""
    core = cores.slots[slot]
    if core.length and core.parent != NONE:
        for node in published(cores, core.parent):
            core.shared += int(holds(cores, slot, node))


@tiny
def current_id(cores: Cores, slot: int) -> int:
    """A core's id between closes: that of the core it continues, or a negative one."""
    parent = cores.slots[slot].parent
    return -cores.slots[slot].serial if parent == NONE else cores.slots[parent].published_id


@tiny
def _shown_id(cores: Cores, slot: int) -> int:
    core = cores.slots[slot]
    return core.shown_id if core.touched else core.published_id


@tiny
def _consider(relative: Any, community: int, shared: int, size: int) -> None:
    """Keep in ``relative`` the community that shares most, and at least half, of a core; the oldest on a tie."""
    if 2 * shared >= size and (shared, -community) > (relative.shared, -relative.community):
        relative.community, relative.shared = community, shared


@tiny
def _record(changes: NDArray[Any], count: int, community: int, kind: int, other: int) -> int:
    changes[count].community, changes[count].kind, changes[count].other = community, kind, other
    return count + 1


@kernel
def _describe(cores: Cores, touched: Int32s, pairs: NDArray[Any]) -> NDArray[Any]:
    slots = cores.slots
    for i in range(len(touched)):
        slots[touched[i]].place = i
    targets, sources = np.zeros(len(touched), RELATIVE), np.zeros(len(touched), RELATIVE)
    for pair in pairs:
        old, new = slots[pair.old], slots[pair.new]
        if not old.has_heir:
            _consider(targets[old.place], _shown_id(cores, pair.new), pair.shared, _old_size(cores, pair.old))
        if new.parent == NONE:
            _consider(sources[new.place], old.published_id, pair.shared, new.length)

    changes, count = np.zeros(3 * len(touched), CHANGE), 0
    for slot in touched:
        core = slots[slot]
        if core.published_id and not core.has_heir:
            target = targets[core.place].community
            count = _record(changes, count, core.published_id, MERGE if target else DEATH, target)
        if core.length and core.parent == NONE:
            source = sources[core.place]
            count_overlaps(cores, items(cores.members, slot), cores.has_overlapping_pairs)
            for other in contents(cores.hits):
                if not slots[other].touched:
                    _consider(source, slots[other].published_id, cores.overlaps[other], core.length)
            kind = RESURGENCE if core.is_recalled else SPLIT if source.community else BIRTH
            count = _record(changes, count, core.shown_id, kind, source.community)
        elif core.length:
            if core.length > core.shared:
                count = _record(changes, count, core.shown_id, GROWTH, 0)
            if _old_size(cores, core.parent) > core.shared:
                count = _record(changes, count, core.shown_id, CONTRACTION, 0)
    return changes[:count].copy()


@hot
def churn(cores: Cores) -> float:
    """After ``match``: of the core memberships then and now, the share that is not in both."""
    n_moved, n_both_times = 0, 2 * cores.n_published
    for slot in contents(cores.touched):
        core = cores.slots[slot]
        n_moved += core.length + core.published_size - (2 * core.shared if core.length and core.parent != NONE else 0)
        n_both_times += core.length - core.published_size
    return n_moved / max(n_both_times, 1)


@kernel
def match(cores: Cores, ids: Ids, closing: bool) -> NDArray[Any]:
    """Give each touched core a ``shown_id``, and return the changes since the last close.

    With ``closing``, ids are given by the rules, to the cores that the memory has not recalled. Without, they are the
    provisional ones.
    """
    touched, slots = contents(cores.touched), cores.slots
    for slot in touched:
        tidy(cores, slot)
        slots[slot].has_heir, slots[slot].shared, slots[slot].least_node = False, 0, NONE
    pairs = _related_pairs(cores, touched)
    if closing:
        _pair_greedily(cores, ids, touched, pairs)

    fresh, n_fresh = np.zeros(len(touched), np.int32), 0
    for slot in touched:
        core = slots[slot]
        if core.is_recalled:
            core.parent = core.target
        else:
            core.shown_id = current_id(cores, slot)
        if core.is_recalled or not closing:
            _count_inherited(cores, slot)
        if core.length and core.parent != NONE:
            slots[core.parent].has_heir = True
        elif core.length and closing and not core.is_recalled:
            fresh[n_fresh] = slot
            n_fresh += 1
    sort_cores(cores, ids, part(fresh, 0, n_fresh))
    for i in range(n_fresh):
        slots[fresh[i]].shown_id = cores.last_id + 1 + i

    changes = _describe(cores, touched, pairs)
    for slot in touched:
        slots[slot].rank, slots[slot].is_recalled, slots[slot].is_claimed = 0, False, False
    return changes
