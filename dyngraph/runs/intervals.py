"""Store a row once for all the successive windows that hold it: ``n_windows`` of them, from ``first_window`` on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.arrow_arrays import in_one_piece, text_buffers
from dyngraph.runs._interval_kernels import extend_intervals

_INTERVAL = ["first_window", "n_windows"]  # a length compresses better than a last window
# The tables that are stored so, and the columns by which the rows of one window are unique and sorted.
KEYS = {"communities": ["community"], "memberships": ["community", "role", "node"], "edges": ["u", "v"]}
_ROWS_PER_PIECE = 1 << 21  # when expanding
_ROWS_PER_GROUP = 1 << 17  # when writing
_NO_TEXT = np.zeros(0, np.uint8)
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


def _is_periphery(roles: pa.ChunkedArray) -> NDArray[np.bool_]:
    """The two roles differ in length, which is far quicker to compare than their text."""
    return pc.binary_length(roles).to_numpy() > len("core")


def _codes(column: pa.ChunkedArray) -> NDArray[np.int64]:
    """Small numbers in the order of the values."""
    if column.type == pa.int64():
        values = column.to_numpy()
        if int(values.max()) - int(least := values.min()) < _MAX_CODES:
            return values - least
    encoded = column.dictionary_encode().combine_chunks()
    return pc.rank(encoded.dictionary, tiebreaker="first").to_numpy().view(np.int64)[encoded.indices.to_numpy()] - 1


def _keys(rows: pa.Table, name: str) -> NDArray[np.int64]:
    """One number for each row, in the order of the keys. There must be a row."""
    keys = _codes(rows[KEYS[name][0]])
    for column in KEYS[name][1:]:
        codes = _is_periphery(rows[column]) if column == "role" else _codes(rows[column])
        keys *= int(codes.max()) + 1
        keys += codes
    return keys


def _stable_order(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """NumPy sorts numbers several times as fast as it finds their order, so each carries its place if there is room."""
    n_bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + n_bits > 63:
        return keys.argsort(kind="stable")
    places = np.arange(len(keys))
    places |= keys << n_bits
    places.sort()
    places &= (1 << n_bits) - 1
    return places


def merged(rows: pa.Table, name: str) -> pa.Table:
    """Join equal rows whose intervals touch, and sort by key. The rows of one key must come in the order of time."""
    if len(rows) == 0:
        return rows
    order = _stable_order(keys := _keys(rows, name))
    begins, ends = (bound[order] for bound in _bounds(rows))
    differs = begins[1:] != ends[:-1]
    for values in (keys, *(column.to_numpy() for column in rows.drop_columns(_INTERVAL + KEYS[name]).columns)):
        in_order = values[order]
        differs |= in_order[1:] != in_order[:-1]
    heads, tails = np.flatnonzero(np.append(True, differs)), np.flatnonzero(np.append(differs, True))
    return _with_bounds(rows.drop_columns(_INTERVAL).take(order[heads]), begins[heads], ends[tails])


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Numba would compile the kernel again for each mixture of writable and read-only arrays."""
    view = array.view()
    view.flags.writeable = False
    return view


def _key_column(column: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    return text_buffers(column) if column.type == pa.large_string() else (column.to_numpy(), _NO_TEXT)


def _for_kernel(rows: pa.Table, name: str) -> tuple[Any, ...]:
    """See ``_interval_kernels``. A membership's community and role make one column."""
    first, second = (_key_column(in_one_piece(rows[KEYS[name][at]])) for at in (0, -1))
    if "role" in KEYS[name]:
        first = 2 * first[0] + _is_periphery(rows["role"]), _NO_TEXT
    others = [rows[column].to_numpy().view(np.int64) for column in rows.column_names[1:] if column not in KEYS[name]]
    matrix = np.array(others, np.int64).reshape(len(others), len(rows))
    return *((_read_only(numbers), _read_only(text)) for numbers, text in (first, second)), matrix


class GrowingIntervals:
    """A table of intervals to which windows are added in order. Adding one costs its rows and those of the last."""

    def __init__(self, name: str, stored: pa.Table, stop: int) -> None:
        """It begins with the ``stored`` intervals, which are sorted by key, and goes on with the window ``stop``."""
        self._name, self._n_rows, self._lengths = name, len(stored), np.array(stored["n_windows"].to_numpy())
        self._pieces = [stored.drop_columns("n_windows").rename_columns({"first_window": "window"})]
        reaching = np.flatnonzero(_bounds(stored)[1] == stop)
        # Some rows, the first of them that is in the last window, and the interval of each.
        self._last = _for_kernel(self._pieces[0].take(reaching), name), 0, reaching

    def __len__(self) -> int:
        return self._n_rows

    def add(self, windows: list[pa.Table]) -> None:
        """The full rows of the next windows."""
        rows, sizes = pa.concat_tables(windows).combine_chunks(), np.array(list(map(len, windows)))
        if self._n_rows + len(rows) > len(self._lengths):
            self._lengths, lengths = np.empty(2 * self._n_rows + len(rows), np.int64), self._lengths
            self._lengths[: self._n_rows] = lengths[: self._n_rows]
        new = _for_kernel(rows, self._name)
        intervals, heads = extend_intervals(*self._last, new, sizes, self._lengths, self._n_rows)
        self._last, self._n_rows = (new, len(rows) - len(windows[-1]), intervals), self._n_rows + len(heads)
        self._pieces.append(rows.take(heads))

    def sorted_pieces(self) -> Iterator[pa.Table]:
        """The intervals by key and then by time, in at least one piece."""
        [rows] = self._pieces = [pa.concat_tables(self._pieces).combine_chunks()]
        order = _stable_order(_keys(rows, self._name)) if len(rows) else np.zeros(0, np.int64)
        # Pieces save memory. But each is a row group with its own dictionary, which would store text ids again.
        has_text_ids = pa.large_string() in rows.schema.types
        for part in np.array_split(order, 1 if has_text_ids else len(order) // _ROWS_PER_GROUP + 1):
            piece = rows.take(part).add_column(1, "n_windows", [self._lengths[part]])
            yield piece.rename_columns({"window": "first_window"})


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
