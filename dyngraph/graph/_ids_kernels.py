"""Node ids to dense slots and back. An id is an integer, or a run of UTF-8 bytes.

Snapshots share ``keys`` and ``text`` with the live table. That is safe because a slot in use is never overwritten
in place: slots are freed only by ``keep_only``, which works on copies.
"""

import numpy as np

from dyngraph.jit import Bytes, Int32s, Int64s, Struct, clear, grown, hot, kernel, threaded, tiny, word_at
from dyngraph.jit._index_kernels import SLOT_BITS, Index, insert, new_index, next_match, scramble
from dyngraph.jit._lists_kernels import Stack, new_stack, pop, push

LENGTH_BITS = 20
MAX_LENGTH = (1 << LENGTH_BITS) - 1
_DIRECT_AT_FIRST, _DIRECT_PER_NODE = 4096, 4
_RECENT_BITS = 11


class Ids(Struct):
    keys: Int64s  # by slot: the integer itself, or (start in text) << LENGTH_BITS | length
    text: Bytes
    text_used: int
    textual: bool
    index: Index
    n_slots: int
    free: Stack
    direct: Int32s  # by small integer: its slot, or 0 if the index must be asked
    recent: Int64s  # by hash, pairs of a text of up to 8 bytes and its length << 32 | slot


@kernel
def new_ids() -> Ids:
    ids = Ids()
    ids.keys, ids.text, ids.n_slots = np.zeros(1, np.int64), np.zeros(0, np.uint8), 1
    ids.index, ids.free = new_index(), new_stack()
    ids.direct, ids.recent = np.zeros(_DIRECT_AT_FIRST, np.int32), np.zeros(2 << _RECENT_BITS, np.int64)
    return ids


@kernel
def _reserve(ids: Ids, n_bytes: int) -> None:
    if ids.n_slots == len(ids.keys):
        ids.keys = grown(ids.keys, max(2 * ids.n_slots, 256))
        wanted = _DIRECT_PER_NODE * ids.n_slots
        if wanted > len(ids.direct) and 0 <= ids.keys[ids.n_slots - 1] < 8 * wanted and not ids.textual:
            ids.direct = grown(ids.direct, wanted)
    if ids.text_used + n_bytes > len(ids.text):
        ids.text = grown(ids.text, ids.text_used + n_bytes + 256)


@hot
def _add(ids: Ids, hashed: int, key: int) -> int:
    if ids.free.size:
        slot = pop(ids.free)
    else:
        if ids.n_slots == len(ids.keys):
            _reserve(ids, 0)
        slot = ids.n_slots
        ids.n_slots += 1
    ids.keys[slot] = key
    insert(ids.index, hashed, slot)
    return slot


@hot
def _store_text(ids: Ids, text: Bytes, start: int, length: int) -> int:
    if ids.text_used + length > len(ids.text):
        _reserve(ids, length)
    for k in range(length):
        ids.text[ids.text_used + k] = text[start + k]
    ids.text_used += length
    return (ids.text_used - length) << LENGTH_BITS | length


@tiny
def _fold_text(text: Bytes, start: int, length: int) -> int:
    folded = np.uint64(length)
    for k in range(0, length, 8):
        folded = (folded ^ word_at(text, start + k, min(length - k, 8))) * np.uint64(0xFF51AFD7ED558CCD)
        folded ^= folded >> np.uint64(29)
    return int(np.int64(folded))


@tiny
def fingerprint(ids: Ids, slot: int, salt: int) -> int:
    """63 well-mixed bits that follow from a node's id alone."""
    key = ids.keys[slot]
    mixed = np.uint64(np.int64(_fold_text(ids.text, key >> LENGTH_BITS, key & MAX_LENGTH) if ids.textual else key))
    mixed = (mixed * np.uint64(0x9E3779B97F4A7C15) ^ np.uint64(np.int64(salt))) * np.uint64(0xD6E8FEB86659FD93)
    return int(np.int64((mixed ^ mixed >> np.uint64(32)) * np.uint64(0xFF51AFD7ED558CCD) >> np.uint64(1)))


@tiny
def _has_text(ids: Ids, key: int, text: Bytes, start: int, length: int) -> bool:
    if key & MAX_LENGTH != length:
        return False
    for k in range(0, length, 8):
        count = min(length - k, 8)
        if word_at(ids.text, (key >> LENGTH_BITS) + k, count) != word_at(text, start + k, count):
            return False
    return True


@hot
def _search(ids: Ids, value: int, text: Bytes, length: int, add: bool) -> int:
    textual = ids.textual
    hashed = at = scramble(_fold_text(text, value, length) if textual else value)
    while True:
        slot, at = next_match(ids.index, hashed, at)
        key = ids.keys[slot]
        if slot == 0 or (_has_text(ids, key, text, value, length) if textual else key == value):
            break
    if slot == 0 and add:
        slot = _add(ids, hashed, _store_text(ids, text, value, length) if textual else value)
    return slot


