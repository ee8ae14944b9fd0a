"""The tables of a run, and choosing some of their rows."""

import re
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

TABLES = ("windows", "communities", "memberships", "changes", "edges")
ID_COLUMNS = {"edges": ["u", "v"], "memberships": ["node"]}
type Numbers = NDArray[np.int64]  # of windows, sorted
type Values = Mapping[str, Any]  # by column
ANY: Values = MappingProxyType({})


def _holds(column: pa.ChunkedArray, value: object) -> pa.ChunkedArray:
    """Ids may have been integers at first, so an integer and its own text count as equal. A null equals nothing."""
    text = str(value)
    if column.type != pa.int64():
        return pc.equal(column, text).fill_null(False)
    is_integer = re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text) and -(2**63) <= int(text) < 2**63
    return pc.equal(column, pa.scalar(int(text) if is_integer else None, pa.int64())).fill_null(False)


def without_node(rows: pa.Table, columns: Iterable[str], node: object) -> pa.Table:
    """The rows that have this node in none of these columns."""
    for name in columns:
        rows = rows.filter(pc.invert(_holds(rows[name], node)))
    return rows


def selected(rows: pa.Table, windows: Numbers | None, values: Values = ANY) -> pa.Table:
    """The rows of these windows, or of all, that have these values. The rows must be in the order of their windows."""
    if windows is not None and len(rows):
        numbers = rows["window"].to_numpy()
        inside = windows[windows.searchsorted(numbers[0]) : windows.searchsorted(numbers[-1], "right")]
        if len(inside) and inside[-1] - inside[0] == len(inside) - 1:  # successive windows are one slice of the rows
            rows = rows[numbers.searchsorted(inside[0]) : numbers.searchsorted(inside[-1], "right")]
        else:
            rows = rows.filter(np.isin(numbers, inside))
    for name, value in values.items():
        rows = rows.filter(_holds(rows[name], value))
    return rows
