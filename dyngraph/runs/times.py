"""Times that users ask about, in a run's own terms; and a run's times as they would read them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

from dyngraph.errors import InputError
from dyngraph.events.batch import Times
from dyngraph.events.durations import UNIX_SECONDS, Duration, plain_number, seconds_in
from dyngraph.events.files import read_events
from dyngraph.events.tables import times_of
from dyngraph.events.zones import zone_named
from dyngraph.io import is_number

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Timeline:
    """A run's table of windows, and its tracker's settings."""

    windows: pa.Table
    settings: dict[str, Any]

    @property
    def _has_dates(self) -> bool:
        return bool(pa.types.is_timestamp(self.windows["start"].type))

    @property
    def unit(self) -> Fraction:
        """The seconds in one of the run's plain numbers."""
        return seconds_in(self.settings.get("time_unit") or "s")

    @property
    def zone(self) -> str | None:
        """That of its dates. It is None if the times are no dates, nor numbers that look like Unix times."""
        starts, zone = self.windows["start"], self.settings.get("timezone")
        if self._has_dates or starts.null_count or not len(starts):
            return (starts.type.tz or "UTC") if self._has_dates else None
        low, high = (-3e10, 1e11) if zone else UNIX_SECONDS  # the wider range is one that datetimes can hold
        return (zone or "UTC") if all(low < starts[at].as_py() * self.unit < high for at in (0, -1)) else None

    def dated(self, times: list[Any]) -> list[Any]:
        """Some of the run's times, as datetimes if it has a ``zone``."""
        if self._has_dates or (zone := self.zone) is None:
            return times
        return [(_EPOCH + timedelta(seconds=float(time * self.unit))).astimezone(zone_named(zone)) for time in times]

    def _tick(self, time: Any) -> Any:
        """A number, a date, or text for either. Text such as "12h" is that long after time 0."""
        try:
            given = self._from_text(time) if isinstance(time, str) else times_of([time])
        except InputError as error:
            problem = error.problem.rpartition("row 1: ")[2].removeprefix("event 0: ")
            raise InputError(f"{time!r:.80} is not a time to ask about ({problem}); {self._extent()}") from None
        if given.dates != self._has_dates and (not given.dates or self.zone is None):
            kind = "dates" if self._has_dates else "plain numbers"
            raise InputError(f"the time {time!r:.80} is not like this run's, which are {kind}; {self._extent()}")
        tick = given.in_zone(self.zone or "UTC").ticks[0].item()
        return (
            tick if not given.dates else tick // 1000 if self._has_dates else plain_number(tick / (self.unit * 10**9))
        )

    def _from_text(self, text: str) -> Times:
        if not is_number(text) and text.strip()[-1:] in "dhmns" and not self._has_dates and self.zone is None:
            return Times(np.array([plain_number(Duration.parse(text, "time").length / self.unit)]))
        unit = "s" if is_number(text) else None  # so that no number is taken for a compact date
        [batch] = read_events({"u": [0], "v": [0], "t": [text]}, time_unit=unit, needs_times=True)
        assert batch.times is not None
        return batch.times

    def _bounds(self, name: str) -> Any:
        if self.windows[name].null_count:
            raise InputError("this run's events had no times; ask for its window by number")
        return (self.windows[name].cast(pa.int64()) if self._has_dates else self.windows[name]).to_numpy()

    def _extent(self) -> str:
        first, last = self.dated([self.windows["start"][0].as_py(), self.windows["end"][-1].as_py()])
        return f"its windows go from {first} to {last}"

    def _is_after_end(self, tick: Any) -> bool:
        """A window that was cut short, or closed by hand, includes its end."""
        is_closed = self.windows["partial"][-1].as_py() or self.settings.get("window") is None
        return bool(tick > self._bounds("end")[-1] if is_closed else tick >= self._bounds("end")[-1])

    def row_at(self, time: Any) -> int:
        """The row of the window that holds a time. In a pause with no windows, it is the last one before."""
        starts, tick = self._bounds("start"), self._tick(time)
        if tick < starts[0] or self._is_after_end(tick):
            raise InputError(f"the time {time} is outside this run; {self._extent()}")
        return int(starts.searchsorted(tick, "right")) - 1

    def rows_between(self, start: Any, end: Any) -> slice:
        """The rows of the windows that stand for some part of ``[start, end)``."""
        starts, first, stop = self._bounds("start"), self._tick(start), self._tick(end)
        if stop <= first:
            raise InputError(f"the end, {end}, must be after the start, {start}")
        if stop <= starts[0] or self._is_after_end(first):
            raise InputError(f"the time from {start} to {end} is outside this run; {self._extent()}")
        return slice(max(int(starts.searchsorted(first, "right")) - 1, 0), int(starts.searchsorted(stop)))
