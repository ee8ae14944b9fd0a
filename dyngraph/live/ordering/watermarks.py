"""Decide what becomes of each event, and how far the stream may go on. The decisions, not the inputs, are logged.

Each partition has a watermark: the latest time that it gave, less the lateness. An event below it is late. Events go
to the tracker in (time, partition, offset) order, once no partition can still bring an earlier one. So the outcome
depends on what each partition holds, and not on how their deliveries interleave.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.communities.clock import Tick
from dyngraph.errors import option
from dyngraph.events.format import EventFormat
from dyngraph.events.messages import Cells
from dyngraph.events.parsed import Parsed
from dyngraph.events.verdicts import COMMENT
from dyngraph.io.archive import Archive
from dyngraph.live.ordering.screening import CAUSES, Kinds, Screen, shown

Bound = tuple[Tick, int]  # a time and a partition
LAST_PARTITION = 2**31 - 1


@dataclass(frozen=True)
class Progress:
    """All that the decisions rest on. A decision makes a new one, so one that cannot be logged leaves no trace."""

    kinds: Kinds | None = None
    textual: bool | None = None  # if known before the first event
    source: str = ""
    format: EventFormat = field(default_factory=EventFormat)  # as the first events of this source settled it
    positions: dict[str, Any] = field(default_factory=dict)  # by source
    watermarks: dict[int, Tick] = field(default_factory=dict)  # by partition
    floor: Tick | None = None  # no watermark is lower
    latest: Tick | None = None
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(("events", *CAUSES), 0))

    @classmethod
    def of(cls, plain: dict[str, Any]) -> "Progress":
        watermarks = {int(partition): mark for partition, mark in plain["watermarks"].items()}
        kinds, format = (
            plain["kinds"] and Kinds(*plain["kinds"]),
            EventFormat.from_plain(plain.get("format", {"readings": ()})),
        )
        return replace(cls(**plain), kinds=kinds, format=format, watermarks=watermarks)

    def with_letters(self, causes: Iterable[str], n_events: int = 0) -> "Progress":
        added = Counter(causes) + Counter(events=n_events)
        return replace(self, counts={name: count + added[name] for name, count in self.counts.items()})

    def at_least(self, floor: Tick) -> "Progress":
        return replace(self, floor=floor if self.floor is None else max(self.floor, floor))

    def watermark(self, partition: int) -> Tick:
        floor = -math.inf if self.floor is None else self.floor
        return max(self.watermarks.get(partition, floor), floor)


@dataclass(frozen=True)
class Entry:
    """One step of a live run. Applying the same entries always gives the same state and the same files."""

    progress: Progress
    events: pa.Table | None = None  # u, v, t (as ticks), op and, if there are several, partition
    letters: list[dict[str, Any]] = field(default_factory=list)
    release: Bound | None = None  # held events up to here go to the tracker
    advance: Tick | None = None  # and then its clock goes here

    def to_bytes(self) -> bytes:
        header = {name: value for name, value in vars(self).items() if name != "events"}
        arrays = {} if self.events is None else columns_of(self.events)
        return Archive(header | {"progress": asdict(self.progress)}, arrays).to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> "Entry":
        archive = Archive.from_bytes(data, name)
        events = pa.table(archive.arrays) if archive.arrays else None
        return replace(cls(**archive.header), progress=Progress.of(archive.header["progress"]), events=events)


def columns_of(table: pa.Table) -> dict[str, pa.Array]:
    return dict(zip(table.column_names, map(in_one_piece, table.columns), strict=True))


def dead_letter(cause: str, reason: str, place: str, message: str, now: float) -> dict[str, Any]:
    at = datetime.fromtimestamp(now, UTC).isoformat(timespec="seconds")
    return {"at": at, "from": place, "cause": cause, "reason": reason, "message": message}


@dataclass(frozen=True)
class Watermarks:
    screen: Screen
    stamps: bool  # an event with no time takes the wall clock's, rather than that of the event before

    def admit(
        self,
        progress: Progress,
        cells: Cells,
        sources: NDArray[np.int32] | None,
        partitions: Collection[int],
        now: float,
    ) -> tuple[Entry, list[int]]:
        """``sources`` has each message's partition, if there are several. Also returns each dead letter's message."""
        block, events, refused = cells.block, None, []
        if len(block):
            parsed, kinds = self.screen(cells, progress.kinds, progress.textual, now)
            if sources is not None and (len(sources) != len(block) or parsed.rows is not None):
                sources = sources[[cells.origin(parsed.row(at)) for at in range(len(parsed.ops))]]
            if parsed.verdicts.ok.any():
                format = replace(parsed.format, text_ids=None, ids_as_typed=False, width=None)
                progress = replace(progress, kinds=kinds, format=format.filled_from(progress.format))
                progress, events = self._order(progress, parsed, sources, now)
            for rows, cause, reason in (found for found in parsed.verdicts.refusals if found.cause != COMMENT):
                refused += [
                    (parsed.row(at), cause if cause in CAUSES else "malformed", str(reason(at))) for at in rows.tolist()
                ]
        refused.sort()
        progress = progress.with_letters((cause for _, cause, _ in refused), 0 if events is None else len(events))
        letters = [
            dead_letter(cause, why, block.place(row), block.row_text(row, cells.roles), now)
            for row, cause, why in refused
        ]
        return _released(Entry(progress, events, letters), partitions), [cells.origin(row) for row, *_ in refused]

    def _order(
        self, progress: Progress, parsed: Parsed, sources: NDArray[np.int32] | None, now: float
    ) -> tuple[Progress, pa.Table]:
        assert progress.kinds is not None
        assert parsed.times is not None
        kinds, ticks, verdicts = progress.kinds, parsed.times.ticks, parsed.verdicts
        lateness = self.screen.in_ticks(self.screen.lateness, "lateness", kinds)
        watermarks, latest = dict(progress.watermarks), progress.latest
        behind: dict[int, Tick] = {}  # for each late row, the watermark that it missed
        if parsed.is_untimed is not None:
            ticks = self._stamped(progress, kinds, ticks, parsed.is_untimed, verdicts.ok, now)
        for partition in [0] if sources is None else np.flatnonzero(np.bincount(sources[verdicts.ok])).tolist():
            mine = verdicts.ok if sources is None else verdicts.ok & (sources == partition)
            times, mark = ticks if mine.all() else ticks[mine], progress.watermark(partition)
            if times[0].item() >= mark and (times[1:] >= times[:-1]).all():
                newest = times[-1].item()
            else:
                marks = np.maximum.accumulate(times) - lateness
                is_late, newest = (times < marks) | (times < mark), times.max().item()
                limits = (max(limit, mark) for limit in marks[is_late].tolist())
                behind |= dict(zip(np.flatnonzero(mine)[is_late].tolist(), limits, strict=True))
            watermarks[partition] = max(mark, newest - lateness)
            latest = newest if latest is None else max(latest, newest)
        if behind:
            late = {row: (shown(ticks[row].item(), kinds), shown(mark, kinds)) for row, mark in behind.items()}
            reason = "the time {} is before {}, where the stream already is; "
            reason += f"a longer {option('lateness')} would wait for it"
            verdicts.refuse(np.isin(np.arange(len(ticks)), list(behind)), lambda row: reason.format(*late[row]), "late")
        columns = {"u": parsed.u, "v": parsed.v, "t": ticks, "op": parsed.ops}
        events = pa.table(columns | ({} if sources is None else {"partition": sources}))
        events = events if verdicts.ok.all() else events.filter(verdicts.ok)
        return replace(progress, watermarks=watermarks, latest=latest), events

    def _stamped(
        self,
        progress: Progress,
        kinds: Kinds,
        ticks: NDArray[Any],
        is_untimed: NDArray[np.bool_],
        ok: NDArray[np.bool_],
        now: float,
    ) -> NDArray[Any]:
        stamp = self.screen.wall_tick(now, kinds) if self.stamps else 0
        stamp = max(stamp, *(tick for tick in (stamp, progress.latest, progress.floor) if tick is not None))
        before = np.maximum.accumulate(np.where(ok & ~is_untimed, ticks, stamp))
        return np.where(is_untimed, np.maximum(before, stamp), ticks)


def _released(entry: Entry, partitions: Collection[int], quiet: Collection[int] = ()) -> Entry:
    progress = entry.progress
    bounds = ((progress.watermark(at), LAST_PARTITION if at in quiet else at) for at in partitions)
    bound = min(bounds, default=(-math.inf, 0))
    return entry if bound[0] == -math.inf else replace(entry, progress=replace(progress, floor=bound[0]), release=bound)


def stop_waiting(progress: Progress, partitions: Collection[int], quiet: Collection[int], until: Tick) -> Entry:
    """Give up on events before ``until`` from the ``quiet`` partitions."""
    watermarks = progress.watermarks | {at: max(progress.watermark(at), until) for at in quiet}
    return _released(Entry(replace(progress, watermarks=watermarks)), partitions, quiet)
