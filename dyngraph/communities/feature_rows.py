"""Put events, and the pairs that are only to be described, in the one order in which a tracker meets them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.communities._replay_kernels import PAIR
from dyngraph.communities.scale import Scale
from dyngraph.communities.time_rules import TimeRules
from dyngraph.communities.windows import Tick
from dyngraph.errors import InputError
from dyngraph.events.batch import Batch, Times


@dataclass(frozen=True)
class Rows:
    """``given`` has the events and then the pairs, as the result will. ``ordered`` has the same rows by time."""

    given: Batch
    ordered: Batch
    places: NDArray[np.int64]  # for each ordered row, where it stands among the given
    n_reached: int  # the ordered rows from this one on are pairs beyond the last event


def scale_with(pairs: list[Batch], rules: TimeRules, scale: Scale | None) -> Scale | None:
    """The scale that also suits the times of these pairs, which may be in any order."""
    for times in (batch.times for batch in pairs if batch.times):
        # Local times can change their order when they become instants, so only one is admitted at a time.
        for tick in (times.ticks.min(), times.ticks.max()):
            scale = rules.admit(replace(times, ticks=np.array([tick])), scale, -np.inf)
    return scale


def merged(events: list[Batch], pairs: list[Batch], scale: Scale | None, now: Tick, textual: bool | None) -> Rows:
    """Of checked batches, none of them empty. ``now`` is the clock before them; minus infinity until it starts."""
    n_events, n_pairs = sum(map(len, events)), sum(map(len, pairs))
    event_ticks = _event_ticks(events, scale, now)
    pair_ticks, next_events = _pair_ticks(pairs, event_ticks, scale, now)
    ticks, batches, kind = (
        np.concatenate([event_ticks, pair_ticks]),
        events + pairs,
        pa.large_string() if textual else pa.int64(),
    )
    u, v = (pa.concat_arrays([getattr(batch, end) for batch in batches] or [pa.array([], kind)]) for end in "uv")
    ops = np.concatenate([*(batch.ops for batch in events), np.full(n_pairs, PAIR, np.int8)])
    weights = None
    if any(batch.weights is not None for batch in events):
        weights = np.concatenate([np.ones(len(batch)) if batch.weights is None else batch.weights for batch in batches])
    times = Times(ticks, scale.dates, scale.zone if scale.dates else None) if scale else None
    given = Batch(u, v, times, ops, weights=weights)
    if not n_pairs:
        return Rows(given, given, np.arange(n_events), n_events)

    by_time = np.argsort(pair_ticks, kind="stable")
    places = np.insert(np.arange(n_events), next_events[by_time], n_events + by_time)
    weights = None if weights is None else weights[places]
    ordered = Batch(
        u.take(places), v.take(places), times and replace(times, ticks=ticks[places]), ops[places], weights=weights
    )
    return Rows(given, ordered, places, n_events + int(np.count_nonzero(next_events < n_events)))


def _no_ticks(scale: Scale | None) -> NDArray[Any]:
    return np.zeros(0, np.float64 if scale and scale.floats else np.int64)


def _event_ticks(events: list[Batch], scale: Scale | None, now: Tick) -> NDArray[Any]:
    """An event with no time is at the clock's or, before that starts, at the first time given."""
    parts = [scale.ticks(batch.times) if scale and batch.times else None for batch in events]
    if now == -np.inf:
        now = next((ticks[0] for ticks in parts if ticks is not None), 0)
    filled = [_no_ticks(scale)]
    for batch, ticks in zip(events, parts, strict=True):
        filled.append(np.full(len(batch), now, filled[0].dtype) if ticks is None else ticks)
        now = filled[-1][-1]
    return np.concatenate(filled)


def _pair_ticks(
    pairs: list[Batch], event_ticks: NDArray[Any], scale: Scale | None, now: Tick
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Each pair's time, and the first event that it does not see."""
    n_events, n_pairs = len(event_ticks), sum(map(len, pairs))
    timed = [scale.ticks(batch.times) for batch in pairs if scale and batch.times]
    if 0 < len(timed) < len(pairs):
        raise InputError("some of the pairs have times and some do not; give times to all of them, or to none")
    ticks = np.concatenate([_no_ticks(scale), *timed])
    if n_events and n_pairs % n_events == 0:
        own_events = np.repeat(np.arange(n_events), n_pairs // n_events)
        if not timed or np.array_equal(ticks, event_ticks[own_events]):
            return event_ticks[own_events], own_events
    if n_events and not timed:
        raise InputError(
            f"{n_pairs:,} pairs with no times cannot be shared evenly among {n_events:,} events",
            "give each event the same number of pairs, or give the pairs times (column 't')",
        )
    if not timed:
        ticks = np.full(n_pairs, now if scale else 0, ticks.dtype)
    elif scale and ticks.min().item() < now:
        row = int(ticks.argmin())
        raise InputError(
            f"pair {row} is at {scale.time(ticks[row].item())}, earlier than the clock, {scale.time(now)}, so it would "
            "see its own future",
            "give it in the same call as the events that follow it",
        )
    return ticks, event_ticks.searchsorted(ticks)
