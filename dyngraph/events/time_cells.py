"""Cells as times. Day and month are never guessed: a reading stands only as long as it fits every time of a source.

A reading is ``ISO``, a ``strptime`` format, or one of the two ways to write a number.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.arrow_arrays import text_buffers, text_bytes
from dyngraph.events.zones import NO_OFFSET
from dyngraph.io import is_number

ISO = "ISO 8601"
POINT, COMMA = NUMBERS = "1,234.5", "1234,5"
EXACT_IN_FLOAT = 2**53
_TEXT, _NANOSECONDS = pa.large_string(), pa.timestamp("ns")
_FAR_FROM_1970 = 9e9  # seconds; about where nanoseconds overflow
_NUMBER_FORMS = {
    POINT: r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$",
    COMMA: r"^[-+]?(\d+(,\d*)?|,\d+)([eE][-+]?\d+)?$",
}
_CLOCK = re.compile(r"(?<!\d)\d\d?:\d\d(:\d\d)?(\.\d+)?(?:( ?)[AaPp][Mm])?(?:( ?)(?:Z|[-+]\d\d:?\d\d))?")
_FIELD = re.compile(r"(?<![%\w])(?!UTC|GMT|at\b)[^\W\d]{3,}|\d+")
_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)?$")


class Read(NamedTuple):
    """Numbers or timestamps, with nulls where the reading does not fit. Dates with an offset from UTC are in UTC."""

    values: pa.Array
    offsets: NDArray[np.int32] | None = None  # in seconds, or NO_OFFSET; None if no date has one


def _moment(cell: str, reading: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(cell) if reading == ISO else datetime.strptime(cell, reading)
    except ValueError, re.error:
        return None
    return moment if 1678 <= moment.year <= 2261 else None


def _clock_format(clock: re.Match[str]) -> str:
    seconds, fraction, before_noon, before_offset = clock.groups()
    hours, noon = ("%H", "") if before_noon is None else ("%I", f"{before_noon}%p")
    return f"{hours}:%M{':%S' * bool(seconds)}{'.%f' * bool(fraction)}{noon}" + (
        "" if before_offset is None else f"{before_offset}%z"
    )


@functools.lru_cache(maxsize=1024)
def readings_of(cell: str) -> tuple[str, ...]:
    """Every reading that fits a cell. The formats are the cell's own punctuation, with each order of its fields."""
    if numbers := tuple(reading for reading, form in _NUMBER_FORMS.items() if re.match(form, cell)):
        return numbers
    if cell[4:5] == "-" and _moment(cell, ISO):
        return (ISO,)
    outline = _CLOCK.sub(_clock_format, cell[:60], count=1)
    fields = _FIELD.findall(outline)
    if any(field.isalpha() for field in fields):
        orders = ["dbY", "bdY", "dby", "bdy", "Ybd", "bY", "adbY", "abdY", "dBY", "BdY", "dBy", "BY", "AdBY", "ABdY"]
    else:  # where dots part the fields, the month is never first
        orders = ["dmY", "Ymd", "dmy", "ymd"] + ([] if re.match(r"\d+\.", cell) else ["mdY", "mdy", "Ym", "mY"])
    formats = (_filled(outline, order) for order in orders if len(order) == len(fields))
    return tuple(format for format in formats if _moment(cell, format))


def _filled(outline: str, order: str) -> str:
    letters = iter(order)
    return _FIELD.sub(lambda _: f"%{next(letters)}", outline)


def readings_in(cells: Iterable[str]) -> tuple[str, ...]:
    """Those of the first cell that is a time."""
    return next(filter(None, map(readings_of, itertools.islice(cells, 300))), ())


def is_time(cell: str) -> bool:
    return is_number(cell) or (any(map(str.isdigit, cell[:60])) and bool(readings_of(cell)))


def best_reading(cells: pa.Array, readings: Sequence[str]) -> tuple[Read, tuple[str, ...], int | None]:
    """The times by the first of the readings that fit longest, all of those, and a row on which they disagree, if any.

    A cell that no reading fits rules none out.
    """
    if readings[0] in NUMBERS and (plain := _plain_numbers(cells, readings[0])) is not None:
        return Read(plain), tuple(readings if plain.type == pa.int64() else readings[:1]), None
    if len(readings) > 1 and len(cells) > 200:  # the first cells often rule most out, and cheaply
        readings = best_reading(cells[:200], readings)[1]
    reads = [read_as(cells, reading) for reading in readings]
    if len(reads) == 1:
        return reads[0], tuple(readings), None
    fits = np.array([read.values.is_valid().to_numpy(zero_copy_only=False) for read in reads])
    reach = np.column_stack([fits.any(axis=0) & ~fits, np.ones(len(reads), bool)]).argmax(axis=1)
    first, *others = np.flatnonzero(reach == reach.max()).tolist()
    rows = (pc.index(pc.not_equal(reads[first].values, reads[other].values), True).as_py() for other in others)
    return (
        reads[first],
        tuple(readings[at] for at in (first, *others)),
        min((row for row in rows if row >= 0), default=None),
    )


def read_as(cells: pa.Array, reading: str) -> Read:
    return Read(_numbers(cells, reading)) if reading in NUMBERS else _dates(cells, reading)


