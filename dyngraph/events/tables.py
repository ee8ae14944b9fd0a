"""Events in memory, in the many shapes in which users hold them: tables, arrays, tuples, and iterables of those."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from dyngraph.arrow_arrays import TEXT_TYPES, value_type
from dyngraph.errors import InputError
from dyngraph.events.batch import ADD, OP_SPELLINGS, REMOVE, Batch, EventStream, Times
from dyngraph.events.format import EventFormat
from dyngraph.events.id_cells import INTEGER, TEXT
from dyngraph.events.parse import parse
from dyngraph.events.reading import Reading
from dyngraph.events.time_cells import ISO, NUMBERS, offsets_of
from dyngraph.events.verdicts import NO_PARTNER
from dyngraph.events.zones import Offsets
from dyngraph.graph.ids import ID_RULE
from dyngraph.io import Block, Table
from dyngraph.io.typed import TypedTable, column_of

# By whether the ids are text and whether the times are dates, so that the parser has nothing to learn.
_AS_GIVEN = {
    (textual, dates): EventFormat(
        ids_as_typed=True, text_ids=textual, readings=(ISO,) if dates else NUMBERS, weight=True
    )
    for textual, dates in itertools.product((False, True), repeat=2)
}
_NO_OPTIONS = EventFormat()
_OWN_COLUMNS = {"u", "v", "t", "op"}
_WIDTHS = range(2, 6)  # of a row: u, v and then t, op and weight


def as_columns(table: Any) -> dict[str, Any] | None:
    """The columns of a dict of arrays or of an Arrow-compatible table; None for anything else."""
    if hasattr(table, "keys"):  # pandas too, whose other columns may hold what Arrow cannot convert
        return {name: table[name] for name in table.keys()}  # noqa: SIM118
    if isinstance(table, np.ndarray) and table.dtype.names:
        return {name: table[name] for name in table.dtype.names}
    if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pa.RecordBatchReader | EventStream):
        arrow = table if isinstance(table, pa.Table) else pa.table(table)
        return dict(zip(arrow.column_names, arrow.columns, strict=True))
    return None


def open_columns(columns: dict[str, Any], given: EventFormat) -> tuple[Table, EventFormat]:
    """Columns named u and v are our own form, so that what we give out goes back in unchanged: their text is ids."""
    if not all(map(is_collection, columns.values())):
        raise not_an_event(columns)
    columns = {name: _time_column(cells) if _holds_datetimes(cells) else cells for name, cells in columns.items()}
    is_own = {"u", "v"} <= set(columns) and not given.split
    return TypedTable.of(columns), replace(given, ids_as_typed=True) if is_own else given


def _batches_of_table(columns: dict[Any, Any], given: EventFormat) -> Iterable[Batch]:
    if (
        not (given.places or given.keys)
        and {"u", "v"} <= set(columns) <= _OWN_COLUMNS | ({"weight"} if given.weight else set())
        and all(map(is_collection, columns.values()))
    ):
        try:  # with nothing to settle and nothing to mend, a small table costs a tenth as much this way
            return [batch_of(**columns)]
        except InputError:
            pass
    try:
        reading = Reading(in_memory=True).read([functools.partial(open_columns, columns, given)])
    except InputError as error:
        is_for_reader = bool(error.advice) and not error.advice.startswith("say which")
        raise InputError(
            error.problem, error.advice + " (for dyngraph.read_events, which takes tables too)" * is_for_reader
        ) from None
    reading.say()
    return reading.stream(is_sorted=False)


def pieces(events: Any, given: EventFormat = _NO_OPTIONS) -> Iterator[Batch | Sequence[Any]]:
    """Batches of whatever is in memory, and single rows from an iterator, which is never read ahead."""
    if not is_collection(events) and not hasattr(events, "__arrow_c_stream__"):
        raise not_an_event(events)
    if isinstance(events, Batch):
        yield events
    elif (columns := as_columns(events)) is not None:
        yield from _batches_of_table(columns, given)
    elif isinstance(events, np.ndarray) and events.ndim == 2 and given.places:
        yield from _batches_of_table(dict(enumerate(events.T)), given)
    elif isinstance(events, np.ndarray) and events.ndim == 2 and events.shape[1] in _WIDTHS:
        yield batch_of(*events.T)
    elif isinstance(events, Sequence) and events and is_row(events[0]):
        yield batch_of_rows(events)
    else:
        are_batches = isinstance(events, Sequence) and not all(map(_joins_tuples, events))
        for item in events:
            if is_row(item):
                yield item
            elif not are_batches and _joins_tuples(item):
                raise InputError(
                    f"{ID_RULE}, not tuples such as {item[0]!r:.60}; make them text with str(), or number them"
                )
            elif is_collection(item) or hasattr(item, "__arrow_c_stream__"):
                are_batches = True
                yield from pieces(item, given)
            else:
                raise not_an_event(events if isinstance(events, Sequence) else item)


def is_whole(events: Any) -> bool:
    """Whether these are a table, a list of rows or a stream, in which a caller can find an event by its number."""
    if isinstance(events, Sequence):
        return bool(events) and is_row(events[0])
    is_table = hasattr(events, "keys") or hasattr(events, "__arrow_c_stream__")
    return (is_table or isinstance(events, Batch | np.ndarray)) and not isinstance(events, pa.RecordBatchReader)


def _joins_tuples(item: Any) -> bool:
    """Whether this could be an event between two tuples, such as the nodes of a grid, and not only a batch."""
    if not (
        isinstance(item, tuple | list)
        and len(item) in _WIDTHS
        and all(isinstance(end, tuple | list) for end in item[:2])
    ):
        return False
    return not is_collection(item[2]) if len(item) > 2 else isinstance(item, tuple) or len(item[0]) <= 2


def batches(events: Any, given: EventFormat = _NO_OPTIONS) -> Iterator[Batch]:
    """As ``pieces``, with each run of single rows as one batch."""
    for are_batches, group in itertools.groupby(pieces(events, given), lambda piece: isinstance(piece, Batch)):
        run: Iterable[Any] = group
        yield from run if are_batches else [batch_of_rows(list(run))]


def batch_of_rows(rows: Sequence[Sequence[Any]]) -> Batch:
    try:
        widths = set(map(len, rows))
    except TypeError:
        widths = {0}
    if not widths <= set(_WIDTHS) or any(issubclass(kind, str | bytes | dict) for kind in set(map(type, rows))):
        raise not_an_event(next(row for row in rows if not is_row(row)))
    if len(widths) > 1:
        rows = [(*row, *(None, ADD, 1)[len(row) - 2 :]) for row in rows]
    u, v, *rest = ([row[i] for row in rows] for i in range(max(widths, default=2)))
    untimed = not rest or all(t is None for t in rest[0])
    return batch_of(u, v, None if untimed else rest[0], *rest[1:])


def batch_of(u: Any, v: Any, t: Any = None, op: Any = None, weight: Any = None) -> Batch:
    """Events from Python's own values, which are taken as they are: nothing is mended, and nothing left out."""
    given = {
        role: cells for role, cells in {"u": u, "v": v, "t": t, "op": op, "weight": weight}.items() if cells is not None
    }
    if len(set(map(len, given.values()))) > 1:
        lengths = {role: len(cells) for role, cells in given.items()}
        raise InputError(f"the columns of a batch must be equally long, but their lengths are {lengths}")
    columns = [_CONVERTERS[role](cells) for role, cells in given.items()]
    if (
        len(given) == 3
        and t is not None
        and all(column.type == INTEGER and not column.null_count for column in columns)
    ):
        return Batch(columns[0], columns[1], Times(columns[2].to_numpy()), np.ones(len(u), np.int8))  # nothing to read
    textual = columns[0].type == TEXT
    format = _AS_GIVEN[textual, "t" in given and pa.types.is_temporal(columns[2].type)]
    parsed = parse(Block(columns, "event {}".format, from_text=False), given, format)
    if "t" in given and (parsed.times is None or parsed.is_untimed is not None):
        untimed = True if parsed.times is None else parsed.is_untimed
        parsed.verdicts.refuse(untimed, lambda _: "it has no time (None, NaN or NaT); drop it or give it one")
    for rows, cause, reason in parsed.verdicts.refusals:
        problem = "it has a missing node id" if cause == NO_PARTNER else reason(int(rows[0]))
        raise InputError(f"event {rows[0]}: {problem}")
    if textual != (columns[1].type == TEXT) and len(u):
        raise InputError(f"{ID_RULE}, but an event joins {columns[0][0].as_py()!r} and {columns[1][0].as_py()!r}")
    if parsed.format.text_ids and not textual:
        raise InputError(f"{ID_RULE}, but some of these have more than 64 bits")
    return (
        parsed.batch()
        if parsed.times or "t" not in given
        else replace(parsed.batch(), times=Times(np.zeros(0, np.int64)))
    )


