"""The order of cores by their sorted node lists, which breaks ties. Cores that have a ``rank`` go by that instead."""

from dyngraph.communities._cores_kernels import NONE, Cores, holds
from dyngraph.graph._ids_kernels import Ids, precedes
from dyngraph.jit import Int32s, blank, hot, kernel, tiny
from dyngraph.jit._lists_kernels import items


@hot
def _least_node(cores: Cores, ids: Ids, slot: int, outside: int) -> int:
    least = NONE
    for node in items(cores.members, slot):
        if (outside == NONE or not holds(cores, outside, node)) and (least == NONE or precedes(ids, node, least)):
            least = node
    return least


@hot
def _has_lower_nodes(cores: Cores, ids: Ids, a: int, b: int) -> bool:
    """Neither core contains the other, so the least node in only one decides."""
    for slot in (a, b):
        if cores.slots[slot].least_node == NONE:
            cores.slots[slot].least_node = _least_node(cores, ids, slot, NONE)
    if cores.slots[a].least_node != cores.slots[b].least_node:
        return precedes(ids, cores.slots[a].least_node, cores.slots[b].least_node)
    cores.n_compared += 1
    return precedes(ids, _least_node(cores, ids, a, b), _least_node(cores, ids, b, a))


@tiny
def sorts_first(cores: Cores, ids: Ids, a: int, b: int) -> bool:
    rank, other = cores.slots[a].rank, cores.slots[b].rank
    return rank < other if rank and other else _has_lower_nodes(cores, ids, a, b)


@hot
def _merge_sort(cores: Cores, ids: Ids, slots: Int32s, spare: Int32s) -> None:
    width = 1
    while width < len(slots):
        for start in range(0, len(slots) - width, 2 * width):
            left, middle, stop = start, start + width, min(start + 2 * width, len(slots))
            right = middle
            for at in range(start, stop):
                if left == middle or (right < stop and sorts_first(cores, ids, slots[right], slots[left])):
                    spare[at] = slots[right]
                    right += 1
                else:
                    spare[at] = slots[left]
                    left += 1
            for at in range(start, stop):
                slots[at] = spare[at]
        width *= 2


@kernel
def sort_cores(cores: Cores, ids: Ids, slots: Int32s) -> None:
    """Numba's own sorts take no comparison."""
    _merge_sort(cores, ids, slots, blank(slots, len(slots)))
