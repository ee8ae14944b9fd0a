"""A community tracker: it takes events, keeps the clock, closes windows and answers queries.

Whatever reaches a kernel holds the lock, since kernels run without the GIL. The lock is never held while a caller's
code runs, so ``feed`` lets go of it at each snapshot and while it reads its input.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.communities import _query_kernels as queries
from dyngraph.communities import archiving
from dyngraph.communities._cores_kernels import new_cores
from dyngraph.communities._reason_kernels import CLOSE, NO_UPDATE, PREVIEW, QUERY, UpdateReason
from dyngraph.communities.buffer import ONE, SHUT, EventBuffer, Offer
from dyngraph.communities.clock import Clock, Scale, Tick, Time, TimeLike, TimeRules
from dyngraph.communities.community import ROLES, Community, Listing, Relation, Role
from dyngraph.communities.features import Describer, features_of
from dyngraph.communities.logs import Traits
from dyngraph.communities.recorder import Recorder
from dyngraph.communities.rule import FEW_CHANGES, Rule
from dyngraph.communities.snapshot import Snapshot, Span
from dyngraph.communities.weighing import Weigher
from dyngraph.errors import InputError, option
from dyngraph.events import tables
from dyngraph.events.batch import ADD, REMOVE, Batch, Times
from dyngraph.events.columns import ColumnSpec
from dyngraph.events.durations import DurationLike
from dyngraph.events.format import EventFormat
from dyngraph.events.graphs import has_weights, simple_edges
from dyngraph.graph._live_kernels import NEVER, Graph, counters, forget_events, keep_ages, new_graph, set_time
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
from dyngraph.graph.waiting import MOST_WAITING, UNPACKABLE
from dyngraph.io import Archive, PathLike
from dyngraph.jit import entry
from dyngraph.threads import LARGE_GRAPH, interruptibly

CHUNK = 1 << 15  # events per call into the kernels; between calls, ids are recycled
Queued = tuple[Any, int, int]  # a batch or a single row, and the range of its events that were taken but not applied


class Counts(NamedTuple):
    """What a tracker has been through. ``Tracker.counts`` gives it.

    Attributes
    ----------
    events
        The events that it has taken.
    births, deaths
        How often an edge came into the graph, and left it.
    self_loops, absent_removals
        Events from a node to itself, and removals of edges that were not there. They change nothing but the clock.

    Examples
    --------
    >>> from dyngraph import Tiles
    >>> tiles = Tiles()
    >>> _ = tiles.update([(1, 2), (2, 1), (3, 3)])
    >>> tiles.counts
    Counts(events=3, births=1, deaths=0, self_loops=1, absent_removals=0)
    """

    events: int
    births: int
    deaths: int
    self_loops: int
    absent_removals: int


class SharedOptions(TypedDict, total=False):
    """The parameters of ``Tracker``."""

    ttl: DurationLike | None
    window: DurationLike | None
    origin: TimeLike | str | None
    time_unit: str | None
    timezone: str | None
    weighted: bool
    half_life: DurationLike | None
    min_weight: float | None
    remember: DurationLike | None
    graph: Any


class Tracker:
    """The base of ``Tiles``, ``Leiden`` and ``Overlap``, with the options and methods that they share.

    Parameters
    ----------
    rule
        What keeps the cores up to date. Each of those classes supplies its own.
    ttl
        An edge last seen at ``s`` is alive on ``[s, s + ttl)``. By default edges live until removed.
    window
        A snapshot is returned for each window in which an event came or an edge expired. Both durations are numbers,
        timedeltas or text such as ``"7d"``. A window may also be months or years of the calendar: ``"1mo"``, ``"1y"``.
    origin
        Where a window begins. By default days begin at midnight, weeks on Monday, and plain numbers at 0.
    time_unit
        What plain-number times count, for durations with a unit: ``"s"`` (the default), ``"ms"``, ``"us"``, ...
    timezone
        Whose midnights the windows follow: a name such as ``"Europe/Paris"``, or an offset such as ``"-05:00"``. By
        default that of the first datetimes. Datetimes with no zone are its clocks' readings, and numbers are Unix time.
    weighted
        Give each edge the sum of the weights of its interactions within the ttl. An event with no weight weighs 1.
    half_life
        Let weights decay, by half in this time, rather than end with the ttl. It implies ``weighted``.
    min_weight
        An edge is in the graph only while it is at least this heavy. It implies ``weighted``.
    remember
        A community that comes back within this time takes its id again, as a ``resurgence``.
    graph
        Edges to start from: a snapshot, a networkx graph, an edge table or pairs. They count as seen at the first time,
        with their ``weight`` if the tracker is weighted.

    Notes
    -----
    A call that raises ``InputError`` for an event or a batch has changed nothing by it.
    Threads may share a tracker: each query, event and batch of ``update`` takes effect as a whole.

    Examples
    --------
    >>> from datetime import datetime
    >>> from dyngraph import Tiles
    >>> [day] = Tiles(window="1d", timezone="Asia/Tokyo").run([("ann", "bo", datetime(2024, 1, 2, 3))])
    >>> print(day.start)
    2024-01-02 00:00:00+09:00
    """

    method: ClassVar[str]

    def __init__(
        self,
        rule: Rule,
        *,
        ttl: DurationLike | None = None,
        window: DurationLike | None = None,
        origin: TimeLike | str | None = None,
        time_unit: str | None = None,
        timezone: str | None = None,
        weighted: bool = False,
        half_life: DurationLike | None = None,
        min_weight: float | None = None,
        remember: DurationLike | None = None,
        graph: Any = None,
    ) -> None:
        time_rules = TimeRules(ttl, window, origin, time_unit, timezone, half_life, remember)
        self._rule, self._clock, self._lock = rule, Clock(time_rules), threading.RLock()
        self._ids, self._graph, self._cores = NodeIds(), new_graph(), new_cores()
        weighted = bool(weighted) or half_life is not None or min_weight is not None
        self._weigher = Weigher(rule, self._graph, time_rules, min_weight) if weighted else None
        self._weighing = {"weighted": weighted, "min_weight": min_weight and float(min_weight)}
        self._clock.has_ages |= weighted
        self._pairs = self._weigher.pairs if self._weigher else self._graph  # the graph that the events reach
        self._traits = Traits(None, rule.has_strengths)
        self._buffer = EventBuffer(self._clock, self._ids, weighted)
        self._recorder = Recorder(self._ids, self._graph, self._cores, remember is not None)
        self._queued: Queued | None = None  # while ``feed`` waits at a snapshot, or was left there
        self._undelivered: list[Snapshot] = []
        self._unfinished: Callable[[], object] | None = None  # waits for the work that Ctrl-C left running
        self._is_eventful = False  # the open window is owed a snapshot
        self._n_changes = self._n_changes_updated = self._n_changes_closed = self._n_changes_sized = (
            0  # events and expiries
        )
        self._is_large = False
        self._describer: Describer | None = None  # made when features are first asked for
        self._usual_format = self._format(None)
        rule.attach(self._ids, self._graph, self._cores)
        self._apply_step = (self._weigher or rule).apply
        set_time(self._pairs, int(time_rules.ttl is not None), False)  # any ttl serves until the clock starts
        if graph is not None:
            self._add_starting_edges(graph)

    # Taking events

    def add_edge(self, u: NodeId, v: NodeId, t: TimeLike | None = None, weight: float = ONE) -> list[Snapshot]:
        """Add an edge, or refresh one that is alive.

        Parameters
        ----------
        u, v
            Its ends: both integers or both strings, like all ids before.
        t
            Its time, not earlier than the clock. It may be left out if no setting is a duration.
        weight
            For a weighted tracker: a number from 0.

        Returns
        -------
        list of Snapshot
            The windows that ended before ``t``, oldest first.

        Raises
        ------
        InputError
            If an id is not of the same kind as those before, or the time is earlier than the clock or is needed and
            missing. Also for a weight, unless the tracker is weighted.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles = Tiles(window=10)
        >>> tiles.add_edge("ann", "bo", 1), tiles.add_edge("bo", "cy", 12)
        ([], [<Snapshot 0 to 10: 2 nodes, 1 edges, 0 communities>])
        """
        # The usual case of ``EventBuffer.offer``, spelled out: calling that would take as long as the rest of the work.
        buffer, clock = self._buffer, self._clock
        pack = buffer.pack
        if weight is not ONE:
            if not self._weigher:
                raise InputError(
                    f"this tracker would ignore the weight {weight!r}; make it with {option('weighted', True)}"
                )
            return self._take_event(u, v, t, ADD, weight)
        if type(u) is type(v) is buffer.id_type and type(t) is buffer.tick_type:
            try:
                packed = pack(u, v, t)
            except UNPACKABLE:
                return self._take_event(u, v, t)
            if len(buffer.events) < MOST_WAITING and pack is buffer.pack and clock.now <= t < buffer.horizon:  # type: ignore[operator]
                clock.now = t  # type: ignore[assignment]
                buffer.events.append(packed)
                return []
            return self._take_offer((u, v, t), (pack, t, packed))  # type: ignore[arg-type]
        return [] if (offer := buffer.offer(u, v, t)) is None else self._take_offer((u, v, t), offer)

    def remove_edge(self, u: NodeId, v: NodeId, t: TimeLike | None = None) -> list[Snapshot]:
        """Remove an edge, whatever its weight. If it is not there, only time passes.

        Parameters
        ----------
        u, v
            Its ends, in either order.
        t
            The time, as for ``add_edge``.

        Returns
        -------
        list of Snapshot
            The windows that ended before ``t``, oldest first.

        Raises
        ------
        InputError
            If an id is not of the same kind as those before, or the time is earlier than the clock or is needed and
            missing.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)])
        >>> _ = tiles.remove_edge(2, 1)
        >>> tiles.n_edges, tiles.n_communities
        (3, 0)
        """
        offer = self._buffer.offer(u, v, t, REMOVE)
        return [] if offer is None else self._take_offer((u, v, t, REMOVE), offer)

    def remove_node(self, node: NodeId, t: TimeLike | None = None) -> list[Snapshot]:
        """Remove all of a node's edges, each as one event.

        Parameters
        ----------
        node
            Its id. Nothing happens for one that has no live edge. A later event can bring it back.
        t
            When; by default at the clock's time.

        Returns
        -------
        list of Snapshot
            The windows that ended before ``t``, oldest first.

        Raises
        ------
        InputError
            If an id is not of the same kind as those before, or the time is earlier than the clock or is needed and
            missing.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 4)])
        >>> _ = tiles.remove_node(2)
        >>> tiles.snapshot().nodes
        [3, 4]
        """
        with self._lock:
            self._find(node)  # refuses an id of the wrong kind before time passes
            self._undelivered = self.update([]) if t is None else self.advance(t)
            edges, scale = self._edges_at(self._pairs, [node]).sort_by("v"), self._clock.scale
            if len(edges) and scale is None and self._clock.rules.need_times:
                raise InputError(f"the clock has not started, so the removal needs its time, {option('t')}")
            if len(edges):
                times = (
                    None
                    if scale is None
                    else Times(np.full(len(edges), self._clock.now), scale.dates, scale.zone if scale.dates else None)
                )
                self._apply_all(
                    [replace(tables.batch_of(edges["u"], edges["v"], op=[REMOVE] * len(edges)), times=times)]
                )
            return self._deliver()

    def update(self, events: Any, columns: ColumnSpec | None = None) -> list[Snapshot]:
        """Apply events in time order, all or none.

        Parameters
        ----------
        events
            A table or dict of arrays, whose columns and cells are read as a file's are; an iterable of tuples
            ``(u, v, t)``, ``(u, v, t, op)`` or ``(u, v, t, op, weight)``, or of batches; or an ``EventStream``. A lazy
            iterable of batches is all or none batch by batch.
        columns
            Which columns of a table are which, as for ``read_events``.

        Returns
        -------
        list of Snapshot
            The windows that closed, oldest first.

        Raises
        ------
        InputError
            For a bad event, or one that is earlier than the event before it or than the clock.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> Tiles(window=10).update({"u": [1, 2], "v": [2, 3], "t": [5, 15]})
        [<Snapshot 0 to 10: 2 nodes, 1 edges, 0 communities>]
        """
        batches = tables.batches(events, self._format(columns) if columns else self._usual_format)
        for group in [list(batches)] if isinstance(events, Sequence) else ([batch] for batch in batches):
            self._apply_all(group)
        with self._lock:
            if self._queued:
                self._apply_all([])
            return self._deliver()

    def features(self, events: Any, pairs: Any = None, columns: ColumnSpec | None = None) -> pa.Table:
        """Apply events, all or none, and describe each as things stood just before it. See docs/features.md.

        The values are those of ``CommunityFeatures``, with ``transform_one`` and then ``learn_one`` for each event.
        The snapshots of the windows that close come with the next call, such as ``update([])``.

        Parameters
        ----------
        events
            As for ``update``.
        pairs
            Rows ``u``, ``v``, ``t`` to describe but not apply, in any form that events take and in any order. Each sees
            the events before its time, and none at it. The exception is negative samples: if there are k for each
            event in turn, with that event's time or with no times, they see exactly what their event sees.
        columns
            As for ``update``. It also serves for ``pairs``, unless they have columns ``u`` and ``v``.

        Returns
        -------
        pyarrow.Table
            The events and then the pairs, each in the order given. The columns are ``u``, ``v``, ``t`` if there are
            times, ``is_event``, and the features.

        Raises
        ------
        InputError
            For a bad event or pair, or a pair that is earlier than the clock. No event has then been applied.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> table = Tiles(ttl=10).features([("ann", "bo", 1), ("bo", "ann", 4)], pairs=[("ann", "bo", 6)])
        >>> table.select(["t", "is_event", "weight", "time_since_pair"]).to_pydict()
        {'t': [1, 4, 6], 'is_event': [True, True, False], 'weight': [0, 1, 2], 'time_since_pair': [0.0, 3.0, 2.0]}
        """
        return features_of(self, events, pairs, columns)

    def advance(self, t: TimeLike) -> list[Snapshot]:
        """Let time pass with no event, so that edges expire and windows close.

        Parameters
        ----------
        t
            The clock's new time.

        Returns
        -------
        list of Snapshot
            The windows that closed, oldest first.

        Raises
        ------
        InputError
            If ``t`` is earlier than the clock.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles = Tiles(ttl=5)
        >>> _ = tiles.add_edge("ann", "bo", 1), tiles.advance(6)
        >>> tiles.n_edges
        0
        """
        with self._lock:
            self._shut()
            clock = self._clock
            tick = clock.tick(t)
            if t is None or self._queued or not clock.now <= tick < clock.limit:
                times = tables.times_of([t])
                scale = clock.rules.admit(times, *self._check(self._queued_batches())[1:])
                self._apply_all([])
                tick = self._adopt(scale, times)[0].item()
            while tick >= clock.end:
                if snapshot := self._close_window(tick, self._buffer.unpacked, 0, self._unpack()[0]):
                    self._undelivered.append(snapshot)
            n_events, clock.now = self._unpack()[0], tick
            self._apply(tick, self._buffer.unpacked, 0, n_events, NO_UPDATE)
            return self._deliver()

    def run(self, events: Any, columns: ColumnSpec | None = None) -> Iterator[Snapshot]:
        """Go through events of any number, yielding each window as it closes, and last the one left open.

        That last snapshot is what closing the window would give, but the window stays open for further events.
        With no ``window``, the one snapshot is a real close, as by ``observe``.

        At each snapshot the tracker stands at that window's end. It has taken the event that ended the window, or from
        an iterable of batches that event's batch, and applies that before whatever it is given next. So after a
        ``break``, go on with the same iterator, or with the events from number ``counts.events`` on.

        Parameters
        ----------
        events, columns
            As for ``update``. An iterator is never read ahead.

        Yields
        ------
        Snapshot
            Each window in which an event came or an edge expired.

        Raises
        ------
        RuntimeError
            On going on with a run, if the tracker was given other events or time while that waited at a snapshot.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles, events = Tiles(window=10), [(1, 2, 5), (2, 3, 15), (3, 4, 25)]
        >>> next(tiles.run(events)).n_edges
        1
        >>> [snapshot.n_edges for snapshot in tiles.run(events[tiles.counts.events :])]
        [2, 3]
        """
        yield from self.feed(events, columns)
        with self._lock:
            if not (self._is_eventful or self._buffer.events):
                return
            last = self.observe() if self._clock.rules.window is None else self._take_now(PREVIEW)
        yield last

    def feed(self, events: Any, columns: ColumnSpec | None = None) -> Iterator[Snapshot]:
        """As ``run``, but yield only the windows that close, and not the one left open.

        Parameters
        ----------
        events, columns
            As for ``update``. An iterator is never read ahead.

        Yields
        ------
        Snapshot
            Each window as it closes.

        Raises
        ------
        RuntimeError
            As ``run`` does.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> list(Tiles(window=10).feed([(1, 2, 5), (2, 3, 15)]))
        [<Snapshot 0 to 10: 2 nodes, 1 edges, 0 communities>]
        """
        yield from self._one_by_one(self._left_over())
        # The rest of a batch is queued unless the caller can give it again, by its place among the events.
        offer, queues_rest = self._buffer.offer, not tables.is_whole(events)
        for piece in tables.pieces(events, self._format(columns) if columns else self._usual_format):
            if isinstance(piece, Batch):
                yield from self._one_by_one(self._batch_steps(piece, queues_rest))
            elif (refused := offer(*piece)) is not None:
                yield from self._one_by_one(self._event_steps(piece, refused, True))

    def observe(self) -> Snapshot:
        """Close a window by hand, now. If windows have a length, the rest of this one is the next.

        Returns
        -------
        Snapshot
            The window just closed. Its new communities have their lasting ids.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)])
        >>> tiles.observe().communities
        [Community(id=1, core={1, 2, 3}, periphery={4})]
        """
        with self._lock:
            snapshot = self._take_now(CLOSE)
            self._clock.start = self._clock.now
            return snapshot

    # Questions about the present. Each costs about as much as its answer, and closes nothing.

    def snapshot(self) -> Snapshot:
        """The present graph and communities, without closing a window.

        Returns
        -------
        Snapshot
            It does not change with later events. A community that has not yet seen a window close has a negative id.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)])
        >>> tiles.snapshot().communities
        [Community(id=-1, core={1, 2, 3}, periphery={4})]
        """
        with self._lock:
            return self._take_now(QUERY)

    def communities(self, ids: Iterable[int] | None = None) -> list[Community]:
        """The present communities.

        Parameters
        ----------
        ids
            Give only those with these ids; unknown ones are skipped. By default all.

        Returns
        -------
        list of Community
            Sorted by id. Until a window closes, a new community's id is negative.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)])
        >>> tiles.communities()
        [Community(id=-1, core={1, 2, 3}, periphery={4})]
        """
        wanted = None if ids is None else [community for community in ids if abs(community) < 2**63]
        with self._lock:
            rows = self._live_cores()
            rows = rows if wanted is None else rows[np.isin(rows["id"], wanted)]
            members = self._at_length(queries.live_members, self._graph, self._cores, rows)
            return Listing(self._ids.names(), rows, *members).communities()

    def core_sizes(self, limit: int | None = None) -> dict[int, int]:
        """The sizes of the present cores.

        Parameters
        ----------
        limit
            Give only this many of the largest. By default all.

        Returns
        -------
        dict
            ``{community id: size}``, the largest first.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)])
        >>> tiles.core_sizes()
        {-1: 3}
        """
        rows = self._live_cores()
        if limit is not None and 0 < limit < len(rows):
            rows = rows[rows["length"] >= np.partition(rows["length"], -limit)[-limit]]
        rows = rows[np.lexsort((rows["id"], -rows["length"]))[:limit]]
        return dict(zip(rows["id"].tolist(), rows["length"].tolist(), strict=True))

    def memberships(self, node: NodeId) -> dict[int, Role]:
        """The communities that a node now belongs to.

        Parameters
        ----------
        node
            Its id.

        Returns
        -------
        dict
            ``{community id: "core" or "periphery"}``. It is empty for a node with no live edge.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)])
        >>> tiles.memberships(1), tiles.memberships(4)
        ({-1: 'core'}, {-1: 'periphery'})
        """
        with self._lock:
            self._flush(QUERY)
            codes = entry(queries.memberships)(self._graph, self._cores, self._find(node)).tolist()
        codes.sort()
        return {code >> 1: ROLES[code & 1] for code in codes}

    def relation(self, u: NodeId, v: NodeId) -> Relation:
        """What two nodes now have in common.

        Parameters
        ----------
        u, v
            Their ids. An unknown node counts as one with no edge.

        Returns
        -------
        Relation
            Their edge's weight, their degrees, and the neighbours and communities that they share.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> tiles = Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)])
        >>> tiles.relation(1, 4).common_neighbours
        1
        """
        with self._lock:
            self._flush(QUERY)
            relation = Relation._make(entry(queries.relation)(self._graph, self._cores, self._find(u), self._find(v)))
            if self._weigher:
                return relation._replace(
                    weight=self._traits_at(self._clock.now).weights(np.array([relation.weight])).item()
                )
            return relation

    def strengths(self, node: NodeId) -> dict[int, float]:
        """For each community that a node now belongs to, the share of its edges that go to the core.

        In a weighted tracker it is the share of their weight. Where cores overlap, the shares can add up to over 1.

        Parameters
        ----------
        node
            Its id. One with no live edge has no community.

        Returns
        -------
        dict
            ``{community id: share}``.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4), (4, 5)]).strengths(4)
        {-1: 0.5}
        """
        with self._lock:
            edges, parts = self.edges_at([node]), {community: [0.0] for community in self.memberships(node)}
            weights = edges["weight"].to_pylist() if self._weigher else [1] * len(edges)
            for neighbour, weight in zip(edges["v"].to_pylist(), weights, strict=True):
                for community in (found for found, role in self.memberships(neighbour).items() if role == "core"):
                    parts[community].append(weight)
        return {community: math.fsum(own) / math.fsum(weights) for community, own in parts.items()}

    def edges_at(self, nodes: Iterable[NodeId]) -> pa.Table:
        """The live edges of some nodes.

        Parameters
        ----------
        nodes
            Ids. One with no live edge has no rows.

        Returns
        -------
        pyarrow.Table
            A row for each neighbour ``v`` of each given node ``u``, with the ``weight`` of their edge.

        Examples
        --------
        >>> from dyngraph import Tiles
        >>> Tiles(graph=[(1, 2), (2, 3)]).edges_at([1, 9]).to_pylist()
        [{'u': 1, 'v': 2, 'weight': 1}]
        """
        return self._edges_at(self._graph, list(nodes))

    def _edges_at(self, graph: Graph, nodes: list[NodeId]) -> pa.Table:
        with self._lock:
            self._flush(NO_UPDATE)
            u, v, stored = queries.edges_at(graph, np.fromiter(map(self._find, nodes), np.int32))
            names, weights = self._ids.names(), self._traits_at(self._clock.now).weights(stored)
            return pa.table({"u": names.take(u), "v": names.take(v), "weight": weights})

    @property
    def has_text_ids(self) -> bool | None:
        """Whether node ids are strings rather than integers. None before the first edge."""
        return self._ids.textual

    @property
    def n_nodes(self) -> int:
        """The number of nodes that have a live edge."""
        return self._counters()[0]

    @property
    def n_edges(self) -> int:
        """The number of live edges."""
        return self._counters()[1]

    @property
    def n_communities(self) -> int:
        """The number of communities now."""
        return len(self._live_cores())

    @property
    def counts(self) -> Counts:
        """Totals since the start. ``events`` includes those that a ``run`` has taken and queued at a snapshot."""
        with self._lock:
            _, start, stop = self._queued or (None, 0, 0)
            return self._counts(stop - start)

    @property
    def settings(self) -> dict[str, Any]:
        """The parameters, as plain numbers and text that the constructor takes."""
        return self._clock.rules.settings | self._weighing | self._rule.settings

    @property
    def time(self) -> Time | None:
        """The clock: the latest time given, or None before the first. A datetime is in the tracker's zone."""
        with self._lock:
            return None if self._clock.scale is None else self._clock.scale.time(self._clock.now)

    @property
    def tick(self) -> Tick | None:
        """The clock as a number: for datetimes, nanoseconds since 1970."""
        with self._lock:
            return None if self._clock.scale is None else self._clock.now

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name in ("ttl", "window") if (value := self.settings[name]))
        at = "" if self.time is None else f" at {self.time}"
        return f"<{type(self).__name__}({settings}){at}: {self.n_nodes:,} nodes, {self.n_edges:,} edges>"

    def _repr_html_(self) -> str:
        return self.snapshot()._repr_html_(repr(self))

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

    def _counts(self, n_queued: int) -> Counts:
        _, n_edges, _, births, *_ = self._counters()
        *_, n_events, _, self_loops, absent_removals = entry(counters)(self._pairs)
        return Counts(n_events + n_queued, births, births - n_edges, self_loops, absent_removals)

    def _count_unseen_edges(self, have_own_ends: bool) -> int | None:
        """Of a new tracker that has just ended a run: the births that no snapshot showed, if short lives cause that."""
        rules, scale = self._clock.rules, self._clock.scale
        if not (scale and rules.window):
            return None
        are_short = have_own_ends or (
            scale.ttl and scale.ttl < rules.window.in_ticks("window", scale.dates, rules.unit)
        )
        return self.counts.births - self._recorder.n_births_shown if are_short else None

    # Saving

    def save(self, path: PathLike) -> None:
        """Write the whole state, for ``dyngraph.load``.

        Parameters
        ----------
        path
            The file. It is replaced in one step, once the new one is on disk.

        Raises
        ------
        InputError
            If snapshots from ``features`` or a rejected batch are still to be taken; ``update([])`` takes them.

        Examples
        --------
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     dyngraph.Tiles(graph=[(1, 2), (2, 3)]).save(f"{folder}/calls.dyngraph")
        ...     dyngraph.load(f"{folder}/calls.dyngraph").n_edges
        2
        """
        with self._lock:
            if self._undelivered:
                raise InputError(
                    "snapshots from features() or a rejected batch are still to be taken; call update([]) first"
                )
            archive = self._archive()
        archive.write(path)

    def __getstate__(self) -> tuple[bytes, dict[str, Any]]:
        with self._lock:
            kept = {name: value for name, value in vars(self).items() if name[0] != "_"}
            return self._archive().to_bytes(), kept | {"_undelivered": list(self._undelivered)}

    def __setstate__(self, state: tuple[bytes, dict[str, Any]]) -> None:
        archive = Archive.from_bytes(state[0], "the pickle")
        kind: Any = next(kind for kind in type(self).__mro__ if "method" in vars(kind))  # not a user's subclass
        with archiving.refusing_malformed("the pickle"):
            kind.__init__(self, **archive.header["tracker"]["settings"])
            self._restore(archive, is_trusted=True)
        vars(self).update(state[1])

    def _archive(self) -> Archive:
        with self._lock:
            self._shut()
            self._flush(QUERY)
            needed = self._needed_nodes()
            archive = self._at_length(archiving.saved_graph, self._ids, self._pairs, self._cores, self._clock, needed)
            header = {"method": self.method, "settings": self.settings, "is_eventful": self._is_eventful}
            header |= {"counts": self._counts(0)._asdict(), **self._clock.saved(), **archive.header}
            archive.header, slots = {"tracker": header}, np.flatnonzero(needed)
            parts = [self._rule.saved(slots), *(Archive({}, archiving.saved_queue(b)) for b in self._queued_batches())]
            if self._weigher:
                parts.append(
                    self._weigher.saved(*(slots[archive.arrays[f"edges.{end}"]].astype(np.int32) for end in "uv"))
                )
            if memory := self._recorder.memory:
                parts.append(memory.saved(archiving.places_of(needed)))
            for part in parts:
                archive.header |= part.header
                archive.arrays |= part.arrays
            return archive

    def _restore(self, archive: Archive, is_trusted: bool) -> None:
        """Take on a saved state, when new. A pickle is trusted, since it could run any code."""
        header, clock = archive.header["tracker"], self._clock
        clock.restore(header)
        if "edges.seen" in archive.arrays or clock.has_ages or header.get("has_ages"):
            self._keep_ages()
        slots = archiving.restore_nodes(self._ids, archive)
        self._buffer.choose_packer()
        self._flush(NO_UPDATE)  # makes room for the nodes
        ends = archiving.restore_edges(self._pairs, clock, archive, slots)
        if self._weigher:
            self._weigher.restore(archive, clock, *ends)
        n_edges = header["counts"]["births"] - header["counts"]["deaths"]
        archiving.require(n_edges == self.n_edges, archiving.WRONG_COUNTS)
        closed_ids = archiving.restore_cores(self._recorder.journal, archive, slots)
        if memory := self._recorder.memory:
            memory.restore(archive, slots, closed_ids)
        self._rule.restore(archive)
        if not is_trusted:
            self._rule.check()
        if queued := archiving.restored_queue(archive):
            self._check([queued])
            self._queued = queued, 0, len(queued)
        self._is_eventful, self._is_large = bool(header["is_eventful"]), self.n_edges > LARGE_GRAPH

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
