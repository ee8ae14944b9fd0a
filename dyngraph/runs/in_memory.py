"""A run whose tables are in memory. ``parts`` says what its methods give."""

import bisect
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from dyngraph.runs.rows import ANY, TABLES, Numbers, Values, selected


@dataclass
class InMemory:
    tables: dict[str, pa.Table]
    first, stop = 0, sys.maxsize
    n_closed = 0

    @classmethod
    def of(cls, windows: list[dict[str, pa.Table]]) -> InMemory:
        """Times may have become fractional meanwhile, and a first window with no edges has no kind of ids."""
        pieces = {
            name: [tables[name] for tables in windows if len(tables[name])] or [windows[-1][name]] for name in TABLES
        }
        return cls({name: pa.concat_tables(rows, promote_options="permissive") for name, rows in pieces.items()})

    def empty(self, name: str) -> pa.Table:
        return self.tables[name][:0]

    def late(self) -> list[tuple[Any, int]]:
        return []

    def pieces(self, name: str, windows: Numbers | None, values: Values = ANY) -> Iterator[pa.Table]:
        rows = self.tables[name]
        if windows is not None and len(windows):
            first, stop = (
                bisect.bisect_left(rows["window"], at, key=pa.Int64Scalar.as_py) for at in (windows[0], windows[-1] + 1)
            )
            rows = rows[first:stop]
        yield selected(rows, windows, values)
