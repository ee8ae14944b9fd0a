"""Take a live run's input: decide what becomes of it, log that as an entry, and hand the entry to the engine.

Deciding and logging hold one lock, so the journal has the entries in the order in which they are applied.
"""

import logging
import threading
import time
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.events.format import EventFormat
from dyngraph.events.id_cells import integers_in
from dyngraph.events.messages import Cells, MessageReader
from dyngraph.graph.ids import NodeId
from dyngraph.io import Block
from dyngraph.live.backfill import finished_overlap
from dyngraph.live.health import DeadLetterShare
from dyngraph.live.ordering.buffer import columns_of
from dyngraph.live.ordering.entries import Entry, Progress, dead_letter
from dyngraph.live.ordering.idle import IdleTimeout
from dyngraph.live.ordering.overlap import BackfillOverlap
from dyngraph.live.ordering.watermarks import Watermarks
from dyngraph.live.sources import Delivery, Source
from dyngraph.live.sources.posts import posted_cells
from dyngraph.live.state.engine_thread import EngineThread
from dyngraph.live.state.journal import Journal, Reply

KEY_SECONDS = 24 * 3600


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
    >>> with tempfile.TemporaryDirectory() as folder, dyngraph.LiveRun(folder, dyngraph.Tiles()) as live:
    ...     live.post("ann,bo,1\\nbo,cy,2")
    Receipt(accepted=2, set_aside=[], repeated=False)
    """

    accepted: int
    set_aside: list[dict[str, Any]]
    repeated: bool = False


class KeyReused(InputError):
    """An idempotency key came again with other events."""


class Intake:
    """Any thread may call it. ``given`` has the run's options for reading messages."""

    def __init__(
        self,
        folder: Path,
        journal: Journal,
        thread: EngineThread,
        given: EventFormat,
        watermarks: Watermarks,
        patience: float,
    ) -> None:
        self._folder, self._journal, self._thread, self._engine = folder, journal, thread, thread.engine
        self.given, self._watermarks, self._lock = given, watermarks, threading.Lock()
        self._idle_timeout = IdleTimeout(watermarks.screen, patience, watermarks.stamps)
        # The progress and the number of entries are those of the journal, which may be ahead of the engine.
        self.progress, self._n_entries = self._engine.progress, self._engine.n_entries
        if given.text_ids:
            self.progress = replace(self.progress, textual=True)
        self.dead_letters = DeadLetterShare()
        self.journal_trouble: str | None = None
        self.read_overlap()

    def read_overlap(self) -> None:
        """From now on, skip the events that a finished backfill had."""
        self._watermarks = replace(self._watermarks, overlap=finished_overlap(self._folder, self.progress))

    @property
    def is_backfilled(self) -> bool:
        return self._watermarks.overlap is not None

    def post(self, source: Source, body: bytes, key: str | None) -> Receipt:
        cells = posted_cells(body, self.given, self._progress_in(source).format)
        checksum = zlib.crc32(body) if key is not None else 0
        with self._lock:
            now = time.time()
            if key is not None and (earlier := self._journal.reply_to(key, now)):
                if earlier.checksum != checksum:
                    raise KeyReused(f"the key {key!r} came before with other events; each batch needs its own")
                return Receipt(**earlier.content)._replace(repeated=True)
            entry, numbers = self._admit(source, self._progress_in(source), cells, None, now)
            whys = ({name: letter[name] for name in ("cause", "reason")} for letter in entry.letters)
            set_aside = [{"index": number} | why for number, why in zip(numbers, whys, strict=True)]
            receipt = Receipt(entry.n_events, set_aside)
            self._commit(entry, None if key is None else Reply(key, now + KEY_SECONDS, checksum, receipt._asdict()))
        return receipt

    def deliver(self, source: Source, delivery: Delivery) -> None:
        cells = self._cells_in(source, delivery)
        with self._lock:
            progress, now = self._progress_in(source), time.time()
            progress = replace(progress, positions=progress.positions | {source.name: delivery.position})
            letters = [dead_letter("lost", reason, source.name, text, now) for reason, text in delivery.losses]
            letters += [dead_letter("malformed", reason, place, text, now) for place, reason, text in delivery.rejects]
            progress = progress.counting(letter["cause"] for letter in letters)
            entry, _ = self._admit(source, progress, cells, delivery.partitions, now)
            self._commit(replace(entry, letters=letters + entry.letters))
        for reason, _ in delivery.losses:
            logging.getLogger("dyngraph").warning(f"{source.name}: {reason}")

    def _cells_in(self, source: Source, delivery: Delivery) -> Cells:
        layout = delivery.layout
        if (events := delivery.events) is None:
            reader = MessageReader(layout, self._progress_in(source).format)
            return reader.cells(delivery.messages, delivery.place, delivery._lines)
        self._watermarks.screen.rules.check_suits(events)
        format = EventFormat(text_ids=layout.text_ids, ids_as_typed=True, time_unit=layout.time_unit)
        columns = columns_of(events.to_arrow())
        block = Block(list(columns.values()), delivery.place, from_text=False)
        return Cells(block, list(columns), replace(format, weight=self.given.weight))

    def _progress_in(self, source: Source) -> Progress:
        """Another source's format and watermarks say nothing of this one."""
        if (progress := self.progress).source == source.name:
            return progress
        return replace(progress, source=source.name, format=EventFormat(), watermarks={}, paces={})

    def _admit(
        self, source: Source, progress: Progress, cells: Cells, partitions: NDArray[np.int32] | None, now: float
    ) -> tuple[Entry, list[int]]:
        if (overflow := self._engine.overflow) is not None:
            progress = progress.at_least(overflow)
        self._idle_timeout.heard([0] if partitions is None else np.flatnonzero(np.bincount(partitions)).tolist())
        horizon = self._engine.removals.horizon
        return self._watermarks.admit(progress, cells, partitions, source.partitions, now, horizon)

    def keep_time(self, source: Source, is_at_end: bool) -> None:
        with self._lock:
            self.dead_letters.add()
            n_held = self._engine.stats["held"]
            if entry := self._idle_timeout.entry(self._progress_in(source), source, is_at_end, n_held):
                self._commit(entry)
        self._thread.write_due()

    def _as_id(self, node: NodeId) -> NodeId | None:
        """In this stream's kind of ids. None if no event can have had it."""
        kinds = self.progress.kinds
        if kinds.textual if kinds else self.progress.textual:
            return str(node)
        return integers_in(pa.array([str(node)], pa.large_string()))[0].as_py()

    def remove_node(self, node: NodeId) -> int:
        with self._lock:
            if (known := self._as_id(node)) is None:
                return 0
            self._commit(Entry(self.progress, removed=known))
            return self._thread.asking(lambda _: self._engine.n_removed).result()

    def erase(self, node: NodeId) -> None:
        """Of a node that was just removed."""
        with self._lock:
            known = self._as_id(node)
            self._thread.submit(lambda: self._engine.erase(str(node) if known is None else known)).result()
            if (overlap := BackfillOverlap.read(self._folder)) is not None:
                overlap.without(node).write(self._folder)
                self.read_overlap()

    def _commit(self, entry: Entry, reply: Reply | None = None) -> None:
        self._thread.wait_for_room()
        body = entry.to_bytes()
        try:
            self._journal.append(self._n_entries + 1, body, reply)
        except OSError as error:
            self.journal_trouble = str(error)
            raise
        self._n_entries, self.progress, self.journal_trouble = self._n_entries + 1, entry.progress, None
        self.dead_letters.add(entry.n_events, [letter["reason"] for letter in entry.letters])
        self._thread.apply(entry, len(body))

    def close(self, with_open_window: bool) -> None:
        with self._lock:
            try:
                self._thread.close(with_open_window)
            finally:
                self._journal.close()
