"""Decide what becomes of each event, and how far the stream may go on. The decisions, not the inputs, are logged.

Each partition has a watermark: the latest time that it gave, less the lateness. An event below it is late. Events go
to the tracker in (time, partition, offset) order, once no partition can still bring an earlier one. So the outcome
depends on what each partition holds, and not on how their deliveries interleave.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.communities.clock import Tick
from dyngraph.events.batch import Times
from dyngraph.io.archive import Archive
from dyngraph.live.decoding import Cells
from dyngraph.live.ordering.screening import CAUSES, Kinds, Screen, Screened

Bound = tuple[Tick, int]  # a time and a partition
LAST_PARTITION = 2**31 - 1


@dataclass(frozen=True)
class Progress:
    """All that the gate knows. A decision makes a new one, so one that cannot be logged leaves no trace."""

    kinds: Kinds | None = None
    textual: bool | None = None  # if known before the first event
    source: str = ""
    positions: dict[str, Any] = field(default_factory=dict)  # by source
    watermarks: dict[int, Tick] = field(default_factory=dict)  # by partition
    floor: Tick | None = None  # no watermark is lower
    latest: Tick | None = None
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(("events", *CAUSES), 0))

    @classmethod
    def of(cls, plain: dict[str, Any]) -> "Progress":
        watermarks = {int(partition): mark for partition, mark in plain["watermarks"].items()}
        return replace(cls(**plain), kinds=plain["kinds"] and Kinds(*plain["kinds"]), watermarks=watermarks)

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
class Arrival:
    """Messages, as the gate needs them. The functions take a message's number."""

    cells: Cells
    time_format: str
    place: Callable[[int], str]
    text: Callable[[int], str]
    partitions: NDArray[np.int32] | None = None  # by message; None if all are from partition 0


@dataclass(frozen=True)
class Watermarks:
    screen: Screen
    stamps: bool  # an event with no time takes the wall clock's, rather than that of the event before

    def admit(
        self, progress: Progress, arrival: Arrival, partitions: Collection[int], now: float
    ) -> tuple[Entry, list[int]]:
        """Also returns the number of the message behind each dead letter."""
        cells, events = arrival.cells, None
        refused = [(number, "malformed", reason) for number, reason in cells.unreadable.items()]
        if len(cells.origins):
            screened = self.screen(cells, progress.kinds, progress.textual, arrival.time_format, now)
            sources = None if arrival.partitions is None else arrival.partitions[cells.origins]
            if screened.verdicts.ok.any():
                progress, events = self._order(replace(progress, kinds=screened.kinds), screened, sources, now)
            refused += [(int(cells.origins[row]), cause, why) for row, cause, why in screened.verdicts.reasons()]
        refused.sort()
        added = Counter(cause for _, cause, _ in refused) + Counter(events=0 if events is None else len(events))
        progress = replace(progress, counts={name: count + added[name] for name, count in progress.counts.items()})
        letters = [dead_letter(cause, why, arrival.place(at), arrival.text(at), now) for at, cause, why in refused]
        return _released(Entry(progress, events, letters), partitions), [number for number, *_ in refused]

    def _order(
        self, progress: Progress, screened: Screened, sources: NDArray[np.int32] | None, now: float
    ) -> tuple[Progress, pa.Table]:
        kinds, ticks, verdicts = screened.kinds, screened.ticks, screened.verdicts
        lateness = self.screen.in_ticks(self.screen.lateness, "lateness", kinds)
        watermarks, latest = dict(progress.watermarks), progress.latest
        behind: dict[int, Tick] = {}  # for each late row, the watermark that it missed
        if screened.is_untimed is not None:
            ticks = self._stamped(progress, screened, now)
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
            shown = {row: (_shown(ticks[row].item(), kinds), _shown(mark, kinds)) for row, mark in behind.items()}
            reason = "the time {} is before {}, where the stream already is; a longer --lateness would wait for it"
            verdicts.refuse(
                np.isin(np.arange(len(ticks)), list(behind)), lambda row: reason.format(*shown[row]), "late"
            )
        columns = {"u": screened.u, "v": screened.v, "t": ticks, "op": screened.ops}
        events = pa.table(columns | ({} if sources is None else {"partition": sources}))
        events = events if verdicts.ok.all() else events.filter(verdicts.ok)
        return replace(progress, watermarks=watermarks, latest=latest), events

    def _stamped(self, progress: Progress, screened: Screened, now: float) -> NDArray[Any]:
        assert screened.is_untimed is not None
        stamp = self.screen.wall_tick(now, screened.kinds) if self.stamps else 0
        stamp = max(stamp, *(tick for tick in (stamp, progress.latest, progress.floor) if tick is not None))
        before = np.maximum.accumulate(np.where(screened.verdicts.ok & ~screened.is_untimed, screened.ticks, stamp))
        return np.where(screened.is_untimed, np.maximum(before, stamp), screened.ticks)


def _shown(tick: Tick, kinds: Kinds) -> str:
    return Times(np.array([tick]), kinds.times == "dates").to_arrow().cast(pa.string())[0].as_py()


def _released(entry: Entry, partitions: Collection[int], quiet: Collection[int] = ()) -> Entry:
    progress = entry.progress
    bounds = ((progress.watermark(at), LAST_PARTITION if at in quiet else at) for at in partitions)
    bound = min(bounds, default=(-math.inf, 0))
    return entry if bound[0] == -math.inf else replace(entry, progress=replace(progress, floor=bound[0]), release=bound)


def stop_waiting(progress: Progress, partitions: Collection[int], quiet: Collection[int], until: Tick) -> Entry:
    """Give up on events before ``until`` from the ``quiet`` partitions."""
    watermarks = progress.watermarks | {at: max(progress.watermark(at), until) for at in quiet}
    return _released(Entry(replace(progress, watermarks=watermarks)), partitions, quiet)
