"""A tracker's settings for time: which times it takes, and what its durations come to in them."""

import contextlib
import math
import re
from datetime import datetime
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities.scale import Scale, TimeLike
from dyngraph.communities.windows import DAY, FixedWindows, LocalWindows, Tick, exact
from dyngraph.errors import InputError, option
from dyngraph.events.batch import Batch, Times
from dyngraph.events.durations import UNIX_SECONDS, Duration, DurationLike, seconds_in
from dyngraph.events.tables import times_of
from dyngraph.events.time_cells import EXACT_IN_FLOAT
from dyngraph.events.zones import SECOND, first_instant, reading_at, zone_named

DURATIONS = ("ttl", "window", "half_life", "remember")
_MONDAY = -3 * DAY  # the last one before 1970
_TOO_LARGE_FOR_SECONDS = 10**11  # the year 5138 in seconds, but 1973 in milliseconds


class TimeRules:
    """A tracker's settings for time. They become a ``Scale`` once the first time shows what kind it is."""

    def __init__(
        self,
        ttl: DurationLike | None,
        window: DurationLike | None,
        origin: TimeLike | str | None,
        time_unit: str | None,
        timezone: str | None = None,
        half_life: DurationLike | None = None,
        remember: DurationLike | None = None,
    ) -> None:
        self.ttl = None if ttl is None else Duration.parse(ttl, "ttl")
        self.window = None if window is None else Duration.parse_window(window)
        self.half_life = None if half_life is None else Duration.parse(half_life, "half_life")
        self.remember = None if remember is None else Duration.parse(remember, "remember")
        self.durations = {name: given for name in DURATIONS if (given := getattr(self, name))}
        self.need_times = bool(self.durations)
        self._has_unit = any(duration.has_unit for duration in self.durations.values())
        self.unit = None if time_unit is None else seconds_in(time_unit)
        self.origin = None if origin is None else _origin_of(origin)
        self.timezone = None if timezone is None else str(timezone)  # a ZoneInfo gives its name
        zone_named("UTC" if self.timezone is None else self.timezone)
        self.is_local = True  # False for a tracker from version 0.1, whose days are UTC's and weeks begin on Thursday
        self.settings: dict[str, Any] = {
            "ttl": self.ttl and self.ttl.plain,
            "window": self.window and self.window.plain,
            "origin": self.origin and _plain_time(self.origin),
            "time_unit": time_unit,
            "timezone": self.timezone,
            "half_life": self.half_life and self.half_life.plain,
            "remember": self.remember and self.remember.plain,
        }

    def check_suits(self, batch: Batch) -> None:
        """Raise if what the events' source declares is at odds with these settings."""
        if batch.from_intervals and self.ttl:
            ttl, columns = option("ttl"), option("columns")
            raise InputError(
                f"these edges have their own ends, which a ttl would cut short; leave out {ttl}, "
                f"or leave the end out of {columns}"
            )
        unit = batch.times and batch.times.unit
        has_unit = self.timezone or self._has_unit
        if unit in (None, "s") or self.unit is not None or not has_unit:
            return
        ways = {"y": f", or add {option('time_format', '%Y')}", "mo": ""}
        problem = f"by their column's name the times count {unit}, which the ttl or the window would take for seconds"
        raise InputError(
            problem, f"give those as plain numbers{ways.get(str(unit), ', or add ' + option('time_unit', unit))}"
        )

    def admit(self, times: Times, scale: Scale | None, now: Tick) -> Scale:
        """The scale after these times, which may follow ``now``, or an error. Nothing is changed."""
        if scale is not None and scale.dates != times.dates:
            kinds = ("numbers", "datetimes")
            raise InputError(f"times so far were {kinds[scale.dates]}, but these are {kinds[times.dates]}")
        was_float, are_floats = scale is not None and scale.floats, times.ticks.dtype == np.float64
        if scale is None or (are_floats and not was_float):
            scale = self.scale_for(times, scale.since_1970 if scale else None)
        ticks = scale.ticks(times) if times.dates else times.ticks
        _check_order(ticks, scale, now)

        first, last = ticks[0].item(), ticks[-1].item()
        largest = max(first, last, key=abs)
        if abs(largest) >= scale.limit:
            if scale.limit == _TOO_LARGE_FOR_SECONDS:
                raise InputError(
                    f"the time {largest} is too large to be seconds, which these settings take it for; "
                    f"if it is milliseconds since 1970, pass {option('time_unit', 'ms')} (or us, or ns)"
                )
            raise InputError(f"the time {largest} is too large to place in windows or a ttl of this length")
        integers = [] if are_floats else [first, last]
        if not was_float and math.isfinite(now):
            integers.append(now)
        if scale.floats and any(abs(tick) > EXACT_IN_FLOAT for tick in integers):
            raise InputError(
                f"the time {max(integers, key=abs)} would lose digits beside fractional times or durations; "
                "use whole numbers for all of them"
            )
        return scale

    def scale_for(self, times: Times, since_1970: bool | None = None) -> Scale:
        """The scale that these times would begin. Unless it is known, the first tells whether they are Unix times."""
        dates, unit = times.dates, self.unit or 1
        zone = self.timezone or (times.zone if self.is_local else times.zone and "UTC")
        ttl = self.ttl.in_ticks("ttl", dates, self.unit) if self.ttl else None
        window = self.window.in_ticks("window", dates, self.unit) if self.window else None
        if since_1970 is None:
            is_recent = len(times.ticks) > 0 and times.ticks[0].item() * unit >= UNIX_SECONDS[0]
            since_1970 = dates or zone is not None or is_recent
        tick_length = Fraction(1 if dates else unit * SECOND)
        origin = self._origin_in_ticks(dates, zone, tick_length, window, since_1970)
        is_local = window is not None and self._follows_calendar(zone, window * tick_length)
        numbers = (ttl,) if is_local and self.window and self.window.months else (ttl, window, origin)
        floats = times.ticks.dtype == np.float64 or any(x and x.denominator > 1 for x in numbers)

        limit: Tick = math.inf if floats else 2**63
        if floats and window:
            limit = float(window) * 2**50  # beyond it, floats cannot tell a window's start from its end
        if not dates and (is_local or (self._has_unit and self.unit is None)):
            limit = min(limit, math.ceil(_TOO_LARGE_FOR_SECONDS / Fraction(unit)))
        if not floats and ttl and ttl >= 2**63:
            raise InputError(f"{option('ttl', self.settings['ttl'])} is more than these times can count; leave it out")

        windows: FixedWindows | LocalWindows | None = None
        if window and self.window and is_local:
            clocks, length = zone_named(zone or "UTC"), exact(window * tick_length)
            reading = self._origin_reading(length, since_1970)
            reading = reading_at(exact(origin * tick_length), clocks) if reading is None else reading
            windows = LocalWindows(clocks, length, self.window.months, reading, exact(tick_length), floats)
        elif window:
            windows = FixedWindows(window, origin) if floats else FixedWindows(int(window), int(origin))
        ttl_ticks = None if ttl is None else float(ttl) if floats else int(ttl)
        lengths = {name: float(given.in_ticks(name, dates, self.unit)) for name, given in self.durations.items()}
        half_life, remember = lengths.get("half_life", 0.0), lengths.get("remember", 0.0)
        return Scale(dates, zone, floats, since_1970, ttl_ticks, windows, limit, half_life, remember)

    def _follows_calendar(self, zone: str | None, length: Fraction) -> bool:
        """Windows that neither divide a day nor are whole days cannot keep to midnights, so they stay fixed."""
        fits_days = length % DAY == 0 or DAY % length == 0
        return bool(self.window and self.window.months) or (fits_days and zone not in (None, "UTC"))

    def _origin_reading(self, length: int | Fraction, since_1970: bool) -> int | Fraction | None:
        """What the clocks show at the origin, in nanoseconds. None if the origin is given as an instant."""
        if self.origin is not None:
            return self.origin.ticks[0].item() if self.origin.dates and self.origin.zone is None else None
        is_weeks = self.window is not None and not self.window.months and length % (7 * DAY) == 0
        return _MONDAY if is_weeks and since_1970 and self.is_local else 0

    def _origin_in_ticks(
        self, dates: bool, zone: str | None, tick_length: Fraction, window: Fraction | None, since_1970: bool
    ) -> Fraction:
        origin = self.origin
        is_number = origin is not None and not origin.dates
        if origin is not None and origin.ticks[0] and (dates if is_number else not dates and zone is None):
            raise InputError(
                f"{option('origin', self.settings['origin'])} and the events' times must be both numbers or both "
                f"datetimes; a datetime also suits Unix times with a zone, as in {option('timezone', 'UTC')}"
            )
        if origin is not None and is_number:
            return Fraction(str(origin.ticks[0]))
        has_unit = bool(dates or zone or (self.window and self.window.has_unit))
        reading = self._origin_reading((window or 1) * tick_length, since_1970 and has_unit)
        if origin is not None and reading is None:
            return origin.ticks[0].item() / tick_length
        ticks = first_instant(reading or 0, zone_named(zone or "UTC")) / tick_length
        return Fraction(math.ceil(ticks)) if origin is None else ticks


