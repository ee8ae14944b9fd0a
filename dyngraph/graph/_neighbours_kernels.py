"""Each node's neighbours, in a list with no set order.

A neighbour that leaves is found by scanning, a span at a time. So that a hub does not make this quadratic, places
from ``_NEAR`` on are in an index. They enter it only when a search first needs them, so a graph that only grows pays
nothing.
"""

import numpy as np

from dyngraph.jit import SPAN, Int32s, Struct, hot, kernel, lowest_bit, places_of, tiny
from dyngraph.jit._index_kernels import Index, delete, hash_pair, insert, new_index, next_match
from dyngraph.jit._lists_kernels import Lists

_NEAR = 1024


class FarPlaces(Struct):
    index: Index  # from (node, neighbour) to a place
    n_indexed: Int32s  # by node: how many places from _NEAR on


@kernel
def new_far_places() -> FarPlaces:
    far = FarPlaces()
    far.index, far.n_indexed = new_index(), np.zeros(0, np.int32)
    return far


@tiny
def _scan(neighbours: Lists, node: int, neighbour: int, count: int) -> int:
    """The neighbour's place, if it is among the first ``count``. Else a number from ``count`` on."""
    start = neighbours.heads[node].start
    for first in range(0, count, SPAN):
        found = places_of(neighbours.pool, start + first, neighbour)
        if found:
            return first + lowest_bit(found)
    return count


@hot
def _remove_from_long(neighbours: Lists, far: FarPlaces, node: int, neighbour: int) -> int:
    """Keep the index true to the move that ``remove`` is about to make. Returns the neighbour's place."""
    head = neighbours.heads[node]
    listed, last = neighbours.pool[head.start : head.start + head.length], head.length - 1
    for place in range(_NEAR + far.n_indexed[node], len(listed)):
        insert(far.index, hash_pair(node, listed[place]), place)
    far.n_indexed[node] = last - _NEAR

    hashed = at = hash_pair(node, neighbour)
    while True:
        place, at = next_match(far.index, hashed, at)
        if place == 0 or (place <= last and listed[place] == neighbour):
            break
    delete(far.index, hash_pair(node, listed[last]), last)
    if 0 < place < last:
        delete(far.index, hashed, place)
        insert(far.index, hash_pair(node, listed[last]), place)
    return place or _scan(neighbours, node, neighbour, _NEAR)


@tiny
def remove(neighbours: Lists, far: FarPlaces, node: int, neighbour: int) -> None:
    """The last neighbour takes its place."""
    head = neighbours.heads[node]
    if head.length > _NEAR:
        place = _remove_from_long(neighbours, far, node, neighbour)
    else:
        place = _scan(neighbours, node, neighbour, head.length)
    head.length -= 1
    neighbours.pool[head.start + place] = neighbours.pool[head.start + head.length]
