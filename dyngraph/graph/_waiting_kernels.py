"""Read the events that ``waiting`` packed."""

import numpy as np

from dyngraph.graph._deadline_kernels import as_float
from dyngraph.graph._ids_kernels import Ids, slot_of
from dyngraph.graph._turn_kernels import Events
from dyngraph.jit import Bytes, hot, kernel, tiny, word_at

REMOVAL, WITH_WEIGHT = 1, 2  # the kinds of event beside 0, a plain addition
_FIXED_BYTES = 25


@tiny
def _number_at(packed: Bytes, at: int) -> int:
    return int(np.int64(word_at(packed, at, 8)))


@hot
def _read(ids: Ids, packed: Bytes, count: int, events: Events) -> None:
    at = 0
    for i in range(count):
        u, v, events.times[i] = _number_at(packed, at), _number_at(packed, at + 8), _number_at(packed, at + 16)
        kind = packed[at + 24]
        events.ops[i] = -1 if kind == REMOVAL else 1
        at += _FIXED_BYTES
        if ids.textual:
            events.us[i], events.vs[i] = slot_of(ids, at, packed, u, True), slot_of(ids, at + u, packed, v, True)
            at += u + v
        else:
            events.us[i], events.vs[i] = slot_of(ids, u, packed, 0, True), slot_of(ids, v, packed, 0, True)
        if len(events.weights):
            events.weights[i] = as_float(_number_at(packed, at)) if kind == WITH_WEIGHT else 1.0
            at += 8 * int(kind == WITH_WEIGHT)


@kernel
def unpack(ids: Ids, packed: bytes, count: int, textual: bool, events: Events) -> tuple[int, int]:
    """Returns how many slots for ids now exist, and how many are in use.

    Packed events may have weights only if ``events.weights`` is not empty.
    """
    ids.textual = textual
    if count > len(events.us):
        events.us, events.vs = np.empty(2 * count, np.int32), np.empty(2 * count, np.int32)
        events.times, events.ops = np.empty(2 * count, np.int64), np.empty(2 * count, np.int8)
        events.weights = np.empty(2 * count if len(events.weights) else 0)
    _read(ids, np.frombuffer(packed, np.uint8), count, events)
    return ids.n_slots, ids.index.size
