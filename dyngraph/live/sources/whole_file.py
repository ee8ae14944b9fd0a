"""A file that has its end. It is read as ``read_events`` reads it, so that it gives the same events, in time order.

The position counts what was delivered, and holds the file's size and checksum. Once all is delivered, a plain text
file has the position of a growing one, so that what is added to it later can be read too.
"""

import functools
import zlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from dyngraph import io
from dyngraph.errors import InputError
from dyngraph.events.batch import Batch
from dyngraph.events.files import read_all
from dyngraph.events.format import EventFormat
from dyngraph.events.graph_files import open_events
from dyngraph.events.reading import Reading
from dyngraph.io.rows import count_lines
from dyngraph.io.source import CHUNK_BYTES
from dyngraph.io.table import EmptyFile
from dyngraph.live.sources.base import Delivery
from dyngraph.live.sources.files import GrowingFile
from dyngraph.live.sources.lines import is_plain_text
from dyngraph.live.sources.open_file import OpenFile


class EventFile(GrowingFile):
    _size: int
    _n_delivered: int
    _rest_of_whole: Iterator[Delivery] | None = None

    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        is_whole = not self._follow if position is None else "delivered" in position
        if not is_whole:
            return super().open(position, layout, time_unit)
        self._given, size = layout, self._path.stat().st_size
        if position is not None and self._summary(position["size"])[0] != position["checksum"]:
            if not position["is_done"]:
                raise InputError(f"{self.name} changed before it was read to its end; put it back, or use a new state")
            position = None
            self._losses.append(("the file was replaced by another, which is read from its start", ""))
        self._size, self._n_delivered = (size, 0) if position is None else (position["size"], position["delivered"])
        self._checksum, self._n_whole_lines = self._summary(self._size)
        source = io.Source(self._path, self._size if is_plain_text(self._path) else None)
        self._reading = Reading(sets_aside=True)
        try:
            self._events = read_all(self._reading, [functools.partial(open_events, source, layout)], [self.name], False)
        except EmptyFile:
            return super().open(None, layout, time_unit)
        self._rest_of_whole = self._deliveries()
        return None

    def _holds(self, position: Any) -> bool:
        if "delivered" not in position:
            return super()._holds(position)
        return self._summary(position["size"])[0] == position["checksum"]

    def _summary(self, size: int) -> tuple[int, int]:
        """The checksum of the first bytes, and their number of lines."""
        checksum, n_lines = 0, 0
        with self._path.open("rb") as file:
            while size and (piece := file.read(min(size, CHUNK_BYTES))):
                checksum, size = zlib.crc32(piece, checksum), size - len(piece)
                n_lines += piece.count(b"\n") if size else count_lines(piece)
        return checksum, n_lines

    def _deliveries(self) -> Iterator[Delivery]:
        """The rows that were set aside come first, then the events."""
        rejects, n_before = self._reading.set_aside, len(self._reading.set_aside)
        while self._n_delivered < len(rejects):
            yield self._delivery(rejects=rejects[self._n_delivered : self._n_delivered + self._limit])
        for batch in self._events:
            while (start := self._n_delivered - n_before) < len(batch):
                yield self._delivery(batch[start : start + self._limit])
            n_before += len(batch)

    def _delivery(self, events: Batch | None = None, rejects: Any = ()) -> Delivery:
        first = self._n_delivered - len(self._reading.set_aside) + 1
        self._n_delivered += len(rejects) + (0 if events is None else len(events))
        n_all = len(self._reading.set_aside) + len(self._events)
        is_done = self._n_delivered == n_all
        # Sorted events have no offsets, so the lag is their share of the file.
        self._lag = self._size * (n_all - self._n_delivered) // n_all
        position = {"delivered": self._n_delivered, "is_done": is_done, "size": self._size, "checksum": self._checksum}
        format = self._reading.format
        format = format if format.separator else replace(format, places=None)
        if is_done and (format.separator or format.keys) and not format.has_intervals and is_plain_text(self._path):
            self._current, layout = OpenFile(self._path, self._given), asdict(replace(format, needs_order=False))
            self._current.go_to(self._size, {"line": self._n_whole_lines, "in_long_line": False, "layout": layout})
            self._since = self._current.changed
            position = self._position()
        losses, self._losses = self._losses, []

        def place(at: int) -> str:
            return f"{self._path.name}, event {first + at} in time order"

        return Delivery([], place, position, format, True, None, losses, events, rejects)

    def read(self, limit: int, seconds: float) -> Delivery | None:
        self._limit = limit
        if self._rest_of_whole is not None and (delivery := next(self._rest_of_whole, None)):
            return delivery
        if self._current is None:
            self.has_ended = True
            return None
        return super().read(limit, seconds)
