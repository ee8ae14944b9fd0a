"""Where windows fall: at a fixed distance from each other, or by a zone's clocks and the calendar."""

import math
from dataclasses import dataclass
from datetime import tzinfo
from fractions import Fraction
from typing import Any

import numpy as np

from dyngraph.events.zones import SECOND, Exact, first_instant, reading_at

type Tick = int | float

HOUR, DAY = 3600 * SECOND, 86400 * SECOND


@dataclass(frozen=True)
class FixedWindows:
    """The length and the origin are in ticks."""

    length: Exact
    origin: Exact

    def around(self, tick: Tick) -> tuple[Tick, Tick]:
        if isinstance(self.length, int):
            start: Any = tick - (tick - self.origin) % self.length
            return start, start + self.length
        # Bounds are exact until rounded, so that with windows of 0.1 the time 0.3 begins one.
        exact = self.origin + (Fraction(tick) - self.origin) // self.length * self.length
        if float(exact + self.length) <= tick:
            exact += self.length
        return float(exact), float(exact + self.length)


@dataclass(frozen=True)
class LocalWindows:
    """Each begins when the clocks first reach the origin's reading plus a multiple of the length, or of the months."""

    zone: tzinfo
    length: Exact  # in nanoseconds; for months, their mean
    months: int
    origin: Exact
    tick_length: Exact  # in nanoseconds
    floats: bool

    def around(self, tick: Tick) -> tuple[Tick, Tick]:
        instant = (Fraction(tick) if self.floats else int(tick)) * self.tick_length
        number = (reading_at(instant, self.zone) - self.origin) // self.length - bool(self.months)
        start, end = self._start_of(number), self._start_of(number + 1)
        while self._as_tick(end) <= tick:
            number += 1
            start, end = end, self._start_of(number + 1)
        if self.length <= HOUR:  # an hour that the clocks repeat has windows of its own
            while self._as_tick(start + self.length) <= tick:
                start += max((instant - start) // self.length, 1) * self.length
            end = min(end, start + self.length)
        return self._as_tick(start), self._as_tick(end)

    def _start_of(self, number: int) -> Exact:
        if not self.months:
            return first_instant(self.origin + number * self.length, self.zone)
        day = np.datetime64(self.origin // DAY, "D")
        first_month = day.astype("datetime64[M]")
        month = first_month + np.timedelta64(number * self.months, "M")
        last_day = month + np.timedelta64(1, "M") - np.timedelta64(1, "D")
        day = min(month + (day - first_month), last_day)
        return first_instant(int(day.astype(np.int64)) * DAY + self.origin % DAY, self.zone)

    def _as_tick(self, instant: Exact) -> Tick:
        return float(instant / self.tick_length) if self.floats else -(-instant // self.tick_length)


def exact(number: Fraction) -> Exact:
    """An integer where it is one, since those are far quicker."""
    return math.floor(number) if number.denominator == 1 else number
