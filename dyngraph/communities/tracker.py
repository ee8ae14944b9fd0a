"""What every community tracker shares: taking events, keeping the clock, closing windows, answering queries."""

import math
import threading
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities import _query_kernels as queries
from dyngraph.communities._cores_kernels import new_cores
from dyngraph.communities._occasion_kernels import CLOSE, GLANCE, PREVIEW, UNSETTLED
from dyngraph.communities.clock import Scale, Tick, Time, TimeLike, TimeRules
from dyngraph.communities.present import Present, exclusive
from dyngraph.communities.recorder import Recorder
from dyngraph.communities.snapshot import Snapshot
from dyngraph.errors import InputError
from dyngraph.events import intake
from dyngraph.events.batch import ADD, OP_SPELLINGS, REMOVE, Batch, Times
from dyngraph.events.durations import DurationLike
from dyngraph.events.ids import NodeId, NodeIds
from dyngraph.graph._live_kernels import counters, new_graph, set_time
from dyngraph.graph._turn_kernels import EXPIRIES_PER_CALL
from dyngraph.jit import read_only

if TYPE_CHECKING:
    from dyngraph.io import PathLike
    from dyngraph.io.archive import Archive

CHUNK = 1 << 15  # events per call into the kernels; between calls, ids are recycled and Ctrl-C is heard
_MOST_PENDING = 4 * 4096  # few enough to stay in the processor's cache
_OPS: dict[Any, int] = {ADD: ADD, REMOVE: REMOVE, **OP_SPELLINGS}


class Slotted(NamedTuple):
    """Events as kernels take them."""

    u: NDArray[np.int32]
    v: NDArray[np.int32]
    times: NDArray[np.int64]
    ops: NDArray[np.int8]

    @classmethod
    def of(cls, u: NDArray[np.int32], v: NDArray[np.int32], times: NDArray[np.int64], ops: Any) -> "Slotted":
        return cls(u, v, read_only(times), read_only(np.asarray(ops, np.int8)))


_NO_EVENTS = Slotted.of(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int64), [])


class Counts(NamedTuple):
    """What a tracker has been through. Self-loops and removals of absent edges change nothing but the clock."""

    events: int
    births: int
    deaths: int
    self_loops: int
    absent_removals: int


