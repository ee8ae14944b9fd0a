"""Delimited text. ``Dialect.rows`` defines how it is read; Arrow reads the chunks that are plain enough to agree."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from dyngraph.arrow_arrays import in_one_piece, text_buffers
from dyngraph.errors import InputError
from dyngraph.io.block import Block, has_empty
from dyngraph.io.dialect import FORMULA, SEPARATORS, SPACES, Dialect, lines_of, sniff
from dyngraph.io.numbers import is_number
from dyngraph.io.table import HEAD_ROWS, EmptyFile, Result, Table
from dyngraph.threads import in_threads

MAX_TITLE_ROWS = 20


def _count_lines(chunk: bytes) -> int:
    codes = np.frombuffer(chunk, np.uint8)
    count = np.count_nonzero(codes == 10)
    if b"\r" in chunk:
        count += np.count_nonzero((codes[:-1] == 13) & (codes[1:] != 10)) + chunk.endswith(b"\r")
    return int(count) + (not chunk.endswith((b"\n", b"\r")))


def _integers_are_plain(chunk: bytes, separator: str) -> bool:
    """Whether no cell begins with a sign, a quote or a needless zero, all of which parsing would lose."""
    codes = np.frombuffer(b"\n" + chunk + b"\n", np.uint8)
    before, first = codes[:-2], codes[1:-1]
    odd = np.flatnonzero(
        ((before == ord(separator)) | (before <= ord("\r"))) & (first <= ord("0")) & (first > ord("\r"))
    )
    after = codes[odd + 2]
    return bool(((first[odd] == ord("0")) & ((after < ord("0")) | (after == ord(separator)))).all())


def _may_be_padded(cells: pa.Array) -> bool:
    offsets, codes = text_buffers(cells)
    return len(codes) > 0 and any((codes.take(at, mode="clip") <= ord(" ")).any() for at in (offsets, offsets - 1))


def plain_cells(
    dialect: Dialect, width: int, chunk: bytes, columns: Sequence[int], whole: Sequence[int] = ()
) -> list[pa.Array] | None:
    """Some columns, those in ``whole`` as integers if they are; or None if the chunk needs ``Dialect.rows``."""
    separator, quoted = dialect.separator, b'"' in chunk
    marks = [mark.encode() for mark in dialect.comments if mark.encode() in chunk]
    if any(chunk.startswith(mark) or any(lead + mark in chunk for lead in (b"\n", b"\r", b" ")) for mark in marks):
        return None
    if b"\t" in chunk if separator == SPACES else quoted and f'{separator} "'.encode() in chunk:
        return None
    names = [str(column) for column in range(width)]
    try:
        table = csv.read_csv(
            pa.py_buffer(chunk),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(chunk) + 1),
            csv.ParseOptions(delimiter=separator, quote_char=quoted and '"'),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()) | {str(at): pa.int64() for at in whole},
                null_values=[],
                include_columns=[str(column) for column in columns],
                check_utf8=not (is_ascii := chunk.isascii()),
            ),
        )
    except (pa.ArrowInvalid, KeyError):
        return plain_cells(dialect, width, chunk, columns) if whole else None
    if quoted and len(table) != _count_lines(chunk):
        return None
    cells = list(map(in_one_piece, table.columns))
    has_blanks = any(blank.encode() in chunk for blank in " \t" if blank != separator)
    for at in (at for at, column in enumerate(columns) if column not in whole):
        if not is_ascii or (has_blanks and _may_be_padded(cells[at])):
            cells[at] = pc.utf8_trim_whitespace(cells[at])
        if b"'" in chunk:
            cells[at] = pc.replace_substring_regex(cells[at], f"^'({FORMULA})", r"\1")
        if (separator == SPACES or at == 0) and has_empty(cells[at]):  # an empty row, or a run of spaces
            return None
    return cells


class TextTable(Table):
    def __init__(self, name: str, first: bytes, chunks: Iterator[bytes], comments: tuple[str, ...]) -> None:
        super().__init__(name)
        self._first, self._chunks = first, chunks
        self.dialect, self.width = sniff(name, first, comments)
        while next(self.dialect.rows(self._first, 1), None) is None:  # more comments than fit a chunk
            if not (more := next(chunks, b"")):
                raise EmptyFile(f"{name} has no rows: it is empty, or all comments")
            self._first += more
            self.dialect, self.width = sniff(name, self._first, comments)
        rows = list(itertools.islice(self.dialect.rows(self._first, 1), HEAD_ROWS))
        self._lines, self.head = [line for line, _ in rows], [cells for _, cells in rows]
        self._titles: list[list[str]] = []
        self._skip_title(
            next((i for i, cells in enumerate(self.head[:MAX_TITLE_ROWS]) if not self._is_title(cells)), 0)
        )
        self.data_line = self._lines[0]
        self.commented_rows: list[tuple[int, list[str]]] = []  # comments that have the shape of a row

    def _is_title(self, cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell]
        if self.width == 1 or (len(filled) > 1 and self.width in (len(cells), len(filled))):
            return False
        elsewhere = {cell for row in self.head if row is not cells for cell in row}
        return not all(is_number(cell) or cell in elsewhere for cell in filled)  # that would be a damaged row

    def _skip_title(self, n_rows: int) -> None:
        for line, cells in zip(self._lines[:n_rows], self.head, strict=False):
            self.notes.append(f"{self.name}, line {line}: skipped {' '.join(cells).strip()!r:.60} as a title")
            self._titles.append(cells)
        del self._lines[:n_rows], self.head[:n_rows]

    def take_header(self, is_header: Callable[[list[str]], object]) -> bool:
        if self.header is not None:
            return True
        for i, cells in enumerate(self.head[:3]):
            if is_header(cells):
                self._skip_title(i)
                self.header, self.data_line = self.head.pop(0), self._lines.pop(0) + 1
                self.data_line += sum(cell.count("\n") for cell in cells)
                return True
            if any(map(is_number, cells)):
                break
        if self._titles and len(self._titles[-1]) == self.width - 1 > 1 and is_header(["", *self._titles[-1]]):
            self.header = ["", *self._titles[-1]]  # R gives the column of row names no name
            self.notes.pop()
            return True
        for cells in reversed(self.preamble()):
            names = " ".join(cells).split() if self.dialect.separator == SPACES else cells
            names = [name.lstrip("".join(self.dialect.comments)).strip() for name in names]
            names = names[1:] if len(names) > self.width and not names[0] else names
            if len(names) == self.width and is_header(names):
                self.header = names
                return True
        return False

    def preamble(self) -> list[list[str]]:
        return [cells for _, cells in self.dialect.comment_rows(self._first[: self._offset_of(self.data_line)], 1)]

    def _offset_of(self, line: int) -> int:
        return sum(map(len, itertools.islice(lines_of(self._first), line - 1)))

    def map(
        self,
        convert: Callable[[Block], Result],
        columns: Sequence[int],
        *,
        ragged: bool = False,
        ids: Sequence[int] = (),
        counts: Sequence[int] = (),
    ) -> Iterator[Result]:
        if max(columns) >= self.width and not ragged:
            first_row = self.head[0] if self.head else self.header
            raise InputError(
                f"{self.name} has {self.width} columns, but {max(columns) + 1} are needed; it begins {first_row}"
            )
        start, line = self._offset_of(self.data_line), self.data_line
        self._note_comments(self._first[:start], 1)

        whole = [at for at in (*ids, *counts) if all(cell.isdigit() for cell in self.sample(at)[:20])]

        def numbered_chunks(line: int) -> Iterator[tuple[bytes, int]]:
            for chunk in itertools.chain([self._first[start:]], self._chunks):
                yield chunk, line
                line += _count_lines(chunk) if chunk else 0

        def work(task: tuple[bytes, int]) -> list[Result]:
            is_plain = set(whole) <= set(counts) or _integers_are_plain(task[0], self.dialect.separator)
            parsed = whole if is_plain else [at for at in whole if at in counts]
            cells = plain_cells(self.dialect, self.width, task[0], columns, parsed)
            block = Block(cells, self._place(*task)) if cells else self._any_block(*task, columns, ragged)
            return [convert(block)] if len(block) else []

        return itertools.chain.from_iterable(in_threads(work, numbered_chunks(line), min(pa.cpu_count(), 4)))

    def _note_comments(self, chunk: bytes, line: int) -> None:
        rows = self.dialect.comment_rows(chunk, line)
        shaped = (row for row in rows if len(row[1]) == self.width and row[1][0][1:2].isalnum())
        self.commented_rows += itertools.islice(shaped, max(10 - len(self.commented_rows), 0))

    def _place(self, chunk: bytes, line: int) -> Callable[[int], str]:
        return lambda row: f"{self.name}, line {next(itertools.islice(self.dialect.rows(chunk, line), row, None))[0]}"

    def _any_block(self, chunk: bytes, line: int, columns: Sequence[int], ragged: bool) -> Block:
        self._note_comments(chunk, line)
        rows, needed = [], max(columns) + 1
        for number, cells in self.dialect.rows(chunk, line):
            # Editors drop the separators of trailing empty cells. Between spaces there are no empty cells.
            fewest = self.width if self.dialect.separator == SPACES else needed
            if not ragged and (len(cells) < fewest or any(cells[self.width :])):
                separator = self.dialect.separator
                raise InputError(
                    f"{self.name}, line {number}: expected {self.width} {SEPARATORS[separator]}-separated columns "
                    f"like the other rows, but found {len(cells)}: {separator.join(cells)!r:.100}"
                )
            rows.append(cells + [""] * (needed - len(cells)))
        return Block([pa.array([row[i] for row in rows], pa.large_string()) for i in columns], self._place(chunk, line))
