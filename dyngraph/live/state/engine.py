"""Apply a live run's entries to its tracker and its files, and write checkpoints. It decides nothing itself."""

import contextlib
import logging
import shutil
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa

from dyngraph.communities.clock import Tick
from dyngraph.communities.saving import archive_of, restored
from dyngraph.communities.snapshot import Snapshot
from dyngraph.communities.tracker import Tracker
from dyngraph.errors import InputError
from dyngraph.events.batch import Batch
from dyngraph.events.durations import Duration
from dyngraph.events.time_cells import EXACT_IN_FLOAT
from dyngraph.io.archive import Archive
from dyngraph.io.output import CHECKPOINT, RUN_FILE, UNFINISHED
from dyngraph.live.ordering.buffer import ReorderBuffer
from dyngraph.live.ordering.screening import Kinds
from dyngraph.live.ordering.watermarks import Entry, Progress, columns_of
from dyngraph.live.sinks.feed import Feed
from dyngraph.live.sinks.outbox import Outbox
from dyngraph.live.sinks.publisher import Publisher
from dyngraph.live.sinks.results import FILES, Results
from dyngraph.live.state.journal import Journal

MAX_HELD = 10_000_000
JOURNAL_BYTES = 128 << 20  # before a checkpoint is due, unless the state itself is larger
_HELD = "held."
_INSTANT = pa.timestamp("ns", "UTC")


