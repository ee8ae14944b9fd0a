"""Which results are old enough to delete, in the stream's own time."""

from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

import pyarrow as pa

from dyngraph.communities.scale import Time
from dyngraph.events.durations import Duration, seconds_in

# Only whole segments are deleted. Each spans at most this share of the time to keep, so little is kept for longer.
SEGMENT_SHARE = Fraction(1, 8)


@dataclass(frozen=True)
class Retention:
    keep: Duration
    time_unit: str | None

    def share(self, earlier: Time, later: Time) -> Fraction:
        """The time between these, as a share of the time to keep."""
        unit = None if self.time_unit is None else seconds_in(self.time_unit)
        ticks = [pa.scalar(t).value * 1000 if isinstance(t, datetime) else Fraction(t) for t in (earlier, later)]
        return (ticks[1] - ticks[0]) / self.keep.in_ticks("keep", isinstance(later, datetime), unit)
