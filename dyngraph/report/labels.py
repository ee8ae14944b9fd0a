"""Times as a page shows them."""

from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa

from dyngraph.runs.times import Timeline


def time_labels(starts: list[Any], time_unit: str | None, timezone: str | None = None) -> list[str]:
    """Short labels for the starts of windows.

    Parameters
    ----------
    starts
        Numbers, or datetimes, which are shown in their own zone.
    time_unit, timezone
        The tracker's. Numbers are shown as dates if there is a zone, or if they look like Unix times.

    Examples
    --------
    >>> time_labels([1_710_046_800, 1_710_129_600], None, "America/New_York")
    ['2024-03-10', '2024-03-11']
    """
    return window_labels(Timeline(pa.table({"start": starts}), {"time_unit": time_unit, "timezone": timezone}))


def window_labels(timeline: Timeline) -> list[str]:
    """Plain numbers that are known to count seconds or the like are shown as the day from 1, and the time in it."""
    starts, settings = timeline.dated(timeline.windows["start"].to_pylist()), timeline.settings
    if starts[0] is None:
        return [f"window {at}" for at in range(len(starts))]
    if isinstance(starts[0], datetime):
        pattern = "%Y-%m-%d" + _clock_pattern(starts)
        # Where the clocks showed an hour twice, its second showing gets its offset.
        return [start.strftime(pattern + " %z" * start.fold) for start in starts]
    has_unit = any(isinstance(settings.get(name), str) and settings[name][-1].isalpha() for name in ("window", "ttl"))
    if not has_unit or starts[0] < 0:
        return list(map(str, starts))
    days, seconds = zip(*(divmod(float(start * timeline.unit), 86400) for start in starts), strict=True)
    clocks = [datetime.min + timedelta(seconds=since_midnight) for since_midnight in seconds]
    pattern = _clock_pattern(clocks)
    return [
        f"day {day + 1:.0f}" + clock.strftime(pattern and f",{pattern}")
        for day, clock in zip(days, clocks, strict=True)
    ]


def _clock_pattern(times: list[datetime]) -> str:
    """No finer than is needed to tell them apart."""
    fineness = max(
        3 if time.microsecond else 2 if time.second else int(bool(time.hour or time.minute)) for time in times
    )
    return "".join([" %H:%M", ":%S", ".%f"][:fineness])
