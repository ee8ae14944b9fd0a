"""Single events wait here, packed, until a close or a query needs them.

Taking a lock would add a third to the cost of an event, so one may join without. The step that tests its time against
the clock, moves the clock and appends it makes no call before the append, and Python switches threads only at calls
and loops. Whoever changes the clock under the tracker's lock first shuts the buffer, which sends others to that lock.
"""

import math
import sys
from typing import Any

import numpy as np

from dyngraph.communities.clock import Clock
from dyngraph.communities.windows import Tick
from dyngraph.events.batch import ADD, MAX_WEIGHT, OP_SPELLINGS, REMOVE
from dyngraph.graph._turn_kernels import new_events, set_weights
from dyngraph.graph.ids import NodeIds
from dyngraph.graph.waiting import MOST_WAITING, PACKERS, UNPACKABLE, Packer, as_removal, with_weight
from dyngraph.jit import entry

SHUT = -math.inf
# The default weight. ``weight is ONE`` is the quickest test that the caller gave none.
ONE = 1
_OPS: dict[Any, int] = {ADD: ADD, REMOVE: REMOVE, **OP_SPELLINGS}
_HAS_GIL = getattr(sys, "_is_gil_enabled", lambda: True)()

type Offer = tuple[Packer, Tick, bytes]  # the bytes are empty for an event that needs the checks of a batch


class EventBuffer:
    def __init__(self, clock: Clock, ids: NodeIds, is_weighted: bool) -> None:
        self._clock, self._ids, self._is_weighted = clock, ids, is_weighted
        self.events: list[bytes] = []
        self.unpacked = entry(new_events)(*(np.zeros(0, kind) for kind in (np.int32, np.int32, np.int64, np.int8)))
        entry(set_weights)(self.unpacked, np.zeros(int(is_weighted)))
        self.id_type: type | None = None  # ids and times of these types can be packed as they are
        self.tick_type: type | None = None
        self.pack: Packer = PACKERS[False, False]
        self.horizon: Tick = SHUT  # an event before this tick may join without the lock

    def offer(self, u: Any, v: Any, t: Any = None, op: Any = ADD, weight: Any = ONE) -> Offer | None:
        """Let an event join if it is plainly valid, there is room, and it closes no window. Then returns None."""
        pack, clock, ids = self.pack, self._clock, self._ids
        tick: Any = t if type(t) is self.tick_type else clock.tick(t)
        if not (op in _OPS and (type(u) is type(v) is self.id_type or (ids.accepts(u) and ids.accepts(v)))):
            return pack, tick, b""
        try:
            packed = pack(u, v, 0 if tick == SHUT else tick)
        except UNPACKABLE:
            return pack, tick, b""
        if _OPS[op] != ADD:
            packed = as_removal(packed)
        elif weight is not ONE:
            if not (isinstance(weight, int | float) and 0 <= weight <= MAX_WEIGHT):
                return pack, tick, b""
            packed = with_weight(packed, weight) if self._is_weighted else packed
        if len(self.events) < MOST_WAITING and pack is self.pack and clock.now <= tick < self.horizon:
            clock.now = tick
            self.events.append(packed)
            return None
        return pack, tick, packed

    def join(self, tick: Tick, packed: bytes) -> None:
        """Under the lock, append an event of the open window. Those that follow it may then join without."""
        clock = self._clock
        clock.now = tick
        self.events.append(packed)
        if _HAS_GIL:
            self.horizon = clock.end if clock.end < clock.limit else clock.limit

    def unpack(self) -> tuple[int, Tick]:
        """Move the events to ``unpacked``. Returns how many there were, and the clock after the last of them."""
        fresh: list[bytes] = []
        events, self.events, now = self.events, fresh, self._clock.now
        if events:
            self._ids.unpack(b"".join(events), len(events), self.unpacked)
        return len(events), now

    def choose_packer(self) -> None:
        """For the kinds of ids and times so far. The buffer must be shut and empty."""
        textual, scale = self._ids.textual, self._clock.scale
        if scale is not None:
            self.tick_type = None if scale.dates else float if scale.floats else int
        if textual is not None:
            self.id_type, self.pack = str if textual else int, PACKERS[textual, scale is not None and scale.floats]
