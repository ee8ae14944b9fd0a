"""The limit on how far out of order the rows of a table may be."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from dyngraph.errors import option
from dyngraph.events.durations import Duration, DurationLike, seconds_in
from dyngraph.events.parsed import Parsed
from dyngraph.io import Block


class Lateness:
    """With no ``lateness``, the rows must be in order."""

    def __init__(self, lateness: DurationLike | None, time_unit: str | None) -> None:
        self._given, self._unit = lateness, None if time_unit is None else seconds_in(time_unit)
        self._length = Duration.parse_optional(lateness, "lateness")

    def check(self, block: Block, parsed: Parsed, latest_before: Any) -> Any:
        """Refuse the first row that is too late. Takes and returns the latest time so far, if there is one."""
        if (times := parsed.batch().times) is None or not len(times.ticks):
            return latest_before
        latest = np.maximum.accumulate(times.ticks)
        if latest_before is not None:
            latest = np.maximum(latest, latest_before)
        allowed = self._length.in_ticks("lateness", times.dates, self._unit) if self._length else 0
        late = latest - times.ticks > (int(allowed) if allowed == int(allowed) else float(allowed))
        if not late.any():
            return latest[-1]
        at = int(late.argmax())
        time, before = replace(times, ticks=np.array([times.ticks[at], latest[at]])).to_arrow().cast(pa.string())
        advice = f"that is more than {option('lateness', self._given)}" if self._length else f"add {option('lateness')}"
        row = parsed.row(np.flatnonzero(parsed.verdicts.ok)[at])
        raise block.error(row, f"the time {time} comes after {before}; {advice}, or pass a file, which is sorted")
