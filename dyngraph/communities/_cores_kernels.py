"""Which node is in which core. Every tracker keeps its communities here.

A core lives in a slot, and a node's cores are a sparse bit set over slots: a sorted list of (block, word) pairs,
with 64 slots to a block and no empty word. One pass over some nodes thus serves 64 cores at once, while a node in
few cores stays small however many there are.

The bits are the truth. A core's list of members may still hold nodes that left, or hold one twice, until ``tidy``.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.graph._lists_kernels import (
    Lists,
    Stack,
    WideLists,
    append,
    items,
    new_lists,
    new_stack,
    new_wide_lists,
    pop,
    push,
)
from dyngraph.jit import Bytes, Int32s, Int64s, Struct, array_of, grown, hot, kernel, lowest_bit, record, tiny, view

NONE = -1

SLOT = record(
    length=np.int64,  # 0 in a free slot
    published_id=np.int64,  # of the core that had this slot when the last window closed; 0 for none
    published_start=np.int64,  # of its members, in the history
    published_size=np.int64,
    parent=np.int64,  # the slot of the published core that this one continues, or NONE
    serial=np.int64,  # of its founding; negated, the provisional id of a core with no parent
    touched=np.bool_,  # it may differ from the published core in this slot
    suspect=np.bool_,  # it may lie inside another core
    # Working space for the lifecycle and for count_overlaps
    shown_id=np.int64,
    place=np.int64,
    first_pair=np.int64,
    has_heir=np.bool_,
    shared=np.int64,
    least_node=np.int64,
    overlap=np.int64,
)


class Cores(Struct):
    bits: WideLists  # by node
    marked: Bytes  # by node; all 0 between calls
    members: Lists  # by slot
    history: Int32s  # the journal's log of members
    slots: Annotated[NDArray[Any], array_of(SLOT)]
    n_slots: int
    free: Stack
    touched: Stack
    last_id: int
    n_founded: int
    n_published: int  # members, over all published cores

    # A scratch set of slots: `gather` adds to it, and whoever reads it leaves it empty.
    words: Int64s  # by block
    gathered: Stack  # the blocks whose word is not 0

    # For count_overlaps
    lanes: Int64s  # 8 a block; all 0 between calls
    hits: Stack


@kernel
def new_cores() -> Cores:
    cores = Cores()
    cores.bits, cores.marked = new_wide_lists(), np.zeros(0, np.uint8)
    cores.members, cores.history = new_lists(), np.zeros(0, np.int32)
    cores.slots, cores.words, cores.lanes = np.zeros(0, SLOT), np.zeros(0, np.int64), np.zeros(0, np.int64)
    cores.free, cores.touched, cores.gathered, cores.hits = new_stack(), new_stack(), new_stack(), new_stack()
    return cores


@kernel
def reserve_nodes(cores: Cores, n_nodes: int) -> None:
    cores.bits.heads = grown(cores.bits.heads, n_nodes)
    cores.marked = grown(cores.marked, n_nodes)


@kernel
def _reserve_slot(cores: Cores) -> None:
    cores.slots = grown(cores.slots, cores.n_slots + 1)
    cores.members.heads = grown(cores.members.heads, len(cores.slots))
    if 64 * len(cores.words) < len(cores.slots):
        cores.words = grown(cores.words, len(cores.slots) // 64 + 1)
        cores.lanes = grown(cores.lanes, 8 * len(cores.words))


@tiny
def bit_of(slot: int) -> Any:
    return np.int64(1) << (slot & 63)


@tiny
def take_lowest(block: int, word: int) -> tuple[int, int]:
    """The lowest slot in a word, and the word without it."""
    bit = lowest_bit(word)
    return 64 * block + bit, word ^ bit_of(bit)


@view
def published(cores: Cores, slot: int) -> Int32s:
    core = cores.slots[slot]
    return cores.history[core.published_start : core.published_start + core.published_size]


@tiny
def n_blocks(cores: Cores, node: int) -> int:
    return cores.bits.heads[node].length >> 1


@tiny
def _seek(cores: Cores, node: int, block: int) -> int:
    """Where in the pool this block of the node stands, or would stand."""
    head, pool = cores.bits.heads[node], cores.bits.pool
    at, count = head.start, head.length >> 1
    while count > 1:
        half = count >> 1
        at += 2 * half if pool[at + 2 * half - 2] < block else 0
        count -= half
    return at + 2 if count and pool[at] < block else at


@tiny
def word_of(cores: Cores, node: int, block: int) -> int:
    head, pool, at = cores.bits.heads[node], cores.bits.pool, _seek(cores, node, block)
    return pool[at + 1] if at < head.start + head.length and pool[at] == block else 0


@tiny
def holds(cores: Cores, slot: int, node: int) -> bool:
    return word_of(cores, node, slot >> 6) & bit_of(slot) != 0


@hot
def _set_word(cores: Cores, node: int, block: int, word: int) -> None:
    bits = cores.bits
    head = bits.heads[node]
    place = _seek(cores, node, block) - head.start
    if place == head.length or bits.pool[head.start + place] != block:
        append(bits, node, 0)
        append(bits, node, 0)
        for at in range(head.start + head.length - 1, head.start + place + 1, -1):
            bits.pool[at] = bits.pool[at - 2]
    bits.pool[head.start + place], bits.pool[head.start + place + 1] = block, word
    if word == 0:
        head.length -= 2
        for at in range(head.start + place, head.start + head.length):
            bits.pool[at] = bits.pool[at + 2]


@tiny
def _touch(cores: Cores, slot: int) -> None:
    if not cores.slots[slot].touched:
        cores.slots[slot].touched = True
        push(cores.touched, slot)


@hot
def found(cores: Cores) -> int:
    """The slot for a new core, which nodes must then join."""
    if cores.free.size:
        slot = pop(cores.free)
    else:
        if cores.n_slots == len(cores.slots):
            _reserve_slot(cores)
        slot = cores.n_slots
        cores.n_slots += 1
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
    return count


@hot
def found_of(cores: Cores, members: Int32s) -> int:
    slot = found(cores)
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
        _touch(cores, slot)
        if core.length == 0:
            cores.members.heads[slot].length = 0
            push(cores.free, slot)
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


@tiny
def gather(cores: Cores, block: int, word: int) -> None:
    if word and not cores.words[block]:
        push(cores.gathered, block)
    cores.words[block] |= word


@tiny
def take_gathered(cores: Cores) -> tuple[int, int]:
    block = pop(cores.gathered)
    word = cores.words[block]
    cores.words[block] = 0
    return block, word


@tiny
def gather_all(cores: Cores, node: int) -> None:
    """Gather the cores that hold a node."""
    head, pool = cores.bits.heads[node], cores.bits.pool
    for at in range(head.start, head.start + head.length, 2):
        gather(cores, pool[at], pool[at + 1])


@hot
def gather_shared(cores: Cores, a: int, b: int) -> None:
    """Gather the cores that hold both nodes, from the side of the one in fewer."""
    if n_blocks(cores, a) > n_blocks(cores, b):
        a, b = b, a
    head, pool = cores.bits.heads[a], cores.bits.pool
    for at in range(head.start, head.start + head.length, 2):
        gather(cores, pool[at], pool[at + 1] & word_of(cores, b, pool[at]))