def times_of(values: Any) -> Times:
    nodes = np.zeros(len(values), np.int64)
    times = batch_of(nodes, nodes, values).times
    assert times is not None
    return times


def _id_column(values: Any) -> pa.Array:
    try:
        return column_of(values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values))
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        odd = next((value for value in values if isinstance(value, tuple)), None)
        raise InputError(
            f"{ID_RULE}: {error}" if odd is None else f"{ID_RULE}, not tuples such as {odd!r:.60}"
        ) from None


def _holds_datetimes(values: Any) -> bool:
    """As Python's objects, each with a zone of its own."""
    is_of_objects = isinstance(values, list | tuple) or getattr(values, "dtype", None) == np.dtype(object)
    return is_of_objects and isinstance(next(iter(values), None), datetime | np.datetime64)


def _time_column(values: Any) -> pa.Array:
    kind = None
    if _holds_datetimes(values) and isinstance(first := next(iter(values)), datetime):
        kind = pa.timestamp("ns", first.tzinfo and "UTC")  # left to itself, Arrow drops pandas' nanoseconds
        values = [value if isinstance(value, date | None) else str(value) for value in values]  # or takes 5 for 1970
    elif _holds_datetimes(values):
        values = np.array(list(values))
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        unit = np.datetime_data(values.dtype)[0]
        values = values if unit in ("ms", "us", "ns") else values.astype("datetime64[s]")
    try:
        column = (
            values
            if isinstance(values, pa.Array | pa.ChunkedArray)
            else pa.array(values, kind, from_pandas=bool(kind) or None)
        )
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"times must be all 64-bit numbers or all datetimes (years 1678 to 2261): {error}") from None
    if value_type(column) in TEXT_TYPES and len(column):
        raise InputError(f"times must be numbers or datetimes, not text such as {column[0].as_py()!r}")
    return (
        column_of(column)
        if kind is None or kind.tz is None
        else column.view(pa.timestamp("ns", _zone_of(values, column)))
    )