@tiny
def _slot_of_text(ids: Ids, start: int, text: Bytes, length: int, add: bool) -> int:
    if not 0 < length <= 8:
        return _search(ids, start, text, length, add)
    word = word_at(text, start, length)
    at = 2 * int(np.int64(word * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _RECENT_BITS)))
    if ids.recent[at] != np.int64(word) or ids.recent[at + 1] >> 32 != length:
        slot = _search(ids, start, text, length, add)
        ids.recent[at], ids.recent[at + 1] = np.int64(word), int(length) << 32 | slot if slot else 0
    return int(ids.recent[at + 1] & SLOT_BITS)


@tiny
def slot_of(ids: Ids, value: int, text: Bytes, length: int, add: bool) -> int:
    """The slot of an integer, or of the text from ``value`` on. Without ``add``, 0 if it has none."""
    if ids.textual:
        return _slot_of_text(ids, value, text, length, add)
    is_small = 0 <= value < len(ids.direct)
    if is_small and ids.direct[value]:
        return int(ids.direct[value])
    slot = _search(ids, value, text, length, add)
    if is_small:
        ids.direct[value] = slot
    return slot


@hot
def _look_up(ids: Ids, values: Int64s, text: Bytes, slots: Int32s) -> None:
    if ids.textual:
        for i in range(len(slots)):
            slots[i] = _slot_of_text(ids, values[i], text, values[i + 1] - values[i], True)
    else:
        for i in range(len(slots)):
            slots[i] = slot_of(ids, values[i], text, 0, True)


@kernel
def look_up(ids: Ids, values: Int64s, text: Bytes, textual: bool) -> tuple[Int32s, int, int]:
    """The slot of each id, new if need be; then how many slots exist, and how many are in use.

    ``values`` are the ids themselves or, if ``textual``, their offsets in ``text`` as Arrow lays them out.
    """
    ids.textual = textual
    slots = np.empty(len(values) - int(textual), np.int32)
    _look_up(ids, values, text, slots)
    return slots, ids.n_slots, ids.index.size


@kernel
def find(ids: Ids, value: int, text: bytes) -> int:
    """The slot of an integer or, with a value of 0, of some text; 0 if it has none."""
    return slot_of(ids, value, np.frombuffer(text, np.uint8), len(text), False)


@hot
def precedes(ids: Ids, a: int, b: int) -> bool:
    key, other = ids.keys[a], ids.keys[b]
    if ids.textual:
        for k in range(min(key & MAX_LENGTH, other & MAX_LENGTH)):  # UTF-8 bytes sort as their code points do
            mine, theirs = ids.text[(key >> LENGTH_BITS) + k], ids.text[(other >> LENGTH_BITS) + k]
            if mine != theirs:
                return mine < theirs
        return key & MAX_LENGTH < other & MAX_LENGTH
    return key < other


@threaded
def keep_only(ids: Ids, needed: Bytes) -> int:
    """Forget every id whose slot is not ``needed``. Returns how many remain."""
    entries, text = ids.index.entries, ids.text
    ids.keys, ids.text, ids.text_used = ids.keys.copy(), np.zeros(ids.text_used, np.uint8), 0
    ids.index.entries, ids.index.size = np.zeros(len(entries), np.int64), 0
    for entry in entries:
        slot = entry & SLOT_BITS
        if needed[slot]:
            insert(ids.index, entry >> 32, slot)
            if ids.textual:
                ids.keys[slot] = _store_text(ids, text, ids.keys[slot] >> LENGTH_BITS, ids.keys[slot] & MAX_LENGTH)
    clear(ids.direct)
    clear(ids.recent)
    ids.free.size = 0
    for slot in range(ids.n_slots - 1, 0, -1):
        if not needed[slot]:
            push(ids.free, slot)
    return ids.index.size


@kernel
def tables(ids: Ids) -> tuple[Int64s, Bytes]:
    return ids.keys, ids.text


@threaded
def gather_text(keys: Int64s, text: Bytes) -> tuple[Int64s, Bytes]:
    """The offsets and bytes of an Arrow string array with these ids."""
    offsets, n_bytes = np.empty(len(keys) + 1, np.int64), 0
    for i in range(len(keys)):
        offsets[i] = n_bytes
        n_bytes += keys[i] & MAX_LENGTH
    offsets[len(keys)], gathered = n_bytes, np.empty(n_bytes, np.uint8)
    for i in range(len(keys)):
        start, at = keys[i] >> LENGTH_BITS, offsets[i]
        for k in range(keys[i] & MAX_LENGTH):
            gathered[at + k] = text[start + k]
    return offsets, gathered
