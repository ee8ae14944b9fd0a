"""A large run's memberships by node, so that a question about one node reads little.

Writing them twice would slow every run. So the first such question makes the index, and leaves it in the folder.
"""

import contextlib
import json
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from dyngraph.io import whole_file
from dyngraph.runs.intervals import as_intervals, merged

INDEX = ".memberships-by-node.parquet"
_ROWS_PER_MERGE, _ROWS_PER_SORT, _ROWS_PER_GROUP = 1 << 20, 1 << 23, 1 << 14


def _batches(pieces: Iterable[pa.Table], n_rows: int) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for piece in pieces:
        held.append(piece)
        if sum(map(len, held)) >= n_rows:
            yield pa.concat_tables(held)
            held = []
    yield from [pa.concat_tables(held)] if held else []


def _write(sink: Any, pieces: Iterable[pa.Table], empty: pa.Table, stamp: str) -> None:
    """Each sorted stretch of the file has a node in a row group or two. The footer lists the groups' bounds."""
    intervals = (merged(as_intervals(rows), "memberships") for rows in _batches(pieces, _ROWS_PER_MERGE))
    firsts, lasts = [], []
    with parquet.ParquetWriter(sink, as_intervals(empty).schema, write_statistics=False) as writer:
        for rows in _batches(intervals, _ROWS_PER_SORT):
            rows = merged(rows, "memberships").sort_by("node")
            for group in (rows[first : first + _ROWS_PER_GROUP] for first in range(0, len(rows), _ROWS_PER_GROUP)):
                writer.write_table(group)
                firsts.append(group["node"][0].as_py())
                lasts.append(group["node"][-1].as_py())
        writer.add_key_value_metadata({"stamp": stamp, "bounds": json.dumps([firsts, lasts])})


class NodeIndex:
    """``stamp`` tells the run from another that was written to the same folder. The pieces are read only if needed."""

    def __init__(self, folder: Path, stamp: str, pieces: Iterable[pa.Table], empty: pa.Table) -> None:
        with contextlib.suppress(OSError, pa.ArrowException, TypeError, LookupError, ValueError):
            if self._open(folder / INDEX) == stamp:
                return
        logging.getLogger("dyngraph").info(f"Indexing {folder} by node, for this and all later questions")
        _write(buffer := pa.BufferOutputStream(), pieces, empty, stamp)
        self._open(content := buffer.getvalue())
        with contextlib.suppress(OSError), whole_file(folder / INDEX) as file:  # a read-only folder keeps none
            file.write_bytes(content)

    def _open(self, source: Any) -> str:
        self._source, self._metadata = source, parquet.read_metadata(source)
        self._firsts, self._lasts = (np.array(ids, object) for ids in json.loads(self._metadata.metadata[b"bounds"]))
        return self._metadata.metadata[b"stamp"].decode()

    def intervals_of(self, node: Any) -> pa.Table:
        groups = np.flatnonzero((self._firsts <= node) & (node <= self._lasts)).tolist()
        with parquet.ParquetFile(self._source, metadata=self._metadata) as file:
            rows = file.read_row_groups(groups, use_threads=False)
        return rows.filter(pc.equal(rows["node"], node)).sort_by("community")
