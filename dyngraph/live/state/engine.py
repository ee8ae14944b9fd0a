"""Apply a live run's entries to its tracker and its files, and write checkpoints. It decides nothing itself."""

import contextlib
import itertools
import logging
import shutil
import time
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.communities.saving import restored, with_ids
from dyngraph.communities.scale import Scale
from dyngraph.communities.snapshot import Snapshot
from dyngraph.communities.tiles.rule import Tiles
from dyngraph.communities.tracker import Tracker
from dyngraph.communities.tracker_archive import archive_of
from dyngraph.communities.windows import Tick
from dyngraph.errors import InputError, option
from dyngraph.events.batch import Batch, with_text_ids
from dyngraph.events.durations import Duration
from dyngraph.events.time_cells import EXACT_IN_FLOAT
from dyngraph.graph.ids import NodeId
from dyngraph.io.archive import Archive
from dyngraph.io.output import CHECKPOINT, RUN_FILE, UNFINISHED
from dyngraph.live.ordering.buffer import ReorderBuffer, columns_of
from dyngraph.live.ordering.entries import Entry, Progress
from dyngraph.live.ordering.late_counts import LateCounts
from dyngraph.live.ordering.removals import Removals
from dyngraph.live.ordering.screening import Kinds
from dyngraph.live.sinks.feed import Feed
from dyngraph.live.sinks.outbox import Outbox
from dyngraph.live.sinks.publisher import Publisher
from dyngraph.live.sinks.results import FILES, Results
from dyngraph.live.state.journal import Journal
from dyngraph.runs.rows import without_node

MAX_HELD = 10_000_000
# A checkpoint is due once the journal is this large, unless the state itself is larger.
JOURNAL_BYTES = 128 << 20
_HELD, _REMOVED = "held.", "removed."  # begin the names of a checkpoint's lists
_INSTANT = pa.timestamp("ns", "UTC")


