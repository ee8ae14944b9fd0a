"""A tracker's time: which times it takes, what its durations come to in them, and where windows fall."""

import contextlib
import math
import re
import struct
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dyngraph.errors import InputError
from dyngraph.events.batch import Times
from dyngraph.events.durations import Duration, DurationLike, seconds_in
from dyngraph.events.tables import times_of

Time: TypeAlias = int | float | datetime
TimeLike: TypeAlias = int | float | date | np.number[Any] | np.datetime64
Tick: TypeAlias = int | float

_AS_FLOAT, _AS_INTEGER = struct.Struct("d"), struct.Struct("q")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
EXACT_IN_FLOAT = 2**53
_TOO_LARGE_FOR_SECONDS = 10**11  # the year 5138 in seconds, but 1973 in milliseconds


@dataclass(frozen=True)
class Scale:
    """How one stream counts time. Ticks are its own numbers, or nanoseconds since 1970 for dates."""

    dates: bool
    zoned: bool
    floats: bool
    ttl: Tick | None
    window: int | Fraction | None
    origin: int | Fraction
    limit: Tick  # every tick is nearer to 0 than this

    def time(self, tick: Tick) -> Time:
        if self.dates:
            return (_EPOCH if self.zoned else _NAIVE_EPOCH) + tick // 1000 * _MICROSECOND
        return tick

    def tick(self, time: Any) -> Tick:
        """A quick conversion for a time that plainly fits this scale. NaN leaves it to the checks of a batch."""
        if self.dates:
            if not isinstance(time, datetime) or time != time:
                return math.nan
            epoch = _NAIVE_EPOCH if time.tzinfo is None else _EPOCH
            return (time - epoch) // _MICROSECOND * 1000 + getattr(time, "nanosecond", 0)
        if type(time) is int or (isinstance(time, np.integer) and not isinstance(time, np.timedelta64)):
            return int(time) if not self.floats else float(time) if abs(int(time)) <= EXACT_IN_FLOAT else math.nan
        return float(time) if self.floats and isinstance(time, float | np.floating) else math.nan

    def bits(self, ticks: Any) -> NDArray[np.int64]:
        """Ticks as kernels take them."""
        return np.asarray(ticks, np.float64 if self.floats else np.int64).view(np.int64)

    def bits_of(self, tick: Tick) -> int:
        return _AS_INTEGER.unpack(_AS_FLOAT.pack(tick))[0] if self.floats else int(tick)

    def expiry(self, seen_bits: int) -> Tick:
        assert self.ttl is not None
        return (_AS_FLOAT.unpack(_AS_INTEGER.pack(seen_bits))[0] if self.floats else seen_bits) + self.ttl

    def just_before(self, tick: Tick) -> Tick:
        return math.nextafter(tick, -math.inf) if self.floats else tick - 1

    def window_around(self, tick: Tick) -> tuple[Tick, Tick]:
        if self.window is None:
            return tick, math.inf
        if not self.floats:
            start: Any = tick - (tick - self.origin) % self.window
            return start, start + self.window
        # Bounds are exact until rounded, so that with windows of 0.1 the time 0.3 begins one.
        exact = self.origin + (Fraction(tick) - self.origin) // self.window * self.window
        if float(exact + self.window) <= tick:
            exact += self.window
        return float(exact), float(exact + self.window)


class TimeRules:
    """A tracker's settings for time. They become a ``Scale`` once the first time shows what kind it is."""

    def __init__(
        self,
        ttl: DurationLike | None,
        window: DurationLike | None,
        origin: TimeLike | str | None,
        time_unit: str | None,
    ) -> None:
        self.ttl = None if ttl is None else Duration.parse(ttl, "ttl")
        self.window = None if window is None else Duration.parse(window, "window")
        self.unit = None if time_unit is None else seconds_in(time_unit)
        self.origin, plain_origin = None, None
        if origin is not None:
            try:
                self.origin = times_of([_time_from(origin) if isinstance(origin, str) else origin])
            except ValueError:
                raise InputError(f"origin is {origin!r}, but must be a finite number or a datetime") from None
            tick = self.origin.ticks[0].item()
            plain_origin = str(np.datetime64(tick, "ns")).removesuffix(".000000000") if self.origin.dates else tick
        self.settings: dict[str, Any] = {
            "ttl": self.ttl and self.ttl.plain,
            "window": self.window and self.window.plain,
            "origin": plain_origin,
            "time_unit": time_unit,
        }

    @property
    def need_times(self) -> bool:
        return self.ttl is not None or self.window is not None

    def admit(self, times: Times, scale: Scale | None, now: Tick) -> Scale:
        """The scale after these times, which may follow ``now``, or an error. Nothing is changed."""
        if scale is not None and scale.dates != times.dates:
            kinds = ("numbers", "datetimes")
            raise InputError(f"times so far were {kinds[scale.dates]}, but these are {kinds[times.dates]}")
        ticks, was_float = times.ticks, scale is not None and scale.floats
        are_floats = ticks.dtype == np.float64
        if scale is None or (are_floats and not was_float):
            scale = self.scale_for(times)
        _check_order(ticks, scale, now)

        first, last = ticks[0].item(), ticks[-1].item()
        largest = max(first, last, key=abs)
        if abs(largest) >= scale.limit:
            if scale.limit == _TOO_LARGE_FOR_SECONDS:
                raise InputError(
                    f"the time {largest} is too large to be seconds, which a ttl or window with a unit takes it for; "
                    "if it is milliseconds since 1970, pass time_unit='ms' (or 'us', 'ns')"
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

    def scale_for(self, times: Times) -> Scale:
        ttl = self.ttl.in_ticks("ttl", times.dates, self.unit) if self.ttl else None
        window = self.window.in_ticks("window", times.dates, self.unit) if self.window else None
        origin = Fraction(0)
        if self.origin is not None:
            origin = Fraction(str(self.origin.ticks[0]))
            if origin and self.origin.dates != times.dates:
                raise InputError("origin and the events' times must be both numbers or both datetimes")
        floats = times.ticks.dtype == np.float64 or any(x and x.denominator > 1 for x in (ttl, window, origin))

        limit: Tick = math.inf if floats else 2**63
        if floats and window:
            limit = float(window) * 2**50  # beyond it, floats cannot tell a window's start from its end
        has_unit = any(duration and duration.has_unit for duration in (self.ttl, self.window))
        if has_unit and not times.dates and self.unit is None:
            limit = min(limit, _TOO_LARGE_FOR_SECONDS)
        if not floats and ttl and ttl >= 2**63:
            raise InputError("the ttl is longer than these times can count; leave it out for no ttl")
        tick_type, exact_type = (float, Fraction) if floats else (int, int)
        return Scale(
            times.dates,
            times.zone is not None,
            floats,
            None if ttl is None else tick_type(ttl),
            None if window is None else exact_type(window),
            exact_type(origin),
            limit,
        )


def _time_from(text: str) -> Any:
    for parse in (int, float):
        with contextlib.suppress(ValueError):
            return parse(text)
    return np.datetime64(text) if re.search(r"\.\d{7,9}$", text) else datetime.fromisoformat(text)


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
