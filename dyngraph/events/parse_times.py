"""The parser's part for times, ends and durations."""

import contextlib
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.errors import InputError, option
from dyngraph.events import id_cells
from dyngraph.events.batch import Times
from dyngraph.events.durations import Duration, seconds_in
from dyngraph.events.format import EventFormat
from dyngraph.events.id_cells import INTEGER, TEXT
from dyngraph.events.parsed import Parsed
from dyngraph.events.time_cells import ISO, NUMBERS, Read, best_reading, readings_in
from dyngraph.events.verdicts import shown
from dyngraph.events.zones import NO_OFFSET
from dyngraph.io.numbers import is_missing
from dyngraph.io.table import COMMENTS

_LAST_NANOSECOND = 9_214_646_400 * 10**9  # the start of 2262


def read_times(parsed: Parsed, cells: dict[str, pa.Array], is_marked: NDArray[np.bool_] | None) -> None:
    column, verdicts = cells["t"], parsed.verdicts
    if pa.types.is_null(column.type):
        return None
    if is_marked is not None:  # where the time comes first, the mark stands before it
        column = pc.utf8_ltrim(column, f"{COMMENTS} ")
    read = _time_cells(column, parsed, "time")
    if read.values.null_count:
        parsed.is_untimed = verdicts.ok & read.values.is_null().to_numpy(zero_copy_only=False)
        verdicts.refuse(is_marked is not None and is_marked & parsed.is_untimed, str)
    parsed.times, parsed.offsets = _as_times(read, parsed.format), read.offsets
    if "end" in cells:
        is_open = is_missing(cells["end"]) if cells["end"].type == TEXT else cells["end"].is_null(nan_is_null=True)
        readings, read = parsed.format.readings, _time_cells(pc.if_else(is_open, None, cells["end"]), parsed, "end")
        if parsed.doubt and parsed.format.readings != readings:  # the ends have shown how to read the starts
            parsed.doubt = None
            return read_times(parsed, cells, is_marked)
        ends = _as_times(read, parsed.format)
        verdicts.refuse(
            pc.and_(read.values.is_valid(), ends.dates != parsed.times.dates),
            lambda _: "the start and the end must be both numbers or both dates",
        )
        parsed.ends = pa.array(ends.ticks, mask=read.values.is_null().to_numpy(zero_copy_only=False))
    elif "duration" in cells:
        parsed.ends = pc.add(pa.array(parsed.times.ticks), _durations(cells["duration"], parsed))
    if parsed.ends is not None:
        verdicts.refuse(
            parsed.ends.to_numpy(zero_copy_only=False) < parsed.times.ticks,
            lambda _: "the interval ends before it begins",
        )
    return None


def _time_cells(column: pa.Array, parsed: Parsed, what: str) -> Read:
    """Numbers or nanosecond timestamps. Cells that are neither empty nor times are refused, and give nulls."""
    format, verdicts, kind = parsed.format, parsed.verdicts, column.type
    wants_dates = bool(format.readings) and format.readings[0] not in NUMBERS
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    is_date = pa.types.is_timestamp(kind) or pa.types.is_date(kind)
    if kind == INTEGER and format.readings[:1] == NUMBERS[:1]:  # the usual case, with nothing to check or learn
        return Read(column)
    read, readings, problem = None, format.readings, "is neither a number nor a date"
    if is_date and readings and not wants_dates:
        problem = "is not a number like the others"
    elif is_date:
        read, readings, problem = Read(_timestamps(column)), readings or (ISO,), "is outside the years 1678 to 2261"
    elif is_number and not wants_dates:
        read, readings, problem = Read(_numbers(column)), readings or NUMBERS, "does not fit 64 bits"
    elif is_number or kind == TEXT:
        column = column if kind == TEXT else column.cast(TEXT)
        standing = column if not verdicts.refusals else pc.if_else(pa.array(verdicts.ok), column, None)
        problem = "is neither a number nor a date in a form that we know"
        if readings := readings or readings_in(filter(None, standing[:300].to_pylist())):
            read, readings, row = best_reading(standing, readings)
            parsed.doubt = parsed.doubt or (None if row is None else (row, _doubt(column[row].as_py(), readings)))
            problem = f"is not a date of the form {readings[0]} between 1678 and 2261"
            problem = "is not a number like the others" if readings[0] in NUMBERS else problem
    values, offsets = read or Read(pa.nulls(len(column), pa.int64()))
    if pa.types.is_floating(values.type) and not pc.all(is_finite := pc.is_finite(values), min_count=0).as_py():
        verdicts.refuse(
            pc.invert(is_finite),
            lambda row: f"the {what} is {shown(column, row)}, but must be finite (no NaN or infinity)",
        )
        values = pc.if_else(is_finite, values, None)
    if values.null_count:
        advice = (
            "" if readings else f"check {option('columns')}, or add one like {option('time_format', '%d.%m.%Y %H:%M')}"
        )
        is_filled = pc.not_equal(column, "") if column.type == TEXT else column.is_valid()
        verdicts.refuse(
            pc.and_(values.is_null(), is_filled),
            lambda row: InputError(f"the {what} is {shown(column, row)}, which {problem}", advice),
        )
    if readings != format.readings:
        parsed.format = replace(format, readings=readings)
    return Read(values, offsets)


