"""Sources of lines, whose first ones show the layout; and the simplest of them, standard input."""

import logging
import os
import select
import sys
from collections.abc import Collection
from dataclasses import asdict, replace
from typing import Any

from dyngraph import io
from dyngraph.errors import InputError
from dyngraph.io.table import COMMENTS, HEAD_ROWS
from dyngraph.live.layout import Layout
from dyngraph.live.sources.base import Delivery, Source

MAX_LINE_BYTES = 1 << 20
BYTES_PER_LINE = 64  # for turning a batch size into the size of a read


class Lines(Source):
    """A subclass passes bytes to ``_take``. Lines count only once they are whole, and the layout is known."""

    _file: io.Source
    _given: Layout
    _time_unit: str | None
    _layout: Layout | None = None
    _earlier: Layout | None = None  # of the file before this one
    _rest = b""  # read, but not delivered
    _n_lines = 0
    _is_in_long_line = False

    def _state(self) -> dict[str, Any]:
        layout = self._layout and asdict(self._layout)
        return {"line": self._n_lines, "layout": layout, "in_long_line": self._is_in_long_line}

    def _take(self, data: bytes, is_last: bool) -> tuple[list[bytes], int, bytes, list[tuple[str, str]]]:
        """Returns the messages, the number of the first's line, the bytes that this used up, and losses."""
        data, losses = self._rest + data, []
        start = (data.find(b"\n") + 1 or len(data)) if self._is_in_long_line else 0
        cut = len(data) if is_last else max(data.rfind(b"\n") + 1, start)
        lines = data[start:cut].removeprefix(b"\xef\xbb\xbf").splitlines()
        n_skipped = 0 if self._layout or not lines else self._find_layout(lines, is_last or len(data) > MAX_LINE_BYTES)
        if n_skipped is None:
            self._rest = data
            return [], 0, b"", []
        first, self._n_lines = self._n_lines + n_skipped + 1, self._n_lines + len(lines)
        self._is_in_long_line &= b"\n" not in data
        if len(data) - cut > MAX_LINE_BYTES:
            reason = f"line {self._n_lines + 1} is over the limit of {MAX_LINE_BYTES >> 20} MB"
            losses.append((reason, data[cut : cut + 1000].decode(errors="backslashreplace")))
            cut, self._n_lines, self._is_in_long_line = len(data), self._n_lines + 1, True
        self._rest = data[cut:]
        return lines[n_skipped:], first, data[:cut], losses

    def _find_layout(self, lines: list[bytes], is_all: bool) -> int | None:
        """Returns the number of lines above the data, or None if more are needed."""
        if b"\0" in lines[0] or lines[0].startswith((b"\xff\xfe", b"\xfe\xff", b"\x1f\x8b", b"PAR1", b"PK\3\4")):
            raise InputError(f"{self._file.name} is not plain UTF-8 text, which a live source must be")
        head = [line.decode(errors="replace").encode() for line in lines[:HEAD_ROWS]]
        rows = [
            line for line in head if line.strip() and not line.lstrip().startswith(tuple(map(str.encode, COMMENTS)))
        ]
        if not rows:
            return len(lines) if is_all or len(lines) > HEAD_ROWS else None
        if (earlier := self._earlier) and not earlier.header:  # a few rows tell less than that file did
            self._layout = earlier
            return 0
        given = replace(self._given, time_format=earlier.time_format) if earlier else self._given
        is_json = rows[0].lstrip().startswith(b"{")
        try:
            found, n_skipped = Layout.found(self._file, rows if is_json else head, given, bool(self._time_unit))
        except InputError:
            if earlier:
                self._layout = earlier
                return 0
            if is_all or len(rows) > 3:
                raise
            return None  # so far perhaps only a title
        is_doubtful = found.header is not None or (not is_json and "t" not in (found.places or {}) and len(rows) == 1)
        if is_doubtful and not is_all and not any(line.strip() for line in lines[max(n_skipped, 1) :]):
            return None  # the first row of data tells what a header cannot
        if earlier and not found.header:
            found = earlier
        elif found.places and not found.header and not self._given.places:
            roles = {at: role for role, at in found.places.items()}
            order = ",".join(roles.get(at, "_") for at in range(max(roles) + 1))
            logging.getLogger("dyngraph").info(f"{self._file.name}: took the columns as {order}")
        self._layout = found
        return head.index(rows[0]) if is_json else n_skipped


class StandardInput(Lines):
    """It cannot be read again, so what a killed process had read but not yet logged is gone."""

    name = "standard input"

    def open(self, position: Any, layout: Layout, time_unit: str | None) -> None:
        self._file, self._given, self._time_unit = io.Source("-"), layout, time_unit

    def _is_ready(self, seconds: float) -> bool:
        return bool(select.select([sys.stdin], [], [], seconds)[0])

    def read(self, limit: int, seconds: float) -> Delivery | None:
        data, wanted = bytearray(), limit * BYTES_PER_LINE
        while len(data) < wanted and not self.has_ended and self._is_ready(0.001 if data else seconds):
            data += (piece := os.read(sys.stdin.fileno(), wanted - len(data)))
            self.has_ended = not piece
            if (seconds := seconds - 0.001) <= 0:
                break
        messages, first, _, losses = self._take(bytes(data), self.has_ended)
        if not (messages or losses):
            return None
        layout, has_more = self._layout or self._given, self._is_ready(0)
        return Delivery(messages, lambda at: f"{self.name}, line {first + at}", None, layout, has_more, losses=losses)

    def read_to_end(self) -> Collection[int]:
        return () if self._is_ready(0) else self.partitions

    def leftover(self) -> Delivery | None:
        rest, self._rest = self._rest.decode(errors="backslashreplace"), b""
        losses = [("the run stopped in the middle of a line", rest)]
        return Delivery([], str, None, self._given, losses=losses) if rest.strip() else None
