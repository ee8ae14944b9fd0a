"""Events in columns, checked once on the way in."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.arrow_arrays import in_one_piece
from dyngraph.errors import InputError
from dyngraph.events.ids import id_columns

ADD, REMOVE = 1, -1
OP_SPELLINGS = {"+": ADD, "1": ADD, "+1": ADD, "-": REMOVE, "-1": REMOVE}


@dataclass(frozen=True)
class Times:
    """Finite times: int64 or float64 numbers or, for ``dates``, int64 nanoseconds since 1970 UTC."""

    ticks: NDArray[Any]
    dates: bool = False
    zoned: bool = False

    @classmethod
    def of(cls, values: Any) -> "Times":
        column = _time_column(values)
        if column.null_count:
            row = pc.index(column.is_null(), True).as_py()
            raise InputError(f"event {row} has no time (it is None, NaN or NaT); drop that event or give it one")
        kind = column.type
        dates = pa.types.is_timestamp(kind) or pa.types.is_date(kind)
        if dates:
            target = pa.timestamp("ns", getattr(kind, "tz", None))
        elif pa.types.is_integer(kind) or pa.types.is_null(kind):
            target = pa.int64()
        elif pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            target = pa.float64()
        else:
            raise InputError(f"times must be numbers or datetimes, not {kind} such as {column[0].as_py()!r}")
        try:
            column = column if kind == target else column.cast(target)
        except pa.ArrowInvalid as error:
            raise InputError(f"times must fit 64 bits, and dates the years 1678 to 2261: {error}") from None
        ticks = (column.view(pa.int64()) if dates else column).to_numpy()
        if ticks.dtype == np.float64 and not np.isfinite(ticks).all():
            row = int(np.argmin(np.isfinite(ticks)))
            raise InputError(f"event {row} has time {ticks[row]}, but times must be finite (no NaN or infinity)")
        return cls(ticks, dates, dates and target.tz is not None)

    def to_arrow(self) -> pa.Array:
        column = pa.array(self.ticks)
        return column.view(pa.timestamp("ns", "UTC" if self.zoned else None)) if self.dates else column


def _time_column(values: Any) -> pa.Array:
    kind = None
    if isinstance(values, list | tuple) and values and isinstance(values[0], datetime):
        kind = pa.timestamp("ns", values[0].tzinfo and "UTC")  # left to itself, Arrow drops pandas' nanoseconds
        values = [value if isinstance(value, date | None) else str(value) for value in values]  # or takes 5 for 1970
    elif isinstance(values, list | tuple) and values and isinstance(values[0], np.datetime64):
        values = np.array(values)
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        unit = np.datetime_data(values.dtype)[0]
        values = values if unit in ("ms", "us", "ns") else values.astype("datetime64[s]")
    try:
        column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, kind)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"times must be all 64-bit numbers or all datetimes (years 1678 to 2261): {error}") from None
    return in_one_piece(column)


def spelled_ops(cells: pa.Array) -> NDArray[np.int8]:
    """The op that each cell spells, or 0."""
    spelling = pc.index_in(cells.cast(pa.large_string()), pa.array(list(OP_SPELLINGS), pa.large_string()))
    return np.array([*OP_SPELLINGS.values(), 0], np.int8)[spelling.fill_null(-1).to_numpy()]


def _ops(values: Any) -> NDArray[np.int8]:
    if isinstance(values, list | tuple):
        values = [ADD if value == ADD else REMOVE if value == REMOVE else value for value in values]
        if not all(type(value) is int and abs(value) == 1 for value in values):
            values = [str(value) for value in values]
    column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        ops = column.to_numpy(zero_copy_only=False)
    else:
        ops = spelled_ops(column)
    if not (valid := np.abs(ops) == 1).all():
        row = int(np.argmin(valid))
        raise InputError(f"event {row} has op {column[row].as_py()!r}; use +1 or '+' to add, -1 or '-' to remove")
    return ops.astype(np.int8)


@dataclass(frozen=True)
class Batch:
    """Events whose ids are all int64 or all strings, with no value missing."""

    u: pa.Array
    v: pa.Array
    times: Times | None
    ops: NDArray[np.int8]

    @classmethod
    def of(cls, u: Any, v: Any, t: Any = None, op: Any = None) -> "Batch":
        lengths = {
            name: len(column) for name, column in {"u": u, "v": v, "t": t, "op": op}.items() if column is not None
        }
        if len(set(lengths.values())) > 1:
            raise InputError(f"the columns of a batch must be equally long, but their lengths are {lengths}")
        ops = np.full(len(u), ADD, np.int8) if op is None else _ops(op)
        return cls(*id_columns(u, v), None if t is None else Times.of(t), ops)

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]]) -> "Batch":
        try:
            widths = set(map(len, rows))
        except TypeError:
            widths = {0}
        if not widths <= {2, 3, 4} or any(issubclass(kind, str | bytes | dict) for kind in set(map(type, rows))):
            raise not_an_event(next(row for row in rows if not is_row(row)))
        if len(widths) > 1:
            rows = [(*row, *(None, ADD)[len(row) - 2 :]) for row in rows]
        u, v, *rest = ([row[i] for row in rows] for i in range(max(widths, default=2)))
        untimed = not rest or all(t is None for t in rest[0])
        return cls.of(u, v, None if untimed else rest[0], *rest[1:])

    def __len__(self) -> int:
        return len(self.ops)

    def to_arrow(self) -> pa.Table:
        times = {} if self.times is None else {"t": self.times.to_arrow()}
        return pa.table({"u": self.u, "v": self.v, **times, "op": self.ops})


def is_row(item: Any) -> bool:
    return isinstance(item, tuple | list | np.ndarray) and 2 <= len(item) <= 4 and not is_collection(item[0])


def is_collection(item: Any) -> bool:
    return isinstance(item, Batch | Iterable) and not isinstance(item, str | bytes)


def not_an_event(item: Any) -> InputError:
    return InputError(
        f"{item!r:.80} is not an event; give (u, v, t) or (u, v, t, op) tuples, or a table with those columns"
        " (for a file, call read_events)"
    )


class EventStream:
    """Events in time order that can be gone through many times, a batch at a time. Trackers take it as it is."""

    def __init__(self, batches: Iterable[Batch], n_events: int) -> None:
        self._batches, self._n_events = batches, n_events

    def __iter__(self) -> Iterator[Batch]:
        return iter(self._batches)

    def __len__(self) -> int:
        return self._n_events

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} events>"

    def to_arrow(self) -> pa.Table:
        """All events in one table, with columns ``u``, ``v``, ``t`` and ``op``."""
        return pa.concat_tables([batch.to_arrow() for batch in self] or [Batch.of([], [], []).to_arrow()])

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.to_arrow().__arrow_c_stream__(requested_schema)
