"""Which node is in which core. Every tracker keeps its communities here.

A core lives in a slot, and a node's cores are a bit set over slots, with 64 slots to a block. One pass over some nodes
thus serves 64 cores at once. Every node has a word for each of the first few blocks, whose slots are given out first.
For the others it has a sorted list of (block, word) pairs with no empty word, so it stays small however many cores
there are.

The bits are the truth. A core's list of members may still hold nodes that left, or hold one twice, until ``tidy``.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.graph._lists_kernels import (
    HEAD,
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
    reserve_stack,
)
from dyngraph.jit import (
    Bytes,
    Int32s,
    Int64s,
    Quad,
    Struct,
    array_of,
    grown,
    hot,
    kernel,
    lowest_bit,
    part,
    quad_at,
    record,
    tiny,
    view,
    without_lowest_bit,
)

NONE = -1

FIRST_BLOCKS = 4  # a quad
FIRST_SLOTS = 64 * FIRST_BLOCKS

SLOT = record(
    length=np.int32,  # 0 in a free slot
    parent=np.int32,  # the slot of the published core that this one continues, or NONE
    touched=np.bool_,  # it may differ from the published core in this slot
    has_shrunk=np.bool_,  # else its list of members begins with the published ones
    suspect=np.bool_,  # it may lie inside another core
    has_heir=np.bool_,
    published_size=np.int32,  # of the core that had this slot when the last window closed
    published_room=np.int64,  # for its members to grow where they stand
    published_start=np.int64,  # of its members, in the history
    published_id=np.int64,  # 0 for none
    serial=np.int64,  # of its founding; negated, the provisional id of a core with no parent
    # Working space for the lifecycle
    shown_id=np.int64,
    first_pair=np.int64,
    rank=np.int64,  # 0 but while cores are matched
    place=np.int32,
    shared=np.int32,
    least_node=np.int32,
)


class Cores(Struct):
    first_words: Int64s  # FIRST_BLOCKS for each node
    n_first: int  # how many of those blocks were ever used
    further: WideLists  # by node
    marked: Bytes  # by node; all 0 between calls
    members: Lists  # by slot
    history: Int32s  # the journal's log of members
    slots: Annotated[NDArray[Any], array_of(SLOT)]
    n_slots: int
    n_cores: int
    taken: Int64s  # the slots in use, in each of the first blocks
    free: Stack  # further slots
    touched: Stack
    last_id: int
    n_founded: int
    n_compared: int  # node lists, in full
    n_published: int  # members, over all published cores

    # A scratch set of slots: `gather` adds to it, and whoever reads it leaves it empty.
    words: Int64s  # by block
    gathered: Stack  # the blocks whose word is not 0; it has room for all

    # For count_overlaps
    lanes: Int64s  # 8 a block; all 0 between calls
    hits: Stack
    overlaps: Int32s  # by slot


@kernel
def new_cores() -> Cores:
    cores = Cores()
    cores.first_words, cores.further, cores.marked = np.zeros(0, np.int64), new_wide_lists(), np.zeros(0, np.uint8)
    cores.members, cores.history, cores.overlaps = new_lists(), np.zeros(0, np.int32), np.zeros(0, np.int32)
    cores.slots, cores.words, cores.lanes = np.zeros(0, SLOT), np.zeros(0, np.int64), np.zeros(32, np.int64)
    cores.free, cores.touched, cores.gathered, cores.hits = new_stack(), new_stack(), new_stack(), new_stack()
    cores.taken = np.zeros(FIRST_BLOCKS, np.int64)
    return cores


@tiny
def has_further(cores: Cores) -> bool:
    return cores.n_slots - cores.free.size > FIRST_SLOTS


@kernel
def reserve_nodes(cores: Cores, n_nodes: int) -> None:
    cores.marked = grown(cores.marked, n_nodes)
    cores.first_words = grown(cores.first_words, FIRST_BLOCKS * n_nodes)
    if cores.n_slots > FIRST_SLOTS:
        cores.further.heads = grown(cores.further.heads, n_nodes)


@kernel
def _add_slot(cores: Cores) -> None:
    cores.n_slots += 1
    if cores.n_slots > len(cores.slots):
        cores.slots = grown(cores.slots, cores.n_slots + 63)
        cores.members.heads = grown(cores.members.heads, len(cores.slots))
        cores.overlaps = grown(cores.overlaps, len(cores.slots) + 64)
    if 64 * len(cores.words) < cores.n_slots:
        cores.words = grown(cores.words, cores.n_slots // 64 + 1)
        cores.lanes = grown(cores.lanes, 8 * len(cores.words) + 32)
        reserve_stack(cores.gathered, len(cores.words) + 1)
    cores.n_first = min((cores.n_slots + 63) >> 6, FIRST_BLOCKS)
    if cores.n_slots == FIRST_SLOTS + 1:
        cores.further.heads = np.zeros(len(cores.marked), HEAD)


@tiny
def bit_of(slot: int) -> Any:
    return np.int64(1) << (slot & 63)


@tiny
def take_lowest(block: int, word: int) -> tuple[int, int]:
    """The lowest slot in a word, and the word without it."""
    return 64 * block + lowest_bit(word), without_lowest_bit(word)


@view
def published(cores: Cores, slot: int) -> Int32s:
    core = cores.slots[slot]
    return part(cores.history, core.published_start, core.published_size)


@tiny
def n_further(cores: Cores, node: int) -> int:
    """In how many blocks beyond the first few a node has cores."""
    return cores.further.heads[node].length >> 1 if has_further(cores) else 0


@tiny
def _seek(cores: Cores, node: int, block: int) -> int:
    """Where in the pool this further block of the node stands, or would stand."""
    head, pool = cores.further.heads[node], cores.further.pool
    at, count = head.start, head.length >> 1
    while count > 1:
        half = count >> 1
        at += 2 * half if pool[at + 2 * half - 2] < block else 0
        count -= half
    return at + 2 * (int(count) & int(pool[at] < block))


@hot
def _further_word(cores: Cores, node: int, block: int) -> int:
    head, pool, at = cores.further.heads[node], cores.further.pool, _seek(cores, node, block)
    return pool[at + 1] & -(int(at < head.start + head.length) & int(pool[at] == block))


@tiny
def first_quad(cores: Cores, node: int) -> Quad:
    return quad_at(cores.first_words, FIRST_BLOCKS * int(node))


@tiny
def word_of(cores: Cores, node: int, block: int) -> int:
    if block < FIRST_BLOCKS:
        return cores.first_words[FIRST_BLOCKS * int(node) + block]
    return _further_word(cores, node, block)


@tiny
def holds(cores: Cores, slot: int, node: int) -> bool:
    return word_of(cores, node, slot >> 6) & bit_of(slot) != 0


@hot
def _set_further_word(cores: Cores, node: int, block: int, word: int) -> None:
    pairs = cores.further
    head = pairs.heads[node]
    place = _seek(cores, node, block) - head.start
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
def found(cores: Cores) -> int:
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
    new = found(cores)
    cores.n_founded -= 1
    cores.slots[new].parent, cores.slots[new].serial = cores.slots[slot].parent, cores.slots[slot].serial
    tidy(cores, slot)
    for i in range(cores.slots[slot].length):
        join(cores, items(cores.members, slot)[i], new >> 6, bit_of(new))
    dissolve(cores, slot)
    return new


@tiny
def gather(cores: Cores, block: int, word: int) -> None:
    gathered = cores.gathered
    gathered.values[gathered.size] = block  # without a branch, which would be unpredictable
    gathered.size += int(word != 0) & int(cores.words[block] == 0)
    cores.words[block] |= word


@tiny
def take_gathered(cores: Cores) -> tuple[int, int]:
    block = pop(cores.gathered)
    word = cores.words[block]
    cores.words[block] = 0
    return block, word


@tiny
def gather_further(cores: Cores, node: int) -> None:
    pairs = items(cores.further, node)
    for at in range(0, len(pairs), 2):
        gather(cores, pairs[at], pairs[at + 1])


@tiny
def gather_all(cores: Cores, node: int) -> None:
    """Gather the cores that hold a node."""
    for block in range(cores.n_first):
        gather(cores, block, cores.first_words[FIRST_BLOCKS * int(node) + block])
    if has_further(cores):
        gather_further(cores, node)


@hot
def gather_further_shared(cores: Cores, a: int, b: int) -> None:
    """From the side of the node in fewer."""
    a, b = (a, b) if n_further(cores, a) <= n_further(cores, b) else (b, a)
    pairs = items(cores.further, a)
    for at in range(0, len(pairs), 2):
        gather(cores, pairs[at], pairs[at + 1] & _further_word(cores, b, pairs[at]))


@tiny
def gather_shared(cores: Cores, a: int, b: int) -> None:
    """Gather the cores that hold both nodes."""
    for block in range(cores.n_first):
        gather(cores, block, word_of(cores, a, block) & word_of(cores, b, block))
    if has_further(cores):
        gather_further_shared(cores, a, b)
