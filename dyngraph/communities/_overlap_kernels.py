"""How many of some nodes each core holds.

Counts are kept in the bytes of eight words a block: byte j of lane k counts bit 8 * j + k. So adding a node costs
the same whether it is in one core of the block or in all 64.
"""

from dyngraph.communities._cores_kernels import NONE, Cores, gather, holds, take_gathered, take_lowest
from dyngraph.graph._lists_kernels import pop, push
from dyngraph.jit import Int32s, hot

_LOW_BIT_OF_EACH_BYTE = 0x0101010101010101
_LANE_CAPACITY = 127


@hot
def _empty_lanes(cores: Cores) -> None:
    while cores.gathered.size:
        block, word = take_gathered(cores)
        while word:
            slot, word = take_lowest(block, word)
            if not cores.slots[slot].overlap:
                push(cores.hits, slot)
            cores.slots[slot].overlap += cores.lanes[8 * block + (slot & 7)] >> (slot & 56) & 0xFF
        for k in range(8):
            cores.lanes[8 * block + k] = 0


@hot
def count_overlaps(cores: Cores, nodes: Int32s, exhaustive: bool) -> None:
    """List in ``hits`` the cores that hold any of ``nodes``, with the count as their slot's ``overlap``.

    Unless ``exhaustive``, cores that share only a hub may be left out. A hub can be in nearly all of them.
    """
    while cores.hits.size:
        cores.slots[pop(cores.hits)].overlap = 0
    heads, pool, lanes, hub = cores.bits.heads, cores.bits.pool, cores.lanes, NONE
    for first in range(0, len(nodes), _LANE_CAPACITY):
        for node in nodes[first : first + _LANE_CAPACITY]:
            head = heads[node]
            if head.length > 2 * len(nodes) and hub == NONE and not exhaustive:
                hub = node
                continue
            for at in range(head.start, head.start + head.length, 2):
                block, word = pool[at] & 0xFFFFFFFF, pool[at + 1]  # the mask shows the compiler an index >= 0
                gather(cores, block, word)
                for k in range(8):
                    lanes[8 * block + k] += word >> k & _LOW_BIT_OF_EACH_BYTE
        _empty_lanes(cores)
    if hub != NONE:
        for slot in cores.hits.values[: cores.hits.size]:
            cores.slots[slot].overlap += int(holds(cores, slot, hub))
