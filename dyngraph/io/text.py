"""A table in delimited text: its title, its header and its rows."""

import io
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from dyngraph.errors import InputError
from dyngraph.io._text_kernels import integers_are_plain
from dyngraph.io.block import Block
from dyngraph.io.numbers import is_number
from dyngraph.io.rows import MAX_COLUMNS, SPACES, Dialect, Row, count_lines, is_comment
from dyngraph.io.sniffing import separator_of
from dyngraph.io.table import HEAD_ROWS, SMALL_BYTES, EmptyFile, Table, over_pieces, reading_threads
from dyngraph.jit import entry

MAX_TITLE_ROWS = 20


class TextTable(Table):
    """``n_lines_above`` are those of the title and the header. With ``keeps_marked``, see ``Block.marked``."""

    def __init__(self, name: str, first: bytes, chunks: Iterator[bytes], comments: str) -> None:
        super().__init__(name)
        self._first, self._chunks, self.keeps_marked = first, chunks, False
        while not (filled := self._read_top(comments)):  # more comments than fit a chunk
            if not (more := next(chunks, b"")):
                raise EmptyFile(f"{name} has no rows: it is empty, or all comments")
            self._first += more
        self.dialect = Dialect(separator_of(filled), comments)
        rows = list(self.dialect.rows(b"".join(self._top).splitlines()))
        top, self._faulty = [row for row in rows if not row.fault], [row for row in rows if row.fault]
        self._comments, self._rows = ([row for row in top if row.is_comment == kind] for kind in (True, False))
        self.head = [row.cells for row in self._rows]
        widths = Counter(map(len, self.head[min(len(self.head) // 3, 10) : 60]))
        self.width = max(
            widths, key=lambda width: (width > 1 and widths[width] * 4 > widths[1], widths[width], width), default=1
        )
        if self.width > MAX_COLUMNS:
            raise InputError(f"{name} has a row of {self.width:,} cells, and the limit is {MAX_COLUMNS:,}")
        self.n_lines_above = 0
        self._titles: list[list[str]] = []
        self._skip_title(
            next((i for i, cells in enumerate(self.head[:MAX_TITLE_ROWS]) if not self._is_title(cells)), 0)
        )

    def _read_top(self, comments: str) -> list[bytes]:
        """Set aside the lines that make the head, with their ends. Returns those that are not blank or comments."""
        self._top: list[bytes] = []
        filled = []
        # Only a text stream gives lines one by one whatever their ends. Latin-1 keeps each byte as it is.
        for text in io.TextIOWrapper(io.BytesIO(self._first), "latin-1", newline=""):
            self._top.append(line := text.encode("latin-1"))
            if not (line.isspace() or is_comment(line, comments)):
                filled.append(line.rstrip(b"\r\n"))
                if len(filled) == HEAD_ROWS:
                    break
        return filled

    def _is_title(self, cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell]
        if self.width == 1 or (len(filled) > 1 and self.width in (len(cells), len(filled))):
            return False
        elsewhere = {cell for row in self.head if row is not cells for cell in row}
        return not all(is_number(cell) or cell in elsewhere for cell in filled)  # that would be a damaged row

    def _skip_title(self, n_rows: int) -> None:
        for row in self._rows[:n_rows]:
            self.notes.append(
                f"{self.name}, line {row.start + 1}: skipped {' '.join(row.cells).strip()!r:.60} as a title"
            )
            self._titles.append(row.cells)
            self.n_lines_above = row.stop
        del self._rows[:n_rows], self.head[:n_rows]

    def take_header(self, is_header: Callable[[list[str]], object], *, may_be_short: bool = False) -> bool:
        if self.header is not None:
            return True
        for i, cells in enumerate(self.head[:3]):
            if is_header(cells):
                self._skip_title(i)
                self.header, self.n_lines_above = self.head.pop(0), self._rows.pop(0).stop
                return True
            if any(map(is_number, cells)):
                break
        if self._titles and (names := self._padded(self._titles[-1], may_be_short)) and is_header(names):
            self.header = names
            self.notes.pop()
            return True
        for row in reversed(self._preamble()):
            names = " ".join(row.cells).split() if self.dialect.separator == SPACES else row.cells
            names = [name.lstrip(self.dialect.comments).strip() for name in names]
            names = names[1:] if len(names) > self.width and not names[0] else names
            if len(names) == self.width and is_header(names):
                self.header, self.n_lines_above = names, max(row.stop, self.n_lines_above)
                return True
        return False

    def _padded(self, names: list[str], may_be_short: bool) -> list[str] | None:
        """A header with too few names. R gives none to its column of row names, which are distinct, and often rise."""
        n_missing, first = self.width - len(names), self.sample(0)
        are_row_names = (
            "0" not in first
            and all(map(str.isdecimal, first))
            and all(int(a) < int(b) for a, b in itertools.pairwise(first))
        )
        if n_missing == 1 and len(names) > 1 and (are_row_names or not may_be_short):
            return ["", *names]
        return names + [""] * n_missing if may_be_short and n_missing > 0 else None

    def _preamble(self) -> list[Row]:
        return [row for row in self._comments if not self._rows or row.start < self._rows[0].start]

    def preamble(self) -> list[list[str]]:
        return [row.cells for row in self._preamble()]

    def _map[Result](
        self,
        convert: Callable[[Block], Result],
        columns: Sequence[int],
        ragged: bool,
        ids: Sequence[int],
        counts: Sequence[int],
    ) -> Iterator[Result]:
        header = self.header if self.header and len(self.header) >= self.width else None
        dialect = replace(self.dialect, width=None if ragged else self.width, header=header)
        whole = [at for at in (*ids, *counts) if all(cell.isdigit() for cell in self.sample(at)[:20])]

        # Starting below the comments leaves the first chunk plain enough for Arrow.
        marked = [row for row in self._preamble() if self.keeps_marked and dialect.may_be_data(row)]
        starts = (row.start for row in marked + self._rows[:1] + self._faulty if row.start >= self.n_lines_above)
        n_above = min(starts, default=self.n_lines_above)
        self._first = self._first[sum(map(len, self._top[:n_above])) :]

        def numbered_chunks(line: int) -> Iterator[tuple[bytes, int]]:
            for chunk in itertools.chain([self._first], self._chunks):
                yield chunk, line
                line += count_lines(chunk)

        are_plain, is_small = entry(integers_are_plain), len(self._first) < SMALL_BYTES
        threads = reading_threads() if is_small else 1  # each chunk of a larger table has a thread to itself

        def work(task: tuple[bytes, int]) -> list[Result]:
            chunk, line = task
            is_plain = set(whole) <= set(counts) or are_plain(chunk, ord(dialect.separator))
            parsed = whole if is_plain else [at for at in whole if at in counts]
            block, _ = dialect.cut(
                chunk, columns, lambda at: f"{self.name}, line {line + at}", parsed, self.keeps_marked, threads
            )
            return [convert(block)] if len(block) else []

        tasks = numbered_chunks(n_above + 1)
        return itertools.chain.from_iterable(over_pieces(work, tasks, is_small))