class Engine:
    """For one thread. Others may read ``feed``, ``stats``, ``publisher`` and ``overflow``."""

    def __init__(
        self,
        folder: Path,
        journal: Journal,
        tracker: Tracker | None,
        options: dict[str, bool],
        interval: float,
        keep: Duration | None,
        outbox: Outbox,
    ) -> None:
        self._folder, self._journal, self._interval, self._held = folder, journal, interval, ReorderBuffer()
        self._keep, self.outbox = keep, outbox
        self.checkpoint_trouble: str | None = None
        self.overflow: Tick | None = None  # events up to this time must go, to keep within MAX_HELD
        self._n_journal_bytes = self._n_state_bytes = 0
        self._due = time.monotonic() + interval
        if (folder / CHECKPOINT).exists():
            self._resume(tracker, options)
        else:
            self._begin(tracker, options)
        for leftover in folder.glob(f"{UNFINISHED}*"):
            shutil.rmtree(leftover, ignore_errors=True)
        self._n_saved, self.publisher = self.n_entries, Publisher(self._results, self.feed)
        self._n_windows = self._results.n_windows
        for body in journal.entries_after(self.n_entries):
            self._apply(Entry.from_bytes(body, f"entry {self.n_entries + 1} of {journal.path}"))
            self.publisher.write(self._record())
        self._write_now()
        self._results.check_caught_up()
        self.written = self.publisher.write(self._record())
        self._take_stock()

    def _begin(self, tracker: Tracker | None, options: dict[str, bool]) -> None:
        if tracker is None:
            raise InputError(f"{self._folder} holds no state yet, so a tracker is needed to begin with")
        for name in (name for name in (RUN_FILE, *FILES) if (self._folder / name).exists()):
            raise InputError(f"{self._folder} has a {name}, but no {CHECKPOINT}; choose a new or an empty folder")
        self.tracker, self.n_entries, self.feed = tracker, 0, Feed(0)
        self.progress = _progress_of(tracker)
        self._results = Results(self._folder, {"options": {"periphery": True, "edges": True} | options}, self._keep)
        self.outbox.start(tracker, None)
        self._save(self._results.saved)

    def _resume(self, wanted: Tracker | None, options: dict[str, bool]) -> None:
        archive = Archive.read(self._folder / CHECKPOINT)
        self.tracker = restored(archive, str(self._folder / CHECKPOINT))
        if "live" not in archive.header:
            raise InputError(f"{self._folder / CHECKPOINT} is a saved tracker, but not a live run's checkpoint")
        saved = archive.header["live"]
        self.n_entries, self.progress = saved["n_entries"], Progress.of(saved["progress"])
        self._results = Results(self._folder, saved["results"], self._keep)
        self.outbox.start(self.tracker, archive)
        self.feed = Feed(self._results.n_windows, archive.arrays["feed"].to_pylist())
        if held := {name.removeprefix(_HELD): a for name, a in archive.arrays.items() if name.startswith(_HELD)}:
            self._held.add(pa.table(held))
        stored, given = (
            self._record()["settings"],
            options | ({"method": wanted.method, **wanted.settings} if wanted else {}),
        )
        if clashes := [name for name, value in given.items() if stored.get(name) != value]:
            had, has = (", ".join(f"{name} {side.get(name)}" for name in clashes) for side in (stored, given))
            raise InputError(f"{self._folder} was begun with {had}, not {has}; keep those, or use a new folder")

    def _record(self) -> dict[str, Any]:
        settings = {"events": self._folder.resolve().name, "method": self.tracker.method, **self.tracker.settings}
        return {"settings": settings | self._results.options, "counts": self.tracker.counts._asdict()}

    def apply(self, entry: Entry, n_bytes: int) -> None:
        self._apply(entry)
        self._n_journal_bytes += n_bytes
        self.keep_house()

    def _apply(self, entry: Entry) -> None:
        self.n_entries, self.progress = self.n_entries + 1, entry.progress
        dates = self.progress.kinds is not None and self.progress.kinds.times == "dates"
        self.publisher.add_letters(entry.letters)
        if entry.events is not None:
            self._held.add(entry.events)
        if entry.release and self.progress.kinds and (ready := self._held.release(entry.release)) is not None:
            columns = columns_of(ready)
            times = self.progress.kinds.times_of(columns["t"].to_numpy())
            for snapshot in self.tracker.feed(Batch(columns["u"], columns["v"], times, columns["op"].to_numpy())):
                self._publish(snapshot)
        if entry.advance is not None:
            for snapshot in self.tracker.advance(pa.scalar(int(entry.advance), _INSTANT) if dates else entry.advance):
                self._publish(snapshot)
        self.outbox.after_entry(self.n_entries, self.tracker)

    def _publish(self, snapshot: Snapshot) -> None:
        self.publisher.add_window(snapshot, [])
        self.outbox.add_window(self._n_windows, snapshot)
        self._n_windows += 1

    def _write_now(self) -> None:
        """Until the publisher is given more, the results and the feed may then be used from this thread."""
        self.publisher.write(self._record()).result()
        if self.publisher.trouble:
            raise OSError(self.publisher.trouble)

    def keep_house(self) -> None:
        """Write what waits, and a checkpoint if one is due. While either fails, it is tried again."""
        self.written = self.publisher.write(self._record())
        self._take_stock()
        is_long = self._n_journal_bytes > max(JOURNAL_BYTES, 2 * self._n_state_bytes) and not self.checkpoint_trouble
        if not self.publisher.trouble and (is_long or time.monotonic() >= self._due):
            with contextlib.suppress(OSError):
                self.checkpoint()

    def _take_stock(self) -> None:
        n_held, tracker = len(self._held), self.tracker
        self.overflow = self._held.time_of(n_held - MAX_HELD * 9 // 10) if n_held > MAX_HELD else None
        counts = tracker.counts._asdict()
        self.stats = self.progress.counts | {"applied": counts.pop("events"), "held": n_held, **counts}
        self.stats |= {"nodes": tracker.n_nodes, "edges": tracker.n_edges}

    def checkpoint(self) -> None:
        started = time.monotonic()
        try:
            if self.n_entries > self._n_saved:
                self._write_now()
                self._save(self._results.settle(self._record()))
                self._journal.forget(self.n_entries, time.time())
            self._n_saved, self._n_journal_bytes, self.checkpoint_trouble = self.n_entries, 0, None
        except OSError as error:
            self.checkpoint_trouble = f"no checkpoint can be written in {self._folder}: {error}"
            logging.getLogger("dyngraph").warning(f"{self.checkpoint_trouble}. The journal holds every event.")
            raise
        finally:  # a large state must not spend most of its time saving
            self._due = time.monotonic() + max(self._interval, 10 * (time.monotonic() - started))

    def _save(self, results: dict[str, Any]) -> None:
        archive, held = archive_of(self.tracker), self._held.everything()
        archive.header["live"] = {"n_entries": self.n_entries, "progress": asdict(self.progress), "results": results}
        sinks = self.outbox.settle()
        archive.header |= sinks.header
        archive.arrays |= sinks.arrays
        archive.arrays["feed"] = pa.array(self.feed.since(0)[1], pa.large_string())
        archive.arrays |= {} if held is None else {_HELD + name: column for name, column in columns_of(held).items()}
        archive.write(self._folder / CHECKPOINT)
        self._n_state_bytes = (self._folder / CHECKPOINT).stat().st_size


def _progress_of(tracker: Tracker) -> Progress:
    """A tracker that has had events goes on from them."""
    textual, now = tracker.has_text_ids, tracker.tick
    if now is None:
        return Progress(textual=textual)
    times: Any = (
        "dates" if not isinstance(tracker.time, int | float) else "whole" if now > EXACT_IN_FLOAT else "numbers"
    )
    return Progress(Kinds(bool(textual), times), floor=now, latest=now)
