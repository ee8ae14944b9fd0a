"""Where a tracker stands in time, and how that is saved."""

import math
from typing import Any

import numpy as np

from dyngraph.communities.scale import Scale
from dyngraph.communities.time_rules import TimeRules
from dyngraph.communities.windows import FixedWindows, Tick
from dyngraph.errors import InputError
from dyngraph.events.batch import Times
from dyngraph.events.tables import times_of
from dyngraph.graph._live_kernels import NEVER


class Clock:
    """Where a tracker stands: the latest time, and the bounds of the open window, all in ticks."""

    def __init__(self, rules: TimeRules) -> None:
        self.rules = rules
        self.has_ages = rules.ttl is not None  # the graph knows when each edge was last seen
        self.scale: Scale | None = None
        self.now: Tick = -math.inf
        self.first: Tick = -math.inf  # when it started
        self.start: Tick = -math.inf
        self.end: Tick = math.inf
        self.limit: Tick = math.inf  # the scale's

    def tick(self, time: Any) -> Tick:
        """As ``Scale.tick``. With no time it is now, if that is allowed."""
        if time is None:
            return math.nan if self.rules.need_times else self.now
        return math.nan if self.scale is None else self.scale.tick(time)

    def checked_tick(self, time: Any) -> Tick:
        """The tick of a time that may lie before or after now, or an error."""
        if (tick := self.tick(time)) == tick:
            return tick
        times = times_of([time])
        return self.rules.admit(times, self.scale, -math.inf).ticks(times)[0].item()

    def set_scale(self, scale: Scale, first: Tick) -> None:
        """The first scale starts the clock, at that tick. A second takes it from whole to fractional times."""
        was_started, self.scale, self.limit = self.scale is not None, scale, scale.limit
        if not was_started:
            self.now = self.first = first
            self.start, self.end = scale.windows.around(first) if scale.windows else (first, math.inf)

    def saved(self) -> dict[str, Any]:
        scale, clock = self.scale, None
        if scale is not None:
            clock = {name: getattr(scale, name) for name in ("dates", "zone", "floats", "since_1970")}
            clock |= {"now": self.now, "window_start": self.start, "first": self.first}
        return {"clock": clock, "is_local": self.rules.is_local, "has_ages": self.has_ages}

    def restore(self, header: dict[str, Any]) -> None:
        rules = self.rules
        rules.is_local = bool(header.get("is_local"))
        if not rules.is_local and isinstance(rules.settings["origin"], str):
            rules.settings["origin"] = _UtcOrigin(rules.settings["origin"])
        if (clock := header["clock"]) is None:
            return
        ticks = np.array([clock["now"]], np.float64 if clock["floats"] else np.int64)
        zone = clock["zone"] if "zone" in clock else "UTC" if clock["zoned"] else None
        if not math.isfinite(clock["now"]) or ticks[0].item() != clock["now"]:
            raise InputError("its clock is not a time")
        times = Times(ticks, bool(clock["dates"]), zone if clock["dates"] else None)
        scale = rules.scale_for(times, bool(clock.get("since_1970")))
        self.set_scale(rules.admit(times, scale, -math.inf), ticks[0].item())
        earliest = self.start if isinstance(scale.windows, FixedWindows) else -math.inf  # a zone's rules may change
        if not earliest <= clock["window_start"] <= self.now:
            raise InputError("its clock is not in its open window")
        self.start = clock["window_start"]
        # An earlier version did not save when it started. Its ttl is then taken to have passed at least once.
        self.first = clock.get("first", max(self.now - (scale.ttl or 0), -math.inf if scale.floats else -NEVER))
        if not (self.first <= self.now and (math.isfinite(self.first) if scale.floats else self.first >= -NEVER - 1)):
            raise InputError("its clock did not start at an earlier time")


class _UtcOrigin(str):
    """Version 0.1 wrote an origin in UTC, whether or not it came with a zone. So it equals both spellings of today."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and str(self) == other.removesuffix("Z")

    def __ne__(self, other: object) -> bool:
        return not self == other
