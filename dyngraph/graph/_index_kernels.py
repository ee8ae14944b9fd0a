"""A hash index from keys to slots, with linear probing. The keys stay with their owner, who confirms each match.

An entry is ``hash << 32 | slot``. Slots start at 1, so 0 is an empty entry. Entries can be moved without their keys,
and a miss rarely reads one.
"""

import numpy as np

from dyngraph.jit import Int64s, Struct, blank, clear, hot, kernel, tiny

SLOT_BITS = 0xFFFFFFFF
_FEW = 1 << 14  # up to this many entries, enlarging less often is worth the memory
_MANY = 1 << 20  # with more entries than this, reaching memory costs more than a few further probes


class Index(Struct):
    entries: Int64s  # a power of two of them, at most half in use, or of many three quarters
    size: int


@kernel
def new_index() -> Index:
    index = Index()
    index.entries = np.zeros(64, np.int64)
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
    index.entries = entries


@hot
def insert(index: Index, hashed: int, slot: int) -> None:
    index.size += 1
    if 2 * index.size > len(index.entries) and 4 * index.size > 3 * len(index.entries) - _MANY:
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
