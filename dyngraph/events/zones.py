"""Time zones: by name, and from the offsets that times carry.

A reading is what a zone's clocks show, and an instant is a moment in time. Both are in nanoseconds since 1970.
"""

import bisect
import re
import zoneinfo
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.errors import InputError, option

NO_OFFSET = np.iinfo(np.int32).min
SECOND = 10**9
_DAY, _QUARTER_HOUR = 86_400, 900 * SECOND
_EPOCH, _ONE_SECOND = datetime(1970, 1, 1), timedelta(seconds=1)
_LAST_SECOND = 6 * 10**10  # Python's datetimes reach a little further than this, to either side of 1970

type Exact = int | Fraction


def zone_named(name: str) -> tzinfo:
    """The zone with a name such as "Europe/Paris", or with a fixed offset such as "-05:00"."""
    if name == "UTC":
        return UTC
    try:
        is_offset = re.fullmatch(r"[-+]\d\d:\d\d", name)
        return (datetime.strptime(name, "%z").tzinfo or UTC) if is_offset else zoneinfo.ZoneInfo(name)
    except LookupError, OSError, TypeError, ValueError:
        raise InputError(f"{name!r} is not a time zone; give one as in {option('timezone', 'Europe/Paris')}") from None


def _seconds(nanoseconds: Exact) -> int:
    return max(-_LAST_SECOND, min(nanoseconds // SECOND, _LAST_SECOND))


def reading_at(instant: Exact, zone: tzinfo) -> Exact:
    offset: Any = datetime.fromtimestamp(_seconds(instant), zone).utcoffset()
    return instant + offset // _ONE_SECOND * SECOND


def first_instant(reading: Exact, zone: tzinfo) -> Exact:
    """When the clocks first showed this reading or, if they skipped it, when they jumped."""
    shown = _EPOCH + _seconds(reading) * _ONE_SECOND
    offsets: Any = zone.utcoffset(shown), zone.utcoffset(shown.replace(fold=1))
    before, after = offsets[0] // _ONE_SECOND, offsets[1] // _ONE_SECOND
    if before >= after:
        return reading - before * SECOND
    instants = range((reading // SECOND - after) * SECOND, (reading // SECOND - before + 1) * SECOND, SECOND)
    return instants[bisect.bisect_left(instants, reading, key=lambda instant: reading_at(instant, zone))]


def first_instants(readings: NDArray[np.int64], name: str) -> NDArray[np.int64]:
    """``first_instant`` of many. Clocks change only on a quarter of an hour."""
    zone = zone_named(name)
    quarters, places = np.unique(readings // _QUARTER_HOUR, return_inverse=True)
    bounds = [[first_instant((quarter + at) * _QUARTER_HOUR, zone) for at in (0, 1)] for quarter in quarters.tolist()]
    starts, ends = np.array(bounds, np.int64).reshape(-1, 2).T
    return np.minimum(starts[places] + readings % _QUARTER_HOUR, ends[places])


class Offsets:
    """The offsets from UTC that a source's dates carry, with one moment for each day on which one was seen."""

    def __init__(self) -> None:
        self._seconds: dict[tuple[int, int], int] = {}  # since 1970, by the day and the offset
        self.has_none = False  # some date had no offset

    def add(self, ticks: NDArray[np.int64], offsets: NDArray[np.int32] | None) -> Offsets:
        if offsets is None or (offsets == NO_OFFSET).any():
            self.has_none |= len(ticks) > 0
            return self if offsets is None else self.add(ticks[offsets != NO_OFFSET], offsets[offsets != NO_OFFSET])
        keys = ticks // (_DAY * 10**9) * (2 * _DAY) + offsets
        rows = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))  # in a sorted source, few are left to sort
        for row in rows[np.unique(keys[rows], return_index=True)[1]].tolist():
            second = int(ticks[row]) // 10**9
            self._seconds[second // _DAY, int(offsets[row])] = second
        return self

    @property
    def distinct(self) -> set[int]:
        return {offset for _, offset in self._seconds}

    def zone(self) -> str | None:
        """One whose clocks showed each date as it is written. None if there is no such zone, or no offset."""
        if len(offsets := self.distinct) == 1 and (offset := offsets.pop()) % 60 == 0:
            return (
                f"{'-' if offset < 0 else '+'}{abs(offset) // 3600:02}:{abs(offset) // 60 % 60:02}" if offset else "UTC"
            )
        return next(filter(self._fits, _zone_names()), None) if self._seconds else None

    def _fits(self, name: str) -> bool:
        zone = zoneinfo.ZoneInfo(name)
        return all(
            reading_at(second * SECOND, zone) == (second + offset) * SECOND
            for (_, offset), second in self._seconds.items()
        )


def _zone_names() -> Iterator[str]:
    """Of zones that fit alike, any gives each date its own day; the well-known ones only read better."""
    yield from ("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "Europe/London")
    yield from ("Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland")
    yield from sorted(name for name in zoneinfo.available_timezones() if "/" in name)
