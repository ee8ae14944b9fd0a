"""The many shapes in which users hold events and graphs, brought to one."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.arrow_arrays import TEXT_TYPES, as_large_strings, in_one_piece, value_type
from dyngraph.errors import InputError
from dyngraph.events.batch import ADD, REMOVE, Batch, EventStream, Times, spelled_ops
from dyngraph.graph._ids_kernels import MAX_LENGTH
from dyngraph.graph.ids import ID_RULE


def as_columns(table: Any) -> dict[str, Any] | None:
    """The columns of a dict of arrays or of an Arrow-compatible table; None for anything else."""
    if hasattr(table, "keys"):  # pandas too, whose other columns may hold what Arrow cannot convert
        return {name: table[name] for name in table.keys()}  # noqa: SIM118
    if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pa.RecordBatchReader | EventStream):
        arrow = table if isinstance(table, pa.Table) else pa.table(table)
        return dict(zip(arrow.column_names, arrow.columns, strict=True))
    return None


def _batch_of_columns(columns: dict[str, Any]) -> Batch:
    for name in ("u", "v"):
        if name not in columns:
            raise InputError(f"the events have no column {name!r}, only {list(columns)}; name them u, v, t (and op)")
        if not is_collection(columns[name]):
            raise not_an_event(columns)
    return batch_of(columns["u"], columns["v"], columns.get("t"), columns.get("op"))


def pieces(events: Any) -> Iterator[Batch | Sequence[Any]]:
    """Batches of whatever is in memory, and single rows from an iterator, which is never read ahead."""
    if not is_collection(events) and not hasattr(events, "__arrow_c_stream__"):
        raise not_an_event(events)
    if isinstance(events, Batch):
        yield events
    elif (columns := as_columns(events)) is not None:
        yield _batch_of_columns(columns)
    elif isinstance(events, np.ndarray) and events.dtype.names:
        yield _batch_of_columns({name: events[name] for name in events.dtype.names})
    elif isinstance(events, np.ndarray) and events.ndim == 2 and 2 <= events.shape[1] <= 4:
        yield batch_of(*events.T)
    elif isinstance(events, Sequence) and events and is_row(events[0]):
        yield batch_of_rows(events)
    else:
        for item in events:
            if is_row(item):
                yield item
            elif is_collection(item) or hasattr(item, "__arrow_c_stream__"):
                yield from pieces(item)
            else:
                raise not_an_event(events if isinstance(events, Sequence) else item)


def batches(events: Any) -> Iterator[Batch]:
    """As ``pieces``, with each run of single rows as one batch."""
    for are_batches, group in itertools.groupby(pieces(events), lambda piece: isinstance(piece, Batch)):
        run: Iterable[Any] = group
        yield from run if are_batches else [batch_of_rows(list(run))]


def times_of(values: Any) -> Times:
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
    return Times(ticks, dates, "UTC" if dates and target.tz else None)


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


def batch_of(u: Any, v: Any, t: Any = None, op: Any = None) -> Batch:
    lengths = {name: len(column) for name, column in {"u": u, "v": v, "t": t, "op": op}.items() if column is not None}
    if len(set(lengths.values())) > 1:
        raise InputError(f"the columns of a batch must be equally long, but their lengths are {lengths}")
    ops = np.full(len(u), ADD, np.int8) if op is None else _ops(op)
    return Batch(*id_columns(u, v), None if t is None else times_of(t), ops)


def batch_of_rows(rows: Sequence[Sequence[Any]]) -> Batch:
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
    return batch_of(u, v, None if untimed else rest[0], *rest[1:])


def is_row(item: Any) -> bool:
    return isinstance(item, tuple | list | np.ndarray) and 2 <= len(item) <= 4 and not is_collection(item[0])


def is_collection(item: Any) -> bool:
    return isinstance(item, Batch | Iterable) and not isinstance(item, str | bytes)


def not_an_event(item: Any) -> InputError:
    return InputError(
        f"{item!r:.80} is not an event; give (u, v, t) or (u, v, t, op) tuples, or a table with those columns"
        " (for a file, call read_events)"
    )


def _id_column(values: Any) -> pa.Array:
    try:
        column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
        kind = value_type(column)
        if len(column) == 0:
            column = pa.array([], pa.int64())
        elif pa.types.is_integer(kind) or pa.types.is_null(kind):
            column = column if column.type == pa.int64() else column.cast(pa.int64())
        elif kind in TEXT_TYPES:
            column = as_large_strings(column)
        elif column.null_count == 0:
            raise InputError(f"{ID_RULE}, not {kind} such as {column[0].as_py()!r}; convert them first")
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InputError(f"{ID_RULE}: {error}") from None
    if column.null_count:
        raise InputError(f"event {pc.index(column.is_null(), True)} has a missing node id")
    may_be_long = column.type != pa.int64() and column.nbytes - 8 * len(column) > MAX_LENGTH
    if may_be_long and (longest := pc.max(pc.binary_length(column)).as_py()) > MAX_LENGTH:
        raise InputError(f"a node id has {longest:,} bytes, and the limit is {MAX_LENGTH:,}")
    return in_one_piece(column)


def id_columns(u: Any, v: Any) -> tuple[pa.Array, pa.Array]:
    """Both as int64 or both as large strings."""
    u, v = _id_column(u), _id_column(v)
    if u.type != v.type:
        raise InputError(f"{ID_RULE}, but an event joins {u[0].as_py()!r} and {v[0].as_py()!r}")
    return u, v
