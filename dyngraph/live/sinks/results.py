"""A live run's output: the tables of ``dyngraph run --format tsv``, and the dead letters. Files only ever grow.

A checkpoint holds each file's length. After a crash the journal gives the same bytes again, which go to the same
places. So nothing is written twice or taken back, even in the eyes of a program that follows a file.
"""

import contextlib
import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import pyarrow as pa

import dyngraph
from dyngraph.communities.snapshot import Snapshot
from dyngraph.errors import InputError
from dyngraph.events.durations import Duration
from dyngraph.io import whole_file
from dyngraph.io.output import RUN_FILE, sync
from dyngraph.io.writers import header_row, write_text
from dyngraph.runs.writing import TABLES, column_types, window_tables

DEAD_LETTERS = "dead-letters.jsonl"
FILES = (*(f"{name}.tsv" for name in reversed(TABLES)), DEAD_LETTERS)  # a window is listed after all its rows
_ROWS_PER_WRITE = 1 << 17


def _as_text(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    write_text(table, sink, "\t")
    return sink.getvalue().to_pybytes()


class Results:
    """What cannot be written waits in memory, and ``write`` raises until it can."""

    def __init__(self, folder: Path, saved: dict[str, Any], keep: Duration | None) -> None:
        self.folder = folder
        self.options: dict[str, bool] = saved["options"]
        self.n_windows: int = saved.get("n_windows", 0)
        self._lengths: dict[str, int] = saved.get("lengths", dict.fromkeys(FILES, 0))
        self._types: dict[str, dict[str, str]] = saved.get("types", {})
        self._described_types: Any = None
        self._tables: dict[str, list[pa.Table]] = defaultdict(list)
        self._n_rows = 0
        self._unwritten: dict[str, list[bytes]] = defaultdict(list)

    def add_window(self, snapshot: Snapshot, late: list[tuple[Any, int]]) -> dict[str, pa.Table]:
        tables = window_tables(self.n_windows, snapshot, **self.options)
        self.n_windows += 1
        for name, table in tables.items():
            self._tables[name].append(table)
            self._n_rows += len(table) + 100
        if self._n_rows >= _ROWS_PER_WRITE:
            with contextlib.suppress(OSError):  # the entry's last write reports it
                self._write_files()
        return tables

    def add_letters(self, letters: list[dict[str, Any]]) -> None:
        if letters:
            self._unwritten[DEAD_LETTERS].append("".join(json.dumps(letter) + "\n" for letter in letters).encode())

    def _write_files(self) -> None:
        if self._tables:
            tables = {
                name: pa.concat_tables(parts, promote_options="permissive") for name, parts in self._tables.items()
            }
            self._tables, self._n_rows, self._types = defaultdict(list), 0, column_types(tables, "tsv")
            for name, table in tables.items():
                self._unwritten[f"{name}.tsv"].append(_as_text(table))
        for name in (name for name in FILES if name in self._unwritten):
            with os.fdopen(os.open(self.folder / name, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
                start = file.seek(min(self._lengths[name], file.seek(0, os.SEEK_END)))  # less, if it was moved away
                if start == 0 and name in self._types:
                    file.write(_as_text(header_row(pa.schema(dict.fromkeys(self._types[name], pa.null())))))
                self._lengths[name] = start
                file.writelines(self._unwritten[name])
                length = file.tell()
            self._lengths[name] = length
            del self._unwritten[name]

    def write(self, record: dict[str, Any]) -> None:
        self._write_files()
        if self._types != self._described_types:
            self._describe(record)

    def _describe(self, record: dict[str, Any]) -> None:
        record = {"command": "dyngraph serve", "version": dyngraph.__version__, "live": True, **record}
        with whole_file(self.folder / RUN_FILE) as file:
            file.write_text(json.dumps(record | {"tables": self._types}, indent=2) + "\n", encoding="utf-8")
        self._described_types = self._types

    def settle(self, record: dict[str, Any]) -> dict[str, Any]:
        """Put everything on disk. Returns what a checkpoint must hold."""
        self._write_files()
        for path in filter(Path.exists, (self.folder / name for name in FILES)):
            sync(path)
        self._describe(record)
        return self.saved

    @property
    def saved(self) -> dict[str, Any]:
        return {"options": self.options, "n_windows": self.n_windows, "lengths": self._lengths, "types": self._types}

    def check_caught_up(self) -> None:
        for name, length in self._lengths.items():
            if (path := self.folder / name).exists() and path.stat().st_size > length:
                raise InputError(f"{path} holds more than this state accounts for; move it away, and start again")
