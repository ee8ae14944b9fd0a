"""Store a row once for all the successive windows that hold it: ``n_windows`` of them, from ``first_window`` on."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_INTERVAL = ["first_window", "n_windows"]  # a length compresses better than a last window
# The tables that are stored so, and the columns by which the rows of one window are unique and sorted.
KEYS = {"communities": ["community"], "memberships": ["community", "role", "node"], "edges": ["u", "v"]}
_ROWS_PER_PIECE = 1 << 21
_MAX_CODES = 1 << 31  # two columns of so many, and a role, fit in one integer


def _bounds(rows: pa.Table) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each row's first window, and the one after its last."""
    begins, lengths = (rows[column].to_numpy() for column in _INTERVAL)
    return begins, begins + lengths


def _with_bounds(values: pa.Table, begins: NDArray[np.int64], ends: NDArray[np.int64]) -> pa.Table:
    return pa.table([begins, ends - begins, *values.columns], names=_INTERVAL + values.column_names)


def as_intervals(rows: pa.Table) -> pa.Table:
    """Full rows, each as an interval of one window."""
    numbers = rows["window"].to_numpy()
    return _with_bounds(rows.drop_columns("window"), numbers, numbers + 1)


def _codes(column: pa.ChunkedArray) -> NDArray[np.int64]:
    """Small numbers in the order of the values."""
    if column.type == pa.int64():
        values = column.to_numpy()
        if int(values.max()) - int(least := values.min()) < _MAX_CODES:
            return values - least
    encoded = column.dictionary_encode().combine_chunks()
    return pc.rank(encoded.dictionary, tiebreaker="first").to_numpy().view(np.int64)[encoded.indices.to_numpy()] - 1


def merged(rows: pa.Table, name: str) -> pa.Table:
    """Join equal rows whose intervals touch, and sort by key. The rows of one key must come in the order of time."""
    if len(rows) == 0:
        return rows
    keys = np.zeros(len(rows), np.int64)
    for codes in (_codes(rows[column]) for column in KEYS[name]):
        keys *= codes.max() + 1
        keys += codes
    order = keys.argsort(kind="stable")  # quick, since each window is sorted already
    begins, ends = (bound[order] for bound in _bounds(rows))
    differs = begins[1:] != ends[:-1]
    for values in (keys, *(column.to_numpy() for column in rows.drop_columns(_INTERVAL + KEYS[name]).columns)):
        in_order = values[order]
        differs |= in_order[1:] != in_order[:-1]
    heads, tails = np.flatnonzero(np.append(True, differs)), np.flatnonzero(np.append(differs, True))
    return _with_bounds(rows.drop_columns(_INTERVAL).take(order[heads]), begins[heads], ends[tails])


def clipped(rows: pa.Table, windows: range) -> pa.Table:
    """What a table, of intervals or of full rows, says of these windows."""
    if "window" in rows.column_names:
        numbers = rows["window"].to_numpy()
        return rows.filter((windows.start <= numbers) & (numbers < windows.stop))
    begins, ends = (bound.clip(windows.start, windows.stop) for bound in _bounds(rows))
    return _with_bounds(rows.drop_columns(_INTERVAL), begins, ends).filter(begins < ends)


def expanded(rows: pa.Table, windows: NDArray[np.int64]) -> Iterator[pa.Table]:
    """The full rows of these sorted windows, a few windows at a time. Within a window they keep their order."""
    begins, ends = map(windows.searchsorted, _bounds(rows))
    values = rows.drop_columns(_INTERVAL).combine_chunks()
    step = max(1, _ROWS_PER_PIECE * len(windows) // max(1, int((ends - begins).sum())))
    for at in range(0, len(windows), step):
        held = np.flatnonzero((begins < at + step) & (ends > at))
        lowest = np.maximum(begins[held], at)
        counts = np.minimum(ends[held], at + step) - lowest
        places = np.repeat(lowest - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        order = places.argsort(kind="stable")
        yield values.take(np.repeat(held, counts)[order]).add_column(0, "window", [windows[places[order]]])
