"""Growable lists for kernels: one alone (a stack), or many in a shared pool."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.jit import SPAN, Int32s, Int64s, Struct, array_of, blank, hot, kernel, part, record, stretched, tiny, view

HEAD = record(start=np.int64, length=np.int32, room=np.int32)
Heads = Annotated[NDArray[Any], array_of(HEAD)]
_ROOMY = 1 << 21  # up to about this many items, repacking less often is worth the memory


class Stack(Struct):
    values: Int32s
    size: int


class Lists(Struct):
    """List i is ``pool[start:start + length]``, by ``heads[i]``. Growing any list may move all of them.

    The pool goes on for a ``SPAN`` after every list, so that one can be read from any place in it.
    """

    heads: Heads
    pool: Int32s
    used: int


class WideLists(Struct):
    """Lists of 64-bit values."""

    heads: Heads
    pool: Int64s
    used: int


@kernel
def new_stack() -> Stack:
    stack = Stack()
    stack.values = np.zeros(8, np.int32)
    return stack


@kernel
def reserve_stack(stack: Stack, size: int) -> None:
    stack.values = stretched(stack.values, size)


@tiny
def push(stack: Stack, value: int) -> None:
    if stack.size == len(stack.values):
        reserve_stack(stack, stack.size + 1)
    stack.values[stack.size] = value
    stack.size += 1


@tiny
def pop(stack: Stack) -> int:
    stack.size -= 1
    return stack.values[stack.size]


@view
def contents(stack: Stack) -> Int32s:
    return part(stack.values, 0, stack.size)


@kernel
def new_lists() -> Lists:
    lists = Lists()
    lists.heads, lists.pool = np.zeros(0, HEAD), np.zeros(64, np.int32)
    return lists


@kernel
def new_wide_lists() -> WideLists:
    lists = WideLists()
    lists.heads, lists.pool = np.zeros(0, HEAD), np.zeros(64, np.int64)
    return lists


@view
def items(lists: Lists | WideLists, i: int) -> NDArray[Any]:
    head = lists.heads[i]
    return part(lists.pool, head.start, head.length)


@tiny
def _room_for(length: int) -> int:
    return max(length + min(length, length // 2 + 4), 4)


@kernel
def _repack(lists: Any, spare: int) -> None:
    """Drop the holes that moved lists left, and the room that shrunken ones no longer need."""
    heads, old = lists.heads, lists.pool
    needed = spare
    for head in heads:
        head.room = min(head.room, _room_for(head.length))
        needed += head.room
    pool = blank(old, needed + max(needed // 4, min(3 * needed, _ROOMY)) + len(heads) + SPAN)
    used = 0
    for head in heads:
        for k in range(head.length):
            pool[used + k] = old[head.start + k]
        head.start = used
        used += head.room
    lists.pool, lists.used = pool, used


@hot
def _relocate(lists: Any, i: int) -> None:
    head = lists.heads[i]
    room = _room_for(head.length)
    if lists.used + room + SPAN > len(lists.pool):
        _repack(lists, room)
    pool = lists.pool
    for k in range(head.length):
        pool[lists.used + k] = pool[head.start + k]
    head.start, head.room = lists.used, room
    lists.used += room


@tiny
def append(lists: Lists | WideLists, i: int, value: int) -> None:
    head = lists.heads[i]
    if head.length == head.room:
        _relocate(lists, i)
    lists.pool[head.start + head.length] = value
    head.length += 1
