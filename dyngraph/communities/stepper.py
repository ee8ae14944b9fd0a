"""A tracker's state, and the steps by which events and time reach its kernels. ``Tracker`` adds the public methods.

Whatever reaches a kernel holds the lock, since kernels run without the GIL. The lock is never held while a caller's
code runs, so ``feed`` lets go of it at each snapshot and while it reads its input.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities import _query_kernels as queries
from dyngraph.communities._cores_kernels import new_cores
from dyngraph.communities._reason_kernels import CLOSE, NO_UPDATE, PREVIEW, QUERY, UpdateReason
from dyngraph.communities.buffer import SHUT, EventBuffer, Offer
from dyngraph.communities.clock import Clock
from dyngraph.communities.describer import Describer
from dyngraph.communities.logs import Traits
from dyngraph.communities.precompiling import compile_shared_kernels_elsewhere
from dyngraph.communities.recorder import Recorder
from dyngraph.communities.rule import FEW_CHANGES, Rule
from dyngraph.communities.scale import Scale
from dyngraph.communities.snapshot import Snapshot, Span
from dyngraph.communities.time_rules import TimeRules
from dyngraph.communities.weighing import Weigher
from dyngraph.communities.windows import Tick
from dyngraph.errors import InputError, option
from dyngraph.events import tables
from dyngraph.events.batch import ADD, Batch, Times
from dyngraph.events.columns import ColumnSpec
from dyngraph.events.format import EventFormat
from dyngraph.events.graphs import has_weights, simple_edges
from dyngraph.graph._live_kernels import NEVER, counters, forget_events, keep_ages, new_graph, set_time
from dyngraph.graph._turn_kernels import (
    EXPIRIES_PER_CALL,
    NO_END,
    Events,
    first_from,
    new_events,
    set_own_times,
    set_weights,
)
from dyngraph.graph.ids import NodeId, NodeIds
from dyngraph.graph.waiting import MOST_WAITING
from dyngraph.jit import entry
from dyngraph.threads import LARGE_GRAPH, interruptibly

CHUNK = 1 << 15  # events per call into the kernels; between calls, ids are recycled
# A batch or a single row, and the range of its events that were taken but not applied.
type Queued = tuple[Any, int, int]


class Stepper:
    """Its names are private to users, since a tracker inherits them, but the modules of this package share them."""

    method: ClassVar[str]

    def __init__(self, rule: Rule, time_rules: TimeRules, weighted: bool, min_weight: float | None) -> None:
        compile_shared_kernels_elsewhere()
        self._rule, self._clock, self._lock = rule, Clock(time_rules), threading.RLock()
        self._ids, self._graph, self._cores = NodeIds(), new_graph(), new_cores()
        self._weigher = Weigher(rule, self._graph, time_rules, min_weight) if weighted else None
        self._weighing = {"weighted": weighted, "min_weight": min_weight and float(min_weight)}
        self._clock.has_ages |= weighted
        self._pairs = self._weigher.pairs if self._weigher else self._graph  # the graph that the events reach
        self._traits = Traits(None, rule.has_strengths)
        self._buffer = EventBuffer(self._clock, self._ids, weighted)
        self._recorder = Recorder(self._ids, self._graph, self._cores, time_rules.remember is not None)
        self._queued: Queued | None = None  # while ``feed`` waits at a snapshot, or was left there
        self._undelivered: list[Snapshot] = []
        self._unfinished: Callable[[], object] | None = None  # waits for the work that Ctrl-C left running
        self._is_eventful = False  # the open window is owed a snapshot
        self._is_large = False  # its kernels may run for long enough to delay Ctrl-C
        # The number of events and expiries so far, and what it was when the cores were last updated, when a window
        # last closed, and when the cores' size was last checked.
        self._n_changes = self._n_changes_updated = self._n_changes_closed = self._n_changes_sized = 0
        self._describer: Describer | None = None  # made when features are first asked for
        self._usual_format = self._format(None)
        rule.attach(self._ids, self._graph, self._cores)
        self._apply_step = (self._weigher or rule).apply
        set_time(self._pairs, int(time_rules.ttl is not None), False)  # any ttl serves until the clock starts

    # Reading the present state

    def _settings(self) -> dict[str, Any]:
        return self._clock.rules.settings | self._weighing | self._rule.settings

    def _find(self, node: NodeId) -> int:
        """A node's slot in the present graph. Slot 0, which has no edges, stands for the unknown."""
        ids = self._ids
        if not ids.accepts(node):
            ids.check(tables.batch_of([node], [node]).u, ids.textual)
        return 0 if ids.textual is None else ids.find(node)

    def _live_cores(self) -> NDArray[Any]:
        with self._lock:
            self._flush(QUERY)
            return queries.live_cores(self._cores)

    def _counters(self) -> tuple[int, ...]:
        with self._lock:
            if self._buffer.events or self._unfinished:
                self._flush(NO_UPDATE)
            return entry(counters)(self._graph)

    def _applied_counts(self) -> dict[str, int]:
        """The fields of ``Counts``, less the events that are queued."""
        _, n_edges, _, births, *_ = self._counters()
        *_, n_events, _, self_loops, absent_removals = entry(counters)(self._pairs)
        counts = {"events": n_events, "births": births, "deaths": births - n_edges}
        return counts | {"self_loops": self_loops, "absent_removals": absent_removals}

    # From input to steps. A step ends when a window closes, and runs under the lock.

    def _format(self, columns: ColumnSpec | None) -> EventFormat:
        settings = self._clock.rules.settings
        zone, is_weighted = settings["timezone"], self._weigher is not None
        return EventFormat.given(columns, time_unit=settings["time_unit"], timezone=zone, weight=is_weighted)

    def _take_event(self, *row: Any) -> list[Snapshot]:
        return [] if (offer := self._buffer.offer(*row)) is None else self._take_offer(row, offer)

    def _take_offer(self, row: Sequence[Any], offer: Offer) -> list[Snapshot]:
        with self._lock:
            self._undelivered.extend(self._event_steps(row, offer, False))
            return self._deliver()

    def _apply_all(self, batches: list[Batch]) -> None:
        """Apply what is queued and then these, or nothing. Their snapshots are safe if a later call is rejected."""
        with self._lock:
            self._shut()
            if len(batches := self._queued_batches() + batches) > 1:
                self._check(batches)
            self._queued = None
            for batch in batches:
                self._undelivered.extend(self._batch_steps(batch, False))

    def _deliver(self) -> list[Snapshot]:
        snapshots, self._undelivered = self._undelivered, []
        return snapshots

    def _one_by_one(self, steps: Iterator[Snapshot]) -> Iterator[Snapshot]:
        """Between steps the lock is free, and the events that they have taken stay queued."""
        queued = None
        while True:
            with self._lock:
                if queued and self._queued is not queued:
                    raise RuntimeError("the tracker was given events or time while its run() was under way")
                if self._unfinished:
                    self._shut()
                snapshot, queued = next(steps, None), self._queued
            if snapshot is None:
                return
            yield snapshot

    def _left_over(self) -> Iterator[Snapshot]:
        """The snapshots that an earlier call did not deliver, and those of the events that it left queued."""
        while self._undelivered:
            yield self._undelivered.pop(0)
        yield from self._queued_steps()

    def _queued_steps(self) -> Iterator[Snapshot]:
        for batch in self._queued_batches():
            self._queued = None
            yield from self._batch_steps(batch, True)

    def _queued_batches(self) -> list[Batch]:
        if self._queued is None:
            return []
        piece, start, stop = self._queued
        batch = piece if isinstance(piece, Batch) else tables.batch_of_rows([piece])
        part = batch[start:stop]
        assert part.times is not None
        return [replace(part, times=replace(part.times, ticks=part.times.ticks.copy()))]

    def _event_steps(self, row: Sequence[Any], offer: Offer, queues: bool) -> Iterator[Snapshot]:
        """For an event that the buffer did not take. Unless it is plainly valid, it gets the checks of a batch."""
        (pack, tick, packed), buffer, clock = offer, self._buffer, self._clock
        self._shut()
        if not (packed and pack is buffer.pack and clock.now <= tick < clock.limit) or self._queued:
            yield from self._batch_steps(tables.batch_of_rows([row]), False)
            return
        self._check_size((row, 0, 1) if queues else None)
        while tick >= clock.end:
            if snapshot := self._close_window(tick, buffer.unpacked, 0, self._unpack()[0]):
                self._queued = row, 0, 1
                yield snapshot
                self._queued = None
        if len(buffer.events) >= MOST_WAITING:
            self._flush(NO_UPDATE)
        buffer.join(tick, packed)

    def _batch_steps(self, batch: Batch, queues_rest: bool) -> Iterator[Snapshot]:
        self._shut()
        if self._queued:
            self._check([*self._queued_batches(), batch])
            yield from self._queued_steps()
        textual, scale, _ = self._check([batch])
        clock, ticks = self._clock, self._begin(batch, textual, scale)
        for first in range(0, len(batch), CHUNK):
            chunk = slice(first, first + CHUNK)
            self._check_size((batch, first, len(batch)) if queues_rest else None)
            events, start, last = self._events_in(batch, ticks, chunk), 0, clock.now
            if ticks is not None:
                last = (times := ticks[chunk]).item(-1)
            while scale and last >= clock.end:
                stop = entry(first_from)(events, start, scale.bits_of(clock.end), scale.floats)
                snapshot, start = self._close_window(times.item(stop), events, start, stop), stop
                if snapshot:
                    self._queued = batch, first + stop, len(batch) if queues_rest else first + stop + 1
                    yield snapshot
                    self._queued = None
            clock.now = last
            self._apply(last, events, start, min(CHUNK, len(batch) - first), NO_UPDATE)

    def _begin(self, batch: Batch, textual: bool | None, scale: Scale | None) -> NDArray[Any] | None:
        """Take on the kinds of ids and times that ``_check`` found in a batch. Returns its ticks, if it has times."""
        if self._buffer.events:
            self._flush(NO_UPDATE)
        self._ids.textual = textual
        self._buffer.choose_packer()
        return self._adopt(scale, batch.times) if batch.times and scale and len(batch) else None

    def _events_in(self, batch: Batch, ticks: NDArray[Any] | None, chunk: slice) -> Events:
        """A part of a batch as kernels take it. Events with no times are at the clock's."""
        self._recycle_ids()
        u, v, scale = self._ids.slots(batch.u[chunk]), self._ids.slots(batch.v[chunk]), self._clock.scale
        if ticks is None:
            bits = np.full(len(u), scale.bits_of(self._clock.now) if scale else 0, np.int64)
        else:
            bits = ticks[chunk].view(np.int64)
        events = _events_of(u, v, bits, batch.ops[chunk])
        if scale and (batch.seen is not None or batch.ends is not None):
            set_own_times(events, *_own_times(batch[chunk], scale, bits))
        if self._weigher and batch.weights is not None:
            entry(set_weights)(events, np.ascontiguousarray(batch.weights[chunk]))
        return events

    def _check(self, batches: Iterable[Batch]) -> tuple[bool | None, Scale | None, Tick]:
        """Raise for anything wrong in these batches. Returns the kind of ids, scale and clock that they would leave."""
        rules, textual, scale, now = self._clock.rules, self._ids.textual, self._clock.scale, self._clock.now
        for batch in filter(len, batches):
            textual = self._ids.check(batch.u, textual)
            rules.check_suits(batch)
            if self._weigher and batch.weight_error:
                raise InputError(batch.weight_error)
            if times := batch.times:
                scale = rules.admit(times, scale, now)
                now = scale.ticks(Times(times.ticks[-1:], times.dates, times.zone)).item()
            elif rules.need_times:
                name = next(iter(rules.durations))
                raise InputError(f"events need a time (column 't') with {option(name, rules.settings[name])}")
        return textual, scale, now

    def _check_size(self, taken: Queued | None) -> None:
        """Come before applying more events. If it refuses, those that the caller cannot give again stay queued."""
        if self._n_changes - self._n_changes_sized > FEW_CHANGES:
            self._queued = taken
            self._rule.check_size()
            self._queued, self._n_changes_sized = None, self._n_changes

    def _keep_ages(self) -> None:
        """Know when each edge was last seen even with no ttl, as late events and those with their own ends need."""
        with self._lock:
            self._flush(NO_UPDATE)
            clock, scale = self._clock, self._clock.scale
            if scale is not None:
                set_time(self._pairs, scale.bits_of(scale.ttl or 0), scale.floats)
            keep_ages(self._pairs, scale.bits_of(clock.now) if scale else 0)
            clock.has_ages = True

    def _adopt(self, scale: Scale, times: Times) -> NDArray[Any]:
        """Start the clock, or go from whole to fractional times, if that is due. Returns the times as ticks."""
        ticks, clock = scale.ticks(times), self._clock
        if scale is not clock.scale:
            self._flush(NO_UPDATE)
            if clock.has_ages:
                ages, deadlines = set_time(self._pairs, scale.bits_of(scale.ttl or 0), scale.floats)
                ages["seen"] = scale.bits(ticks[:1] if clock.scale is None else ages["seen"])
                deadlines["due"] = scale.bits(np.where(deadlines["due"] == NEVER, np.inf, deadlines["due"]))
            if self._weigher:
                self._weigher.set_scale(scale, clock.now if clock.scale else ticks[0].item(), clock.scale is None)
            clock.set_scale(scale, ticks[0].item())
            self._buffer.choose_packer()
        return ticks

    def _add_starting_edges(self, graph: Any) -> None:
        nodes, codes, weights = simple_edges(graph, "weight" if self._weigher and has_weights(graph) else None)
        if len(codes):
            self._ids.textual = self._ids.check(nodes, None)
            self._buffer.choose_packer()
            slots = self._ids.slots(nodes)
            for rows in np.array_split(np.arange(len(codes)), len(codes) // CHUNK + 1):
                self._check_size(None)
                u, v = (slots[places] for places in np.divmod(codes[rows], len(nodes)))
                events = _events_of(u, v, 0 * rows, np.full(len(rows), ADD, np.int8))
                if weights is not None:
                    entry(set_weights)(events, weights[rows])
                self._apply(self._clock.now, events, 0, len(rows), NO_UPDATE)
            forget_events(self._pairs)

    # Calling the kernels, under the lock

    def _shut(self) -> None:
        """Come before any change of the clock: stop events that take no lock, and wait for work left by Ctrl-C."""
        self._buffer.horizon = SHUT
        if self._unfinished:
            self._unfinished()
            self._unfinished = None

    def _at_length(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Do what may take long, and still hear Ctrl-C. The work then runs on, and the next call waits for it."""
        if not self._is_large:
            return work(*arguments)
        return interruptibly(lambda: work(*arguments), lambda wait: setattr(self, "_unfinished", wait))

    def _recycle_ids(self) -> None:
        if (ids := self._ids).has_doubled:
            self._at_length(lambda: ids.keep_only(self._needed_nodes()))

    def _needed_nodes(self) -> NDArray[np.uint8]:
        needed = queries.needed_nodes(self._pairs, self._cores, self._ids.n_slots)
        self._rule.mark_needed(needed)
        if memory := self._recorder.memory:
            memory.mark_needed(needed)
        return needed

    def _unpack(self) -> tuple[int, Tick]:
        if self._ids.has_doubled and self._buffer.events:  # with none, a waiting ``feed`` may still need its slots
            self._recycle_ids()
        return self._buffer.unpack()

    def _flush(self, reason: UpdateReason) -> None:
        """Apply the events in the buffer, and make room in the graph for every node that has a slot."""
        if self._unfinished:
            self._shut()
        n_events, now = self._unpack()
        self._apply(now, self._buffer.unpacked, 0, n_events, reason)

    def _apply(self, tick: Tick, events: Events, start: int, stop: int, reason: UpdateReason) -> Tick:
        """Apply some events, and kill the edges that are due by the tick. Returns when the next one expires."""
        scale, apply = self._clock.scale if self._clock.has_ages else None, self._apply_step
        until, n_expired = scale.bits_of(tick) if scale else 0, EXPIRIES_PER_CALL
        self._is_eventful |= stop > start
        while n_expired == EXPIRIES_PER_CALL:
            step = self._ids.n_slots, events, start, stop, until, reason
            is_long = self._is_large and self._may_take_long(stop - start, reason)
            reached, n_expired, n_edges, due = self._at_length(apply, *step) if is_long else apply(*step)
            if n_expired or reached > start:
                self._n_changes += n_expired + reached - start
                self._is_eventful, self._is_large, start = True, n_edges > LARGE_GRAPH, reached
        if reason:
            self._n_changes_updated = self._n_changes
        return scale.due(due) if scale else math.inf

    def _may_take_long(self, n_events: int, reason: UpdateReason) -> bool:
        if reason > QUERY:
            return self._n_changes + n_events - self._n_changes_closed > self._rule.few_changes
        return n_events + (self._n_changes - self._n_changes_updated if reason == QUERY else 0) > FEW_CHANGES

    def _record(self, reason: UpdateReason, end: Tick, partial: bool) -> Snapshot:
        scale, start, take = self._clock.scale, self._clock.start, self._recorder.take
        span: Span = (start, end, partial) if scale else (None, None, partial)
        if scale and scale.dates:
            span = scale.time(start), scale.time(end), partial
        is_long = self._is_large and self._may_take_long(0, CLOSE)
        if reason is CLOSE:
            self._n_changes_closed, self._is_eventful = self._n_changes, False
        closes_at = self._clock.end if reason is PREVIEW and partial else end
        taking = reason, span, self._traits_at(end), closes_at if scale else 0.0, scale.remember if scale else 1.0
        return self._at_length(take, *taking) if is_long else take(*taking)

    def _traits_at(self, tick: Tick) -> Traits:
        if not self._weigher:
            return self._traits
        return self._traits._replace(weight_factor=self._weigher.decay_until(self._clock.scale, tick))

    def _take_now(self, reason: UpdateReason) -> Snapshot:
        self._shut()
        self._flush(reason)
        return self._record(reason, self._clock.now, reason is QUERY or self._clock.rules.window is not None)

    def _close_window(self, tick: Tick, events: Events, start: int, stop: int) -> Snapshot | None:
        """The given events are the open window's last, and the next is at ``tick``."""
        clock, scale = self._clock, self._clock.scale
        assert scale is not None
        assert scale.windows is not None
        clock.now = scale.just_before(clock.end)
        next_expiry = self._apply(clock.now, events, start, stop, CLOSE)
        snapshot = self._record(CLOSE, clock.end, False) if self._is_eventful else None
        # Skip the windows in which nothing happens. The clock is then at the start of the next that matters.
        now, end = scale.windows.around(tick if tick < next_expiry else next_expiry)
        clock.now, clock.start, clock.end = now, now, end
        return snapshot


def _events_of(u: NDArray[np.int32], v: NDArray[np.int32], times: NDArray[np.int64], ops: NDArray[np.int8]) -> Events:
    return entry(new_events)(*map(np.ascontiguousarray, (u, v, times, ops)))


def _own_times(batch: Batch, scale: Scale, bits: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """When each event happened and when it ends, as kernels take them."""
    return [
        np.array(default) if column is None else np.where(column.is_valid(), scale.bits(column.fill_null(0)), default)
        for column, default in ((batch.seen, bits), (batch.ends, np.full(len(bits), NO_END)))
    ]
