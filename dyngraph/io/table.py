"""The one table reader. It finds the rows; what the columns mean is for its callers to say."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from dyngraph.errors import InputError
from dyngraph.io.block import Block
from dyngraph.io.numbers import MISSING, is_number
from dyngraph.io.source import CHUNK_BYTES
from dyngraph.threads import in_threads

HEAD_ROWS = 300
SMALL_BYTES = CHUNK_BYTES * 7 // 8  # a first chunk under this is nearly always the only one
COMMENTS = "#%"


class EmptyFile(InputError):
    """A file with neither rows nor a header."""


def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.lower())


class Table(ABC):
    """An open table, to be read once.

    Attributes
    ----------
    head
        The first rows as text, for deciding what the columns are. Until ``take_header``, a header is among them.
    header
        The columns' names, if they are known.
    notes
        What was skipped or assumed, for the user to see.
    """

    head: list[list[str]]

    def __init__(self, name: str) -> None:
        self.name = name
        self.header: list[str] | None = None
        self.notes: list[str] = []
        self.width = 0

    def take_header(self, is_header: Callable[[list[str]], object], *, may_be_short: bool = False) -> bool:
        """Set aside the first row that ``is_header``, if it is near the top. Returns whether there is a header.

        One that ``may_be_short`` need not name the last columns.
        """
        return self.header is not None

    def preamble(self) -> list[list[str]]:
        """The comments above the rows, cut into cells."""
        return []

    def find(self, *names: str) -> int | None:
        """The column with the first of these plain names that the header has."""
        header = [plain_name(name) for name in self.header or []]
        return next((header.index(name) for name in names if name in header), None)

    def column_named(self, name: str) -> int:
        header = self.header or []
        found = header.index(name) if name in header else self.find(plain_name(name))
        if found is None:
            raise InputError(f"{self.name} has no column {name!r}; {self.top_row()}")
        return found

    def top_row(self) -> str:
        """For messages about the columns."""
        cells = self.header or next(iter(self.head), [])
        shown = f"{[cell[:40] for cell in cells[:20]]}" + f" and {len(cells) - 20:,} more" * (len(cells) > 20)
        return f"its {'header' if self.header else 'first row'} is {shown}"

    def numeric_columns(self) -> list[int]:
        """Those whose first cells, missing ones aside, are mostly numbers."""
        cells = ([cell for cell in self.sample(at)[:200] if cell.lower() not in MISSING] for at in range(self.width))
        return [at for at, filled in enumerate(cells) if sum(map(is_number, filled)) > len(filled) / 2]

    def sample(self, column: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in self.head]

    def map[Result](
        self,
        convert: Callable[[Block], Result],
        columns: Sequence[int],
        *,
        ragged: bool = False,
        ids: Sequence[int] = (),
        counts: Sequence[int] = (),
        lenient: bool = False,
    ) -> Iterator[Result]:
        """Convert each block of rows, in order and in constant memory. ``convert`` may run in other threads.

        With ``ragged``, rows may have any number of cells, and missing ones are empty. Columns of text among ``counts``
        may come as integers, and those among ``ids`` in a block where each would be written back as it was typed.
        A row that cannot be cut into cells is an error, unless the caller is ``lenient`` and heeds ``Block.faults``.
        """
        if max(columns) >= self.width and not ragged:
            raise InputError(
                f"{self.name} has {self.width} columns, but {max(columns) + 1} are needed; {self.top_row()}"
            )

        def checked(block: Block) -> Result:
            for row in block.faults:
                raise block.error(row, block.faults[row])
            return convert(block)

        return self._map(convert if lenient else checked, columns, ragged, ids, counts)

    @abstractmethod
    def _map[Result](
        self,
        convert: Callable[[Block], Result],
        columns: Sequence[int],
        ragged: bool,
        ids: Sequence[int],
        counts: Sequence[int],
    ) -> Iterator[Result]: ...

    def read(self, columns: Sequence[int] | None = None, *, ragged: bool = False) -> Block:
        """All rows at once, as text."""
        blocks = list(self.map(lambda block: block, range(self.width) if columns is None else columns, ragged=ragged))
        if not blocks:
            raise InputError(f"{self.name} has no rows of data")

        def place(row: int) -> str:
            for block in blocks:
                if row < len(block):
                    break
                row -= len(block)
            return block.place(row)

        n_columns = len(blocks[0].columns)
        return Block([pa.concat_arrays([block.text(i) for block in blocks]) for i in range(n_columns)], place)


def over_pieces[Result](work: Callable[[Any], Result], pieces: Iterator[Any], is_small: bool) -> Iterator[Result]:
    """In threads, unless there is only one piece. The spare pieces keep them at work while the caller stores one."""
    return map(work, pieces) if is_small else in_threads(work, pieces, reading_threads(), spare=2)


def reading_threads() -> int:
    return min(pa.cpu_count(), 4)
