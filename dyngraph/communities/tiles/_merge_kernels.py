"""``merge_overlap``: after each birth and death, a core merges into a larger one that holds that share of its nodes.

All cores that qualify merge at once, each into the largest that will have it, and that repeats until none qualifies.
Of two equally large cores, the one whose sorted nodes come first counts as the larger.

Counting a core's overlaps costs its size. So each keeps an upper bound on them, ``most_shared``, and is counted only
when that bound would qualify it. Every such core is a suspect.
"""

from dyngraph.communities._cores_kernels import NONE, bit_of, gather_all, n_further, take_gathered, take_lowest, word_of
from dyngraph.communities._editing_kernels import dissolve, tidy
from dyngraph.communities._order_kernels import sorts_first
from dyngraph.communities._overlap_kernels import count_overlaps
from dyngraph.communities.tiles._promotion_kernels import promote_if_large
from dyngraph.communities.tiles._state_kernels import TilesState, admit, suspect
from dyngraph.jit import count_bits, hot, kernel, tiny
from dyngraph.jit._lists_kernels import contents, items, pop, push


@tiny
def _qualifies(state: TilesState, slot: int, shared: int) -> bool:
    length = state.cores.slots[slot].length
    return length > 0 and shared / length >= state.merge_overlap


@tiny
def _raise_bound(state: TilesState, slot: int, shared: int) -> None:
    core = state.cores.slots[slot]
    core.most_shared = max(core.most_shared, shared)
    if _qualifies(state, slot, core.most_shared):
        suspect(state, slot)


@hot
def _count(state: TilesState, slot: int) -> None:
    """List the core's overlaps in ``cores.hits``. Those of one node are left out if they cannot qualify."""
    cores = state.cores
    tidy(cores, slot)
    count_overlaps(cores, items(cores.members, slot), 3 * state.merge_overlap <= 1)
    most = 1
    for other in contents(cores.hits):
        most = max(most, cores.overlaps[other] * int(other != slot))
    cores.slots[slot].most_shared = most


@hot
def _raise_bounds(state: TilesState) -> None:
    """A node that joined cores adds at most 1 to any overlap, and only to those of cores that hold it.

    A hub can be in far more cores than those that it joined have nodes. Then the joined cores are counted instead.
    """
    cores, n_grown, has_hub = state.cores, 0, False
    for slot in contents(state.grown):
        n_grown += cores.slots[slot].length
    while state.joiners.size:
        node = pop(state.joiners)
        state.has_joined[node], n_cores = 0, 2 * n_further(cores, node)
        for block in range(cores.n_first):
            n_cores += count_bits(word_of(cores, node, block))
        if n_cores > n_grown:
            has_hub = True
            continue
        gather_all(cores, node)
        while cores.gathered.size:
            block, word = take_gathered(cores)
            while word:
                slot, word = take_lowest(block, word)
                _raise_bound(state, slot, cores.slots[slot].most_shared + 1)
    for i in range(state.grown.size if has_hub else 0):
        slot = state.grown.values[i]
        _count(state, slot)
        for other in contents(cores.hits):
            _raise_bound(state, other, cores.overlaps[other] * int(other != slot))
    state.grown.size = state.n_joins = 0


@hot
def _is_larger(state: TilesState, a: int, b: int) -> bool:
    cores = state.cores
    if cores.slots[a].length != cores.slots[b].length:
        return cores.slots[a].length > cores.slots[b].length
    for slot in (a, b):
        tidy(cores, slot)
        cores.slots[slot].least_node = NONE
    for node in items(cores.members, a):
        if not word_of(cores, node, b >> 6) & bit_of(b):
            return sorts_first(cores, state.ids, a, b)
    return a < b  # they have the same nodes, so either will do


@hot
def _target_of(state: TilesState, slot: int) -> int:
    """The core into which this one must merge, or NONE."""
    cores, largest = state.cores, slot
    if _qualifies(state, slot, cores.slots[slot].most_shared):
        _count(state, slot)
        for hit in contents(cores.hits):
            other = int(hit)
            if other != slot and _qualifies(state, slot, cores.overlaps[other]) and _is_larger(state, other, largest):
                largest = other
    return NONE if largest == slot else largest


@hot
def _merge_into_target(state: TilesState, slot: int) -> None:
    cores, target = state.cores, int(state.cores.slots[slot].target)
    while cores.slots[target].suspect and cores.slots[target].target != NONE:
        target = int(cores.slots[target].target)
    for i in range(cores.slots[slot].length):
        admit(state, items(cores.members, slot)[i], target >> 6, bit_of(target))
    if not (state.grown.size and state.grown.values[state.grown.size - 1] == target):
        push(state.grown, target)
    if cores.slots[target].parent == NONE:
        cores.slots[target].parent = cores.slots[slot].parent
    dissolve(cores, slot)


@hot
def merge(state: TilesState) -> None:
    cores = state.cores
    while state.joiners.size + state.suspects.size:
        _raise_bounds(state)
        largest = NONE
        for slot in contents(state.suspects):
            cores.slots[slot].target = _target_of(state, slot)
            if largest == NONE or cores.slots[slot].length > cores.slots[largest].length:
                largest = int(slot)
        for slot in contents(state.suspects):
            if cores.slots[slot].target != NONE:
                _merge_into_target(state, slot)
        while state.suspects.size:
            cores.slots[pop(state.suspects)].suspect = False
        if not state.joiners.size:  # else ``grown`` is still needed, and a move would leave it out of date
            state.grown.size = 0
            if largest != NONE:
                promote_if_large(state, largest)


@kernel
def suspect_all(state: TilesState) -> None:
    """For cores that were loaded, of whose overlaps nothing is known."""
    for slot in range(state.cores.n_slots):
        _raise_bound(state, slot, state.cores.slots[slot].length)
