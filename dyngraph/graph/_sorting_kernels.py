"""Sorting inside kernels: by integer keys, and node slots by their ids.

Numba's own sorts take seconds to compile, and calling NumPy's or Arrow's costs more than reading a small window.
"""

import numpy as np

from dyngraph.graph._ids_kernels import LENGTH_BITS, MAX_LENGTH
from dyngraph.jit import Bytes, Int32s, Int64s, hot, kernel, part, threaded, tiny

_MOST_BY_INSERTION = 40
_BYTES_PER_KEY = 7


@hot
def _insertion_sort(keys: Int64s, values: Int32s) -> None:
    for i in range(1, len(keys)):
        key, value, at = keys[i], values[i], i
        while at and keys[at - 1] > key:
            keys[at], values[at] = keys[at - 1], values[at - 1]
            at -= 1
        keys[at], values[at] = key, value


@tiny
def _digit(key: int, shift: int) -> int:
    """The sign bit is flipped, so that negative keys come first."""
    return (key >> shift & 0xFF) ^ (0x80 if shift == 56 else 0)


@kernel
def _radix_sort(keys: Int64s, values: Int32s) -> None:
    """A byte at a time from the lowest, leaving out the bytes in which all keys agree."""
    spare_keys, spare_values = np.empty(len(keys), np.int64), np.empty(len(keys), np.int32)
    starts, differing = np.empty(256, np.int64), 0
    for key in keys:
        differing |= key ^ keys[0]
    for shift in range(0, 64, 8):
        if not differing >> shift & 0xFF:
            continue
        for digit in range(256):
            starts[digit] = 0
        for i in range(len(keys)):
            spare_keys[i], spare_values[i] = keys[i], values[i]
            starts[_digit(keys[i], shift)] += 1
        total = 0
        for digit in range(256):
            starts[digit], total = total, total + starts[digit]
        for i in range(len(keys)):
            digit = _digit(spare_keys[i], shift)
            keys[starts[digit]], values[starts[digit]] = spare_keys[i], spare_values[i]
            starts[digit] += 1


@hot
def sort_by_key(keys: Int64s, values: Int32s) -> None:
    """Sort the keys in place, and move the values with them."""
    if len(keys) <= _MOST_BY_INSERTION:
        _insertion_sort(keys, values)
    else:
        _radix_sort(keys, values)


@tiny
def _text_key(key: int, text: Bytes, depth: int) -> int:
    """Seven bytes of an id from ``depth`` on, and then four bits for how many it has left, or 8 if it has more."""
    start, n_left, word = (key >> LENGTH_BITS) + depth, (key & MAX_LENGTH) - depth, 0
    for k in range(_BYTES_PER_KEY):  # UTF-8 bytes sort as their code points do
        word = word << 8 | (int(text[start + k]) if k < n_left else 0)
    return word << 4 | min(n_left, _BYTES_PER_KEY + 1)


@threaded
def sort_slots(slots: Int32s, keys: Int64s, text: Bytes) -> None:
    """Sort distinct slots in place, by the ids that ``keys`` and ``text`` give them as in ``Ids``.

    Integers have no text. Strings are sorted by their first few bytes, and each run that agrees in those by the next.
    """
    order, textual = np.empty(len(slots), np.int64), len(text) > 0
    runs, n_runs = np.empty(3 * (len(slots) // 2 + 1 if textual else 1), np.int64), 1
    runs[0], runs[1], runs[2] = 0, len(slots), 0
    while n_runs:
        n_runs -= 1
        start, stop, depth = runs[3 * n_runs], runs[3 * n_runs + 1], runs[3 * n_runs + 2]
        for i in range(start, stop):
            order[i] = _text_key(keys[slots[i]], text, depth) if textual else keys[slots[i]]
        sort_by_key(part(order, start, stop - start), part(slots, start, stop - start))
        while textual and start < stop:
            end = start + 1
            while end < stop and order[end] == order[start]:
                end += 1
            if end - start > 1 and order[start] & 0xF > _BYTES_PER_KEY:
                runs[3 * n_runs], runs[3 * n_runs + 1], runs[3 * n_runs + 2] = start, end, depth + _BYTES_PER_KEY
                n_runs += 1
            start = end
