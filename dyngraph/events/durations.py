"""Durations as users write them: ``3600``, ``"90d"``, ``"1h 30min"`` or a timedelta."""

import math
import numbers
import re
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction

import numpy as np

from dyngraph.errors import InputError, option

type DurationLike = int | float | str | timedelta | np.timedelta64

_SPELLINGS = {
    "ns nanosecond nanoseconds": Fraction(1, 10**9),
    "us µs microsecond microseconds": Fraction(1, 10**6),
    "ms millisecond milliseconds": Fraction(1, 10**3),
    "s sec secs second seconds": Fraction(1),
    "m min mins minute minutes": Fraction(60),
    "h hr hrs hour hours": Fraction(3600),
    "d day days": Fraction(86400),
    "w week weeks": Fraction(604800),
}
_SECONDS = {unit: seconds for units, seconds in _SPELLINGS.items() for unit in units.split()}
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,2})?"
_TERM = rf"({_NUMBER})\s*([^\W\d]+)\s*"
_MONTHS = dict.fromkeys(("mo", "month", "months"), 1) | dict.fromkeys(("y", "yr", "year", "years"), 12)
_MEAN_MONTH, _MOST_MONTHS = 2_629_746, 1200  # the first is in seconds

UNIX_SECONDS = (3e8, 4e9)  # 1979 to 2096: plain numbers of seconds in this range are taken to count from 1970


def seconds_in(unit: str) -> Fraction:
    if unit == "M" or unit.lower() not in _SECONDS:  # a capital M is a month to many, and months vary
        raise InputError(
            f"{unit!r} is not a unit of fixed length; use ns, us, ms, s, min, h, d or w, as in '30d'. Only a window "
            f"can be whole months or years, as in {option('window', '1mo')}"
        )
    return _SECONDS[unit.lower()]


@dataclass(frozen=True)
class Duration:
    """An exact, positive length of time: in seconds if it ``has_unit``, else in the stream's own numbers."""

    length: Fraction
    has_unit: bool
    months: int = 0  # of the calendar, for a window; the length is then their mean

    @classmethod
    def parse(cls, value: DurationLike, name: str) -> Duration:
        duration = cls(*_measure(value, name))
        if duration.length <= 0:
            raise InputError(f"{option(name, value)} must be above 0; leave it out for no {name}")
        return duration

    @classmethod
    def parse_window(cls, value: DurationLike) -> Duration:
        """As ``parse``, but months and years are taken too."""
        found = re.fullmatch(r"0*([1-9]\d{0,3})\s*([a-z]+)", value.strip().lower()) if isinstance(value, str) else None
        if not found or found[2] not in _MONTHS:
            return cls.parse(value, "window")
        if (months := int(found[1]) * _MONTHS[found[2]]) > _MOST_MONTHS:
            raise InputError(f"{option('window', value)} is over {_MOST_MONTHS // 12} years; give a shorter one")
        return cls(Fraction(months * _MEAN_MONTH), True, months)

    @classmethod
    def parse_optional(cls, value: DurationLike | None, name: str) -> Duration | None:
        """None for None, or for a length of 0."""
        return None if value is None or _measure(value, name)[0] == 0 else cls.parse(value, name)

    @property
    def plain(self) -> int | float | str:
        """What ``parse`` takes back to this duration: a number, or text in the longest unit that counts it whole."""
        if self.months:
            return f"{self.months}mo" if self.months % 12 else f"{self.months // 12}y"
        if not self.has_unit:
            return plain_number(self.length)
        units = (unit for unit in ("d", "h", "min", "s", "ms", "us") if self.length % _SECONDS[unit] == 0)
        unit = next(units, "ns")
        return f"{plain_number(self.length / _SECONDS[unit])}{unit}"

    def in_ticks(self, name: str, dates: bool, unit: Fraction | None) -> Fraction:
        """In nanoseconds for dates, else in the stream's numbers, which count ``unit`` seconds (by default one)."""
        if not dates:
            return self.length / (unit or 1) if self.has_unit else self.length
        if not self.has_unit and unit is None:
            length = f"{float(self.length):.12g}"
            raise InputError(f"the times are dates, so the {name} needs a unit, as in {option(name, length + 's')}")
        return Fraction(math.ceil(self.length * (1 if self.has_unit else unit or 1) * 10**9))


def plain_number(number: Fraction) -> int | float:
    return int(number) if number.denominator == 1 else float(number)


def _measure(value: DurationLike, name: str) -> tuple[Fraction, bool]:
    if isinstance(value, timedelta):
        nanoseconds = value // timedelta(microseconds=1) * 1000 + getattr(value, "nanoseconds", 0)
        return Fraction(nanoseconds, 10**9), True
    if isinstance(value, np.timedelta64):
        unit, step = np.datetime_data(value.dtype)
        return int(value.astype(np.int64)) * step * seconds_in(unit), True
    if isinstance(value, str):
        text = value.strip()
        if re.fullmatch(_NUMBER, text):
            return Fraction(text), False
        if re.fullmatch(f"(?:{_TERM})+", text):
            terms = re.findall(_TERM, text)
            return sum((Fraction(count) * seconds_in(unit) for count, unit in terms), Fraction(0)), True
    elif isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value):
        return Fraction(str(value)), False  # by way of text, so that 0.1 is a tenth
    raise InputError(f"{option(name, value)} is not a duration; give a number, a timedelta or text such as '7d'")
