"""History from files, as a source that comes before the live one."""

import os
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from dyngraph.errors import InputError
from dyngraph.events.batch import Batch
from dyngraph.events.columns import ColumnSpec
from dyngraph.events.files import FileEvents, expand, read_events
from dyngraph.events.format import EventFormat
from dyngraph.io import PathLike
from dyngraph.live.ordering.buffer import joined
from dyngraph.live.ordering.entries import Progress
from dyngraph.live.ordering.overlap import KEPT_EVENTS, BackfillOverlap
from dyngraph.live.sources import Delivery, Source

NAME = "the backfill"
_READING_OPTIONS = "time_unit", "timezone", "weight", "bipartite", "split", "comments"


def finished_overlap(folder: Path, progress: Progress) -> BackfillOverlap | None:
    """None until a backfill has delivered all its events."""
    n_delivered, total = progress.positions.get(NAME, (0, None))
    return BackfillOverlap.read(folder) if n_delivered == total else None


class Backfill(Source):
    """Its position is the number of events delivered, and the number in all. Opening it reads the files."""

    name = NAME
    _n_delivered: int

    def __init__(
        self, files: PathLike | Sequence[PathLike], columns: ColumnSpec | None, folder: Path, progress: Progress
    ) -> None:
        if NAME not in progress.positions and progress.counts["events"]:
            raise InputError(f"{folder} already has events, and a backfill must come first; use a new folder")
        patterns = [files] if isinstance(files, str | os.PathLike) else files
        self._paths = [path for pattern in patterns for path in expand(os.fspath(pattern))]
        self._columns, self._folder = columns, folder

    def _read_files(self, given: EventFormat) -> FileEvents:
        events = read_events(
            self._paths[0] if len(self._paths) == 1 else self._paths,
            self._columns,
            time_format=next(iter(given.readings), None),
            text_ids=given.ids_as_typed,
            needs_times=True,
            **{name: getattr(given, name) for name in _READING_OPTIONS},
        )
        if not len(events):
            raise InputError("the backfill has no events")
        if events.is_steps:
            raise InputError("the backfill's files have no times")
        return events

    def _overlap(self) -> BackfillOverlap:
        last: deque[pa.Table] = deque()
        first, n_kept = None, 0
        for batch in self._events:
            assert batch.times is not None
            first = batch.times.ticks[0].item() if first is None else first
            last.append(pa.table({"u": batch.u, "v": batch.v, "t": batch.times.ticks, "op": batch.ops}))
            n_kept += len(batch)
            while n_kept - len(last[0]) >= KEPT_EVENTS and last[0]["t"][-1].as_py() < batch.times.ticks[-1]:
                n_kept -= len(last.popleft())
        rows = joined(list(last))
        times = rows["t"].to_numpy()
        # The earliest time kept may have lost some of its events, so it counts as wholly in the files.
        start = 0 if len(rows) == len(self._events) else times.searchsorted(times[0], "right")
        return BackfillOverlap(rows[start:], first or 0)

    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        self._events = self._read_files(layout)
        self._n_delivered, total = position or (0, len(self._events))
        if total != len(self._events):
            raise InputError(
                f"the backfill was begun with {total:,} events, but these files have {len(self._events):,}"
            )
        self._overlap().write(self._folder)
        self._layout, self._batches = replace(self._events.format, places=None), self._rest()

    def _rest(self) -> Iterator[Batch]:
        n_before = 0
        for batch in self._events:
            if n_before + len(batch) > self._n_delivered:
                yield batch[self._n_delivered - n_before :]
            n_before += len(batch)

    def read(self, limit: int, seconds: float) -> Delivery | None:
        if (batch := next(self._batches, None)) is None:
            return None
        first, self._n_delivered = self._n_delivered + 1, self._n_delivered + len(batch)
        position = [self._n_delivered, len(self._events)]
        return Delivery(
            [], lambda at: f"{NAME}, event {first + at} in time order", position, self._layout, events=batch
        )

    def read_to_end(self) -> Collection[int]:
        return ()