class Tracker(Present):
    """The interface of a community tracker. A subclass supplies the rule that keeps the cores up to date.

    Parameters
    ----------
    ttl
        An edge last seen at ``s`` is alive on ``[s, s + ttl)``. By default edges live until removed.
    window
        A snapshot is returned for each ``[origin + k * window, origin + (k + 1) * window)`` in which an event came
        or an edge expired. Both durations are numbers, timedeltas or text such as ``"7d"``.
    origin
        Where a window begins. By default 0, so that days begin at midnight UTC.
    time_unit
        What plain-number times count, for durations with a unit: ``"s"`` (the default), ``"ms"``, ``"us"``, ...
    merge_overlap
        For TILES. At each close, merge a core into a larger one that holds at least this share of it.
    graph
        Edges to start from: a snapshot, a networkx graph, an edge table or pairs. They count as seen at the first time.

    Notes
    -----
    A call that raises ``InputError`` for an event or a batch has changed nothing by it.
    A tracker is for one thread at a time; its snapshots can go anywhere.
    """

    method: ClassVar[str]

    def __init__(
        self,
        *,
        ttl: DurationLike | None = None,
        window: DurationLike | None = None,
        origin: TimeLike | str | None = None,
        time_unit: str | None = None,
        merge_overlap: float = 1.0,
        graph: Any = None,
    ) -> None:
        if not 0 < merge_overlap <= 1:
            raise InputError(f"merge_overlap is {merge_overlap!r}, but must be a share above 0 and at most 1")
        self._lock = threading.RLock()
        self._rules = TimeRules(ttl, window, origin, time_unit)
        self._settings = self._rules.settings.copy()
        self._ids, self._graph, self._cores = NodeIds(), new_graph(), new_cores()
        self._recorder = Recorder(self._ids, self._graph, self._cores, merge_overlap)
        self._set_up_rule()

        self._scale: Scale | None = None
        self._now: Tick = -math.inf
        self._start: Tick = -math.inf  # of the open window
        self._end: Tick = math.inf
        self._is_eventful = False  # the open window is owed a snapshot
        self._undelivered: list[Snapshot] = []
        self._n_events = 0

        # Single events wait here, four items each, until a close or a query needs them.
        self._pending: list[Any] = []
        cells: list[Any] = [np.zeros(1, kind) for kind in (np.int32, np.int32, np.int64, np.int8)]
        self._one_event, self._one_event_cells = Slotted.of(*cells), [array.data for array in cells]
        self._tick_type: type | None = None  # times of this type are ticks as they are
        self._horizon: Tick = -math.inf  # an event before this tick needs no more than to join them

        if graph is not None:
            self._start_from(graph)

    @abstractmethod
    def _set_up_rule(self) -> None: ...

    @abstractmethod
    def _apply(self, events: Slotted, start: int, stop: int, until: int, settle: int) -> tuple[int, int, int, int]:
        """Apply some of the events, kill the edges due by ``until``, and perhaps ``settle`` the cores for an occasion.

        Returns the next event to apply, the number of edges that expired, the number that live, and the time of the
        oldest. It stops short, with nothing settled, only if ``EXPIRIES_PER_CALL`` expired.
        """

    def _save_rule(self, archive: "Archive", slots: NDArray[np.int64]) -> None:
        """Add whatever the rule needs beyond the graph and the cores. ``slots`` are those of the archive's nodes."""

    def _restore_rule(self, archive: "Archive") -> None:
        """The graph and the cores are in place, and the archive's nodes have the slots from 1."""

    def add_edge(self, u: NodeId, v: NodeId, t: TimeLike | None = None) -> list[Snapshot]:
        """Give birth to an edge, or refresh it. Returns the snapshots of the windows that ended before ``t``."""
        return self._take_event(u, v, t, ADD)

    def remove_edge(self, u: NodeId, v: NodeId, t: TimeLike | None = None) -> list[Snapshot]:
        """Kill an edge, whatever its weight. Returns the snapshots of the windows that ended before ``t``."""
        return self._take_event(u, v, t, REMOVE)

    def update(self, events: Any) -> list[Snapshot]:
        """Apply events in time order, all or none. Returns the snapshots of the windows that they closed.

        ``events`` is a table or dict of arrays with columns ``u``, ``v``, ``t`` and perhaps ``op``; an iterable of
        such tuples, or of batches; or an ``EventStream``. A lazy iterable of batches is all or none batch by batch.
        """
        batches: Iterable[Batch] = intake.batches(events)
        if isinstance(events, Sequence):
            batches = list(batches)
            self._check(batches)
        for batch in batches:
            for snapshot in self._take_batch(batch):
                self._undelivered.append(snapshot)  # safe there if a later batch is rejected
        return self._deliver()

    def advance(self, t: TimeLike) -> list[Snapshot]:
        """Let time pass with no event. Returns the snapshots of the windows that ended."""
        tick = self._tick(t)
        if t is None or self._scale is None or not self._now <= tick < self._scale.limit:
            times = Times.of([t])
            scale = self._rules.admit(times, self._scale, self._now)
            self._flush()
            tick = self._adopt(scale, times)[0].item()
        self._flush()
        self._undelivered.extend(self._close_windows_before(tick))
        self._now = tick
        self._run_until(tick)
        return self._deliver()

    def run(self, events: Any) -> Iterator[Snapshot]:
        """Go through events of any number, yielding each window as it closes, and last the one left open.

        That last snapshot is what closing the window would give, but the window stays open for further events.
        With no ``window``, the one snapshot is a real close, as by ``observe``.
        """
        yield from self.feed(events)
        if self._is_eventful:
            yield self.observe() if self._rules.window is None else self._take_now(PREVIEW)

    def feed(self, events: Any) -> Iterator[Snapshot]:
        """As ``run``, but only the windows that close."""
        yield from self._deliver()
        for piece in intake.pieces(events):
            if isinstance(piece, Batch):
                yield from self._take_batch(piece)
            elif closed := self._take_event(*piece):
                yield from closed

    def observe(self) -> Snapshot:
        """Close a window by hand, now. If windows have a length, the rest of this one is the next."""
        snapshot = self._take_now(CLOSE)
        self._start, self._is_eventful = self._now, False
        return snapshot

    def snapshot(self) -> Snapshot:
        """The present, frozen, with provisional ids. It closes nothing."""
        return self._take_now(GLANCE)

    def save(self, path: "PathLike") -> None:
        """Write the whole state, for ``dyngraph.load``. The file is replaced in one step, once it is on disk."""
        from dyngraph.communities.saving import archive_of

        if self._undelivered:
            raise InputError("snapshots from before a rejected batch are still to be taken; call update([]) first")
        archive_of(self).write(path)

    def __getstate__(self) -> tuple[bytes, dict[str, Any]]:
        from dyngraph.communities.saving import archive_of

        kept = {name: value for name, value in vars(self).items() if name == "_undelivered" or name[0] != "_"}
        return archive_of(self).to_bytes(), kept

    def __setstate__(self, state: tuple[bytes, dict[str, Any]]) -> None:
        from dyngraph.communities.saving import Archive, restored

        vars(restored(Archive.from_bytes(state[0], "the pickle"), "the pickle", self)).update(state[1])

    @property
    def settings(self) -> dict[str, Any]:
        """The parameters, as plain numbers and text that the constructor takes."""
        return dict(self._settings)

    @property
    def time(self) -> Time | None:
        """The clock: the latest time given, or None before the first."""
        return None if self._scale is None else self._scale.time(self._now)

    @property
    def tick(self) -> Tick | None:
        """The clock as a number: for datetimes, nanoseconds since 1970."""
        return None if self._scale is None else self._now

    @property
    @exclusive
    def counts(self) -> Counts:
        self._flush()
        _, n_edges, births, self_loops, absent_removals = counters(self._graph)
        return Counts(self._n_events, births, births - n_edges, self_loops, absent_removals)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name in ("ttl", "window") if (value := self._settings[name]))
        at = "" if self.time is None else f" at {self.time}"
        return f"<{type(self).__name__}({settings}){at}: {self.n_nodes:,} nodes, {self.n_edges:,} edges>"

    def _repr_html_(self) -> str:
        from dyngraph.report.notebook import snapshot_html

        return snapshot_html(repr(self)[1:-1], self.snapshot())

    def _tick(self, t: Any) -> Tick:
        if t is None:
            return math.nan if self._rules.need_times else self._now
        return math.nan if self._scale is None else self._scale.tick(t)

    def _take_event(self, u: Any, v: Any, t: Any = None, op: Any = ADD) -> list[Snapshot]:
        tick: Any = t if type(t) is self._tick_type else self._tick(t)
        if not (self._now <= tick and self._ids.accepts(u, v) and op in _OPS):
            return self.update(Batch.of_rows([(u, v, t, op)]))
        if tick >= self._horizon:
            if self._scale is None or tick >= self._scale.limit:
                return self.update(Batch.of_rows([(u, v, t, op)]))
            self._flush()
            self._undelivered.extend(self._close_windows_before(tick))
        self._now, self._is_eventful, pending = tick, True, self._pending
        pending += (u, v, tick, _OPS[op])
        if len(pending) >= _MOST_PENDING:
            self._flush()
        return self._deliver() if self._undelivered else []

    def _flush(self, settle: int = UNSETTLED) -> None:
        pending, events = self._pending, _NO_EVENTS
        if len(pending) == 4 and not self._ids.has_doubled:  # as between queries; arrays would cost the most
            self._pending, events, (us, vs, times, ops) = [], self._one_event, self._one_event_cells
            with self._lock:
                us[0], vs[0] = self._ids.slot(pending[0], True), self._ids.slot(pending[1], True)
            times[0], ops[0] = self._scale.bits_of(pending[2]) if self._scale and self._scale.ttl else 0, pending[3]
        elif pending:
            self._pending, (u, v) = [], self._slots(pending[0::4], pending[1::4])
            events = Slotted.of(u, v, self._bits(pending[2::4]), pending[3::4])
        if pending or settle:
            self._run_until(self._now, events, 0, len(pending) // 4, settle)

    def _run_until(
        self, tick: Tick, events: Slotted = _NO_EVENTS, start: int = 0, stop: int = 0, settle: int = UNSETTLED
    ) -> Tick:
        """Apply some events and let time pass. Returns when the next edge expires."""
        scale = self._scale if self._rules.ttl else None
        until, n_expired = scale.bits_of(tick) if scale else 0, EXPIRIES_PER_CALL
        while n_expired == EXPIRIES_PER_CALL:
            with self._lock:
                reached, n_expired, n_edges, oldest = self._apply(events, start, stop, until, settle)
            if n_expired or reached > start:
                self._is_eventful, self._n_events, start = True, self._n_events + reached - start, reached
        return scale.expiry(oldest) if scale and n_edges else math.inf

    def _bits(self, ticks: Any) -> NDArray[np.int64]:
        if self._scale is None or self._scale.ttl is None:  # the kernels then never look at them
            return np.zeros(len(ticks), np.int64)
        return self._scale.bits(ticks)

    @exclusive
    def _slots(self, *columns: Any) -> list[NDArray[np.int32]]:
        if self._ids.has_doubled:
            self._ids.keep_only(queries.needed_nodes(self._graph, self._cores, self._ids.n_slots))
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
            self._tick_type = None if scale.dates else float if scale.floats else int
        return ticks

    def _take_batch(self, batch: Batch) -> Iterator[Snapshot]:
        textual, scale = self._check([batch])
        self._flush()
        self._ids.textual = textual
        if len(batch) == 0:
            return
        ticks = None if batch.times is None or scale is None else self._adopt(scale, batch.times)
        if scale is None:
            self._horizon = 0  # above the clock's minus infinity, which events without a time take
        for first in range(0, len(batch), CHUNK):
            chunk = slice(first, first + CHUNK)
            u, v = self._slots(batch.u[chunk], batch.v[chunk])
            ops = batch.ops[chunk]
            events = Slotted.of(u, v, self._bits(ops if ticks is None else ticks[chunk]), ops)
            if ticks is None:
                self._run_until(self._now, events, 0, len(ops))
            else:
                yield from self._take_chunk(events, ticks[chunk])

    def _take_chunk(self, events: Slotted, ticks: NDArray[Any]) -> Iterator[Snapshot]:
        start, last = 0, ticks.item(-1)
        while last >= self._end:
            stop = int(ticks.searchsorted(self._end))
            yield from self._close_windows_before(ticks.item(stop), events, start, stop)
            start = stop
        self._now = last
        self._run_until(last, events, start, len(ticks))

    def _close_windows_before(
        self, tick: Tick, events: Slotted = _NO_EVENTS, first: int = 0, stop: int = 0
    ) -> Iterator[Snapshot]:
        """The given events are the open window's last."""
        while (scale := self._scale) and (end := self._end) <= tick:
            next_expiry = self._run_until(scale.just_before(end), events, first, stop, CLOSE)
            first, snapshot = stop, None
            if self._is_eventful:
                with self._lock:
                    snapshot = self._recorder.take(CLOSE, scale.time(self._start), scale.time(end), False)
            # Skip the windows in which nothing happens. The clock is then at the start of the next that matters.
            self._start, self._end = scale.window_around(min(tick, next_expiry))
            self._now, self._horizon, self._is_eventful = self._start, min(self._end, scale.limit), False
            if snapshot:
                before = self._progress()
                yield snapshot
                if self._progress() != before:
                    raise RuntimeError("the tracker was given events or time while its run() was under way")

    def _progress(self) -> tuple[Tick, int]:
        return self._now, self._n_events + len(self._pending)

    @exclusive
    def _take_now(self, occasion: int) -> Snapshot:
        self._flush(occasion)
        start = None if self._scale is None else self._scale.time(self._start)
        partial = occasion == GLANCE or self._rules.window is not None
        return self._recorder.take(occasion, start, self.time, partial)

    def _deliver(self) -> list[Snapshot]:
        snapshots, self._undelivered = self._undelivered, []
        return snapshots

    def _start_from(self, graph: Any) -> None:
        nodes, (codes,) = intake.canonical_edges([intake.edge_list(graph)])
        if len(codes):
            self._ids.textual = self._ids.check(nodes, None)
            set_time(self._graph, int(self._rules.ttl is not None), False)  # any ttl, until the clock starts
            (slots,) = self._slots(nodes)
            for chunk in np.array_split(codes, len(codes) // CHUNK + 1):
                ops = np.full(len(chunk), ADD, np.int8)
                events = Slotted.of(slots[chunk // len(nodes)], slots[chunk % len(nodes)], self._bits(ops), ops)
                self._apply(events, 0, len(chunk), 0, UNSETTLED)
            self._is_eventful = True
