"""Open a table as what its first bytes say that it is, whatever its name."""

from collections.abc import Iterator

from dyngraph.io.json_rows import JSON_START, JsonTable
from dyngraph.io.sheets import sheet_as_text
from dyngraph.io.source import PathLike, Source
from dyngraph.io.table import COMMENTS, Table
from dyngraph.io.text import TextTable
from dyngraph.io.typed import arrow_table

_ARROW_STARTS = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")
_SHEET_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")


def open_table(path: PathLike | Source, *, comments: str = COMMENTS, growing: bool = False) -> Table:
    """Open delimited text, a spreadsheet, Parquet, Arrow or JSON.

    ``comments`` are the marks that begin one. In a ``growing`` file, a last line with no end is still being written.
    """
    source = path if isinstance(path, Source) else Source(path)
    return table_of_source(source, *source.start_and_chunks(growing), comments)


def table_of_source(source: Source, start: bytes, chunks: Iterator[bytes], comments: str) -> Table:
    if start.startswith(_ARROW_STARTS):
        return arrow_table(source, start)
    if start.startswith(_SHEET_STARTS):
        chunks = iter([sheet_as_text(source, is_zipped=start.startswith(b"PK"))])
    return table_of_text(source.name, chunks, comments)


def table_of_text(name: str, chunks: Iterator[bytes], comments: str = COMMENTS) -> JsonTable | TextTable:
    first = next(chunks, b"")
    return JsonTable(name, first, chunks) if JSON_START.match(first) else TextTable(name, first, chunks, comments)
