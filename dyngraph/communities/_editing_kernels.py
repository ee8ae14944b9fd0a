"""Every change to the cores: founding one, joining, leaving and dissolving. Each notes the cores that it touches."""

import numpy as np

from dyngraph.communities._cores_kernels import (
    FIRST_BLOCKS,
    FIRST_SLOTS,
    NONE,
    Cores,
    bit_of,
    holds,
    seek,
    take_lowest,
    word_of,
)
from dyngraph.jit import Int32s, grown, hot, kernel, tiny
from dyngraph.jit._lists_kernels import HEAD, append, items, pop, push, reserve_stack


@kernel
def _add_slot(cores: Cores) -> None:
    cores.n_slots += 1
    if cores.n_slots > len(cores.slots):
        cores.slots = grown(cores.slots, cores.n_slots + 63)
        cores.members.heads = grown(cores.members.heads, len(cores.slots))
        cores.overlaps = grown(cores.overlaps, len(cores.slots) + 64)
    if 64 * len(cores.words) < cores.n_slots:
        cores.words = grown(cores.words, cores.n_slots // 64 + 1)
        cores.tallies = grown(cores.tallies, 8 * len(cores.words) + 32)
        reserve_stack(cores.gathered, len(cores.words) + 1)
    cores.n_first = min((cores.n_slots + 63) >> 6, FIRST_BLOCKS)
    if cores.n_slots == FIRST_SLOTS + 1:
        cores.further.heads = np.zeros(len(cores.marked), HEAD)


@hot
def _set_further_word(cores: Cores, node: int, block: int, word: int) -> None:
    pairs = cores.further
    head = pairs.heads[node]
    place = seek(cores, node, block) - head.start
    if place == head.length or pairs.pool[head.start + place] != block:
        append(pairs, node, 0)
        append(pairs, node, 0)
        for at in range(head.start + head.length - 1, head.start + place + 1, -1):
            pairs.pool[at] = pairs.pool[at - 2]
    pairs.pool[head.start + place], pairs.pool[head.start + place + 1] = block, word
    if word == 0:
        head.length -= 2
        for at in range(head.start + place, head.start + head.length):
            pairs.pool[at] = pairs.pool[at + 2]


@tiny
def _set_word(cores: Cores, node: int, block: int, word: int) -> None:
    if block < FIRST_BLOCKS:
        cores.first_words[FIRST_BLOCKS * int(node) + block] = word
    else:
        _set_further_word(cores, node, block, word)


@tiny
def _touch(cores: Cores, slot: int) -> None:
    if not cores.slots[slot].touched:
        cores.slots[slot].touched = True
        push(cores.touched, slot)


@tiny
def _take_slot(cores: Cores) -> int:
    for block in range(FIRST_BLOCKS):
        if ~cores.taken[block]:
            slot = take_lowest(block, ~cores.taken[block])[0]
            cores.taken[block] |= bit_of(slot)
            return slot
    return pop(cores.free) if cores.free.size else cores.n_slots


@tiny
def _free_slot(cores: Cores, slot: int) -> None:
    cores.n_cores -= 1
    cores.members.heads[slot].length = 0
    if slot >> 6 < FIRST_BLOCKS:
        cores.taken[slot >> 6] ^= bit_of(slot)
    else:
        push(cores.free, slot)


@hot
def add_core(cores: Cores) -> int:
    """The slot for a new core, which nodes must then join."""
    slot = _take_slot(cores)
    if slot == cores.n_slots:
        _add_slot(cores)
    cores.n_cores += 1
    cores.n_founded += 1
    cores.slots[slot].parent, cores.slots[slot].serial = NONE, cores.n_founded
    return slot


@hot
def tidy(cores: Cores, slot: int) -> None:
    """Make the core's list of members exact."""
    members, marked, count = items(cores.members, slot), cores.marked, 0
    if len(members) == cores.slots[slot].length:
        return
    for node in members:
        if not marked[node] and holds(cores, slot, node):
            marked[node] = 1
            members[count] = node
            count += 1
    for k in range(count):
        marked[members[k]] = 0
    cores.members.heads[slot].length = count


@hot
def join(cores: Cores, node: int, block: int, word: int) -> int:
    """Put a node in the cores of a word. Returns how many of them it was not yet in."""
    before, count = word_of(cores, node, block), 0
    new = word & ~before
    if new:
        _set_word(cores, node, block, before | new)
    while new:
        slot, new = take_lowest(block, new)
        cores.slots[slot].length += 1
        append(cores.members, slot, node)
        _touch(cores, slot)
        count += 1
    cores.n_memberships += count
    return count


@hot
def add_core_of(cores: Cores, members: Int32s) -> int:
    slot = add_core(cores)
    for node in members:
        join(cores, node, slot >> 6, bit_of(slot))
    return slot


@hot
def leave(cores: Cores, node: int, block: int, word: int) -> None:
    """Take a node out of the cores of a word, all of which hold it. A core left empty frees its slot."""
    _set_word(cores, node, block, word_of(cores, node, block) & ~word)
    while word:
        slot, word = take_lowest(block, word)
        core = cores.slots[slot]
        core.length -= 1
        cores.n_memberships -= 1
        core.has_shrunk = True
        _touch(cores, slot)
        if core.length == 0:
            _free_slot(cores, slot)
        elif cores.members.heads[slot].length > 2 * core.length + 8:
            tidy(cores, slot)


@hot
def dissolve(cores: Cores, slot: int) -> None:
    head = cores.members.heads[slot]
    while head.length:
        head.length -= 1
        node = cores.members.pool[head.start + head.length]
        if holds(cores, slot, node):
            leave(cores, node, slot >> 6, bit_of(slot))


@hot
def move(cores: Cores, slot: int) -> int:
    """Put a core in the first free slot, and return that."""
    new = add_core(cores)
    cores.n_founded -= 1
    cores.slots[new].parent, cores.slots[new].serial = cores.slots[slot].parent, cores.slots[slot].serial
    cores.slots[new].most_shared = cores.slots[slot].most_shared
    tidy(cores, slot)
    for i in range(cores.slots[slot].length):
        join(cores, items(cores.members, slot)[i], new >> 6, bit_of(new))
    dissolve(cores, slot)
    return new
