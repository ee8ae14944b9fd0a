"""A tracker with a state folder: each event is on disk before it counts, and counts once whatever happens."""

import contextlib
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

import pyarrow as pa

from dyngraph.arrow_arrays import as_stream
from dyngraph.communities.time_rules import DURATIONS, TimeRules
from dyngraph.communities.tracker import Tracker
from dyngraph.errors import InputError
from dyngraph.events.columns import ColumnSpec
from dyngraph.events.durations import Duration, DurationLike
from dyngraph.events.format import EventFormat
from dyngraph.graph.ids import NodeId
from dyngraph.io import PathLike
from dyngraph.live.backfill import Backfill
from dyngraph.live.following import follow
from dyngraph.live.intake import Intake, Receipt
from dyngraph.live.ordering.screening import Screen
from dyngraph.live.ordering.watermarks import Watermarks
from dyngraph.live.sinks.outbox import Outbox
from dyngraph.live.sources import Delivery, Posts, Source
from dyngraph.live.state.engine import Engine
from dyngraph.live.state.engine_thread import EngineThread
from dyngraph.live.state.journal import Journal


class LiveRun:
    """Feed a tracker for months, from a source or by ``post``. Any thread may call it. See docs/live.md.

    Parameters
    ----------
    folder
        For the state and the results. If it holds a state, the run goes on from there.
    tracker
        What a new folder begins with; from then on, reach it through ``ask``. For an old folder it may be left out.
    lateness
        How long to hold events back, in their own time, so that windows wait for stragglers. By default a late event
        takes effect on arrival.
    max_future
        How far ahead of the wall clock a time may be; None for any.
    clock
        With "wall", time passes while the stream is quiet, and an event with no time takes that of its arrival.
    patience
        How long a partition must be silent, and read to its end, to count as quiet.
    checkpoint_every
        The time between checkpoints, or ten times what the last one took if that is longer. A restart replays the
        events since the last.
    columns, time_format, weight, bipartite, split, text_ids, comments
        As for ``read_events``. The unit and the zone of times are the tracker's.
    periphery, edges
        Whether the results list these. By default they do, or as the folder was begun.
    keep
        Delete results that are older than this. By default none is.
    sinks, alerts, kafka
        Where to send changes, which ones, and librdkafka's settings for a Kafka sink. See docs/sinks.md.

    Examples
    --------
    >>> import tempfile, dyngraph
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with LiveRun(folder, dyngraph.Tiles(ttl=60)) as live:
    ...         live.post("ann,bo,1\\nbo,cy,2\\ncy,ann,3").accepted
    ...     with LiveRun(folder) as live:
    ...         live.ask(lambda tiles: tiles.memberships("ann"))
    3
    {-1: 'core'}
    """

    def __init__(
        self,
        folder: PathLike,
        tracker: Tracker | None = None,
        *,
        lateness: DurationLike | None = None,
        max_future: DurationLike | None = "10min",
        clock: Literal["event", "wall"] = "event",
        patience: DurationLike = "5s",
        checkpoint_every: DurationLike = "1min",
        columns: ColumnSpec | None = None,
        time_format: str | None = None,
        weight: str | None = None,
        bipartite: bool | None = None,
        split: str | None = None,
        text_ids: bool = False,
        comments: str | None = None,
        periphery: bool | None = None,
        edges: bool | None = None,
        keep: DurationLike | None = None,
        sinks: Sequence[str] = (),
        alerts: Sequence[str] = (),
        kafka: Mapping[str, str] | None = None,
    ) -> None:
        if clock not in ("event", "wall"):
            raise InputError(f"clock is {clock!r}, but must be 'event' or 'wall'")
        self.folder = Path(folder)
        given = EventFormat.given(
            columns, time_format=time_format, text_ids=text_ids, bipartite=bipartite, split=split, comments=comments
        )
        limits = Duration.parse_optional(lateness, "lateness"), Duration.parse_optional(max_future, "max-future")
        seconds = float(Duration.parse(patience, "patience").length)
        interval = float(Duration.parse(checkpoint_every, "checkpoint-every").length)
        retention = Duration.parse_optional(keep, "keep")
        options = {name: value for name, value in {"periphery": periphery, "edges": edges}.items() if value is not None}

        with contextlib.ExitStack() as on_failure:
            outbox = Outbox(self.folder, sinks, alerts, kafka or {})
            self.folder.mkdir(parents=True, exist_ok=True)
            on_failure.callback((journal := Journal(self.folder)).close)
            on_failure.callback(outbox.close)
            self._engine = engine = Engine(self.folder, journal, tracker, options, interval, retention, outbox)
            on_failure.pop_all()
        self.feed, self.settings, self.method = engine.feed, engine.tracker.settings, engine.tracker.method
        times = {name: self.settings[name] for name in ("time_unit", "timezone")}
        given = replace(given, weight=self.settings["weighted"] and (weight or True), **times)
        rules = TimeRules(**{name: self.settings[name] for name in (*DURATIONS, "origin")}, **times)
        screen = Screen(rules, *limits, needs_times=rules.need_times and clock == "event")
        self._thread = EngineThread(engine)
        self._intake = Intake(self.folder, journal, self._thread, given, Watermarks(screen, clock == "wall"), seconds)
        self.source: Source = Posts()
        self.stopping = threading.Event()

    def post(self, events: bytes | str | pa.Table, key: str | None = None) -> Receipt:
        """Take some events. It returns once they are on disk, or raises and takes none.

        Parameters
        ----------
        events
            JSON Lines, rows of text, or Arrow as a table or bytes.
        key
            An idempotency key. Within a day, the same key gets the same receipt again, and its events count once.

        Returns
        -------
        Receipt
            How many were accepted, and why any were set aside.

        Raises
        ------
        InputError
            If the run follows a source, or the key came before with other events.
        OSError
            If the disk does not take them.

        Examples
        --------
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder, LiveRun(folder, dyngraph.Tiles()) as live:
        ...     [live.post('{"u": "ann", "v": "bo", "t": 1}', key="first").repeated for _ in range(2)]
        [False, True]
        """
        if not isinstance(self.source, Posts):
            raise InputError(f"this run takes its events from {self.source.name}")
        if isinstance(events, str | bytes):
            body = events.encode() if isinstance(events, str) else events
        else:
            body = as_stream(pa.table(events)).to_pybytes()
        return self._intake.post(self.source, body, key)

    def follow(
        self, source: Source | None = None, *, batch_size: int = 20_000, batch_delay: DurationLike = "20ms"
    ) -> None:
        """Take a source's events until it ends or another thread calls ``stopping.set()``.

        Parameters
        ----------
        source
            From ``open_source``, or your own. It is opened where this folder left off, and closed at the end. With
            none, the call only runs ``keep_time`` for events that other threads ``post``.
        batch_size
            The most messages to read at a time, roughly.
        batch_delay
            How long a read may wait for messages.

        Raises
        ------
        InputError
            If ``batch_size`` is under 1.

        Examples
        --------
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder, LiveRun(folder, dyngraph.Tiles()) as live:
        ...     _ = Path(folder, "calls.csv").write_text("u,v,t\\nann,bo,1\\nbo,cy,2\\n")
        ...     live.follow(dyngraph.open_source(f"{folder}/calls.csv"))
        ...     live.ask(lambda tiles: tiles.n_edges)
        2
        """
        if batch_size < 1:
            raise InputError(f"the batch size is {batch_size}, but must be at least 1")
        delay = float(Duration.parse(batch_delay, "batch-delay").length)
        self.source = source or Posts()
        try:
            self._open_source()
            follow(self, self.source, batch_size, delay)
        finally:
            self.source.close()

    def _open_source(self) -> None:
        position = self.source.position_in(self._intake.progress.positions)
        self.source.open(position, self._intake.given, self.settings["time_unit"])

    def backfill(self, files: PathLike | Sequence[PathLike], columns: ColumnSpec | None = None) -> None:
        """Begin with the history in some files. Later events that those already had are skipped, whatever their source.

        After a stop it goes on where it was, and once it is done it does nothing.

        Parameters
        ----------
        files
            A file or a pattern, or several.
        columns
            As for ``read_events``. The other options of reading are the run's.

        Raises
        ------
        InputError
            If the run already has other events, or the files have no events or no times.

        Examples
        --------
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder, LiveRun(folder, dyngraph.Tiles()) as live:
        ...     _ = Path(folder, "history.csv").write_text("u,v,t\\nann,bo,1\\nbo,cy,2\\n")
        ...     live.backfill(f"{folder}/history.csv")
        ...     live.ask(lambda tiles: tiles.n_edges)
        2
        """
        if self._intake.is_backfilled:
            return
        live_source, self.source = self.source, Backfill(files, columns, self.folder, self._intake.progress)
        try:
            self._open_source()
            while not self.stopping.is_set() and (delivery := self.source.read(0, 0)):
                self.deliver(delivery)
            self._intake.read_overlap()
        finally:
            self.source = live_source

    def remove_node(self, node: NodeId) -> int:
        """Remove a node's edges and drop its held events. It returns once that is on disk.

        Results that are written keep the node, and a later event can bring it back.

        Parameters
        ----------
        node
            Its id, which may be given as text.

        Returns
        -------
        int
            The number of edges removed.

        Examples
        --------
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder, LiveRun(folder, dyngraph.Tiles()) as live:
        ...     _ = live.post("ann,bo,1\\nbo,cy,2")
        ...     live.remove_node("bo")
        2
        """
        return self._intake.remove_node(node)

    def erase_node(self, node: NodeId) -> int:
        """As ``remove_node``, and then take it out of every file in the folder: results and dead letters too.

        Parameters
        ----------
        node
            Its id, which may be given as text.

        Returns
        -------
        int
            The number of edges removed.

        Examples
        --------
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder, LiveRun(folder, dyngraph.Tiles()) as live:
        ...     _ = live.post("ann,bo,1\\nbo,cy,2")
        ...     live.erase_node("ann")
        1
        """
        n_edges = self.remove_node(node)
        self._intake.erase(node)
        return n_edges

    def deliver(self, delivery: Delivery) -> None:
        """Take what a source read, and store its new position with it. ``follow`` calls this for each read.

        Parameters
        ----------
        delivery
            From the ``read`` of the run's ``source``.

        Raises
        ------
        OSError
            If the disk does not take it. The same delivery can then be given again.

        Examples
        --------
        >>> from dyngraph.events.format import EventFormat
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder, LiveRun(folder, dyngraph.Tiles()) as live:
        ...     live.deliver(dyngraph.Delivery([b"ann,bo,1"], place=str, position=1, layout=EventFormat()))
        ...     live.ask(lambda tiles: tiles.n_edges)
        1
        """
        self._intake.deliver(self.source, delivery)

    def keep_time(self, is_at_end: bool = False) -> None:
        """Stop waiting for quiet partitions, and write whatever is due. ``follow`` calls this regularly.

        Parameters
        ----------
        is_at_end
            The source has ended, so wait for no partition, and apply the events that are held.

        Examples
        --------
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder, LiveRun(folder, dyngraph.Tiles(), lateness=60) as live:
        ...     _ = live.post("ann,bo,1")
        ...     before = live.ask(lambda tiles: tiles.n_edges)
        ...     live.keep_time(is_at_end=True)
        ...     before, live.ask(lambda tiles: tiles.n_edges)
        (0, 1)
        """
        self._intake.keep_time(self.source, is_at_end)

    def partitions_ahead(self) -> Collection[int]:
        """The source's partitions whose time is ahead of the slowest one's. Their events could only be held.

        Returns
        -------
        collection of int
            Their numbers, for ``Source.pause``.

        Examples
        --------
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder, LiveRun(folder, dyngraph.Tiles()) as live:
        ...     live.partitions_ahead()
        set()
        """
        marks = {at: self._intake.progress.watermark(at) for at in self.source.partitions}
        return {at for at, mark in marks.items() if mark > min(marks.values())}

    def asking[Result](self, question: Callable[[Tracker], Result]) -> Future[Result]:
        """As ``ask``, but without waiting for the answer.

        Parameters
        ----------
        question
            A function of the tracker, which must only read it.

        Returns
        -------
        concurrent.futures.Future
            Of the function's result.

        Examples
        --------
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder, LiveRun(folder, dyngraph.Tiles()) as live:
        ...     live.asking(lambda tiles: tiles.n_edges).result()
        0
        """
        return self._thread.asking(question)

    def ask[Result](self, question: Callable[[Tracker], Result]) -> Result:
        """Call a function on the tracker, after all events accepted so far. Events that are held do not count yet.

        Parameters
        ----------
        question
            A function of the tracker, which must only read it. No event is applied while it runs.

        Returns
        -------
        object
            The function's result.

        Raises
        ------
        RuntimeError
            If the run has failed, and must be started again.

        Examples
        --------
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder, LiveRun(folder, dyngraph.Tiles()) as live:
        ...     _ = live.post("ann,bo,1\\nbo,cy,2\\ncy,ann,3")
        ...     live.ask(lambda tiles: tiles.core_sizes())
        {-1: 3}
        """
        return self.asking(question).result()

    @property
    def stats(self) -> dict[str, int]:
        """Counts as of the last applied batch. ``events`` were accepted, and are either ``applied`` or ``held``."""
        return self._engine.stats | self._engine.outbox.stats | {"windows": self._engine.publisher.n_written}

    @property
    def written(self) -> Future[None]:
        """Done once the results of the last applied batch are in their files."""
        return self._engine.written

    @property
    def trouble(self) -> str | None:
        """What is wrong, if anything: a full disk, say, or a broker that cannot be reached."""
        engine = self._engine
        troubles = (
            engine.publisher.trouble,
            self._intake.journal_trouble,
            engine.checkpoint_trouble,
            self.source.trouble,
            engine.outbox.trouble,
            self._intake.dead_letters.trouble,
        )
        return repr(self._thread.failure) if self._thread.failure else next(filter(None, troubles), None)

    @property
    def has_failed(self) -> bool:
        """Whether a step has failed, so that the run must be closed and opened again."""
        return self._thread.failure is not None

    @property
    def set_aside(self) -> str | None:
        """A sentence of warning if at least 5% of the messages since opening, and at least 3, became dead letters."""
        return self._intake.dead_letters.in_all

    def close(self, *, with_open_window: bool = False) -> None:
        """Write a checkpoint, and free the folder. Held events stay held, and the open window stays open.

        Parameters
        ----------
        with_open_window
            Until the folder is opened again, let its results end with that window, as those of ``dyngraph run`` do.

        Examples
        --------
        >>> import tempfile, dyngraph
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     live = LiveRun(folder, dyngraph.Tiles())
        ...     _ = live.post("ann,bo,1")
        ...     live.close()
        ...     dyngraph.load(folder).n_edges
        1
        """
        self.stopping.set()
        self._intake.close(with_open_window)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
