"""What the journal holds: an entry for each step of a live run, with the progress that the step leaves."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from dyngraph.communities.windows import Tick
from dyngraph.events.format import EventFormat
from dyngraph.graph.ids import NodeId
from dyngraph.io.archive import Archive
from dyngraph.live.ordering.buffer import Bound, columns_of
from dyngraph.live.ordering.pace import Pace
from dyngraph.live.ordering.screening import CAUSES, Kinds

_COUNTS = dict.fromkeys(("events", *CAUSES, "out_of_order", "repeated"), 0)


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
    paces: dict[int, Pace] = field(default_factory=dict)  # by partition
    latest: Tick | None = None  # that the clock may reach
    newest: Tick | None = None  # of all events, strays included
    counts: dict[str, int] = field(default_factory=_COUNTS.copy)

    @classmethod
    def of(cls, plain: dict[str, Any]) -> Progress:
        return replace(
            cls(**plain),
            kinds=plain["kinds"] and Kinds(*plain["kinds"]),
            format=EventFormat.from_plain(plain.get("format", {"readings": ()})),
            watermarks={int(partition): mark for partition, mark in plain["watermarks"].items()},
            paces={int(partition): Pace(*pace) for partition, pace in plain.get("paces", {}).items()},
            counts=_COUNTS | plain["counts"],
        )

    def plain(self) -> dict[str, Any]:
        return vars(self) | {"format": vars(self.format)}

    def counting(self, causes: Iterable[str] = (), **more: int) -> Progress:
        added = Counter(causes) + Counter(more)
        return replace(self, counts={name: count + added[name] for name, count in self.counts.items()})

    def at_least(self, floor: Tick) -> Progress:
        return replace(self, floor=floor if self.floor is None else max(self.floor, floor))

    def watermark(self, partition: int) -> Tick:
        floor = -math.inf if self.floor is None else self.floor
        return max(self.watermarks.get(partition, floor), floor)


@dataclass(frozen=True)
class Entry:
    """One step of a live run. Applying the same entries always gives the same state and the same files."""

    progress: Progress
    events: pa.Table | None = None  # u, v, t (as ticks) and op; where some need them, partition, seen and end
    letters: list[dict[str, Any]] = field(default_factory=list)
    release: Bound | None = None  # held events up to here go to the tracker
    advance: Tick | None = None  # and then its clock goes here
    removed: NodeId | None = None  # and this node loses its edges
    missed: list[tuple[Tick, Tick]] = field(default_factory=list)  # of each late dead letter, its time and the stream's

    @property
    def n_events(self) -> int:
        return 0 if self.events is None else len(self.events)

    def to_bytes(self) -> bytes:
        """Writing it is the slowest step of taking a batch, so integers are stored in as few bytes as hold them."""
        header = {name: value for name, value in vars(self).items() if name != "events"}
        arrays, least = {} if self.events is None else columns_of(self.events), {}
        for name, column in arrays.items():
            if column.type == pa.int64() and not column.null_count:
                values = column.to_numpy()
                least[name] = int(values.min())
                kind = np.min_scalar_type(int(values.max()) - least[name])
                arrays[name] = np.subtract(values, least[name], out=np.empty(len(values), kind), casting="unsafe")
        return Archive(header | {"progress": self.progress.plain(), "least": least}, arrays).to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> Entry:
        archive = Archive.from_bytes(data, name)
        for column, least in archive.header.pop("least", {}).items():
            archive.arrays[column] = archive.arrays[column].to_numpy().astype(np.int64) + least
        events = pa.table(archive.arrays) if archive.arrays else None
        return replace(cls(**archive.header), progress=Progress.of(archive.header["progress"]), events=events)


def dead_letter(cause: str, reason: str, place: str, message: str, now: float) -> dict[str, Any]:
    at = datetime.fromtimestamp(now, UTC).isoformat(timespec="seconds")
    return {"at": at, "from": place, "cause": cause, "reason": reason, "message": message}