def _doubt(cell: str, readings: tuple[str, ...]) -> InputError:
    advice = "add " + " or ".join(option("time_format", reading) for reading in readings)
    if readings[0] in NUMBERS:
        return InputError(f"in the time {cell!r}, the comma may mark thousands or decimals", advice)
    return InputError(f"in dates such as {cell!r}, day, month and year could be either way round", advice)


def _timestamps(column: pa.Array) -> pa.Array:
    stamps = column.cast(pa.timestamp("ms")) if pa.types.is_date(column.type) else column
    if stamps.type.unit == "ns":
        return stamps
    limit, counts = _LAST_NANOSECOND // 1000 ** ("ns", "us", "ms", "s").index(stamps.type.unit), stamps.view(pa.int64())
    if max(abs(bound.as_py() or 0) for bound in pc.min_max(counts).values()) >= limit:
        stamps = pc.if_else(pc.less(pc.abs(counts), limit), stamps, None)
    return stamps.cast(pa.timestamp("ns", stamps.type.tz), safe=False)


def _numbers(column: pa.Array) -> pa.Array:
    """Whole numbers stay exact, whatever their type."""
    if column.type in (pa.int64(), pa.float64()):
        return column
    if pa.types.is_floating(column.type):
        return column.cast(pa.float64())
    with contextlib.suppress(pa.ArrowInvalid):
        return column.cast(pa.int64())
    text = column.cast(TEXT)
    return text.cast(pa.float64()) if getattr(column.type, "scale", 0) else id_cells.integers_in(text)


def _as_times(read: Read, format: EventFormat) -> Times:
    """With a time zone in the format, dates that name no other are its clocks' readings."""
    values, dates = read.values, pa.types.is_timestamp(read.values.type)
    ticks = values.view(pa.int64()) if dates else values
    ticks = (ticks.fill_null(0) if ticks.null_count else ticks).to_numpy()
    if not dates:
        return Times(ticks, unit=format.time_unit)
    zone = {"+00:00": "UTC"}.get(values.type.tz, values.type.tz) or (None if read.offsets is None else "UTC")
    if format.timezone is None:
        return Times(ticks, True, zone)
    if read.offsets is not None and (is_local := read.offsets == NO_OFFSET).any():
        ticks = np.where(is_local, Times(ticks, True).in_zone(format.timezone).ticks, ticks)
    return Times(ticks, True, zone).in_zone(format.timezone)


def _durations(column: pa.Array, parsed: Parsed) -> pa.Array:
    """In the ticks of the times. There are seldom many distinct ones."""
    assert parsed.times is not None
    format, dates, problems = parsed.format, parsed.times.dates, {}
    if pa.types.is_duration(column.type):
        column = pc.binary_join_element_wise(column.view(pa.int64()).cast(pa.string()), column.type.unit, "")
    found = column.cast(TEXT).fill_null("").dictionary_encode()
    unit = None if format.time_unit in (None, "mo", "y") else seconds_in(str(format.time_unit))

    def in_ticks(cell: str) -> int | float | None:
        text = re.sub(r"^(\d+):(\d\d):(\d\d(\.\d+)?)$", r"\1h \2min \3s", cell).replace(",", ".")
        text += (format.duration_unit or "") * text[-1:].isdigit()
        try:
            length = Duration.parse_optional(text, "the duration")
            if length and dates and not (length.has_unit or unit):
                raise InputError(f"the duration {cell} has no unit", f"add one, as in {option('time_unit', 's')}")
            ticks = length.in_ticks("duration", dates, unit) if length else Fraction(0)
            if ticks >= 2**61:
                raise InputError(f"the duration {cell} is too long; leave it empty for no end")
        except InputError as error:
            problems[cell] = error
            return None
        return int(ticks) if ticks.denominator == 1 else float(ticks)

    cells = pc.if_else(is_missing(found.dictionary), None, found.dictionary).to_pylist()
    lengths = pa.array([cell and in_ticks(cell) for cell in cells])
    is_bad = pc.is_in(found.dictionary, pa.array(list(problems), TEXT)).take(found.indices)
    parsed.verdicts.refuse(is_bad, lambda row: problems[found[row].as_py()])
    return lengths.cast(pa.int64() if pa.types.is_null(lengths.type) else lengths.type).take(found.indices)
