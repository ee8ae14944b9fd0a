"""History from files, as a source that comes before the live one."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from dyngraph.errors import InputError
from dyngraph.events.batch import Batch
from dyngraph.events.files import FileEvents
from dyngraph.events.format import EventFormat
from dyngraph.live.ordering.buffer import joined
from dyngraph.live.ordering.overlap import KEPT_EVENTS, BackfillOverlap
from dyngraph.live.sources import Delivery, Source

NAME = "the backfill"


class Backfill(Source):
    """Its position is the number of events delivered, and the number in all."""

    name = NAME
    _n_delivered: int

    def __init__(self, events: FileEvents) -> None:
        self._events = events

    def overlap(self) -> BackfillOverlap:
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
        self._n_delivered, total = position or (0, len(self._events))
        if total != len(self._events):
            raise InputError(
                f"the backfill was begun with {total:,} events, but these files have {len(self._events):,}"
            )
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
