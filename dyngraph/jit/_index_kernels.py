"""A hash index from keys to slots, with linear probing. The keys stay with their owner, who confirms each match.

An entry is ``hash << 32 | slot``. Slots start at 1, so 0 is an empty entry. Entries can be moved without their keys,
and a miss rarely reads one.
"""

import numpy as np

from dyngraph.jit import Int64s, Struct, blank, clear, hot, kernel, tiny

SLOT_BITS = 0xFFFFFFFF
# An index is at most a quarter full, a half or three quarters: in a small one probes cost most, in a large one memory.
_FEW, _MANY = 1 << 16, 1 << 21


class Index(Struct):
    entries: Int64s  # a power of two of them
    size: int
    most: int  # before it is enlarged


@kernel
def new_index() -> Index:
    index = Index()
    index.entries, index.most = np.zeros(256, np.int64), 32
    return index


@tiny
def scramble(key: int) -> int:
    """31 well-mixed bits. Two rounds, since ids and node pairs often differ in a few regular bits only."""
    mixed = np.uint64(np.int64(key)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return int(np.int64(mixed >> np.uint64(33)))


@tiny
def hash_pair(first: int, second: int) -> int:
    return scramble(int(first) << 32 | int(second))


@tiny
def next_match(index: Index, hashed: int, at: int) -> tuple[int, int]:
    """The next slot with this hash, or 0, and where to go on from. A search starts with ``at = hashed``."""
    entries = index.entries
    while True:
        entry = entries[at & (len(entries) - 1)]
        at += 1
        if entry >> 32 == hashed or entry == 0:
            return entry & SLOT_BITS, at


@tiny
def _place(entries: Int64s, entry: int) -> None:
    last = len(entries) - 1
    at = (entry >> 32) & last
    while entries[at]:
        at = (at + 1) & last
    entries[at] = entry


@kernel
def _enlarge(index: Index) -> None:
    entries = blank(index.entries, (4 if len(index.entries) < _FEW else 2) * len(index.entries))
    clear(entries)
    for entry in index.entries:
        if entry:
            _place(entries, entry)
    count = len(entries)
    index.entries, index.most = (
        entries,
        count // 4 if count <= _FEW else count // 2 if count < _MANY else 3 * count // 4,
    )


@hot
def insert(index: Index, hashed: int, slot: int) -> None:
    index.size += 1
    if index.size > index.most:
        _enlarge(index)
    _place(index.entries, hashed << 32 | int(slot))


@hot
def delete(index: Index, hashed: int, slot: int) -> None:
    """Later entries close the gap, so that an index that has seen many keys is as quick as a new one."""
    entries = index.entries
    last = len(entries) - 1
    gap = hashed & last
    while entries[gap] != hashed << 32 | int(slot):
        gap = (gap + 1) & last
    at = (gap + 1) & last
    while entries[at]:
        if (at - (entries[at] >> 32)) & last >= (at - gap) & last:
            entries[gap] = entries[at]
            gap = at
        at = (at + 1) & last
    entries[gap] = 0
    index.size -= 1
