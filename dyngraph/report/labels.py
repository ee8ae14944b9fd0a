"""Times as a page shows them."""

from datetime import datetime
from typing import Any

from dyngraph.events.durations import UNIX_SECONDS, seconds_in
from dyngraph.events.zones import zone_named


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
    low, high = (-3e10, 1e11) if timezone else UNIX_SECONDS  # the wider range is one that datetimes can hold
    unit = seconds_in(time_unit or "s")
    if all(isinstance(start, int | float) and low < start * unit < high for start in starts):
        starts = [datetime.fromtimestamp(float(start * unit), zone_named(timezone or "UTC")) for start in starts]
    if not isinstance(starts[0], datetime):
        return ["" if start is None else str(start) for start in starts]
    pattern = (
        "%Y-%m-%d"
        + " %H:%M" * any(s.hour or s.minute or s.second for s in starts)
        + ":%S" * any(s.second for s in starts)
        + ".%f" * any(s.microsecond for s in starts)
    )
    return [start.strftime(pattern + " %z" * start.fold) for start in starts]  # an hour that the clocks showed twice
