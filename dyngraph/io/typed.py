"""Tables that are not delimited text: Parquet, Arrow, JSON Lines and spreadsheets."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.errors import InputError
from dyngraph.io.block import Block
from dyngraph.io.source import Source
from dyngraph.io.table import HEAD_ROWS, Result, Table

Pieces = Iterator[tuple[pa.Table | pa.RecordBatch, Callable[[int], str]]]  # each with the place of its rows
SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")


def _numbered(batches: Iterator[pa.RecordBatch], schema: pa.Schema) -> Pieces:
    n_before = 0
    for batch in itertools.chain(batches, [schema.empty_table()]):  # so that a file with no rows still has names
        yield batch, lambda row, first=n_before + 1: f"row {first + row}"  # type: ignore[misc]
        n_before += len(batch)


def _parquet(source: Source) -> Pieces:
    from pyarrow import parquet

    with source.open() as stream:
        file = parquet.ParquetFile(stream, pre_buffer=False)
        yield from _numbered(file.iter_batches(1 << 17), file.schema_arrow)


def _arrow_file(source: Source) -> Pieces:
    with source.open() as stream:
        file = pa.ipc.open_file(stream)
        yield from _numbered(map(file.get_batch, range(file.num_record_batches)), file.schema)


def _arrow_stream(source: Source) -> Pieces:
    with source.open() as stream:
        reader = pa.ipc.open_stream(stream)
        yield from _numbered(iter(reader), reader.schema)


READERS = {
    ".parquet": _parquet,
    ".pq": _parquet,
    ".arrow": _arrow_file,
    ".feather": _arrow_file,
    ".arrows": _arrow_stream,
}


def json_lines(source: Source, first: bytes, chunks: Iterator[bytes]) -> Pieces:
    from pyarrow import json

    n_before = 0
    for chunk in itertools.chain([first], chunks):

        def place(row: int, chunk: bytes = chunk, first: int = n_before + 1) -> str:
            return f"line {[number for number, line in enumerate(chunk.splitlines(), first) if line.strip()][row]}"

        if chunk.strip():
            try:
                yield json.read_json(pa.py_buffer(chunk), json.ReadOptions(False, len(chunk) + 1)), place
            except pa.ArrowInvalid as error:
                problem, *row = re.split(r" in row (\d+)$", str(error))
                raise InputError(f"{source.name}{', ' + place(int(row[0])) if row else ''}: {problem}") from None
        n_before += chunk.count(b"\n")


def sheet_as_text(source: Source) -> Iterator[bytes]:
    """The first sheet that has cells, as tab-separated text: sheets have titles and empty rows just as text does."""
    import python_calamine

    with source.open() as stream:
        try:
            book = python_calamine.load_workbook(io.BytesIO(stream.read()))
            sheets = (
                book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in book.sheet_names
            )
            rows = next(filter(None, sheets), [])
        except python_calamine.CalamineError as error:
            raise InputError(f"{source.name} cannot be read as a spreadsheet: {error}") from None
    used = [any(cell != "" for cell in column) for column in zip(*rows, strict=True)]
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(_cell_text, itertools.compress(row, used)) for row in rows)
    yield text.getvalue().encode()


def _cell_text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).replace("\n", " ")


class TypedTable(Table):
    def __init__(self, source: Source, pieces: Pieces) -> None:
        super().__init__(source.name)
        first = next(pieces)
        self._source, self._pieces = source, itertools.chain([first], pieces)
        self.header, self.width = first[0].schema.names, first[0].num_columns
        self.head = [list(row) for row in zip(*map(_as_text, first[0].slice(0, HEAD_ROWS).columns), strict=True)]

    def map(
        self,
        convert: Callable[[Block], Result],
        columns: Sequence[int],
        *,
        ragged: bool = False,
        ids: Sequence[int] = (),
        counts: Sequence[int] = (),
    ) -> Iterator[Result]:
        assert self.header is not None
        if max(columns) >= self.width:
            raise InputError(f"{self.name} has only the columns {self.header}, but {max(columns) + 1} are needed")
        names = [self.header[column] for column in columns]
        with self._source.naming_errors():
            for piece, place in self._pieces:
                if len(piece):
                    arrays = [piece[name] if name in piece.schema.names else pa.nulls(len(piece)) for name in names]
                    whole = list(map(in_one_piece, arrays))
                    yield convert(Block(whole, lambda row, place=place: f"{self.name}, {place(row)}", False))  # type: ignore[misc]


def _as_text(column: pa.Array) -> list[str]:
    try:
        return column.cast(pa.large_string()).fill_null("").to_pylist()
    except pa.ArrowException:  # nested or binary, so nothing that we read
        return [""] * len(column)
