"""Write tables, a piece at a time, in the format that the file's name asks for."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from dyngraph.errors import InputError
from dyngraph.io.rows import FORMULA
from dyngraph.io.source import PathLike

_SEPARATORS = {".tsv": "\t", ".txt": "\t", ".csv": ","}
_ROWS_PER_WRITE = 1 << 17


class TableWriter:
    """Parquet, Arrow, or tab- or comma-separated text (``.gz``, ``.bz2`` and ``.zst`` too). Write at least once."""

    def __init__(self, path: PathLike) -> None:
        self._path = path = Path(path)
        self._suffix = (path.with_suffix("") if path.suffix in (".gz", ".bz2", ".zst") else path).suffix.lower()
        if self._suffix not in _SEPARATORS and path.suffix not in (".parquet", ".arrow"):
            raise InputError(f"the name {path.name} does not say a format; end it in .tsv, .csv, .parquet or .arrow")
        self._files, self._sink = contextlib.ExitStack(), None
        self._waiting: list[pa.Table] = []
        self._n_waiting = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._files:
            if error_type is None:
                self._flush()

    def write(self, table: pa.Table) -> None:
        self._waiting.append(table)
        self._n_waiting += len(table) + 100  # a piece costs memory even if it is empty
        if self._n_waiting >= _ROWS_PER_WRITE:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            table = pa.concat_tables(self._waiting)
            self._waiting, self._n_waiting = [], 0
            sink = self._sink = self._sink or self._open(table.schema)
            if self._suffix in _SEPARATORS:
                write_text(table, sink, _SEPARATORS[self._suffix])
            else:
                sink.write_table(table)

    def _open(self, schema: pa.Schema) -> Any:
        if self._suffix == ".parquet":
            from pyarrow import parquet

            return self._files.enter_context(parquet.ParquetWriter(self._path, schema, **parquet_encodings(schema)))
        if self._suffix == ".arrow":
            return self._files.enter_context(pa.ipc.new_file(self._path, schema))
        sink = self._files.enter_context(pa.output_stream(self._path))
        write_text(header_row(schema), sink, _SEPARATORS[self._suffix])
        return sink


def parquet_encodings(schema: pa.Schema) -> dict[str, Any]:
    """Rows are sorted by their integers, whose differences are small, and quicker to write than a dictionary."""
    integers = [field.name for field in schema if field.type == pa.int64()]
    return {
        "use_dictionary": [name for name in schema.names if name not in integers],
        "column_encoding": dict.fromkeys(integers, "DELTA_BINARY_PACKED"),
    }


def header_row(schema: pa.Schema) -> pa.Table:
    return pa.table({str(at): [name] for at, name in enumerate(schema.names)})


def print_table(table: pa.Table) -> None:
    """To standard output, with tabs."""
    for part in (header_row(table.schema), table):
        write_text(part, sys.stdout.buffer, "\t")


def write_text(table: pa.Table, sink: Any, separator: str) -> None:
    columns, needs_quotes = [], False
    for column in table.combine_chunks().columns:  # for an empty first chunk, Arrow would write stray memory
        if pa.types.is_list(column.type):
            column = pa.array([json.dumps(items, ensure_ascii=False) for items in column.to_pylist()], pa.string())
        if column.type in (pa.string(), pa.large_string()):
            distinct = pc.unique(column)
            if pc.any(pc.match_substring_regex(distinct, f"^{FORMULA}")).as_py():
                column = pc.replace_substring_regex(column, f"^({FORMULA})", r"'\1")
            needs_quotes |= bool(pc.any(pc.match_substring_regex(distinct, f'^[#%]|["\r\n{separator}]')).as_py())
        columns.append(column)
    options = csv.WriteOptions(
        include_header=False, batch_size=8192, delimiter=separator, quoting_style="needed" if needs_quotes else "none"
    )
    csv.write_csv(pa.table(columns, names=table.column_names), sink, options)


def write_table(path: PathLike, table: pa.Table) -> None:
    with TableWriter(path) as writer:
        writer.write(table)
