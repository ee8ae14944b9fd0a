"""Sources of lines, whose first ones show the layout; and the simplest of them, standard input."""

import logging
import os
import select
import sys
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from dyngraph.errors import InputError
from dyngraph.events.format import EventFormat, settle
from dyngraph.events.parse import parse
from dyngraph.io.json_rows import JSON_START, wraps_json
from dyngraph.io.opening import table_of_text
from dyngraph.io.rows import is_comment, last_row_end
from dyngraph.io.table import COMMENTS, HEAD_ROWS
from dyngraph.io.text import TextTable
from dyngraph.live.sources.base import Delivery, Source

MAX_LINE_BYTES = 1 << 20
MAX_QUOTED_LINES = 100  # a quote that is open for longer is a stray one, and no longer holds up the lines after it
_NOT_TEXT = (
    b"\xff\xfe",
    b"\xfe\xff",
    b"\x1f\x8b",
    b"BZh",
    b"\x28\xb5",
    b"\x04\x22M",
    b"PAR1",
    b"PK\3\4",
    b"<",
    b"%%Matrix",
    b"[",
)
BYTES_PER_LINE = 64  # for turning a batch size into the size of a read


def _begins_as_lines(start: bytes) -> bool:
    return b"\0" not in start.partition(b"\n")[0] and not start.startswith(_NOT_TEXT)


def is_plain_text(path: Path) -> bool:
    """Whether lines that are added to it could be read on their own."""
    with path.open("rb") as file:
        return _begins_as_lines(file.read(1000))


@dataclass(frozen=True)
class Taken:
    lines: list[bytes] = field(default_factory=list)
    first: int = 0  # the number of the first line
    losses: Sequence[tuple[str, str]] = ()
    is_progress: bool = False  # Some bytes were used up, if only those of a header.


