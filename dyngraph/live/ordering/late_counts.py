"""How many events came too late for each window."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities.scale import Scale, Time
from dyngraph.communities.windows import Tick


class LateCounts:
    """By the start of the window that they missed, since the last window closed."""

    def __init__(self, saved: Iterable[tuple[Tick, int]] = ()) -> None:
        self.by_start = Counter(dict(saved))

    def add(self, times: NDArray[Any], arrivals: NDArray[Any], scale: Scale | None) -> None:
        """An event is too late if its window had ended by the stream's time at which it arrived."""
        if scale is None or scale.windows is None:
            return
        order, first = times.argsort(kind="stable"), 0
        times, arrivals = times[order], arrivals[order]
        while first < len(times):
            start, end = scale.windows.around(times[first].item())
            stop = max(int(times.searchsorted(end)), first + 1)
            if count := int(np.count_nonzero(arrivals[first:stop] >= end)):
                self.by_start[start] += count
            first = stop

    def listed(self, scale: Scale | None) -> list[tuple[Time, int]]:
        return [(scale.time(start), count) for start, count in sorted(self.by_start.items())] if scale else []
