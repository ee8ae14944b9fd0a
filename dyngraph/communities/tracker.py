"""The interface that every community tracker shares."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities._occasion_kernels import CLOSE, GLANCE, PREVIEW, UNSETTLED
from dyngraph.communities.clock import Tick, Time, TimeLike, TimeRules
from dyngraph.communities.present import exclusive
from dyngraph.communities.snapshot import Snapshot
from dyngraph.communities.stepping import CHUNK, Stepper, events_of
from dyngraph.errors import InputError
from dyngraph.events import tables
from dyngraph.events.batch import ADD, OP_SPELLINGS, REMOVE, Batch
from dyngraph.events.durations import DurationLike
from dyngraph.events.graphs import canonical_edges, edge_list
from dyngraph.events.tables import batch_of_rows, times_of
from dyngraph.graph._live_kernels import counters, forget_events, set_time
from dyngraph.graph.ids import NodeId
from dyngraph.graph.waiting import MOST_WAITING, UNPACKABLE, as_removal

if TYPE_CHECKING:
    from dyngraph.io import PathLike
    from dyngraph.io.archive import Archive

_OPS: dict[Any, int] = {ADD: ADD, REMOVE: REMOVE, **OP_SPELLINGS}


class Counts(NamedTuple):
    """What a tracker has been through. Self-loops and removals of absent edges change nothing but the clock."""

    events: int
    births: int
    deaths: int
    self_loops: int
    absent_removals: int


class Tracker(Stepper):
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
        super().__init__(TimeRules(ttl, window, origin, time_unit), merge_overlap)
        self._settings = self._rules.settings.copy()
        self._undelivered: list[Snapshot] = []
        self._set_up_rule()
        if graph is not None:
            self._start_from(graph)

    @abstractmethod
    def _set_up_rule(self) -> None:
        """Set ``_apply``."""

    def _save_rule(self, archive: "Archive", slots: NDArray[np.int64]) -> None:
        """Add whatever the rule needs beyond the graph and the cores. ``slots`` are those of the archive's nodes."""

    def _restore_rule(self, archive: "Archive") -> None:
        """The graph and the cores are in place, and the archive's nodes have the slots from 1."""

    def add_edge(self, u: NodeId, v: NodeId, t: TimeLike | None = None) -> list[Snapshot]:
        """Give birth to an edge, or refresh it. Returns the snapshots of the windows that ended before ``t``."""
        # The usual case of ``_take_event``, spelled out: calling that would take as long as the rest of the work.
        if type(u) is type(v) is self._id_type and type(t) is self._tick_type and self._now <= t < self._horizon:  # type: ignore[operator]
            waiting, pack = self._waiting, self._pack
            if len(waiting) < MOST_WAITING and not self._undelivered:
                try:
                    waiting.append(pack(u, v, t))
                except UNPACKABLE:
                    return self._take_event(u, v, t)
                self._now = t  # type: ignore[assignment]
                return []
        return self._take_event(u, v, t)

    def remove_edge(self, u: NodeId, v: NodeId, t: TimeLike | None = None) -> list[Snapshot]:
        """Kill an edge, whatever its weight. Returns the snapshots of the windows that ended before ``t``."""
        return self._take_event(u, v, t, REMOVE)

    def update(self, events: Any) -> list[Snapshot]:
        """Apply events in time order, all or none. Returns the snapshots of the windows that they closed.

        ``events`` is a table or dict of arrays with columns ``u``, ``v``, ``t`` and perhaps ``op``; an iterable of
        such tuples, or of batches; or an ``EventStream``. A lazy iterable of batches is all or none batch by batch.
        """
        batches: Iterable[Batch] = tables.batches(events)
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
            times = times_of([t])
            scale = self._rules.admit(times, self._scale, self._now)
            self._flush()
            tick = self._adopt(scale, times)[0].item()
        self._undelivered.extend(self._close_windows_before(tick))
        with self._lock:
            self._run_until(tick, self._unpacked, 0, self._unpack(), UNSETTLED)
        return self._deliver()

    def run(self, events: Any) -> Iterator[Snapshot]:
        """Go through events of any number, yielding each window as it closes, and last the one left open.

        That last snapshot is what closing the window would give, but the window stays open for further events.
        With no ``window``, the one snapshot is a real close, as by ``observe``.
        """
        yield from self.feed(events)
        if self._is_eventful or self._waiting:
            yield self.observe() if self._rules.window is None else self._take_now(PREVIEW)

    def feed(self, events: Any) -> Iterator[Snapshot]:
        """As ``run``, but only the windows that close."""
        yield from self._deliver()
        for piece in tables.pieces(events):
            if isinstance(piece, Batch):
                yield from self._take_batch(piece)
            elif closed := self._take_event(*piece):
                yield from closed

    def observe(self) -> Snapshot:
        """Close a window by hand, now. If windows have a length, the rest of this one is the next."""
        snapshot = self._take_now(CLOSE)
        self._start = self._now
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
        _, n_edges, n_events, births, self_loops, absent_removals = counters(self._graph)
        return Counts(n_events, births, births - n_edges, self_loops, absent_removals)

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
        """Let an event wait, if it is plainly valid. Else it goes the way of a batch, with all the checks."""
        tick: Any = t if type(t) is self._tick_type else self._tick(t)
        scale, ids, packed = self._scale, self._ids, b""
        is_timely = self._now <= tick and (tick < scale.limit if scale else t is None)
        if is_timely and op in _OPS and (type(u) is type(v) is self._id_type or (ids.accepts(u) and ids.accepts(v))):
            try:  # noqa: SIM105 (a context manager would double the cost of the call)
                packed = self._pack(u, v, tick if scale else 0)
            except UNPACKABLE:
                pass
        if not packed:
            return self.update(batch_of_rows([(u, v, t, op)]))
        if tick >= self._end:
            self._undelivered.extend(self._close_windows_before(tick))
        self._now = tick
        self._waiting.append(packed if _OPS[op] == ADD else as_removal(packed))
        if len(self._waiting) >= MOST_WAITING:
            self._flush()
        return self._deliver() if self._undelivered else []

    def _deliver(self) -> list[Snapshot]:
        snapshots, self._undelivered = self._undelivered, []
        return snapshots

    def _start_from(self, graph: Any) -> None:
        nodes, (codes,) = canonical_edges([edge_list(graph)])
        if len(codes):
            self._ids.textual = self._ids.check(nodes, None)
            self._choose_packer()
            set_time(self._graph, int(self._rules.ttl is not None), False)  # any ttl, until the clock starts
            (slots,) = self._slots(nodes)
            for chunk in np.array_split(codes, len(codes) // CHUNK + 1):
                u, v, ops = slots[chunk // len(nodes)], slots[chunk % len(nodes)], np.full(len(chunk), ADD, np.int8)
                self._run_until(self._now, events_of(u, v, 0 * chunk, ops), 0, len(chunk), UNSETTLED)
            forget_events(self._graph)
