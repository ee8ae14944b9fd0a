"""Second-order walks by rejection, which needs no table for pairs of edges.

Each walk draws from its own stream of random numbers, so no walk depends on which others were made, or where.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.jit import Floats, Int32s, Int64s, hot, threaded, tiny

END = -1  # fills the rest of an isolated node's walk
_MAX_REJECTIONS = 32  # then every neighbour is weighed, so that extreme p and q cannot stall a walk


@tiny
def _mix(stream: Any) -> Any:
    bits = np.uint64(stream)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@tiny
def stream_of(seed: int, number: int) -> Any:
    return np.int64(_mix(np.int64(_mix(seed)) ^ number))


@tiny
def draw(stream: int) -> tuple[Any, float]:
    """SplitMix64: the stream's next state, and a number in [0, 1)."""
    after = np.int64(np.uint64(stream) + np.uint64(0x9E3779B97F4A7C15))
    return after, np.int64(_mix(after) >> np.uint64(11)) * 2.0**-53


@tiny
def lower_bound(values: NDArray[Any], start: int, stop: int, value: Any) -> int:
    """The first place with at least ``value``, or else the last place. The range is not empty."""
    count = stop - start
    while count > 1:
        half = count >> 1
        start += half if values[start + half - 1] < value else 0
        count -= half
    return start


@tiny
def _weight(cumulative: Floats, start: int, at: int) -> float:
    return 1.0 if len(cumulative) == 0 else cumulative[at] - (cumulative[at - 1] if at > start else 0.0)


@tiny
def _bias(starts: Int64s, neighbours: Int32s, previous: int, candidate: int, back: float, away: float) -> float:
    if candidate == previous:
        return back
    is_near = neighbours[lower_bound(neighbours, starts[previous], starts[previous + 1], candidate)] == candidate
    return 1.0 if is_near else away


@hot
def _weigh_all(
    starts: Int64s,
    neighbours: Int32s,
    cumulative: Floats,
    previous: int,
    node: int,
    back: float,
    away: float,
    stream: Any,
) -> tuple[Any, int]:
    chosen, mass = starts[node], 0.0
    for at in range(starts[node], starts[node + 1]):
        share = _weight(cumulative, starts[node], at) * _bias(starts, neighbours, previous, neighbours[at], back, away)
        mass += share
        stream, chance = draw(stream)
        chosen = at if chance * mass < share else chosen
    return stream, chosen


@hot
def _walk(
    starts: Int64s, neighbours: Int32s, cumulative: Floats, back: float, away: float, stream: Any, walk: Int32s
) -> None:
    ceiling, floor = max(1.0, away), min(1.0, away)
    previous, last_weight = END, 0.0
    for step in range(1, len(walk)):
        node = walk[step - 1]
        start, stop = starts[node], starts[node + 1]
        mass = cumulative[stop - 1] if len(cumulative) else float(stop - start)
        # What the way back has above the ceiling is drawn apart, or a small p would get most draws rejected.
        excess = max(back - ceiling, 0.0) * last_weight / ceiling
        for _ in range(_MAX_REJECTIONS):
            stream, chance = draw(stream)
            spot = chance * (mass + excess)
            if excess and spot >= mass:
                at = END
                break
            at = lower_bound(cumulative, start, stop, spot) if len(cumulative) else min(start + int(spot), stop - 1)
            if previous == END or (back == 1 and away == 1):
                break
            stream, chance = draw(stream)
            if chance * ceiling < floor and neighbours[at] != previous:
                break
            if chance * ceiling < _bias(starts, neighbours, previous, neighbours[at], back, away):
                break
        else:
            stream, at = _weigh_all(starts, neighbours, cumulative, previous, node, back, away, stream)
        walk[step] = previous if at == END else neighbours[at]
        previous, last_weight = node, last_weight if at == END else _weight(cumulative, start, at)


@threaded
def make_walks(
    starts: Int64s,
    neighbours: Int32s,
    cumulative: Floats,
    p: float,
    q: float,
    seed: int,
    first: int,
    origins: Int32s,
    length: int,
) -> Int32s:
    """Walks number ``first`` and on, a row each. ``cumulative`` has running weights within each node, or is empty."""
    walks = np.full((len(origins), length), END, np.int32)
    for i in range(len(origins)):
        walks[i, 0] = origins[i]
        if starts[origins[i] + 1] > starts[origins[i]]:
            _walk(starts, neighbours, cumulative, 1 / p, 1 / q, stream_of(seed, first + i), walks[i])
    return walks


@threaded
def running_sums(starts: Int64s, weights: Floats) -> Floats:
    sums = weights.copy()
    for node in range(len(starts) - 1):
        for at in range(starts[node] + 1, starts[node + 1]):
            sums[at] += sums[at - 1]
    return sums
