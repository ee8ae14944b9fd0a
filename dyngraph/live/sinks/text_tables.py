"""The tab-separated tables of a service of version 0.1. They stay where they are, and later windows go to segments."""

import os
import re
from pathlib import Path
from typing import Any

from dyngraph.io import TableWriter, whole_file
from dyngraph.io.output import read_record
from dyngraph.live.sinks.letters import DEAD_LETTERS
from dyngraph.live.sinks.written import Counts, Written
from dyngraph.runs.rows import ID_COLUMNS, TABLES, without_node
from dyngraph.runs.whole_tables import WholeTables, check_length

TEXT_TABLES = tuple(f"{name}.tsv" for name in TABLES)  # the table of windows is the first


def _window_of(line: bytes) -> int | None:
    found = re.match(rb"(\d+)\t", line)
    return int(found[1]) if found and line.endswith(b"\n") else None


def taken_over(folder: Path, saved: dict[str, Any]) -> Counts:
    """The counts for a checkpoint of version 0.1. Rows of a window that a kill left unlisted are cut off."""
    n_windows, starts, lengths = saved["n_windows"], saved["lengths"], {}
    if n_windows == 0 and not read_record(folder).get("tables"):  # their types are not known, but the journal has all
        delete_text_tables(folder)
    if (folder / TEXT_TABLES[0]).exists():
        with (folder / TEXT_TABLES[0]).open("rb") as lines:
            listed = [window for window in map(_window_of, lines) if window is not None]
        if listed and listed[0] >= n_windows:  # the tables were begun since the checkpoint
            starts = starts | dict.fromkeys(TEXT_TABLES, 0)
        n_windows = max(n_windows, listed[-1] + 1 if listed else 0)
        for path in filter(Path.exists, (folder / name for name in TEXT_TABLES)):
            check_length(path, starts[path.name])
            with path.open("rb") as lines:
                length = lines.seek(starts[path.name])
                for line in lines:
                    if not line.endswith(b"\n") or (_window_of(line) or 0) >= n_windows:
                        break
                    length += len(line)
            if length < path.stat().st_size:
                os.truncate(path, length)
            lengths[path.name] = length
    return Counts(n_windows, n_windows, n_windows, 0, saved["lengths"][DEAD_LETTERS], lengths)


def delete_text_tables(folder: Path) -> None:
    for name in TEXT_TABLES:
        (folder / name).unlink(missing_ok=True)


def erase_from_text_tables(tables: WholeTables, node: object, written: Written) -> None:
    for name, columns in ID_COLUMNS.items():
        if (path := tables.folder / f"{name}.tsv").exists():
            with whole_file(path) as file:
                with TableWriter(file) as writer:
                    writer.write(tables.empty(name))
                    for rows in tables.pieces(name, None):
                        writer.write(without_node(rows, columns, node))
                # Until the new length is known to be the file's, neither the old file nor the new one looks cut short.
                length = file.stat().st_size
                written.save(lengths=written.counts.lengths | {path.name: min(length, path.stat().st_size)})
            written.save(lengths=written.counts.lengths | {path.name: length})
