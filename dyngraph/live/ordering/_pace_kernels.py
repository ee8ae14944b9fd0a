"""A partition's latest time, guarded against single events that are dated far ahead.

A time that jumps ahead is a *suspect*, and becomes the latest only if the next event jumps too. If the next does not,
the suspect is a *stray*, and counts only once the stream has come near it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.jit import threaded

# Places in a state array. With no suspect, SUSPECT holds the same time as LATEST.
LATEST, SUSPECT, FIRST = range(3)
_MOST_STRAYS = 32
# Once a partition has had BUSY_EVENTS events, a gap of BUSY_GAPS times their mean gap is also a jump.
BUSY_EVENTS, BUSY_GAPS = 100, 1000.0


@threaded
def follow_pace(
    times: NDArray[Any], state: NDArray[Any], count: int, strays: NDArray[Any], least: float, most: float, near: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Update the state. Returns the latest time before each event, and the strays, sorted, that are still ahead.

    A gap is a jump if it is over ``most``, and never if it is under ``least``. A stray counts once it is ``near``.
    """
    before, latest, suspect = np.empty_like(times), state[LATEST], state[SUSPECT]
    # The strays change in place, the nearest last. Rebinding an array would count references for every event.
    ahead, n_ahead = np.empty(_MOST_STRAYS, strays.dtype), len(strays)
    for at in range(n_ahead):
        ahead[at] = strays[n_ahead - 1 - at]
    for at in range(len(times)):
        time, before[at] = times[at], latest
        limit = most
        if time - latest > least and count + at >= BUSY_EVENTS:
            limit = max(least, min(most, BUSY_GAPS * float(latest - state[FIRST]) / (count + at)))
        if time - latest <= limit:
            if suspect > latest:
                n_ahead = _insert(ahead, n_ahead, suspect)
            latest = suspect = max(latest, time)
        elif suspect == latest:
            suspect = time
        else:
            latest, suspect = min(suspect, time), max(suspect, time)
            latest = suspect if suspect - latest <= limit else latest
        while n_ahead and ahead[n_ahead - 1] - latest <= near:
            n_ahead -= 1
            suspect, latest = max(suspect, ahead[n_ahead]), max(latest, ahead[n_ahead])
    state[LATEST], state[SUSPECT] = latest, suspect
    return before, ahead[:n_ahead][::-1]


@threaded
def _insert(ahead: NDArray[Any], n_ahead: int, stray: Any) -> int:
    """Returns how many there are now. The furthest makes room, and is applied all the same once the clock passes it."""
    if n_ahead == len(ahead):
        if stray >= ahead[0]:
            return n_ahead
        n_ahead -= 1
        for place in range(n_ahead):
            ahead[place] = ahead[place + 1]
    place = n_ahead
    while place and ahead[place - 1] < stray:
        ahead[place] = ahead[place - 1]
        place -= 1
    ahead[place] = stray
    return n_ahead + 1
