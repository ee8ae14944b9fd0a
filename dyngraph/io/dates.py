"""Dates in text. Day and month are never guessed: a format stands only if it alone fits every date of the file."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.io.block import Block

ISO = "ISO 8601"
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


def formats_of(cell: str) -> list[str]:
    """The known formats that fit one cell."""
    if not any(mark in cell for mark in "-/. ") or not any(map(str.isdigit, cell)):
        return []
    if cell[4:5] == "-" and _parse(cell, ISO):
        return [ISO]
    words = cell.split()
    starts = {" ".join(words[:count]).rstrip(",") for count in (1, 3)}
    days = [day for day in _DAYS if any(_parse(start, day) for start in starts)]
    return [day + clock for day in days for clock in _CLOCKS if _parse(cell, day + clock)]


def _convert(cells: pa.Array, pattern: str) -> pa.Array:
    """Timestamps, with nulls where the format does not fit."""
    first = _parse(cells[0].as_py(), pattern)
    kind = pa.timestamp("ns", "UTC" if first and first.tzinfo else None)
    if pattern == ISO:
        try:
            return cells.cast(kind)
        except pa.ArrowInvalid:
            quick = pa.nulls(len(cells), kind)
    else:
        quick = pc.strptime(cells, pattern, "s", error_is_null=True).cast(pa.timestamp("s", kind.tz))
        # Arrow is fast but lax: it reads 31 April as 1 May, and the year 04 as 4. Python has the last word on those.
        rolled = pc.and_(pc.less_equal(pc.day(quick), 3), pc.match_substring_regex(cells, "29|30|31"))
        doubtful = pc.or_(rolled, pc.greater(pc.abs(pc.subtract(pc.year(quick), 1970)), 290))
        quick = pc.if_else(doubtful, None, quick).cast(kind)
    rest = cells.filter(quick.is_null()).dictionary_encode()
    moments = []
    for cell in rest.dictionary.to_pylist():
        if not (moment := _parse(cell, pattern)):
            break  # one misfit settles it, and the rest stay null
        moments.append(moment.astimezone(UTC) if moment.tzinfo else moment)
    moments += [None] * (len(rest.dictionary) - len(moments))  # type: ignore[list-item]
    return pc.replace_with_mask(quick, quick.is_null(), pa.array(moments, kind).take(rest.indices))


class DateReader:
    """Reads one file's dates, block by block, and drops each format as soon as a date rules it out."""

    def __init__(self, formats: list[str]) -> None:
        self._formats = formats

    def read(self, block: Block, cells: pa.Array) -> pa.Array | None:
        """The dates, or None while formats that disagree on them remain."""
        readings = {pattern: _convert(cells, pattern) for pattern in self._formats}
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
