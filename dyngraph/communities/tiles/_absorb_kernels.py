"""The exact rule: a core inside another is absorbed by it.

Containment, once true, stays true, so this may run at any time before a core is shown. It can only have become true
for a core that shrank, or that holds a node which has joined another.
"""

from dyngraph.communities._cores_kernels import (
    NONE,
    Cores,
    bit_of,
    gather_all,
    holds,
    n_further,
    take_gathered,
    take_lowest,
    word_of,
)
from dyngraph.communities._editing_kernels import dissolve
from dyngraph.communities.tiles._promotion_kernels import promote_if_large
from dyngraph.communities.tiles._state_kernels import TilesState, suspect
from dyngraph.jit import hot
from dyngraph.jit._lists_kernels import items, pop


@hot
def _container_in(cores: Cores, slot: int, block: int, candidates: int) -> int:
    """One of the ``candidates`` that holds the whole core, or NONE."""
    core, members, n_telling = cores.slots[slot], items(cores.members, slot), 0
    n_fixed = 0 if core.has_shrunk else core.published_size  # these members must stay at the front
    for i in range(len(members)):
        remaining = candidates & word_of(cores, members[i], block)
        if remaining != candidates and holds(cores, slot, members[i]):
            # The few nodes that tell near-equal cores apart move to the front, to end the next test early.
            if not n_telling < n_fixed <= i:
                members[i], members[n_telling] = members[n_telling], members[i]
                n_telling += 1
            candidates = remaining
            if not candidates:
                return NONE
    return take_lowest(block, candidates)[0]


@hot
def container_of(cores: Cores, slot: int) -> int:
    start, n_tried = NONE, 0  # a member in few cores: those are the only candidates
    for node in items(cores.members, slot):
        if holds(cores, slot, node):
            if start == NONE or n_further(cores, node) < n_further(cores, start):
                start = node
            n_tried += 1
            if n_tried == 3:
                break
    gather_all(cores, start)
    container = NONE
    while cores.gathered.size:
        block, candidates = take_gathered(cores)
        candidates &= ~bit_of(slot) if block == slot >> 6 else -1
        if candidates and container == NONE:
            container = _container_in(cores, slot, block, candidates)
    return container


@hot
def absorb(state: TilesState) -> None:
    cores = state.cores
    while state.joiners.size:
        node = pop(state.joiners)
        state.has_joined[node] = 0
        gather_all(cores, node)
    state.n_joins = 0
    while cores.gathered.size:
        block, word = take_gathered(cores)
        while word:
            slot, word = take_lowest(block, word)
            suspect(state, slot)

    while state.suspects.size:
        slot = pop(state.suspects)
        core = cores.slots[slot]
        core.suspect = False
        container = container_of(cores, slot) if core.length else NONE
        if container != NONE:
            if cores.slots[container].parent == NONE:
                cores.slots[container].parent = core.parent
            dissolve(cores, slot)
        else:
            promote_if_large(state, slot)
