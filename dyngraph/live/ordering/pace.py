"""Tell a stray time from a real gap. A time far ahead of its partition moves the clock only if the next is there too.

The event itself is held like any other, and applies when the clock gets there.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyngraph.communities.windows import Tick
from dyngraph.events.durations import UNIX_SECONDS, Duration
from dyngraph.live.ordering._pace_kernels import follow_pace
from dyngraph.live.ordering.screening import Kinds, Screen

_LONG_WEEKEND = Duration.parse("4d", "gap")
_SPANS = 100  # where the unit is unknown, a gap of more than so many ttls or windows is a jump


class Pace(NamedTuple):
    """Of one partition."""

    latest: Tick
    suspect: Tick  # the time of its last event if that jumped, and otherwise the latest
    first: Tick
    n_events: int = 0
    strays: tuple[Tick, ...] = ()  # jumps that the next event did not bear out

    def after(self, times: NDArray[Any], limits: tuple[float, float, float]) -> tuple[Pace, NDArray[Any]]:
        """Also returns the latest time before each of these."""
        known = np.array([self.latest, self.suspect, self.first, *self.strays])
        kind = np.result_type(known, times)
        state, strays = known[:3].astype(kind), known[3:].astype(kind)
        before, strays = follow_pace(np.array(times, kind), state, self.n_events, strays, *limits)
        latest, suspect, first = state.tolist()
        return Pace(latest, suspect, first, self.n_events + len(times), tuple(strays.tolist())), before


def jump_limits(screen: Screen, kinds: Kinds, time: Tick) -> tuple[float, float, float]:
    """What ``follow_pace`` takes. Where time changes nothing in the graph or its windows, no gap is a jump."""
    rules = screen.rules
    spans = rules.ttl or rules.half_life, rules.window
    if not any(spans):
        return math.inf, math.inf, 0.0
    ttl, window = (float(screen.in_ticks(span, "span", kinds)) for span in spans)
    has_unit = rules.unit or any(span and span.has_unit for span in spans)
    is_real_time = has_unit or UNIX_SECONDS[0] < time < UNIX_SECONDS[1]
    weekend = float(screen.in_ticks(_LONG_WEEKEND, "gap", kinds)) if is_real_time else math.inf
    least = max(2 * window, min(ttl, weekend))
    return (
        least,
        max(least, weekend if is_real_time else _SPANS * max(ttl, window)),
        min(filter(None, (ttl, window, weekend))),
    )