class Lines:
    """A subclass passes bytes to ``_take``. Lines count only once they are whole, and the layout is known."""

    def __init__(self, title: str, given: EventFormat, earlier: EventFormat | None = None) -> None:
        self._title, self._given = title, given
        self.layout: EventFormat | None = None
        self.earlier = earlier  # the layout of the file before this one
        self._rest = b""  # read, but not delivered
        self._n_lines, self._is_in_long_line = 0, False

    def _restore(self, state: dict[str, Any]) -> None:
        self._n_lines, self._is_in_long_line = state["line"], state["in_long_line"]
        self.layout = state["layout"] and EventFormat.from_plain(state["layout"])

    def _state(self) -> dict[str, Any]:
        layout = self.layout and asdict(self.layout)
        return {"line": self._n_lines, "layout": layout, "in_long_line": self._is_in_long_line}

    def _take(self, data: bytes, is_last: bool) -> Taken:
        data, losses = self._rest + data, []
        start = (data.find(b"\n") + 1 or len(data)) if self._is_in_long_line else 0
        cut = len(data) if is_last else max(last_row_end(data[: data.rfind(b"\n") + 1], MAX_QUOTED_LINES), start)
        lines = data[start:cut].removeprefix(b"\xef\xbb\xbf").splitlines()
        n_skipped = 0 if self.layout or not lines else self._find_layout(lines, is_last or len(data) > MAX_LINE_BYTES)
        if n_skipped is None:
            self._rest = data
            return Taken()
        first, self._n_lines = self._n_lines + n_skipped + 1, self._n_lines + len(lines)
        self._is_in_long_line &= b"\n" not in data
        if len(data) - cut > MAX_LINE_BYTES:
            reason = f"line {self._n_lines + 1} is over the limit of {MAX_LINE_BYTES >> 20} MB"
            losses.append((reason, data[cut : cut + 1000].decode(errors="backslashreplace")))
            cut, self._n_lines, self._is_in_long_line = len(data), self._n_lines + 1, True
        self._rest = data[cut:]
        return Taken(lines[n_skipped:], first, losses, cut > 0)

    def _find_layout(self, lines: list[bytes], is_all: bool) -> int | None:
        """Returns the number of lines above the data, or None if more are needed."""
        # A log's prefix may begin with a bracket, as XML and a JSON array do.
        if not _begins_as_lines(lines[0].lstrip(b"<[") if wraps_json(lines[0]) else lines[0]):
            raise InputError(
                f"{self._title} is not plain UTF-8 text with an event on each line, as a growing source must be"
            )
        head = [line.decode(errors="replace").encode() for line in lines[:HEAD_ROWS]]
        plain = [b"" if wraps_json(line) else line for line in head]
        if any(map(bytes.strip, plain)):
            head = plain
        elif any(map(bytes.strip, head)) and not self._given.places:
            self.layout = self.earlier
            return 0  # Such lines are set aside, and show nothing of the layout.
        marks = COMMENTS if self._given.comments is None else self._given.comments
        rows = [line for line in head if line.strip() and not is_comment(line, marks)]
        if not rows:
            return len(lines) if is_all or len(lines) > HEAD_ROWS else None
        if (earlier := self.earlier) and not earlier.header:  # a few rows tell less than that file did
            self.layout = earlier
            return 0
        given = replace(self._given, readings=earlier.readings) if earlier else self._given
        is_json = rows[0].lstrip().startswith(b"{") or bool(JSON_START.match(b"\n".join(rows)))
        try:
            found, n_skipped, notes = self._settle(rows if is_json else head, given, marks, is_json)
        except InputError:
            if earlier:
                self.layout = earlier
                return 0
            if is_all or len(rows) > 3:
                raise
            return None  # so far perhaps only a title
        is_doubtful = found.header is not None or (not is_json and "t" not in (found.places or {}) and len(rows) == 1)
        if is_doubtful and not is_all and not any(line.strip() for line in lines[max(n_skipped, 1) :]):
            return None  # the first row of data tells what a header cannot
        self.layout = earlier if earlier and not found.header else found
        for note in [] if earlier else notes:
            logging.getLogger("dyngraph").info(note)
        if is_json:  # Only comments are skipped, so any other line above the objects is set aside.
            return next(at for at, line in enumerate(lines) if line.strip() and not is_comment(line, marks))
        return n_skipped

    def _settle(
        self, head: list[bytes], given: EventFormat, marks: str, is_json: bool
    ) -> tuple[EventFormat, int, list[str]]:
        """The format of these lines, how many of them are above the rows, and what was assumed."""
        try:
            table = table_of_text(self._title, iter([b"\n".join(head) + b"\n"]), marks)
            format = settle(table, given)
        except InputError as error:
            if is_json and not error.advice.startswith("add"):  # a bad first line is set aside like any other
                return given, 0, []
            raise
        roles = format.places or {}
        for block in table.map(lambda block: block, list(roles.values()), lenient=True):
            parsed = parse(block, roles, format)
            if parsed.doubt:
                raise InputError(f"{table.name}: {parsed.doubt[1]}")
            format = parsed.format
        if not isinstance(table, TextTable):
            return replace(format, places=None), 0, table.notes
        return format, table.n_lines_above, table.notes


class StandardInput(Lines, Source):
    """It cannot be read again, so what a killed process had read but not yet logged is gone."""

    name = "standard input"

    def __init__(self) -> None:
        super().__init__(self.name, EventFormat())

    def open(self, position: Any, layout: EventFormat, time_unit: str | None) -> None:
        self._given = layout

    def _is_ready(self, seconds: float) -> bool:
        return bool(select.select([sys.stdin], [], [], seconds)[0])

    def read(self, limit: int, seconds: float) -> Delivery | None:
        data, wanted = bytearray(), limit * BYTES_PER_LINE
        while len(data) < wanted and not self.has_ended and self._is_ready(0.001 if data else seconds):
            data += (piece := os.read(sys.stdin.fileno(), wanted - len(data)))
            self.has_ended = not piece
            if (seconds := seconds - 0.001) <= 0:
                break
        taken = self._take(bytes(data), self.has_ended)
        if not (taken.lines or taken.losses):
            return None
        layout, has_more, losses = self.layout or self._given, self._is_ready(0), list(taken.losses)
        return Delivery(
            taken.lines, lambda at: f"{self.name}, line {taken.first + at}", None, layout, has_more, losses=losses
        )

    def read_to_end(self) -> Collection[int]:
        return () if self._is_ready(0) else self.partitions

    def leftover(self) -> Delivery | None:
        rest, self._rest = self._rest.decode(errors="backslashreplace"), b""
        losses = [("the run stopped in the middle of a line", rest)]
        return Delivery([], str, None, self._given, losses=losses) if rest.strip() else None
