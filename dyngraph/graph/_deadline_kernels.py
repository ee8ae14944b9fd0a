"""The edges that die out of turn, in a binary heap with the earliest deadline on top.

Those are edges whose last event came late, or had an end of its own. An edge's age says where it stands: ``older`` is
minus one minus its place here, and otherwise its neighbour in the graph's ring.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.jit import Struct, array_of, hot, kernel, record, stretched, tiny

AGE = record(older=np.int32, newer=np.int32, seen=np.int64)
DEADLINE = record(due=np.int64, slot=np.int64)
Ages = Annotated[NDArray[Any], array_of(AGE)]


class Deadlines(Struct):
    entries: Annotated[NDArray[Any], array_of(DEADLINE)]
    size: int


@kernel
def new_deadlines() -> Deadlines:
    heap = Deadlines()
    heap.entries = np.zeros(0, DEADLINE)
    return heap


@kernel
def _enlarge(heap: Deadlines) -> None:
    heap.entries = stretched(heap.entries, 64)


@tiny
def as_float(bits: int) -> Any:
    return np.int64(bits).view(np.float64)


@tiny
def as_bits(number: float) -> int:
    return int(np.float64(number).view(np.int64))


@tiny
def is_before(first: int, second: int, float_time: bool) -> bool:
    return bool(as_float(first) < as_float(second)) if float_time else first < second


@tiny
def _put(heap: Deadlines, ages: Ages, at: int, slot: int, due: int) -> None:
    heap.entries[at].slot, heap.entries[at].due, ages[slot].older = slot, due, -1 - at


@hot
def _settle(heap: Deadlines, ages: Ages, at: int, slot: int, due: int, float_time: bool) -> None:
    """Fill the hole at a place, from where this edge belongs."""
    entries = heap.entries
    while at > 0 and is_before(due, entries[(at - 1) >> 1].due, float_time):
        parent = (at - 1) >> 1
        _put(heap, ages, at, entries[parent].slot, entries[parent].due)
        at = parent
    while 2 * at + 1 < heap.size:
        child = 2 * at + 1
        child += int(child + 1 < heap.size and is_before(entries[child + 1].due, entries[child].due, float_time))
        if not is_before(entries[child].due, due, float_time):
            break
        _put(heap, ages, at, entries[child].slot, entries[child].due)
        at = child
    _put(heap, ages, at, slot, due)


@hot
def add_deadline(heap: Deadlines, ages: Ages, slot: int, due: int, float_time: bool) -> None:
    if heap.size == len(heap.entries):
        _enlarge(heap)
    heap.size += 1
    _settle(heap, ages, heap.size - 1, slot, due, float_time)


@hot
def drop_deadline(heap: Deadlines, ages: Ages, slot: int, float_time: bool) -> None:
    heap.size -= 1
    at, last = -1 - ages[slot].older, heap.entries[heap.size]
    if at < heap.size:
        _settle(heap, ages, at, last.slot, last.due, float_time)


@hot
def move_deadline(heap: Deadlines, ages: Ages, slot: int, due: int, float_time: bool) -> None:
    _settle(heap, ages, -1 - ages[slot].older, slot, due, float_time)