def _plain_numbers(cells: pa.Array, reading: str) -> pa.Array | None:
    text = text_bytes(cells)
    if b"," in text or b"x" in text or (reading == COMMA and b"." in text):  # Arrow takes 0x10 for 16
        return None
    try:
        numbers = cells.cast(pa.float64() if b"." in text else pa.int64())
    except pa.ArrowInvalid:
        return None
    return numbers if numbers.type == pa.int64() or not (pc.max(numbers).as_py() or 0) >= EXACT_IN_FLOAT else None


def _numbers(cells: pa.Array, reading: str) -> pa.Array:
    """Integers too large for a float stay exact, at the cost of any fractions beside them."""
    cells = pc.if_else(pc.match_substring_regex(cells, _NUMBER_FORMS[reading]), cells, None)
    cells = pc.replace_substring(cells, ",", "." if reading == COMMA else "")
    floats, is_whole = cells.cast(pa.float64()), pc.match_substring_regex(cells, r"^[-+]?\d{1,19}$")
    is_whole = pc.and_(is_whole, pc.less(pc.abs(floats), 2.0**63))
    is_large = pc.and_(is_whole, pc.greater_equal(pc.abs(floats), float(EXACT_IN_FLOAT)))
    if pc.any(is_large).as_py() or pc.all(is_whole).as_py():
        return pc.utf8_ltrim(pc.if_else(is_whole, cells, None), "+").cast(pa.int64())
    return floats


def _dates(cells: pa.Array, reading: str) -> Read:
    """Arrow reads all that it can, and Python has the last word on the rest."""
    cells = cells.fill_null("") if cells.null_count else cells
    # ``strptime`` is slow, and in a sorted file equal dates stand together. So each run of them is read once.
    if reading != ISO and len((runs := pc.run_end_encode(cells)).values) < len(cells):
        values, offsets = _dates(runs.values, reading)
        places = np.repeat(np.arange(len(values)), np.diff(runs.run_ends, prepend=0))
        return Read(values.take(places), None if offsets is None else offsets[places])
    first = _moment(cells[0].as_py(), reading)
    is_zoned = bool(first and first.tzinfo) or "%z" in reading
    values = _by_arrow(cells, reading, "UTC" if is_zoned else None).view(_NANOSECONDS)
    offsets = _offsets(cells) if is_zoned else None
    if not values.null_count:
        return Read(values, offsets)
    rest = cells.filter(unread := values.is_null()).dictionary_encode()
    moments = [_moment(cell, reading) for cell in rest.dictionary.to_pylist()]
    if is_zoned or any(moment and moment.tzinfo for moment in moments):
        offsets = np.full(len(cells), NO_OFFSET, np.int32) if offsets is None else offsets
        offsets[unread.to_numpy(zero_copy_only=False)] = offsets_of(moments)[rest.indices.to_numpy()]
        moments = [moment.astimezone(UTC) if moment and moment.tzinfo else moment for moment in moments]
    return Read(pc.replace_with_mask(values, unread, pa.array(moments, _NANOSECONDS).take(rest.indices)), offsets)


def _by_arrow(cells: pa.Array, reading: str, zone: str | None) -> pa.Array:
    kind = pa.timestamp("ns", zone)
    if reading == ISO:
        try:
            return cells.cast(kind)
        except pa.ArrowInvalid:
            return pa.nulls(len(cells), kind)
    dates = pc.strptime(cells, reading, "s", error_is_null=True).cast(pa.timestamp("s", zone))
    # Arrow is lax: it reads 31 April as 1 May, and the year 04 as 4.
    doubtful = np.abs(dates.cast(pa.int64()).fill_null(0).to_numpy()) > _FAR_FROM_1970
    early = np.flatnonzero(pc.day(dates).fill_null(9).to_numpy() <= 3)
    doubtful[early] |= pc.match_substring_regex(cells.take(early), "(^|[^:])(29|30|31)").to_numpy(zero_copy_only=False)
    return pc.if_else(doubtful, None, dates).cast(kind)


def _offsets(cells: pa.Array) -> NDArray[np.int32]:
    """Of dates that end in one, or in Z."""
    ends, codes = text_buffers(cells)
    if not len(codes) or (codes.take(ends[1:] - 1, mode="clip") == ord("Z")).all():
        return np.zeros(len(cells), np.int32)
    if len(cells) > 1 and pc.all(pc.ends_with(cells, cells[0].as_py()[-6:])).as_py():
        return np.repeat(_offsets(cells[:1]), len(cells))
    tails = pc.binary_slice(cells.view(pa.large_binary()), -6, 2**31).dictionary_encode()
    found = [_OFFSET.search(tail.decode(errors="replace")) for tail in tails.dictionary.to_pylist()]
    seconds = [int(f"{at[1]}1") * (3600 * int(at[2]) + 60 * int(at[3] or 0)) if at else 0 for at in found]
    return np.array(seconds, np.int32)[tails.indices.to_numpy()]


def offsets_of(moments: Iterable[object]) -> NDArray[np.int32]:
    offsets = (moment.utcoffset() if isinstance(moment, datetime) and moment == moment else None for moment in moments)
    return np.array([NO_OFFSET if offset is None else offset.total_seconds() for offset in offsets], np.int32)
