"""How text is cut into rows and cells. ``Dialect.rows`` is the definition; Arrow cuts what is plain enough to agree."""

import csv
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from dyngraph.arrow_arrays import in_one_piece, text_buffers
from dyngraph.io import _text_kernels as kernels
from dyngraph.io.block import Block
from dyngraph.jit import entry

MAX_COLUMNS = 100_000
_FEW_BYTES = 256  # Arrow takes longer to set out than Python does to cut so many
_THREAD_BYTES = 1 << 16  # the least text that is worth one of its threads
SPACES = " "  # stands for any run of spaces and tabs
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", SPACES: "space"}  # the likeliest first

# Our writers put an apostrophe before text that a spreadsheet would run as a formula. Reading takes it off again.
FORMULA = r"'*[=+\-@\t\r]"
_ESCAPED = re.compile(f"'{FORMULA}")
_SPREADSHEET_ERRORS = (b"#N/A", b"#DIV/0!", b"#REF!", b"#VALUE!", b"#NAME?", b"#NUM!")
QUOTED_CELL = re.compile(rb'(?<![^\n\r\t;,| ])"(?:[^"]+|"")*+("|\Z)')


@functools.cache
def _encoded(marks: str) -> tuple[bytes, ...]:
    return tuple(map(str.encode, marks))


def is_comment(line: bytes, marks: str) -> bool:
    return line.lstrip().startswith(_encoded(marks)) and not line.startswith(_SPREADSHEET_ERRORS)


def last_row_end(data: bytes, most_lines: int = 10_000) -> int:
    """Where to cut: after a line end that is not half of a CRLF, nor inside a quoted cell of up to so many lines."""
    end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
    if b'"' not in data or data[:100].lstrip()[:1] == b"{" or _count_quotes(data, end) % 2 == 0:
        return end
    opened = next((found.start() for found in QUOTED_CELL.finditer(data, 0, end) if not found[1]), None)
    if opened is None or data.count(b"\n", opened) > most_lines:
        return end
    return last_row_end(data[:opened], most_lines)


def _count_quotes(data: bytes, end: int | None = None) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8)[:end] == ord('"')))  # ``bytes.count`` is far slower


def count_lines(chunk: bytes) -> int:
    return entry(kernels.count_line_ends)(chunk) + (bool(chunk) and not chunk.endswith((b"\n", b"\r")))


class Row(NamedTuple):
    start: int  # the number of its first line, from 0
    stop: int  # and of the line after its last; a quoted cell may hold line breaks
    cells: list[str]
    is_comment: bool = False
    fault: str | None = None


