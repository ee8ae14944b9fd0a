"""Changes and alerts on their way to sinks.

A message is on disk before it is sent. With it go the numbers of the last window and the last entry that gave one, so
what the journal gives again after a crash is not queued twice.
"""

import contextlib
import logging
import secrets
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dyngraph.communities.snapshot import Snapshot
from dyngraph.communities.tracker import Tracker
from dyngraph.communities.tracker_archive import archive_of
from dyngraph.errors import InputError, option
from dyngraph.graph.ids import NodeId
from dyngraph.io import Archive
from dyngraph.live.sinks import messages
from dyngraph.live.sinks.alerts import SizeAlert, parse_alerts
from dyngraph.live.sinks.base import Log
from dyngraph.live.sinks.cores import ClosedCores
from dyngraph.live.sinks.sender import Sender, open_sink
from dyngraph.live.sinks.store import MessageStore

CLOSE_SECONDS = 5  # for sending what is left
_MAX_PENDING = 10_000  # messages in memory, while one entry closes window after window
_GAINS = ("birth", "split", "resurgence", "growth")


class Outbox:
    """The engine's thread calls all but ``trouble`` and ``stats``. After a crash it makes the same calls again."""

    def __init__(self, folder: Path, sinks: Sequence[str], alerts: Sequence[str], kafka: Mapping[str, str]) -> None:
        parse_alerts(alerts)
        opened = [open_sink(address, kafka) for address in sinks] or [Log()] * bool(alerts)
        self._folder, self._alerts, self._sinks = folder, list(alerts), {sink.name: sink for sink in opened}
        self._senders: list[Sender] = []
        self._store: MessageStore | None = None
        self._lock = threading.RLock()  # senders also store what is pending
        self._pending: list[bytes] = []
        self._disk_trouble: str | None = None
        self._is_settled = False  # nothing has come since the last checkpoint

    def start(self, tracker: Tracker, checkpoint: Archive | None) -> None:
        self._store = store = MessageStore(self._folder)
        earlier = store.record
        # A new state numbers its windows from 0 again, so its ids must differ from any other state's.
        self._record: dict[str, Any] = {"state": secrets.token_hex(4), "window": -1, "entry": -1}
        self._record |= earlier if checkpoint else {}
        # After a crash the journal may hold messages for the last run's sinks, so those count until a checkpoint.
        self._record["sinks"] = sorted({*self._sinks, *self._record.get("sinks", ())})
        self._record["alerts"] = self._alerts if self._sinks else earlier.get("alerts", [])
        self._least, sizes = parse_alerts(self._record["alerts"])
        self._size_alerts = {
            size: SizeAlert(size, set(fired), {community: set(nodes) for community, nodes in provisional})
            for size, fired, provisional in (checkpoint.header.get("sinks", []) if checkpoint else [])
            if size in sizes or not self._sinks
        }
        self._watching: list[SizeAlert] = []
        self._cores: ClosedCores | None = None
        if self._sinks and self._least and not tracker.settings["window"]:
            raise InputError(
                "communities change from window to window, so with no window there is nothing to send",
                f"begin a state with {option('window')}, or ask only for sizes, as in {option('alert', 'size:50')}",
            )
        if self._record["sinks"]:
            self._cores = ClosedCores.of_saved_tracker(checkpoint or archive_of(tracker))
            self._watching = [self._size_alerts.setdefault(size, SizeAlert(size)) for size in sizes]
            for alert in self._watching:
                alert.fired |= self._cores.at_least(alert.size)
            self._try_to_store(always=True)
        for name in sorted(store.counts.keys() - self._sinks.keys()):
            logging.getLogger("dyngraph").warning(
                f"{store.path} keeps {store.counts[name]:,} messages for {name}, until that is a sink again"
            )
        self._senders = [Sender(sink, store, self._try_to_store) for sink in self._sinks.values()]
        for sender in self._senders:
            sender.start()

    def add_window(self, number: int, snapshot: Snapshot) -> None:
        if self._cores is None:
            return
        made: list[bytes] = []
        changes = snapshot.changes
        now = ClosedCores.of_snapshot(snapshot) if changes else self._cores
        before, self._cores = self._cores.with_ids_like(now), now
        when = {"window": number, "start": snapshot.start, "time": snapshot.end}
        for kind, community, other in (change for change in changes if change.kind in self._least):
            old, new = before.members(community), now.members(community)
            if (size := len(new or old)) >= self._least[kind]:
                side, nodes, others = ("joined", new, set(old)) if kind in _GAINS else ("left", old, set(new))
                facts = {"kind": kind, "community": community, "other": other, "size": size, **when}
                moved = [node for node in nodes if node not in others]
                made += messages.encoded(self._id(number, community, kind), facts, side, moved)
        for alert in self._watching:
            made += self._size_messages(alert, alert.at_close(now, changes), number, when)
        self._queue("window", number, made)
        if len(self._pending) > _MAX_PENDING and not self._disk_trouble:
            self._try_to_store()

    def after_entry(self, number: int, tracker: Tracker) -> None:
        made = []
        for alert in self._watching:
            when = {"window": None, "start": None, "time": tracker.time}
            made += self._size_messages(alert, alert.in_open_window(tracker), f"e{number}", when)
        self._queue("entry", number, made)
        self._try_to_store()

    def _id(self, moment: object, community: int, kind: str) -> str:
        return f"{self._record['state']}.{moment}.{community}.{kind}"

    def _size_messages(
        self, alert: SizeAlert, reached: dict[int, list[Any]], moment: object, when: dict[str, Any]
    ) -> list[bytes]:
        made: list[bytes] = []
        for community, nodes in reached.items():
            facts = {"kind": f"size:{alert.size}", "community": community, "other": None, "size": len(nodes), **when}
            made += messages.encoded(self._id(moment, community, f"size{alert.size}"), facts, "joined", nodes)
        return made

    def _queue(self, counter: str, number: int, made: list[bytes]) -> None:
        self._is_settled = False
        if made and number > self._record[counter]:
            with self._lock:
                self._pending += made
                self._record[counter] = number

    def _store_pending(self, always: bool) -> None:
        """With ``always``, also a record that changed with no message."""
        with self._lock:
            assert self._store is not None
            if self._pending or (always and self._record != self._store.record):
                try:
                    self._store.add(self._record["sinks"], self._pending, dict(self._record))
                except OSError as error:
                    self._disk_trouble = str(error)
                    raise
                self._pending, self._disk_trouble = [], None
                for sender in self._senders:
                    sender.wake.set()

    def _try_to_store(self, always: bool = False) -> None:
        """What the disk refuses waits in memory. The journal can give it again, since no checkpoint is written."""
        with contextlib.suppress(OSError):
            self._store_pending(always or bool(self._disk_trouble))

    def settle(self) -> Archive:
        """Put every message on disk, or raise ``OSError``. Returns what a checkpoint must hold."""
        if self._record["sinks"]:
            with self._lock:
                self._store_pending(always=True)
                self._record["sinks"] = sorted(self._sinks)
                self._try_to_store(always=True)
            if not self._sinks:
                self._cores, self._watching = None, []
        self._is_settled = True
        saved = [
            [size, sorted(alert.fired), [[community, sorted(nodes)] for community, nodes in alert.provisional.items()]]
            for size, alert in self._size_alerts.items()
        ]
        return Archive({"sinks": saved} if saved else {})

    def erase(self, node: NodeId) -> None:
        """Take a node out of all that is held, also for the sinks of earlier runs. ``settle`` must follow."""
        assert self._store is not None
        self._store_pending(always=False)
        self._store.rewrite(lambda message: messages.without(message, node))
        self._cores = self._cores and self._cores.without(node)
        for alert in self._size_alerts.values():
            alert.erase(node)

    @property
    def trouble(self) -> str | None:
        return next(filter(None, [self._disk_trouble, *(sender.trouble for sender in self._senders)]), None)

    @property
    def stats(self) -> dict[str, int]:
        if not (self._sinks and self._store):
            return {}
        return {"undelivered": sum(len(self._pending) + self._store.counts[name] for name in self._sinks)}

    def close(self) -> None:
        deadline = time.monotonic() + CLOSE_SECONDS
        for sender in self._senders:
            sender.finish()
        for sender in self._senders:
            sender.join(max(deadline - time.monotonic(), 0))
        if self._store is not None:
            if self._is_settled and self._record["sinks"]:
                self._record["sinks"] = []  # the journal owes them nothing
                self._try_to_store(always=True)
            self._store.close()
        if self._senders and (n_left := self.stats["undelivered"]):
            logging.getLogger("dyngraph").warning(f"{n_left:,} messages for sinks wait for the next start")