def _zone_of(moments: list[Any], column: pa.Array) -> str:
    """The first's own if that has a name, and otherwise one that fits all their offsets."""
    zone = moments[0].tzinfo
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo, or pytz
        return name
    ticks = column.view(pa.int64()).fill_null(0).to_numpy()
    return Offsets().add(ticks, offsets_of(moments)).zone() or "UTC"


def _op_column(values: Any) -> pa.Array:
    if isinstance(values, list | tuple):
        for at, op in ((at, op) for at, op in enumerate(values) if op not in (ADD, REMOVE, *OP_SPELLINGS)):
            raise InputError(
                f"event {at} has op {op!r}; use +1 or '+' to add, -1 or '-' to remove. A weight comes after it"
            )
        values = np.array([OP_SPELLINGS.get(op, op) for op in values], np.int8)
    return column_of(values)


def _weight_column(values: Any) -> pa.Array:
    try:
        return column_of(
            values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
        )
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"weights must be numbers: {error}") from None


_CONVERTERS = {"u": _id_column, "v": _id_column, "t": _time_column, "op": _op_column, "weight": _weight_column}


def is_row(item: Any) -> bool:
    return isinstance(item, tuple | list | np.ndarray) and len(item) in _WIDTHS and not is_collection(item[0])


def is_collection(item: Any) -> bool:
    return isinstance(item, Batch | Iterable) and not isinstance(item, str | bytes)


def not_an_event(item: Any) -> InputError:
    return InputError(
        f"{item!r:.80} is not an event; give (u, v, t) or (u, v, t, op, weight) tuples, or a table with those columns"
        " (for a file, call read_events)"
    )
