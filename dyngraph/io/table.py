"""The one table reader. It finds the rows; what the columns mean is for its callers to say."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import pyarrow as pa

from dyngraph.errors import InputError
from dyngraph.io.block import Block
from dyngraph.io.numbers import MISSING, is_number
from dyngraph.io.source import PathLike, Source

Result = TypeVar("Result")

HEAD_ROWS = 300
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

    def __init__(self, name: str) -> None:
        self.name = name
        self.head: list[list[str]] = []
        self.header: list[str] | None = None
        self.notes: list[str] = []
        self.width = 0

    def take_header(self, is_header: Callable[[list[str]], object]) -> bool:
        """Set aside the first row that ``is_header``, if it is near the top. Returns whether there is a header."""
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
            first_row = self.header or self.head[0]
            raise InputError(f"{self.name} has no column {name!r}; its first row is {first_row}"[:600])
        return found

    def numeric_columns(self) -> list[int]:
        """Those whose first cells, missing ones aside, are mostly numbers."""
        cells = ([cell for cell in self.sample(at)[:200] if cell.lower() not in MISSING] for at in range(self.width))
        return [at for at, filled in enumerate(cells) if sum(map(is_number, filled)) > len(filled) / 2]

    def sample(self, column: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in self.head]

    @abstractmethod
    def map(
        self,
        convert: Callable[[Block], Result],
        columns: Sequence[int],
        *,
        ragged: bool = False,
        ids: Sequence[int] = (),
        counts: Sequence[int] = (),
    ) -> Iterator[Result]:
        """Convert each block of rows, in order and in constant memory. ``convert`` may run in other threads.

        With ``ragged``, rows may have any number of cells, and missing ones are empty. Columns of text among ``counts``
        may come as integers, and those among ``ids`` in a block where each would be written back as it was typed.
        """

    def read(self, columns: Sequence[int] | None = None, *, ragged: bool = False) -> Block:
        """All rows at once."""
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


def open_table(path: PathLike, *, comments: str = COMMENTS, growing: bool = False) -> Table:
    """Open delimited text, a spreadsheet, Parquet, Arrow or JSON Lines.

    ``comments`` are the marks that begin one. In a ``growing`` file, a last line with no end is still being written.
    """
    from dyngraph.io import typed

    source = Source(path)
    if source.suffix in typed.READERS:
        return typed.TypedTable(source, typed.READERS[source.suffix](source))
    chunks = typed.sheet_as_text(source) if source.suffix in typed.SHEETS else source.chunks(growing)
    return table_of_text(source, chunks, comments)


def table_of_text(source: Source, chunks: Iterator[bytes], comments: str = COMMENTS) -> Table:
    from dyngraph.io import text, typed

    first = next(chunks, b"")
    if re.match(rb'\s*\{\s*"', first):
        return typed.TypedTable(source, typed.json_lines(source, first, chunks))
    return text.TextTable(source.name, first, chunks, tuple(comments))
