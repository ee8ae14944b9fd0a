"""A tracker with a state folder: each event is on disk before it counts, and counts once whatever happens."""

import logging
import os
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa

from dyngraph.arrow_arrays import as_stream
from dyngraph.communities.clock import DURATIONS, TimeRules
from dyngraph.communities.tracker import Tracker
from dyngraph.errors import InputError
from dyngraph.events.columns import ColumnSpec
from dyngraph.events.durations import Duration, DurationLike
from dyngraph.events.files import expand, read_events
from dyngraph.events.format import EventFormat
from dyngraph.events.id_cells import integers_in
from dyngraph.events.messages import Cells, MessageReader
from dyngraph.graph.ids import NodeId
from dyngraph.io import Block, PathLike
from dyngraph.live import backfill
from dyngraph.live.following import follow
from dyngraph.live.health import DeadLetterShare
from dyngraph.live.ordering.buffer import columns_of
from dyngraph.live.ordering.idle import IdleTimeout
from dyngraph.live.ordering.overlap import BackfillOverlap
from dyngraph.live.ordering.screening import Screen
from dyngraph.live.ordering.watermarks import Entry, Progress, Watermarks, dead_letter
from dyngraph.live.sinks.outbox import Outbox
from dyngraph.live.sources import Delivery, Posts, Source
from dyngraph.live.sources.posts import posted_cells
from dyngraph.live.state.engine import Engine
from dyngraph.live.state.journal import Journal, Reply

Result = TypeVar("Result")

KEY_SECONDS = 24 * 3600
_BACKLOG = 2  # entries that are on disk, but not yet applied


class Receipt(NamedTuple):
    """What became of the events of one ``LiveRun.post``.

    Attributes
    ----------
    accepted
        How many were taken.
    set_aside
        For each refused event, its ``index`` (of the line or row, from 0), ``cause`` and ``reason``.
    repeated
        Whether the key had come before. This is then the first receipt again, and nothing was taken anew.

    Examples
    --------
    >>> import tempfile, dyngraph
    >>> with tempfile.TemporaryDirectory() as folder, LiveRun(folder, dyngraph.Tiles()) as live:
    ...     live.post("ann,bo,1\\nbo,cy,2")
    Receipt(accepted=2, set_aside=[], repeated=False)
    """

    accepted: int
    set_aside: list[dict[str, Any]]
    repeated: bool = False


