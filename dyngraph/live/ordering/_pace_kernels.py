"""How far a partition has really come, if a time far ahead counts only once the next event bears it out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.jit import threaded

LATEST, SUSPECT, FIRST = range(3)  # in a state; the suspect is the latest itself when there is none
_MOST_STRAYS = 32
BUSY_EVENTS, BUSY_GAPS = 100, 1000.0  # after so many events, a gap of so many times their mean one is also a jump


@threaded
def follow_pace(
    times: NDArray[Any], state: NDArray[Any], count: int, strays: NDArray[Any], least: float, most: float, near: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Update the state. Returns the latest time before each event, and the strays, sorted, that are still ahead.

    A gap is a jump if it is over ``most``, and never if it is under ``least``. A stray counts once it is ``near``.
    """
    before, latest, suspect = np.empty_like(times), state[LATEST], state[SUSPECT]
    for at in range(len(times)):
        time, before[at] = times[at], latest
        limit = most
        if time - latest > least and count + at >= BUSY_EVENTS:
            limit = max(least, min(most, BUSY_GAPS * float(latest - state[FIRST]) / (count + at)))
        if time - latest <= limit:
            if suspect > latest:
                strays = _with(strays, suspect)
            latest = suspect = max(latest, time)
        elif suspect == latest:
            suspect = time
        else:
            latest, suspect = min(suspect, time), max(suspect, time)
            latest = suspect if suspect - latest <= limit else latest
        while len(strays) and strays[0] - latest <= near:
            suspect = max(suspect, strays[0])
            latest, strays = max(latest, strays[0]), strays[1:]
    state[LATEST], state[SUSPECT] = latest, suspect
    return before, strays


@threaded
def _with(strays: NDArray[Any], stray: Any) -> NDArray[Any]:
    """Only the nearest are kept. The others are applied all the same, once the clock passes them."""
    more, at = np.empty(len(strays) + 1, strays.dtype), len(strays)
    for place in range(len(strays) - 1, -1, -1):
        at -= int(strays[place] > stray)
        more[place + int(strays[place] > stray)] = strays[place]
    more[at] = stray
    return more[:_MOST_STRAYS]
