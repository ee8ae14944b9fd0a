"""The options and methods that every community tracker offers. ``Stepper`` does the work behind them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa

from dyngraph.communities import _query_kernels as queries
from dyngraph.communities._reason_kernels import CLOSE, NO_UPDATE, PREVIEW, QUERY
from dyngraph.communities.archive_checks import refusing_malformed
from dyngraph.communities.buffer import ONE
from dyngraph.communities.community import ROLES, Community, Listing, Relation, Role
from dyngraph.communities.features import features_of
from dyngraph.communities.rule import Rule
from dyngraph.communities.scale import Time, TimeLike
from dyngraph.communities.snapshot import Snapshot
from dyngraph.communities.stepper import Stepper
from dyngraph.communities.time_rules import TimeRules
from dyngraph.communities.tracker_archive import archive_of, restore
from dyngraph.communities.windows import Tick
from dyngraph.errors import InputError, option
from dyngraph.events import tables
from dyngraph.events.batch import ADD, REMOVE, Batch, Times
from dyngraph.events.columns import ColumnSpec
from dyngraph.events.durations import DurationLike
from dyngraph.graph._live_kernels import Graph
from dyngraph.graph.ids import NodeId
from dyngraph.graph.waiting import MOST_WAITING, UNPACKABLE
from dyngraph.io import Archive, PathLike
from dyngraph.jit import entry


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


class Tracker(Stepper):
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
        weighted = bool(weighted) or half_life is not None or min_weight is not None
        super().__init__(rule, time_rules, weighted, min_weight)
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
            counts = Counts(**self._applied_counts())
            return counts._replace(events=counts.events + stop - start)

    @property
    def settings(self) -> dict[str, Any]:
        """The parameters, as plain numbers and text that the constructor takes."""
        return self._settings()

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
            archive = archive_of(self)
        archive.write(path)

    def __getstate__(self) -> tuple[bytes, dict[str, Any]]:
        with self._lock:
            kept = {name: value for name, value in vars(self).items() if name[0] != "_"}
            return archive_of(self).to_bytes(), kept | {"_undelivered": list(self._undelivered)}

    def __setstate__(self, state: tuple[bytes, dict[str, Any]]) -> None:
        archive = Archive.from_bytes(state[0], "the pickle")
        kind: Any = next(kind for kind in type(self).__mro__ if "method" in vars(kind))  # not a user's subclass
        with refusing_malformed("the pickle"):
            kind.__init__(self, **archive.header["tracker"]["settings"])
            restore(self, archive, is_trusted=True)
        vars(self).update(state[1])
