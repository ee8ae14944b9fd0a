"""Tables whose columns have types: Parquet, Arrow, and those in memory."""

import functools
import itertools
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from dyngraph.arrow_arrays import TEXT_TYPES, as_large_strings, in_one_piece, value_type
from dyngraph.errors import InputError
from dyngraph.io.block import Block
from dyngraph.io.source import Source
from dyngraph.io.table import HEAD_ROWS, Table, over_pieces

_PIECE_ROWS = 1 << 17
_INTEGER = pa.int64()
Piece = Sequence[Any]  # some rows, as columns


def column_of(values: Any) -> pa.Array:
    """One array, with categories decoded and text as large strings. A mixture of numbers and text becomes text."""
    try:
        column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or not all(isinstance(cell, str | numbers.Real | None) for cell in values):
            raise InputError(f"a column must hold numbers, text or times, all of one kind: {error}") from None
        column = pa.array([None if cell is None or cell != cell else str(cell) for cell in values], pa.large_string())
    if column.type == _INTEGER:
        return in_one_piece(column)
    kind = value_type(column)
    if kind in TEXT_TYPES:
        return in_one_piece(as_large_strings(column))
    return in_one_piece(column if kind == column.type else column.cast(kind))


def _as_text(values: Any) -> list[str]:
    rows = getattr(values, "iloc", values)[:HEAD_ROWS]
    try:
        return column_of(rows).cast(pa.large_string()).fill_null("").to_pylist()
    except InputError, pa.ArrowException:  # nested or binary, so nothing that we read
        return [""] * len(rows)


class TypedTable(Table):
    """Only the columns that are asked for are converted, so the others may hold anything."""

    def __init__(self, name: str, header: list[str] | None, first: Piece, others: Iterator[Piece]) -> None:
        super().__init__(name)
        self.header, self.width, self._first, self._others = header, len(first), first, others

    @classmethod
    def of(cls, columns: Mapping[Any, Any], name: str = "the table") -> TypedTable:
        """pandas numbers the columns that have no names."""
        if len(set(map(len, columns.values()))) > 1:
            lengths = {key: len(column) for key, column in columns.items()}
            raise InputError(f"the columns of {name} must be equally long, but their lengths are {lengths}")
        header = None if all(isinstance(key, numbers.Integral) for key in columns) else list(map(str, columns))
        return cls(name, header, list(columns.values()), iter(()))

    @functools.cached_property
    def head(self) -> list[list[str]]:  # type: ignore[override]
        return [list(row) for row in zip(*map(_as_text, self._first), strict=True)]

    def _map[Result](self, convert: Callable[[Block], Result], columns: Sequence[int], *_: Any) -> Iterator[Result]:
        def numbered(n_before: int) -> Iterator[tuple[Piece, int]]:
            for piece in itertools.chain([self._first], self._others):
                if len(piece[0]):
                    yield piece, n_before
                n_before += len(piece[0])

        def work(task: tuple[Piece, int]) -> Result:
            piece, n_before = task
            cells = [column_of(piece[at]) if at < len(piece) else pa.nulls(len(piece[0])) for at in columns]
            return convert(Block(cells, functools.partial(self._place, n_before), from_text=False))

        return over_pieces(work, numbered(0), len(self._first[0]) != _PIECE_ROWS)

    def _place(self, n_before: int, row: int) -> str:
        return f"{self.name}, row {n_before + row + 1}"


def _batches(source: Source, start: bytes) -> Iterator[pa.RecordBatch | pa.Table]:
    with source.open(seekable=True) as stream:
        if start.startswith(b"PAR1"):
            from pyarrow import parquet

            file = parquet.ParquetFile(stream, pre_buffer=False)
            batches, schema = file.iter_batches(_PIECE_ROWS), file.schema_arrow
        elif start.startswith(b"ARROW1"):
            file = pa.ipc.open_file(stream)
            batches, schema = map(file.get_batch, range(file.num_record_batches)), file.schema
        else:
            batches = pa.ipc.open_stream(stream)
            schema = batches.schema
        yield from filter(len, batches)
        yield schema.empty_table()  # so that a file with no rows still has names


def arrow_table(source: Source, start: bytes) -> TypedTable:
    """From Parquet, or from Arrow's file or stream format. Which it is shows in its ``start``."""
    first = next(batches := _batches(source, start))
    return TypedTable(source.name, first.schema.names, first.columns, (batch.columns for batch in batches))