@dataclass(frozen=True)
class Dialect:
    """A row is at fault if it has not the ``width``, or over ``most_cells``. One equal to the ``header`` is no row."""

    separator: str
    comments: str = ""
    width: int | None = None
    header: Sequence[str] | None = None
    most_cells: int | None = None

    def rows(self, lines: Sequence[bytes]) -> Iterator[Row]:
        """All rows and comments but the empty ones."""
        at = 0
        while at < len(lines):
            is_marked = bool(self.comments) and is_comment(lines[at], self.comments)
            try:
                cells, stop = self._cells(lines, at, at + 1 if is_marked else len(lines))
                row = Row(at, stop, cells, is_marked)
            except UnicodeDecodeError:
                row = Row(at, at + 1, [], is_marked, "it is not UTF-8 text; save it as UTF-8")
            except csv.Error as error:
                row = Row(at, at + 1, [], is_marked, f"a quote is not closed, or a cell is huge ({error})")
            if row.fault or any(row.cells):
                yield row
            at = row.stop

    def _text(self, line: bytes) -> str:
        return line.decode().replace("\t", " ").strip() if self.separator == SPACES else line.decode()

    def _cells(self, lines: Sequence[bytes], start: int, limit: int) -> tuple[list[str], int]:
        text, stop = self._text(lines[start]), start + 1
        if '"' in text:
            reader = functools.partial(csv.reader, delimiter=self.separator, skipinitialspace=True)
            cells = next(taken := reader(f"{self._text(lines[at])}\n" for at in range(start, limit)))
            stop = start + taken.line_num
            if "\n" in "".join(cells):  # a stray quote would else swallow the rows after it
                next(reader((f"{self._text(line)}\n" for line in lines[start:stop]), strict=True))
        else:
            cells = text.split(self.separator)
            cells = list(filter(None, cells)) if self.separator == SPACES else cells
        cells = list(map(str.strip, cells))
        return [cell[1:] if _ESCAPED.match(cell) else cell for cell in cells] if "'" in text else cells, stop

    def _length_fault(self, cells: list[str], needed: int) -> str | None:
        # Editors drop the separators of trailing empty cells. Between spaces there are no empty cells.
        fewest = self.width if self.separator == SPACES else needed
        if self.most_cells and not 2 <= len(cells) <= self.most_cells:
            expected = f"2 to {self.most_cells} {SEPARATORS[self.separator]}-separated columns"
        elif self.width and (len(cells) < (fewest or 0) or any(cells[self.width :])):
            expected = f"{self.width} {SEPARATORS[self.separator]}-separated columns like the other rows"
        else:
            return None
        return f"expected {expected}, but found {len(cells)}: {self.separator.join(cells[:50])!r:.100}"

    def cut(
        self,
        chunk: bytes,
        columns: Sequence[int],
        place: Callable[[int], str],
        whole: Sequence[int] = (),
        keeps_marked: bool = False,
        threads: int = 1,
    ) -> tuple[Block, Callable[[int], int]]:
        """Some columns of a chunk, and the number of each row's line in it, for which ``place`` has the words.

        The columns in ``whole`` may come as integers. With ``keeps_marked``, comments of the table's width are rows.
        Arrow may share the work among so many ``threads``.
        """
        lines, needed = functools.cache(chunk.splitlines), max(columns) + 1

        @functools.cache
        def rows() -> list[Row]:
            found = (row for row in self.rows(lines()) if row.cells != self.header)
            return [row for row in found if not row.is_comment or (keeps_marked and self.may_be_data(row))]

        cells = self._plain_cells(chunk, columns, whole, threads) if len(chunk) > _FEW_BYTES else None
        faults, marked = {}, []
        if cells is None:
            problems = (row.fault or self._length_fault(row.cells, needed) for row in rows())
            faults = {at: problem for at, problem in enumerate(problems) if problem}
            marked = [at for at, row in enumerate(rows()) if row.is_comment]
            table = [([] if at in faults else row.cells) + [""] * needed for at, row in enumerate(rows())]
            cells = [pa.array([row[at] for row in table], pa.large_string()) for at in columns]
        n_rows = len(cells[0])

        def span(row: int) -> tuple[int, int]:
            return (row, row + 1) if n_rows == len(lines()) else rows()[row][:2]

        def original(row: int) -> str:
            return b"\n".join(lines()[slice(*span(row))]).decode(errors="backslashreplace")

        return Block(cells, lambda row: place(span(row)[0]), True, faults, marked, original), lambda row: span(row)[0]

    def may_be_data(self, comment: Row) -> bool:
        return len(comment.cells) == self.width and bool(next(filter(None, comment.cells), "").strip(self.comments))

    def _plain_cells(
        self, chunk: bytes, columns: Sequence[int], whole: Sequence[int], threads: int
    ) -> list[pa.Array] | None:
        """The columns as Arrow cuts them, or None if that might not agree with ``rows``."""
        separator, is_quoted = self.separator, b'"' in chunk
        if any(mark in chunk and entry(kernels.begins_a_line)(chunk, mark[0]) for mark in _encoded(self.comments)):
            return None
        if is_quoted and b" " in chunk and f'{separator} "'.encode() in chunk:
            return None
        if separator == SPACES and entry(kernels.has_odd_spaces)(chunk):
            if is_quoted:
                return None
            chunk = entry(kernels.single_spaced)(chunk).tobytes()
        width = self.width or chunk.partition(b"\n")[0].count(separator.encode()) + 1
        types = {at: pa.int64() if at in whole else pa.large_string() for at in columns if at < width}
        if not types or width > MAX_COLUMNS or self._length_fault(["x"] * width, 0):
            return None
        try:
            cells = _arrow_cells(chunk, separator, width, types, threads)
        except pa.ArrowInvalid, KeyError:
            return self._plain_cells(chunk, columns, (), threads) if whole else None
        n_rows = len(next(iter(cells.values())))
        if is_quoted and (n_rows != count_lines(chunk) or _count_quotes(chunk) % 2):
            return None
        if types.keys().isdisjoint(whole) and self._may_hold_other_rows(cells):  # those would have had no integer
            return None
        return [cells[at] if at in cells else _empty_cells(n_rows) for at in columns]

    def _may_hold_other_rows(self, cells: dict[int, pa.Array]) -> bool:
        """Whether a row may be empty, or the header again."""
        at, first = next(iter(cells.items()))
        has_gaps = not _lengths(first).all()
        if has_gaps and not np.all(sum(map(_lengths, cells.values()))):
            return True
        return bool(self.header and pc.any(pc.equal(first, self.header[at])).as_py())


def _arrow_cells(
    chunk: bytes, separator: str, width: int, types: dict[int, pa.DataType], threads: int
) -> dict[int, pa.Array]:
    """The columns that have ``types``, with text trimmed and unescaped."""
    is_quoted, textual = b'"' in chunk, [at for at, kind in types.items() if kind == pa.large_string()]
    is_ascii = not textual or chunk.isascii()
    n_blocks = 1 if is_quoted else min(len(chunk) // _THREAD_BYTES + 1, threads)  # a line end may lie inside quotes
    names = list(map(str, range(width)))
    table = arrow_csv.read_csv(
        pa.py_buffer(chunk),
        arrow_csv.ReadOptions(column_names=names, use_threads=n_blocks > 1, block_size=len(chunk) // n_blocks + 1),
        arrow_csv.ParseOptions(delimiter=separator, quote_char=is_quoted and '"'),
        arrow_csv.ConvertOptions(
            column_types={names[at]: kind for at, kind in types.items()},
            null_values=[],
            include_columns=[names[at] for at in types],
            check_utf8=not is_ascii,
        ),
    )
    cells = dict(zip(types, map(in_one_piece, table.columns), strict=True))
    occurring = {mark for mark in " \t'" if textual and (is_quoted or mark != separator) and mark.encode() in chunk}
    for at in textual:
        if not is_ascii or (occurring - {"'"} and may_be_padded(cells[at])):
            cells[at] = pc.utf8_trim_whitespace(cells[at])
        if "'" in occurring:
            cells[at] = pc.replace_substring_regex(cells[at], f"^'({FORMULA})", r"\1")
    return cells


def _lengths(cells: pa.Array) -> NDArray[np.int64]:
    return np.diff(text_buffers(cells)[0])


def may_be_padded(cells: pa.Array) -> bool:
    offsets, codes = text_buffers(cells)
    return len(codes) > 0 and any((codes.take(at, mode="clip") <= ord(" ")).any() for at in (offsets, offsets - 1))


def _empty_cells(count: int) -> pa.Array:
    return pa.LargeStringArray.from_buffers(count, pa.py_buffer(np.zeros(count + 1, np.int64)), pa.py_buffer(b""))