class KeyReused(InputError):
    """An idempotency key came again with other events."""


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
        options = {name: value for name, value in {"periphery": periphery, "edges": edges}.items() if value is not None}

        outbox = Outbox(self.folder, sinks, alerts, kafka or {})
        self.folder.mkdir(parents=True, exist_ok=True)
        self._journal = Journal(self.folder)
        try:
            self._engine = Engine(
                self.folder, self._journal, tracker, options, interval, Duration.parse_optional(keep, "keep"), outbox
            )
            self._progress = replace(self._engine.progress, textual=True) if text_ids else self._engine.progress
        except BaseException:
            outbox.close()
            self._journal.close()
            raise
        self.feed, self.settings = self._engine.feed, self._engine.tracker.settings
        given = replace(given, weight=self.settings["weighted"] and (weight or True))
        self._given = replace(given, time_unit=self.settings["time_unit"], timezone=self.settings["timezone"])
        self.method = self._engine.tracker.method
        rules = TimeRules(**{name: self.settings[name] for name in (*DURATIONS, "origin", "time_unit", "timezone")})
        screen = Screen(rules, *limits, needs_times=rules.need_times and clock == "event")
        self._watermarks, self._idle_timeout = (
            Watermarks(screen, clock == "wall", self._finished_overlap()),
            IdleTimeout(screen, seconds, clock == "wall"),
        )

        # Deciding and logging go under the lock. One thread applies entries and answers queries, in their order.
        self._lock, self._worker = threading.Lock(), ThreadPoolExecutor(1, "dyngraph")
        self._backlog: deque[Future[None]] = deque()
        self._housework = self._worker.submit(lambda: None)
        self._n_entries = self._engine.n_entries
        self._journal_trouble: str | None = None
        self._failure: BaseException | None = None
        self.source: Source = Posts()
        self.stopping, self._share = threading.Event(), DeadLetterShare()

    def _finished_overlap(self) -> BackfillOverlap | None:
        n_delivered, total = self._progress.positions.get(backfill.NAME, (0, None))
        return BackfillOverlap.read(self.folder) if n_delivered == total else None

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
        cells = posted_cells(body, self._given, self._progress_in(self.source).format)
        checksum = zlib.crc32(body) if key is not None else 0
        with self._lock:
            now = time.time()
            if key is not None and (earlier := self._journal.reply_to(key, now)):
                if earlier.checksum != checksum:
                    raise KeyReused(f"the key {key!r} came before with other events; each batch needs its own")
                return Receipt(**earlier.content)._replace(repeated=True)
            entry, numbers = self._admit(self._progress_in(self.source), cells, None, now)
            whys = ({name: letter[name] for name in ("cause", "reason")} for letter in entry.letters)
            set_aside = [{"index": number} | why for number, why in zip(numbers, whys, strict=True)]
            receipt = Receipt(0 if entry.events is None else len(entry.events), set_aside)
            self._commit(entry, None if key is None else Reply(key, now + KEY_SECONDS, checksum, receipt._asdict()))
        return receipt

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
            self.source.open(self.source.position_in(self._progress.positions), self._given, self.settings["time_unit"])
            follow(self, self.source, batch_size, delay)
        finally:
            self.source.close()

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
        if self._watermarks.overlap is not None:
            return
        if (position := self._progress.positions.get(backfill.NAME)) is None and self._progress.counts["events"]:
            raise InputError(f"{self.folder} already has events, and a backfill must come first; use a new folder")
        given, live_source = self._given, self.source
        options = {
            name: getattr(given, name) for name in ("time_unit", "timezone", "weight", "bipartite", "split", "comments")
        }
        patterns = [files] if isinstance(files, str | os.PathLike) else files
        paths = [path for pattern in patterns for path in expand(os.fspath(pattern))]
        events = read_events(
            paths[0] if len(paths) == 1 else paths,
            columns,
            time_format=next(iter(given.readings), None),
            text_ids=given.ids_as_typed,
            needs_times=True,
            **options,
        )
        if not len(events):
            raise InputError("the backfill has no events")
        if events.is_steps:
            raise InputError("the backfill's files have no times")
        self.source = source = backfill.Backfill(events)
        try:
            source.open(position, given, given.time_unit)
            source.overlap().write(self.folder)
            while not self.stopping.is_set() and (delivery := source.read(0, 0)):
                self.deliver(delivery)
            self._watermarks = replace(self._watermarks, overlap=self._finished_overlap())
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
        with self._lock:
            if (node := self._as_id(node)) is None:  # type: ignore[assignment]
                return 0
            self._commit(Entry(self._progress, removed=node))
            return self.ask(lambda _: self._engine.n_removed)

    def _as_id(self, node: NodeId) -> NodeId | None:
        """In this stream's kind of ids. None if no event can have had it."""
        kinds = self._progress.kinds
        if kinds.textual if kinds else self._progress.textual:
            return str(node)
        return integers_in(pa.array([str(node)], pa.large_string()))[0].as_py()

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
        with self._lock:
            known = self._as_id(node)
            self._submit(lambda: self._engine.erase(str(node) if known is None else known)).result()
            if (overlap := BackfillOverlap.read(self.folder)) is not None:
                overlap.without(node).write(self.folder)
                self._watermarks = replace(self._watermarks, overlap=self._finished_overlap())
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
        cells = self._cells_in(delivery)
        with self._lock:
            progress, now = self._progress_in(self.source), time.time()
            progress = replace(progress, positions=progress.positions | {self.source.name: delivery.position})
            letters = [dead_letter("lost", reason, self.source.name, text, now) for reason, text in delivery.losses]
            letters += [dead_letter("malformed", reason, place, text, now) for place, reason, text in delivery.rejects]
            progress = progress.counting(letter["cause"] for letter in letters)
            entry, _ = self._admit(progress, cells, delivery.partitions, now)
            self._commit(replace(entry, letters=letters + entry.letters))
        for reason, _ in delivery.losses:
            logging.getLogger("dyngraph").warning(f"{self.source.name}: {reason}")

    def _cells_in(self, delivery: Delivery) -> Cells:
        if (events := delivery.events) is None:
            reader = MessageReader(delivery.layout, self._progress_in(self.source).format)
            return reader.cells(delivery.messages, delivery.place, delivery._lines)
        self._watermarks.screen.rules.check_suits(events)
        format = EventFormat(text_ids=delivery.layout.text_ids, ids_as_typed=True, time_unit=delivery.layout.time_unit)
        format, table = replace(format, weight=self._given.weight), events.to_arrow()
        return Cells(
            Block(list(columns_of(table).values()), delivery.place, from_text=False), table.column_names, format
        )

    def _progress_in(self, source: Source) -> Progress:
        """Another source's format and watermarks say nothing of this one."""
        is_same = self._progress.source == source.name
        return (
            self._progress
            if is_same
            else replace(self._progress, source=source.name, format=EventFormat(), watermarks={}, paces={})
        )

    def _admit(self, progress: Progress, cells: Cells, sources: Any, now: float) -> tuple[Entry, list[int]]:
        if (overflow := self._engine.overflow) is not None:
            progress = progress.at_least(overflow)
        self._idle_timeout.heard([0] if sources is None else np.flatnonzero(np.bincount(sources)).tolist())
        return self._watermarks.admit(
            progress, cells, sources, self.source.partitions, now, self._engine.removals.horizon
        )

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
        with self._lock:
            self._share.add()
            progress = self._progress_in(self.source)
            if entry := self._idle_timeout.entry(progress, self.source, is_at_end, self._engine.stats["held"]):
                self._commit(entry)
        if self._housework.done():
            self._housework.result()  # raises if the run has failed
            self._housework = self._submit(self._engine.keep_house)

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
        marks = {at: self._progress.watermark(at) for at in self.source.partitions}
        return {at for at, mark in marks.items() if mark > min(marks.values())}

    def _commit(self, entry: Entry, reply: Reply | None = None) -> None:
        while len(self._backlog) >= _BACKLOG:
            self._backlog.popleft().result()
        if self._engine.publisher.trouble or self._failure:
            self._submit(self._engine.keep_house).result()
            self._engine.written.result()
            if trouble := self._engine.publisher.trouble:
                raise OSError(trouble)
        body = entry.to_bytes()
        try:
            self._journal.append(self._n_entries + 1, body, reply)
        except OSError as error:
            self._journal_trouble = str(error)
            raise
        self._n_entries, self._progress, self._journal_trouble = self._n_entries + 1, entry.progress, None
        self._share.add(
            0 if entry.events is None else len(entry.events), [letter["reason"] for letter in entry.letters]
        )
        self._backlog.append(self._submit(lambda: self._engine.apply(entry, len(body))))

    def _submit(self, step: Callable[[], None]) -> Future[None]:
        def guarded(_: Tracker) -> None:
            try:
                step()
            except BaseException as error:
                self._failure = error
                raise

        return self.asking(guarded)

    def asking(self, question: Callable[[Tracker], Result]) -> Future[Result]:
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

        def answer() -> Result:
            # A step that failed may have left the tracker half changed. The folder is intact, so a restart mends it.
            if self._failure is not None:
                raise RuntimeError(f"the run failed ({self._failure!r}), and must be started again") from self._failure
            return question(self._engine.tracker)

        return self._worker.submit(answer)

    def ask(self, question: Callable[[Tracker], Result]) -> Result:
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
            self._journal_trouble,
            engine.checkpoint_trouble,
            self.source.trouble,
            engine.outbox.trouble,
            self._share.trouble,
        )
        return repr(self._failure) if self._failure else next(filter(None, troubles), None)

    @property
    def has_failed(self) -> bool:
        """Whether a step has failed, so that the run must be closed and opened again."""
        return self._failure is not None

    @property
    def set_aside(self) -> str | None:
        """A sentence of warning if at least 5% of the messages since opening, and at least 3, became dead letters."""
        return self._share.in_all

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
        with self._lock:
            try:
                self._worker.shutdown()
                if self._failure is None:
                    self._engine.write_open_window() if with_open_window else self._engine.checkpoint()
            finally:
                self._engine.publisher.close()
                self._engine.outbox.close()
                self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