def _origin_of(origin: TimeLike | str) -> Times:
    try:
        if not isinstance(origin, str):
            return times_of([origin])
        for parse in (int, float):
            with contextlib.suppress(ValueError):
                return times_of([parse(origin)])
        times = times_of([datetime.fromisoformat(origin)])
        below_microseconds = re.search(r"\.\d{6}(\d{1,3})", origin)
        nanoseconds = int(below_microseconds[1].ljust(3, "0")) if below_microseconds else 0
        return Times(times.ticks + nanoseconds, True, times.zone)
    except ValueError:
        raise InputError(f"{option('origin', origin)} is neither a finite number nor a datetime") from None


def _plain_time(times: Times) -> Tick | str:
    tick = times.ticks[0].item()
    return str(np.datetime64(tick, "ns")).removesuffix(".000000000") + "Z" * bool(times.zone) if times.dates else tick


def _check_order(ticks: NDArray[Any], scale: Scale, now: Tick) -> None:
    if ticks[0].item() < now:
        row, clock = 0, now
    elif len(ticks) > 1 and (late := ticks[1:] < ticks[:-1]).any():
        row = int(late.argmax()) + 1
        clock = ticks[row - 1].item()
    else:
        return
    raise InputError(
        f"event {row} is late: its time, {scale.time(ticks[row].item())}, is earlier than the clock, "
        f"{scale.time(clock)}; sort the events by time"
    )
