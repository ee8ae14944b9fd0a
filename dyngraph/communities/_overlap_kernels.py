"""How many of some nodes each core holds.

Counts are kept in the bytes of eight tallies a block: byte j of tally k counts bit 8 * j + k. So adding a node costs
the same whether it is in one core of the block or in all 64. Four blocks' tallies alternate, to be added to at once.
"""

from dyngraph.communities._cores_kernels import (
    NONE,
    Cores,
    first_words,
    gather,
    has_further,
    holds,
    take_gathered,
    take_lowest,
)
from dyngraph.jit import Int32s, count_bits, hot, part, tiny
from dyngraph.jit._lists_kernels import contents, items, push
from dyngraph.jit.lanes import Lanes, load, spread, store

_LOW_BIT_OF_EACH_BYTE = 0x0101010101010101
_CAPACITY = 127


@tiny
def _tally_at(block: int, k: int) -> int:
    return 32 * (block >> 2) + 4 * k + (block & 3)


@hot
def _empty_tallies(cores: Cores, worth: int) -> None:
    overlaps, tallies = cores.overlaps, cores.tallies
    while cores.gathered.size:
        block, word = take_gathered(cores)
        while word:
            slot, word = take_lowest(block, word)
            if not overlaps[slot]:
                push(cores.hits, slot)
            overlaps[slot] += worth * (tallies[_tally_at(block, slot & 7)] >> (slot & 56) & 0xFF)
        for k in range(8):
            tallies[_tally_at(block, k)] = 0


@tiny
def _add_to_tallies(cores: Cores, words: Lanes, power: int) -> None:
    tallies = cores.tallies
    for k in range(8):
        bits = words >> spread(k) & spread(_LOW_BIT_OF_EACH_BYTE)
        store(tallies, 4 * k, load(tallies, 4 * k) + (bits << spread(power)))


@tiny
def _counted_to(cores: Cores, block: int, least: int) -> int:
    word = 0
    for k in range(8):  # the sum sets the high bit of each byte that is at least so much
        tally = cores.tallies[_tally_at(block, k)] + (128 - least) * _LOW_BIT_OF_EACH_BYTE
        word |= (tally >> 7 & _LOW_BIT_OF_EACH_BYTE) << k
    return word


@hot
def _empty_first_tallies(cores: Cores, worth: int, most_singles: int) -> None:
    for block in range(cores.n_first):
        word = _counted_to(cores, block, 1)
        gather(cores, block, word if count_bits(word) <= most_singles else _counted_to(cores, block, 2))
    _empty_tallies(cores, worth)
    for k in range(8):
        store(cores.tallies, 4 * k, spread(0))


@tiny
def _add_three(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """In each bit, the ones and the twos of the sum."""
    return a ^ b ^ c, (a & b) | ((a ^ b) & c)


@tiny
def _add_four(cores: Cores, nodes: Int32s, at: int, ones: Lanes, twos: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    ones, first = _add_three(ones, first_words(cores, nodes[at]), first_words(cores, nodes[at + 1]))
    ones, second = _add_three(ones, first_words(cores, nodes[at + 2]), first_words(cores, nodes[at + 3]))
    twos, fours = _add_three(twos, first, second)
    return ones, twos, fours


@hot
def _count_in_first(cores: Cores, nodes: Int32s, exhaustive: bool) -> None:
    """Of many nodes, binary adders over whole words leave only the carries into the eights to be tallied."""
    n_added = len(nodes) & -8 if len(nodes) > _CAPACITY else 0
    ones = twos = fours = spread(0)
    for first in range(0, n_added, 8 * _CAPACITY):
        for at in range(first, min(first + 8 * _CAPACITY, n_added), 8):
            ones, twos, some = _add_four(cores, nodes, at, ones, twos)
            ones, twos, more = _add_four(cores, nodes, at + 4, ones, twos)
            fours, eights = _add_three(fours, some, more)
            _add_to_tallies(cores, eights, 0)
        _empty_first_tallies(cores, 8, 64)
    if n_added:
        _add_to_tallies(cores, ones, 0)
        _add_to_tallies(cores, twos, 1)
        _add_to_tallies(cores, fours, 2)
    for node in part(nodes, n_added, len(nodes) - n_added):
        _add_to_tallies(cores, first_words(cores, node), 0)
    _empty_first_tallies(cores, 1, 64 if exhaustive else len(nodes))


@hot
def _count_in_further(cores: Cores, nodes: Int32s, exhaustive: bool) -> None:
    hub, n_first_hits = NONE, cores.hits.size
    for first in range(0, len(nodes), _CAPACITY):
        for node in nodes[first : first + _CAPACITY]:
            pairs = items(cores.further, node)
            if len(pairs) > 2 * len(nodes) and hub == NONE and not exhaustive:
                hub = node
                continue
            for at in range(0, len(pairs), 2):
                gather(cores, pairs[at], pairs[at + 1])
                for k in range(8):
                    cores.tallies[_tally_at(pairs[at], k)] += pairs[at + 1] >> k & _LOW_BIT_OF_EACH_BYTE
        _empty_tallies(cores, 1)
    if hub != NONE:
        for slot in cores.hits.values[n_first_hits : cores.hits.size]:
            cores.overlaps[slot] += int(holds(cores, slot, hub))


@hot
def count_overlaps(cores: Cores, nodes: Int32s, exhaustive: bool) -> None:
    """List in ``hits`` the cores that hold any of ``nodes``, with the counts in ``overlaps``.

    Unless ``exhaustive``, overlapping cores that share only one node may be left out: a hub can be in nearly all.
    Such cores have at least three nodes, so one is never half of them.
    """
    for slot in contents(cores.hits):
        cores.overlaps[slot] = 0
    cores.hits.size = 0
    _count_in_first(cores, nodes, exhaustive)
    if has_further(cores):
        _count_in_further(cores, nodes, exhaustive)


@hot
def equal_core(cores: Cores, nodes: Int32s) -> int:
    """The slot of the core that has just these nodes, or NONE."""
    count_overlaps(cores, nodes, len(nodes) == 1)
    for slot in contents(cores.hits):
        if cores.overlaps[slot] == cores.slots[slot].length == len(nodes):
            return int(slot)
    return NONE
