"""How many of some nodes each core holds.

Counts are kept in the bytes of eight words a block: byte j of lane k counts bit 8 * j + k. So adding a node costs
the same whether it is in one core of the block or in all 64.
"""

from dyngraph.communities._cores_kernels import (
    FIRST_BLOCKS, NONE, Cores, gather, has_further, holds, take_gathered, take_lowest,
)
from dyngraph.graph._lists_kernels import items, push
from dyngraph.jit import Int32s, Int64s, hot, tiny

_LOW_BIT_OF_EACH_BYTE = 0x0101010101010101
_LANE_CAPACITY = 127


@tiny
def _tally(cores: Cores, block: int, word: int, worth: int) -> None:
    gather(cores, block, word)
    for k in range(8):
        cores.lanes[8 * block + k] += worth * (word >> k & _LOW_BIT_OF_EACH_BYTE)


@hot
def _empty_lanes(cores: Cores, worth: int) -> None:
    overlaps = cores.overlaps
    while cores.gathered.size:
        block, word = take_gathered(cores)
        while word:
            slot, word = take_lowest(block, word)
            if not overlaps[slot]:
                push(cores.hits, slot)
            overlaps[slot] += worth * (cores.lanes[8 * block + (slot & 7)] >> (slot & 56) & 0xFF)
        for k in range(8):
            cores.lanes[8 * block + k] = 0


@tiny
def _add_three(a: int, b: int, c: int) -> tuple[int, int]:
    """In each bit, the ones and the twos of the sum."""
    return a ^ b ^ c, (a & b) | ((a ^ b) & c)


@tiny
def _add_four(words: Int64s, nodes: Int32s, at: int, ones: int, twos: int) -> tuple[int, int, int]:
    ones, first = _add_three(ones, words[FIRST_BLOCKS * int(nodes[at])], words[FIRST_BLOCKS * int(nodes[at + 1])])
    ones, second = _add_three(ones, words[FIRST_BLOCKS * int(nodes[at + 2])], words[FIRST_BLOCKS * int(nodes[at + 3])])
    twos, fours = _add_three(twos, first, second)
    return ones, twos, fours


@hot
def _count_in_first(cores: Cores, block: int, nodes: Int32s) -> None:
    """Binary adders over whole words leave only the carries into the eights to be tallied."""
    words, n_added = cores.first_words[block:], len(nodes) & -8
    ones = twos = fours = 0
    for first in range(0, n_added, 8 * _LANE_CAPACITY):
        for at in range(first, min(first + 8 * _LANE_CAPACITY, n_added), 8):
            ones, twos, some = _add_four(words, nodes, at, ones, twos)
            ones, twos, more = _add_four(words, nodes, at + 4, ones, twos)
            fours, eights = _add_three(fours, some, more)
            _tally(cores, block, eights, 1 if len(nodes) > _LANE_CAPACITY else 8)
        if len(nodes) > _LANE_CAPACITY:
            _empty_lanes(cores, 8)
    if n_added:
        _tally(cores, block, ones, 1)
        _tally(cores, block, twos, 2)
        _tally(cores, block, fours, 4)
    for node in nodes[n_added:]:
        _tally(cores, block, words[FIRST_BLOCKS * int(node)], 1)
    _empty_lanes(cores, 1)


@hot
def _count_in_further(cores: Cores, nodes: Int32s, exhaustive: bool) -> None:
    hub, n_first_hits = NONE, cores.hits.size
    for first in range(0, len(nodes), _LANE_CAPACITY):
        for node in nodes[first : first + _LANE_CAPACITY]:
            pairs = items(cores.further, node)
            if len(pairs) > 2 * len(nodes) and hub == NONE and not exhaustive:
                hub = node
                continue
            for at in range(0, len(pairs), 2):
                _tally(cores, pairs[at], pairs[at + 1], 1)
        _empty_lanes(cores, 1)
    if hub != NONE:
        for slot in cores.hits.values[n_first_hits : cores.hits.size]:
            cores.overlaps[slot] += int(holds(cores, slot, hub))


@hot
def count_overlaps(cores: Cores, nodes: Int32s, exhaustive: bool) -> None:
    """List in ``hits`` the cores that hold any of ``nodes``, with the counts in ``overlaps``.

    Unless ``exhaustive``, cores that share only a hub may be left out. A hub can be in nearly all of them.
    """
    for slot in cores.hits.values[: cores.hits.size]:
        cores.overlaps[slot] = 0
    cores.hits.size = 0
    for block in range(cores.n_first):
        if cores.taken[block]:
            _count_in_first(cores, block, nodes)
    if has_further(cores):
        _count_in_further(cores, nodes, exhaustive)
