"""A service's results on disk: ``results/<first window>/<table>.parquet``. Each such folder, a segment, stands alone.

Files are only ever replaced whole, the table of windows last. So a window counts once that table lists it.
"""

import contextlib
import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from dyngraph.errors import InputError
from dyngraph.io.output import sync
from dyngraph.io.writers import parquet_encodings
from dyngraph.runs.intervals import KEYS, expanded
from dyngraph.runs.rows import ANY, Numbers, Values, selected

RESULTS = "results"
OPEN_WINDOW = "open"  # the segment with the last, partial window of a finite source
WRITTEN = "written.json"  # how far the results have got, which still holds when they have been moved away
STORED = ("edges", "memberships", "communities", "changes", "late", "windows")  # in the order of replacing
_MAGIC = b"PAR1"


class SegmentGone(InputError):
    """A segment was archived or deleted after it had been listed."""


def segment_path(folder: Path, first: int) -> Path:
    return folder / RESULTS / f"{first:010}"


def table_path(segment: Path, name: str) -> Path:
    return segment / f"{name}.parquet"


def segments_in(folder: Path) -> list[Path]:
    """Those of closed windows, oldest first."""
    return sorted(file.parent for file in folder.glob(f"{RESULTS}/{'[0-9]' * 10}/windows.parquet"))


def _damaged(path: Path, how: object, way_out: str | None = None) -> InputError:
    return InputError(f"{path} is damaged ({how}); restore it from a copy, or {way_out or f'move {path.parent} away'}")


@contextlib.contextmanager
def reading_stored(path: Path, way_out: str | None = None) -> Iterator[None]:
    try:
        yield
    except PermissionError, InputError:
        raise
    except FileNotFoundError:
        if way_out or table_path(path.parent, "windows").exists():
            raise _damaged(path, "it is missing", way_out) from None
        raise SegmentGone(f"{path.parent} was moved or deleted while it was being read; read the run again") from None
    except (pa.ArrowException, OSError, ValueError) as error:
        raise _damaged(path, str(error).strip(), way_out) from None


def check_ending(path: Path) -> None:
    """Notice a file that was cut short, without reading it."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(_MAGIC)))
        if file.read() != _MAGIC:
            raise _damaged(path, "it is cut short")


def read_stored(segment: Path, name: str, rows: bool = True) -> pa.Table:
    """A table as it is stored; without ``rows``, only its columns."""
    path = table_path(segment, name)
    with reading_stored(path), parquet.ParquetFile(path, page_checksum_verification=True) as file:
        return file.read(use_threads=False) if rows else file.schema_arrow.empty_table()


def write_pieces(sink: Any, pieces: Iterable[pa.Table]) -> None:
    """There must be at least one."""
    first = next(pieces := iter(pieces))
    options = {"compression": "zstd", "write_page_checksum": True, **parquet_encodings(first.schema)}
    with parquet.ParquetWriter(sink, first.schema, **options) as writer:
        for piece in itertools.chain([first], pieces):
            writer.write_table(piece)


def write_stored(segment: Path, name: str, pieces: Iterable[pa.Table]) -> None:
    """Write a table in a folder that readers do not see yet."""
    write_pieces(table_path(segment, name), pieces)
    sync(table_path(segment, name))


@dataclass
class Segment:
    """It serves the windows from ``first`` that it lists, up to the next part's first, which is ``stop``."""

    path: Path
    first: int
    stop: int = sys.maxsize

    @property
    def n_closed(self) -> int:
        """How many windows had closed by its end."""
        is_open = self.path.name == OPEN_WINDOW
        return self.first if is_open else read_stored(self.path, "windows")["window"][-1].as_py() + 1

    def empty(self, name: str) -> pa.Table:
        columns = read_stored(self.path, name, rows=False)
        return next(expanded(columns, np.zeros(1, np.int64))) if name in KEYS else columns

    def late(self) -> list[tuple[Any, int]]:
        rows = (row for piece in self.pieces("late", None) for row in piece.to_pylist())
        return [(row["start"], row["n_events"]) for row in rows]

    def pieces(self, name: str, windows: Numbers | None, values: Values = ANY) -> Iterator[pa.Table]:
        listed = selected(read_stored(self.path, "windows"), windows)  # first, since the service replaces it last
        listed = listed.filter(pc.less(listed["window"], self.stop))
        rows, numbers = listed if name == "windows" else read_stored(self.path, name), listed["window"].to_numpy()
        if name in KEYS:
            yield from expanded(selected(rows, None, values), numbers)
        else:
            yield selected(rows, numbers, values)
