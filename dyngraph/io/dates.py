"""Dates in text. Day and month are never guessed: a format stands only if it alone fits every date of the file."""

import collections
import functools
import itertools
import re
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.io.block import Block

ISO = "ISO 8601"
_FAR_FROM_1970 = 9e9  # seconds; about where nanoseconds overflow
_YEARS = ("%Y", "%y")
_DAYS = [
    *(mark.join((*order, year)) for mark in "/-" for order in (("%d", "%m"), ("%m", "%d")) for year in _YEARS),
    *(f"{day}{year}" for day in ("%d.%m.", "%d-%b-", "%d %b ", "%d %B ", "%d/%b/") for year in _YEARS),
    *(f"{month} %d{comma} %Y" for month in ("%b", "%B") for comma in (",", "")),
    *(f"%Y{mark}%m{mark}%d" for mark in "/.-"),
]
_CLOCKS = [
    "",
    *(
        f"{gap}{clock}"
        for gap in (" ", ", ")
        for minutes in ("%M", "%M:%S", "%M:%S.%f")
        for clock in (f"%H:{minutes}", f"%I:{minutes} %p", f"%H:{minutes} %z", f"%H:{minutes} UTC")
    ),
]


def _parse(cell: str, pattern: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(cell) if pattern == ISO else datetime.strptime(cell, pattern)
    except ValueError:
        return None
    return moment if 1678 <= moment.year <= 2261 else None


def _shape(text: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", re.sub(r" [-+]\d\d:?\d\d$", " +", text)))


@functools.cache
def _formats_by_shape() -> dict[str, list[str]]:
    """Trying every format on a cell would take longer than reading most files."""
    example, formats = datetime(2001, 2, 3, tzinfo=UTC), collections.defaultdict(list)
    days, clocks = ([(part, _shape(example.strftime(part))) for part in parts] for parts in (_DAYS, _CLOCKS))
    for (day, day_shape), (clock, clock_shape) in itertools.product(days, clocks):
        formats[day_shape + clock_shape].append(day + clock)
    return dict(formats)


def looks_like_date(cell: str) -> bool:
    return _shape(cell) in _formats_by_shape() or bool(formats_of(cell))


def formats_of(cell: str) -> list[str]:
    """The known formats that fit one cell."""
    if cell[4:5] == "-" and _parse(cell, ISO):
        return [ISO]
    return [pattern for pattern in _formats_by_shape().get(_shape(cell), []) if _parse(cell, pattern)]


def to_dates(cells: pa.Array, pattern: str, thorough: bool = False) -> pa.Array:
    """Timestamps, with nulls where the format does not fit. Unless ``thorough``, some after a misfit stay null."""
    first = _parse(cells[0].as_py(), pattern)
    kind = pa.timestamp("ns", "UTC" if first and first.tzinfo else None)
    if pattern == ISO:
        try:
            return cells.cast(kind)
        except pa.ArrowInvalid:
            quick = pa.nulls(len(cells), kind)
    else:
        runs = pc.run_end_encode(cells)  # events of one minute or day stand together
        if len(runs.values) < len(cells):
            return to_dates(runs.values, pattern, thorough).take(
                np.repeat(np.arange(len(runs.values)), np.diff(runs.run_ends, prepend=0))
            )
        quick = pc.strptime(cells, pattern, "s", error_is_null=True).cast(pa.timestamp("s", kind.tz))
        # Arrow is fast but lax: it reads 31 April as 1 May, and the year 04 as 4. Python has the last word on those.
        doubtful = np.abs(quick.cast(pa.int64()).fill_null(0).to_numpy()) > _FAR_FROM_1970
        early = np.flatnonzero(pc.day(quick).fill_null(9).to_numpy() <= 3)
        doubtful[early] |= pc.match_substring_regex(cells.take(early), "(^|[^:])(29|30|31)").to_numpy(
            zero_copy_only=False
        )
        quick = pc.if_else(doubtful, None, quick).cast(kind)
    rest = cells.filter(quick.is_null()).dictionary_encode()
    moments = []
    for cell in rest.dictionary.to_pylist():
        if not (moment := _parse(cell, pattern)) and not thorough:
            break
        moments.append(moment.astimezone(UTC) if moment and moment.tzinfo else moment)
    moments += [None] * (len(rest.dictionary) - len(moments))
    return pc.replace_with_mask(quick, quick.is_null(), pa.array(moments, kind).take(rest.indices))


class DateReader:
    """Reads one file's dates, block by block, and drops each format as soon as a date rules it out."""

    def __init__(self, formats: list[str]) -> None:
        self._formats = formats

    def read(self, block: Block, cells: pa.Array) -> pa.Array | None:
        """The dates, or None while formats that disagree on them remain."""
        start = cells[:100]  # rules most formats out cheaply
        if len(self._formats) > 1 and (likely := [p for p in self._formats if not to_dates(start, p).null_count]):
            self._formats = likely
        readings = {pattern: to_dates(cells, pattern) for pattern in self._formats}
        fitting = [pattern for pattern, dates in readings.items() if dates.null_count == 0]
        if not fitting:
            pattern = max(readings, key=lambda pattern: pc.index(readings[pattern].is_null(), True).as_py())
            problem = f"the time {{}} is not a date of the form {pattern} between 1678 and 2261"
            block.require(readings[pattern].is_valid(), cells, problem)
        self._formats = fitting
        return readings[fitting[0]] if all(readings[other].equals(readings[fitting[0]]) for other in fitting) else None

    def doubt(self, cell: str) -> str:
        options = " or ".join(f"--time-format '{pattern}'" for pattern in self._formats)
        return f"in dates such as {cell!r}, day and month could be either way round; add {options}"
