"""The parts in which a run's windows are stored: a file for each table, a service's segments, or memory.

Each part serves the windows from its ``first`` up to its ``stop``, and has the same methods:

- ``pieces`` gives a table in order: the rows of some windows, or of all, that have certain values.
- ``empty`` gives a table's columns.
- ``late`` gives the starts of windows that events came too late for, with the number of those events.
"""

import itertools
from pathlib import Path
from typing import Any

from dyngraph.errors import NotFound
from dyngraph.runs.in_memory import InMemory
from dyngraph.runs.segments import OPEN_WINDOW, RESULTS, Segment, read_stored, segments_in, table_path
from dyngraph.runs.whole_tables import ParquetTables, WholeTables

type Part = WholeTables | Segment | InMemory


def parts_of(folder: Path, record: dict[str, Any]) -> list[Part]:
    """Those that are there now, oldest first."""
    if not record.get("live"):
        return [(ParquetTables if "windows.parquet" in record["tables"] else WholeTables)(folder, record)]
    parts: list[Part] = [WholeTables(folder, record)] if record["tables"] and (folder / "windows.tsv").exists() else []
    parts += [Segment(path, int(path.name)) for path in segments_in(folder)]
    if table_path(path := folder / RESULTS / OPEN_WINDOW, "windows").exists():
        parts.append(Segment(path, read_stored(path, "windows")["window"][0].as_py()))
    if not parts:
        raise NotFound(f"{folder} has no results yet: no window has closed, or all were moved away")
    for part, following in itertools.pairwise(parts):
        part.stop = following.first
    return parts
