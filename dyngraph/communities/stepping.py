"""How a tracker moves through time: it hands events to its kernels, lets edges expire, and closes windows."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._cores_kernels import new_cores
from dyngraph.communities._occasion_kernels import CLOSE, GLANCE, UNSETTLED
from dyngraph.communities._query_kernels import needed_nodes
from dyngraph.communities.clock import Scale, Tick, TimeRules
from dyngraph.communities.present import Present, exclusive
from dyngraph.communities.recorder import Recorder
from dyngraph.communities.snapshot import Snapshot, Span
from dyngraph.errors import InputError
from dyngraph.events.batch import Batch, Times
from dyngraph.graph._live_kernels import new_graph, set_time
from dyngraph.graph._turn_kernels import EXPIRIES_PER_CALL, Events, first_from, new_events
from dyngraph.graph.ids import NodeIds
from dyngraph.graph.waiting import PACKERS, Packer
from dyngraph.jit import entry
from dyngraph.threads import LARGE_GRAPH, LockAfter, interruptibly

CHUNK = 1 << 15  # events per call into the kernels; between calls, ids are recycled
_NO_SLOTS = np.zeros(0, np.int32)


def events_of(u: NDArray[np.int32], v: NDArray[np.int32], times: NDArray[np.int64], ops: NDArray[np.int8]) -> Events:
    return entry(new_events)(*map(np.ascontiguousarray, (u, v, times, ops)))


class Stepper(Present):
    """A subclass sets ``_apply(n_nodes, events, start, stop, until, settle)``, its rule's kernel.

    That applies some of the events, kills the edges due by ``until``, and perhaps settles the cores for an occasion.
    It returns the next event to apply, the number of edges that expired, the number that live, and the time of the
    oldest. It stops short, with nothing settled, only if ``EXPIRIES_PER_CALL`` expired.
    """

    _apply: Callable[[int, Events, int, int, int, int], tuple[int, int, int, int]]
    _few_changes: ClassVar[int] = 1024  # closing a window after no more than this many is quick, in any graph

    def __init__(self, rules: TimeRules, merge_overlap: float) -> None:
        self._lock, self._rules = threading.RLock(), rules
        self._ids, self._graph, self._cores = NodeIds(), new_graph(), new_cores()
        self._recorder = Recorder(self._ids, self._graph, self._cores, merge_overlap)

        self._scale: Scale | None = None
        self._now: Tick = -math.inf
        self._start: Tick = -math.inf  # of the open window
        self._end: Tick = math.inf
        self._is_eventful = False  # the open window is owed a snapshot
        self._n_changes = self._n_changes_settled = self._n_changes_closed = 0  # events and expiries
        self._n_intakes = 0  # of events, in any number
        self._is_large = False

        # Single events wait here, packed, until a close or a query needs them.
        self._waiting: list[bytes] = []
        self._unpacked = events_of(_NO_SLOTS, _NO_SLOTS, np.zeros(0, np.int64), np.zeros(0, np.int8))
        self._pack: Packer = PACKERS[False, False]
        self._id_type: type | None = None  # ids and times of these types can be packed as they are
        self._tick_type: type | None = None
        self._horizon: Tick = -math.inf  # an event before this tick needs no more than to wait

    def _at_length(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """After Ctrl-C the work runs to its end behind the scenes, and the next call waits for that."""
        if not self._is_large:
            return work(*arguments)
        return interruptibly(lambda: work(*arguments), lambda wait: setattr(self, "_lock", LockAfter(wait, self._lock)))

    def _unpack(self) -> int:
        """Turn the events that wait into ``_unpacked``, and return how many."""
        waiting = self._waiting
        if waiting:
            self._recycle_ids()
            self._ids.unpack(b"".join(waiting), len(waiting), self._unpacked)
            self._waiting, self._n_intakes = [], self._n_intakes + 1
        return len(waiting)

    def _flush(self, settle: int = UNSETTLED) -> None:
        with self._lock:
            if self._waiting or settle:
                self._run_until(self._now, self._unpacked, 0, self._unpack(), settle)

    def _run_until(self, tick: Tick, events: Events, start: int, stop: int, settle: int) -> Tick:
        """Under the lock, apply some events and let time pass. Returns when the next edge expires."""
        self._now, scale = tick, self._scale if self._rules.ttl else None
        until, n_expired = scale.bits_of(tick) if scale else 0, EXPIRIES_PER_CALL
        self._is_eventful |= stop > start
        while n_expired == EXPIRIES_PER_CALL:
            step = self._ids.n_slots, events, start, stop, until, settle
            is_long = self._is_large and self._may_take_long(stop - start, settle)
            reached, n_expired, n_edges, oldest = self._at_length(self._apply, *step) if is_long else self._apply(*step)
            if n_expired or reached > start:
                self._n_changes += n_expired + reached - start
                self._is_eventful, self._is_large, start = True, n_edges > LARGE_GRAPH, reached
        if settle:
            self._n_changes_settled = self._n_changes
        return scale.expiry(oldest) if scale and n_edges else math.inf

    def _may_take_long(self, n_events: int, occasion: int) -> bool:
        if occasion > GLANCE:
            return self._n_changes + n_events - self._n_changes_closed > self._few_changes
        unsettled = self._n_changes - self._n_changes_settled if occasion == GLANCE else 0
        return unsettled + n_events > Stepper._few_changes

    def _record(self, occasion: int, end: Tick, partial: bool) -> Snapshot:
        scale, take = self._scale, self._recorder.take
        span: Span = (self._start, end, partial) if scale else (None, None, partial)
        if scale and scale.dates:
            span = scale.time(self._start), scale.time(end), partial
        is_long = self._is_large and self._may_take_long(0, CLOSE)
        if occasion == CLOSE:
            self._n_changes_closed, self._is_eventful = self._n_changes, False
        return self._at_length(take, occasion, span) if is_long else take(occasion, span)

    def _close_window(self, tick: Tick, events: Events, start: int, stop: int) -> Snapshot | None:
        """The given events are the open window's last, and the next is at ``tick``."""
        scale, end = self._scale, self._end
        assert scale is not None
        with self._lock:
            next_expiry = self._run_until(scale.just_before(end), events, start, stop, CLOSE)
            snapshot = self._record(CLOSE, end, False) if self._is_eventful else None
        # Skip the windows in which nothing happens. The clock is then at the start of the next that matters.
        now, end = scale.window_around(tick if tick < next_expiry else next_expiry)
        self._now, self._start, self._end, self._horizon = now, now, end, end if end < scale.limit else scale.limit
        return snapshot

    def _close_windows_before(self, tick: Tick) -> Iterator[Snapshot]:
        while tick >= self._end:
            with self._lock:
                snapshot = self._close_window(tick, self._unpacked, 0, self._unpack())
            if snapshot:
                yield snapshot

    @exclusive
    def _take_now(self, occasion: int) -> Snapshot:
        self._flush(occasion)
        return self._record(occasion, self._now, occasion == GLANCE or self._rules.window is not None)

    def _recycle_ids(self) -> None:
        if self._ids.has_doubled:
            self._at_length(lambda: self._ids.keep_only(needed_nodes(self._graph, self._cores, self._ids.n_slots)))

    @exclusive
    def _slots(self, *columns: Any) -> list[NDArray[np.int32]]:
        self._recycle_ids()
        return [self._ids.slots(column) for column in columns]

    def _check(self, batches: Iterable[Batch]) -> tuple[bool | None, Scale | None]:
        """Raise for anything wrong in these batches. Returns the kind of ids and the scale that they would leave."""
        textual, scale, now = self._ids.textual, self._scale, self._now
        for batch in filter(len, batches):
            textual = self._ids.check(batch.u, textual)
            if batch.times is not None:
                scale, now = self._rules.admit(batch.times, scale, now), batch.times.ticks[-1].item()
            elif self._rules.need_times:
                raise InputError("events need a time (column 't') when there is a ttl or a window")
        return textual, scale

    @exclusive
    def _adopt(self, scale: Scale, times: Times) -> NDArray[Any]:
        """Start the clock, or go from whole to fractional times, if that is due. Returns the times as ticks."""
        ticks = times.ticks.astype(np.float64, copy=False) if scale.floats else times.ticks
        if scale is not self._scale:
            if scale.ttl is not None:
                seen = set_time(self._graph, scale.bits_of(scale.ttl), scale.floats)["seen"]
                seen[:] = scale.bits(ticks[:1] if self._scale is None else seen)
            if self._scale is None:
                self._now = ticks[0].item()
                self._start, self._end = scale.window_around(self._now)
            self._scale, self._horizon = scale, min(self._end, scale.limit)
        self._choose_packer()
        return ticks

    def _choose_packer(self) -> None:
        textual, scale = self._ids.textual, self._scale
        if textual is not None:
            self._id_type, self._pack = str if textual else int, PACKERS[textual, scale is not None and scale.floats]
        if scale is not None:
            self._tick_type = None if scale.dates else float if scale.floats else int

    def _take_batch(self, batch: Batch) -> Iterator[Snapshot]:
        textual, scale = self._check([batch])
        self._flush()
        self._ids.textual = textual
        self._choose_packer()
        if len(batch) == 0:
            return
        self._n_intakes += 1
        ticks = None if batch.times is None or scale is None else self._adopt(scale, batch.times)
        for first in range(0, len(batch), CHUNK):
            chunk = slice(first, first + CHUNK)
            u, v = self._slots(batch.u[chunk], batch.v[chunk])
            bits = np.zeros(len(u), np.int64) if ticks is None else ticks[chunk].view(np.int64)
            events, start, last = events_of(u, v, bits, batch.ops[chunk]), 0, self._now
            if ticks is not None:
                last = (times := ticks[chunk]).item(-1)
            while scale and last >= self._end:
                stop = entry(first_from)(events, start, scale.bits_of(self._end), scale.floats)
                snapshot, start = self._close_window(times.item(stop), events, start, stop), stop
                if snapshot:
                    now, n_intakes = self._now, self._n_intakes
                    yield snapshot
                    if self._now != now or self._n_intakes != n_intakes or self._waiting:
                        raise RuntimeError("the tracker was given events or time while its run() was under way")
            with self._lock:
                self._run_until(last, events, start, len(u), UNSETTLED)
