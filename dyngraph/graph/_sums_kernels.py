"""Sums of weights that stay exact as interactions are added and expire.

Subtracting floats would leave rounding errors behind, and a large weight would wipe out the small ones beside it. So a
sum is held in two floats, with a bound on what even those have lost. If that could come to show, the sum is made again
from its interactions, which each pair lists in the order in which they expire.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from dyngraph.graph._deadline_kernels import is_before
from dyngraph.jit import Struct, array_of, hot, kernel, record, stretched, tiny

SUM = record(
    weight=np.float64,  # the float nearest to the sum
    rest=np.float64,  # the sum less that
    lost=np.float64,  # a bound on the error of the two together
    first=np.int32,  # of its interactions, or 0
    last=np.int32,
)
INTERACTION = record(due=np.int64, weight=np.float64, previous=np.int32, next=np.int32)
_MOST_LOST = 2.0**-75  # as a share of the sum, which is then still exact to 22 bits beyond a float's last


class Sums(Struct):
    by_pair: Annotated[NDArray[Any], array_of(SUM)]
    interactions: Annotated[NDArray[Any], array_of(INTERACTION)]  # from 1
    n_interactions: int  # including the unused ones
    unused: int  # the first of a chain, or 0


@kernel
def new_sums() -> Sums:
    sums = Sums()
    sums.by_pair, sums.interactions, sums.n_interactions = np.zeros(0, SUM), np.zeros(1, INTERACTION), 1
    return sums


@kernel
def _enlarge(sums: Sums) -> None:
    if sums.n_interactions >= 1 << 30:
        raise MemoryError("a weighted graph holds at most 2**30 interactions; shorten the ttl, or use a half-life")
    sums.interactions = stretched(sums.interactions, 1024)


@tiny
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """Knuth's: the rounded sum, and exactly what the rounding left out."""
    total = a + b
    of_b = total - a
    return total, (a - (total - of_b)) + (b - of_b)


@tiny
def add_to_sum(sums: Sums, pair: int, weight: float) -> None:
    total = sums.by_pair[pair]
    high, low = _two_sum(total.weight, weight)
    low, lost = _two_sum(low, total.rest)
    total.weight, total.rest = _two_sum(high, low)
    total.lost += abs(lost)


@hot
def list_interaction(sums: Sums, pair: int, due: int, weight: float, float_time: bool) -> None:
    """Note when a part of a pair's sum expires."""
    total, previous = sums.by_pair[pair], int(sums.by_pair[pair].last)
    while previous and is_before(due, sums.interactions[previous].due, float_time):
        previous = int(sums.interactions[previous].previous)
    at = sums.unused or sums.n_interactions
    if sums.unused:
        sums.unused = sums.interactions[at].next
    else:
        if at == len(sums.interactions):
            _enlarge(sums)
        sums.n_interactions += 1
    listed = sums.interactions
    following = listed[previous].next if previous else total.first
    listed[at].due, listed[at].weight, listed[at].previous, listed[at].next = due, weight, previous, following
    listed[previous].next = listed[following].previous = at  # place 0 takes the writes that have no neighbour
    total.first, total.last = total.first if previous else at, total.last if following else at


@hot
def expire_until(sums: Sums, pair: int, now: int, float_time: bool) -> None:
    total, listed = sums.by_pair[pair], sums.interactions
    while total.first and not is_before(now, listed[total.first].due, float_time):
        at = total.first
        add_to_sum(sums, pair, -listed[at].weight)
        total.first, listed[at].next, sums.unused = listed[at].next, sums.unused, at
        listed[total.first].previous = 0
    total.last *= total.first != 0
    if total.lost > _MOST_LOST * total.weight:
        at, total.weight, total.rest, total.lost = total.first, 0.0, 0.0, 0.0
        while at:
            add_to_sum(sums, pair, listed[at].weight)
            at = listed[at].next


@hot
def clear_sum(sums: Sums, pair: int) -> None:
    total = sums.by_pair[pair]
    if total.first:
        sums.interactions[total.last].next, sums.unused = sums.unused, total.first
    total.weight, total.rest, total.lost, total.first, total.last = 0.0, 0.0, 0.0, 0, 0
