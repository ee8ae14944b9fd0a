"""How a stream counts time, and the conversions between its times, ticks and the bits that kernels take."""

import math
import struct
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities.windows import FixedWindows, LocalWindows, Tick
from dyngraph.events.batch import Times
from dyngraph.events.time_cells import EXACT_IN_FLOAT
from dyngraph.events.zones import first_instant, zone_named
from dyngraph.graph._live_kernels import NEVER

type Time = int | float | datetime
type TimeLike = int | float | date | np.number[Any] | np.datetime64
_AS_FLOAT, _AS_INTEGER = struct.Struct("d"), struct.Struct("q")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Scale:
    """How one stream counts time. Ticks are its own numbers, or nanoseconds since 1970 for dates."""

    dates: bool
    zone: str | None
    floats: bool
    since_1970: bool  # else the times count from a start of the stream's own, and have no days of the week
    ttl: Tick | None
    windows: FixedWindows | LocalWindows | None
    limit: Tick  # every tick is nearer to 0 than this
    half_life: float  # 0 for none
    remember: float  # likewise

    @cached_property
    def _tzinfo(self) -> tzinfo:
        return zone_named(self.zone or "UTC")

    def time(self, tick: Tick) -> Time:
        if not self.dates:
            return tick
        elapsed = tick // 1000 * _MICROSECOND
        return (_EPOCH + elapsed).astimezone(self._tzinfo) if self.zone else _NAIVE_EPOCH + elapsed

    def ticks(self, times: Times) -> NDArray[Any]:
        ticks = (times if self.zone in (None, "UTC") else times.in_zone(str(self.zone))).ticks
        return ticks.astype(np.float64, copy=False) if self.floats else ticks

    def bits(self, ticks: Any) -> NDArray[np.int64]:
        """Ticks as kernels take them."""
        return np.asarray(ticks, np.float64 if self.floats else np.int64).view(np.int64)

    def ticks_of(self, bits: NDArray[np.int64]) -> NDArray[Any]:
        return bits.view(np.float64) if self.floats else bits

    def bits_of(self, tick: Tick) -> int:
        return _AS_INTEGER.unpack(_AS_FLOAT.pack(tick))[0] if self.floats else int(tick)

    def due(self, bits: int) -> Tick:
        """The time at which a kernel says that an edge dies."""
        return _AS_FLOAT.unpack(_AS_INTEGER.pack(bits))[0] if self.floats else math.inf if bits == NEVER else bits

    def just_before(self, tick: Tick) -> Tick:
        return math.nextafter(tick, -math.inf) if self.floats else tick - 1

    def tick(self, time: Any) -> Tick:
        """A quick conversion for a time that plainly fits this scale. NaN leaves it to the checks of a batch."""
        if self.dates:
            if not isinstance(time, datetime) or time != time:
                return math.nan
            epoch = _NAIVE_EPOCH if time.tzinfo is None else _EPOCH
            tick = (time - epoch) // _MICROSECOND * 1000 + getattr(time, "nanosecond", 0)
            return tick if epoch is _EPOCH or self.zone in (None, "UTC") else int(first_instant(tick, self._tzinfo))
        if type(time) is int or (isinstance(time, np.integer) and not isinstance(time, np.timedelta64)):
            return int(time) if not self.floats else float(time) if abs(int(time)) <= EXACT_IN_FLOAT else math.nan
        return float(time) if self.floats and isinstance(time, float | np.floating) else math.nan