class Engine:
    """For one thread. Others may read ``feed``, ``stats``, ``publisher``, ``outbox``, ``overflow`` and ``removals``."""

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
        self._keep, self.outbox, self.removals, self._late = keep, outbox, Removals(), LateCounts()
        self._is_journal_marked, self.n_removed = True, 0  # the second counts the edges of the last node removed
        self.checkpoint_trouble: str | None = None
        self.overflow: Tick | None = None  # events up to this time must go, to keep within MAX_HELD
        self._n_journal_bytes = self._n_state_bytes = 0
        self._has_unwritten = False  # the publisher was given something since it was last asked to write
        self._due = time.monotonic() + interval
        if (folder / CHECKPOINT).exists():
            self._resume(tracker, options)
        else:
            self._begin(tracker, options)
        if keep and not keep.has_unit and (rules := self.tracker._clock.rules).window and rules.window.has_unit:
            raise InputError(f"the window has a unit, so {option('keep')} needs one too, as in {option('keep', '30d')}")
        for leftover in folder.glob(f"{UNFINISHED}*"):
            shutil.rmtree(leftover, ignore_errors=True)
        self._n_saved, self.publisher = self.n_entries, Publisher(self._results, self.feed)
        self._n_windows = self._results.n_windows
        for body in journal.entries_after(self.n_entries):
            self._apply(Entry.from_bytes(body, f"entry {self.n_entries + 1} of {journal.path}"))
            self.publisher.write(self._record())
        if self._is_journal_marked:
            journal.check_ends_at(self.n_entries)
        with contextlib.suppress(OSError):  # on a full disk the run starts all the same, and waits
            self._write_now()
            self._results.check_caught_up()
        self.written = self.publisher.write(self._record())
        self._update_stats()

    def _begin(self, tracker: Tracker | None, options: dict[str, bool]) -> None:
        if tracker is None:
            raise InputError(f"{self._folder} holds no state yet, so a tracker is needed to begin with")
        for name in (name for name in (RUN_FILE, *FILES) if (self._folder / name).exists()):
            raise InputError(f"{self._folder} has a {name}, but no {CHECKPOINT}; choose a new or an empty folder")
        self.tracker, self.n_entries, self.feed = tracker, 0, Feed(0)
        self.progress = _progress_of(tracker)
        tracker._keep_ages()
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
        self.tracker._keep_ages()
        self._is_journal_marked, self._late = "late" in saved, LateCounts(saved.get("late", ()))  # not in format 1
        self.removals = Removals(_table_in(archive, _REMOVED), saved.get("horizon"))
        if (held := _table_in(archive, _HELD)) is not None:
            self._held.add(held)
        if isinstance(wanted, Tiles) and isinstance(self.tracker, Tiles):  # it changes no result
            self.tracker.max_memberships = wanted.max_memberships
        stored, given = (
            self._record()["settings"],
            options | ({"method": wanted.method, **wanted.settings} if wanted else {}),
        )
        if clashes := [name for name, value in given.items() if stored.get(name) != value]:
            had, has = (", ".join(f"{name} {side.get(name)}" for name in clashes) for side in (stored, given))
            raise InputError(f"{self._folder} was begun with {had}, not {has}; keep those, or use a new folder")

    def _record(self) -> dict[str, Any]:
        settings = {"events": self._folder.resolve().name, "method": self.tracker.method, **self.tracker.settings}
        late = [
            (start.isoformat() if isinstance(start, datetime) else start, n)
            for start, n in self._late.listed(self._scale)
        ]
        return {"settings": settings | self._results.options, "counts": self.tracker.counts._asdict(), "late": late}

    def apply(self, entry: Entry, n_bytes: int) -> None:
        self._apply(entry)
        self._n_journal_bytes += n_bytes
        self.write_due()

    @property
    def _scale(self) -> Scale | None:
        return self.tracker._clock.scale

    def _apply(self, entry: Entry) -> None:
        before, kinds = self.progress.kinds, entry.progress.kinds
        self.n_entries, self.progress = self.n_entries + 1, entry.progress
        if kinds and kinds.textual and not (before and before.textual):
            self._widen_ids()
        self.publisher.add_letters(entry.letters)
        self._has_unwritten |= bool(entry.letters)
        if entry.events is not None:
            self._held.add(entry.events)
        if entry.release and kinds and (ready := self._held.release(entry.release)) is not None:
            self._track(ready, kinds)
        if entry.missed:
            times, arrivals = np.array(entry.missed).T
            self._late.add(times, arrivals, self._scale)
        if entry.advance is not None and kinds:
            time = pa.scalar(int(entry.advance), _INSTANT) if kinds.times == "dates" else entry.advance
            for snapshot in self.tracker.advance(time):
                self._publish(snapshot)
        if entry.removed is not None:
            self._remove(entry.removed)
        self.outbox.after_entry(self.n_entries, self.tracker)

    def _track(self, ready: pa.Table, kinds: Kinds) -> None:
        columns = columns_of(self.removals.screen(ready))
        times, seen, ends = columns["t"].to_numpy(), columns.get("seen"), columns.get("end")
        ops, weights = (
            columns["op"].to_numpy(),
            columns["weight"].fill_null(1).to_numpy() if "weight" in columns else None,
        )
        batch = Batch(columns["u"], columns["v"], kinds.times_of(times), ops, False, seen, ends, weights)
        for snapshot in self.tracker.feed(batch):
            self._publish(snapshot)
        if seen is not None:
            late = ready.select(["seen", "t"]).drop_null()
            self._late.add(late["seen"].to_numpy(), late["t"].to_numpy(), self._scale)

    def _publish(self, snapshot: Snapshot) -> None:
        self.publisher.add_window(snapshot, self._late.listed(self._scale))
        self.outbox.add_window(self._n_windows, snapshot)
        self._late, self._n_windows, self._has_unwritten = LateCounts(), self._n_windows + 1, True

    def _widen_ids(self) -> None:
        if self.tracker.has_text_ids is False:
            self.tracker = with_ids(self.tracker, lambda nodes: nodes.cast(pa.large_string()))
            self.tracker._keep_ages()
        self._held.rewrite(with_text_ids)
        self.removals.widen_ids()

    def _remove(self, node: NodeId) -> None:
        self._held.rewrite(lambda events: without_node(events, "uv", node))
        self.n_removed = len(self.tracker.edges_at([node]))
        if self.tracker.tick is not None:
            self.tracker.remove_node(node)
            self.removals.add_node(node, self.tracker.tick)

    def erase(self, node: NodeId) -> None:
        """Of a node that was just removed. A kill midway leaves a sound state, in which this can be done again."""

        def anonymous(nodes: pa.Array) -> pa.Array:
            """The last window's cores still need a stand-in for it, to tell how they change."""
            taken = set(nodes.to_pylist())
            names = (f"(erased {at})" if nodes.type != pa.int64() else at - 2**63 for at in itertools.count(1))
            return pc.if_else(pc.equal(nodes, node), next(name for name in names if name not in taken), nodes).cast(
                nodes.type
            )

        self.checkpoint()
        self._write_now()
        if self.tracker.has_text_ids is isinstance(node, str):
            self.tracker = with_ids(self.tracker, anonymous)
            self.tracker._keep_ages()
        for part in (self.removals, self._results, self.outbox):
            part.erase(node)
        self._save(self._results.settle(self._record()))
        self._journal.erase(str(node))

    def write_open_window(self) -> None:
        """Last of all, since with no window this closes one."""
        self.checkpoint()
        self._write_now()
        for snapshot in self.tracker.run([]):
            self._results.write_open_window(snapshot)

    def _write_now(self) -> None:
        """Until the publisher is given more, the results and the feed may then be used from this thread."""
        self.publisher.write(self._record()).result()
        if self.publisher.trouble:
            raise OSError(self.publisher.trouble)

    def write_due(self) -> None:
        """Write what waits, and a checkpoint if one is due. While either fails, it is tried again."""
        if self._has_unwritten or self.publisher.trouble:
            self.written, self._has_unwritten = self.publisher.write(self._record()), False
        self._update_stats()
        is_long = self._n_journal_bytes > max(JOURNAL_BYTES, 2 * self._n_state_bytes) and not self.checkpoint_trouble
        if not self.publisher.trouble and (is_long or time.monotonic() >= self._due):
            with contextlib.suppress(OSError):
                self.checkpoint()

    def _update_stats(self) -> None:
        n_held, tracker = len(self._held), self.tracker
        self.overflow = self._held.time_of(n_held - MAX_HELD * 9 // 10) if n_held > MAX_HELD else None
        counts = tracker.counts._asdict()
        counts |= {"events": self.progress.counts["events"], "applied": self.progress.counts["events"] - n_held}
        self.stats = self.progress.counts | counts | {"held": n_held}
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
        self._journal.begin_at(self.n_entries)
        archive, scale = archive_of(self.tracker), self._scale
        archive.header["live"] = {"n_entries": self.n_entries, "progress": self.progress.plain(), "results": results}
        archive.header["live"] |= {"late": list(self._late.by_start.items()), "horizon": self.removals.horizon}
        removed = self.removals.since(self.tracker._clock.now - scale.ttl if scale and scale.ttl else None)
        sinks = self.outbox.settle()
        archive.header |= sinks.header
        archive.arrays |= sinks.arrays
        archive.arrays["feed"] = pa.array(self.feed.since(0)[1], pa.large_string())
        for prefix, table in ((_HELD, self._held.everything()), (_REMOVED, removed)):
            archive.arrays |= {} if table is None else {prefix + name: part for name, part in columns_of(table).items()}
        archive.write(self._folder / CHECKPOINT)
        self._n_state_bytes = (self._folder / CHECKPOINT).stat().st_size


def _table_in(archive: Archive, prefix: str) -> pa.Table | None:
    columns = {name.removeprefix(prefix): array for name, array in archive.arrays.items() if name.startswith(prefix)}
    return pa.table(columns) if columns else None


def _progress_of(tracker: Tracker) -> Progress:
    """A tracker that has had events goes on from them."""
    textual, now = tracker.has_text_ids, tracker.tick
    if now is None:
        return Progress(textual=textual)
    times: Any = (
        "dates" if not isinstance(tracker.time, int | float) else "whole" if now > EXACT_IN_FLOAT else "numbers"
    )
    return Progress(Kinds(bool(textual), times), floor=now, latest=now)
