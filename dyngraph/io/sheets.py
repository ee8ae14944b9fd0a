"""Spreadsheets, as tab-separated text: they have titles and empty rows just as text does."""

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, Any

from dyngraph.errors import InputError
from dyngraph.io.source import CHUNK_BYTES, Source

# The library holds a sheet as a full rectangle, at about 100 bytes a cell once it is in Python.
MAX_EMPTY_CELLS = 2_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?:[^>]*? )?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_FAR_CELL = re.compile(rb' r="[A-Z](?:[A-Z]|\d{6})')  # without one, a sheet is near enough to the limit
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table(|-row|-cell)([ /][^>]*|)>")
_REPEATS = re.compile(rb'-repeated="(\d{1,9})')
_EXACT_DIGITS = 1e15  # a spreadsheet keeps 15 digits of a number


def _check_size(name: str, n_rows: int, n_columns: int, n_filled: int) -> None:
    if n_rows * n_columns > max(MAX_EMPTY_CELLS, 10 * n_filled) + n_filled:
        raise InputError(
            f"{name} has a sheet of {n_rows:,} rows and {n_columns:,} columns that is nearly all empty; the limit is "
            f"{MAX_EMPTY_CELLS:,} empty cells, so delete those that lie far from the table"
        )


def _tags(book: zipfile.ZipFile, member: str, pattern: re.Pattern[bytes], first_only: bool = False) -> Iterator[Any]:
    """The matches in an XML part, some at a time."""
    with book.open(member) as part:
        rest = b""
        while data := part.read(CHUNK_BYTES):
            whole, _, rest = (rest + data).rpartition(b"<")
            rest = b"<" + rest[:1000]
            yield pattern.search(whole) if first_only else pattern.findall(whole)


def _xlsx_size(book: zipfile.ZipFile, member: str) -> tuple[int, int, int]:
    """By the cells' own addresses, since the size that a sheet declares may be wrong."""
    n_rows, n_filled, letters = 0, 0, {b"A"}
    for cells in filter(None, _tags(book, member, _FILLED_CELL)):
        columns, rows = zip(*cells, strict=True)
        n_rows, n_filled = max(n_rows, *map(int, set(rows))), n_filled + len(cells)
        letters.update(columns)
    last = max(letters, key=lambda column: (len(column), column))
    return n_rows, sum((code - 64) * 26**at for at, code in enumerate(last[::-1])), n_filled


def _ods_size(book: zipfile.ZipFile) -> tuple[int, int, int]:
    """Of a rectangle that would hold any of its sheets. Rows and cells have no addresses, but can be repeated."""
    n_rows = n_columns = n_filled = row = column = 0
    for tag, attributes in itertools.chain.from_iterable(_tags(book, "content.xml", _ODS_TAG)):
        count = int(found[1]) if b"-repeated" in attributes and (found := _REPEATS.search(attributes)) else 1
        row, column = {b"": (0, 0), b"-row": (row + count, 0), b"-cell": (row, column + count)}[tag]
        if b"value-type" in attributes:
            n_rows, n_columns, n_filled = max(n_rows, row), max(n_columns, column), n_filled + 1
    return n_rows, n_columns, n_filled


def _check_zipped(name: str, stream: IO[bytes]) -> None:
    with zipfile.ZipFile(stream) as book:
        for member in book.namelist():
            if member == "content.xml" or re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                if member != "content.xml" and not any(_tags(book, member, _FAR_CELL, first_only=True)):
                    continue
                _check_size(name, *(_ods_size(book) if member == "content.xml" else _xlsx_size(book, member)))


def sheet_as_text(source: Source, is_zipped: bool) -> bytes:
    """The first sheet that has cells."""
    import python_calamine

    with source.open(seekable=True) as stream:
        if is_zipped:
            _check_zipped(source.name, stream)
            stream.seek(0)
        try:
            book = python_calamine.load_workbook(io.BytesIO(stream.read()))
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            sheet = next((sheet for sheet in sheets if sheet.end), None)
            if sheet is None or sheet.end is None:
                return b""
            _check_size(source.name, sheet.end[0] + 1, sheet.end[1] + 1, source.stored.stat().st_size)
            rows = sheet.to_python(skip_empty_area=False)
        except python_calamine.CalamineError as error:
            raise InputError(f"{source.name} cannot be read as a spreadsheet: {error}") from None
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(
        zip(*map(_plain, filter(_is_used, zip(*rows, strict=True))), strict=True)
    )
    return text.getvalue().encode()


def _is_used(column: Sequence[Any]) -> bool:
    return any(cell != "" for cell in column)


def _plain(column: Sequence[Any]) -> list[Any]:
    """A whole number too long for a spreadsheet stays a float, which shows that it has lost digits."""
    return [
        (int(cell) if cell.is_integer() and cell < _EXACT_DIGITS else cell)
        if type(cell) is float
        else str(cell).replace("\n", " ")
        for cell in column
    ]
