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

from dyngraph.jit import (
    Bytes,
    Int32s,
    Int64s,
    Struct,
    array_of,
    grown,
    hot,
    kernel,
    lowest_bit,
    part,
    record,
    tiny,
    view,
    without_lowest_bit,
)
from dyngraph.jit._lists_kernels import Lists, Stack, WideLists, items, new_lists, new_stack, new_wide_lists, pop
from dyngraph.jit.lanes import WORD_LANES, Lanes, load

NONE = -1

FIRST_BLOCKS = WORD_LANES
FIRST_SLOTS = 64 * FIRST_BLOCKS

SLOT = record(
    length=np.int32,  # 0 in a free slot
    parent=np.int32,  # the slot of the published core that this one continues, or NONE
    touched=np.bool_,  # it may differ from the published core in this slot
    has_shrunk=np.bool_,  # else its list of members begins with the published ones
    suspect=np.bool_,  # it may lie inside another core
    has_heir=np.bool_,
    is_recalled=np.bool_,  # while cores are matched: the memory has given it the id in shown_id
    is_claimed=np.bool_,  # likewise: the memory has given the published id to some core
    most_shared=np.int32,  # with merge_overlap: no other core holds more of its nodes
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
    target=np.int32,  # the slot that it is about to merge into or, if it is recalled, to continue; or NONE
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
    n_memberships: int
    has_overlapping_pairs: bool  # cores of two nodes may overlap others, so one shared node can be half of a core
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
    tallies: Int64s  # 8 a block; all 0 between calls
    hits: Stack
    overlaps: Int32s  # by slot


@kernel
def new_cores() -> Cores:
    cores = Cores()
    cores.first_words, cores.further, cores.marked = np.zeros(0, np.int64), new_wide_lists(), np.zeros(0, np.uint8)
    cores.members, cores.history, cores.overlaps = new_lists(), np.zeros(0, np.int32), np.zeros(0, np.int32)
    cores.slots, cores.words, cores.tallies = np.zeros(0, SLOT), np.zeros(0, np.int64), np.zeros(32, np.int64)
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
def seek(cores: Cores, node: int, block: int) -> int:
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
    head, pool, at = cores.further.heads[node], cores.further.pool, seek(cores, node, block)
    return pool[at + 1] & -(int(at < head.start + head.length) & int(pool[at] == block))


@tiny
def first_words(cores: Cores, node: int) -> Lanes:
    return load(cores.first_words, FIRST_BLOCKS * int(node))


@tiny
def word_of(cores: Cores, node: int, block: int) -> int:
    if block < FIRST_BLOCKS:
        return cores.first_words[FIRST_BLOCKS * int(node) + block]
    return _further_word(cores, node, block)


@tiny
def holds(cores: Cores, slot: int, node: int) -> bool:
    return word_of(cores, node, slot >> 6) & bit_of(slot) != 0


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
