"""Features of pairs of nodes with no look-ahead: of one pair now, or of each row of a table of events."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.communities import feature_rows
from dyngraph.communities._feature_kernels import NAMES, describe_one
from dyngraph.communities._reason_kernels import QUERY
from dyngraph.communities._replay_kernels import PAIR, Replay, choose_rows, new_replay
from dyngraph.communities.describer import Describer
from dyngraph.communities.scale import Scale
from dyngraph.communities.stepper import Stepper
from dyngraph.communities.windows import Tick
from dyngraph.errors import InputError
from dyngraph.events import tables
from dyngraph.events.batch import Batch
from dyngraph.events.columns import ColumnSpec
from dyngraph.graph._turn_kernels import first_from
from dyngraph.graph.ids import NodeId
from dyngraph.jit import entry
from dyngraph.threads import LARGE_GRAPH

# Rows for each call of a kernel, so that Ctrl-C is heard. Updating a draft can take milliseconds.
_ROWS_PER_CALL, _ROWS_PER_CALL_WITH_DRAFTS = 1 << 13, 1 << 8


def _describer_of(tracker: Stepper) -> Describer:
    """From the first call on, the tracker's graph knows when its edges were seen."""
    if tracker._describer is None:
        tracker._keep_ages()
        tracker._describer = Describer(tracker._graph, tracker._cores, tracker._weigher)
    return tracker._describer


def features_of_pair(tracker: Stepper, u: NodeId, v: NodeId, tick: Tick) -> dict[str, Any]:
    """As the graph is now, with times counted up to the tick, which must not be before the clock."""
    with tracker._lock:
        describer, clock = _describer_of(tracker), tracker._clock
        tracker._flush(QUERY)
        now = clock.scale.bits_of(tick) if clock.scale else 0
        row = entry(describe_one)(describer.state_for(clock), tracker._find(u), tracker._find(v), now)
    return {name: kind(value) for name, kind, value in zip(NAMES, describer.types, row, strict=True)}


def features_of(tracker: Stepper, events: Any, pairs: Any, columns: ColumnSpec | None) -> pa.Table:
    """See ``Tracker.features``."""
    format = tracker._format(columns)
    event_batches = list(filter(len, tables.batches(events, format)))
    pair_batches = [] if pairs is None else _read_pairs(tracker, pairs, columns)
    with tracker._lock:
        tracker._shut()
        rows, textual, scale = _checked_rows(tracker, event_batches, pair_batches)
        types = _describer_of(tracker).types
        tracker._apply_all([])
        values = np.empty(len(NAMES) * len(rows.given))
        _replay_all(tracker, rows, values, textual, scale)
    given = rows.given
    table = {"u": given.u, "v": given.v} | ({"t": given.times.to_arrow()} if given.times else {})
    table["is_event"] = given.ops != PAIR
    for name, kind, column in zip(NAMES, types, values.reshape(len(NAMES), len(given)), strict=True):
        table[name] = column if kind is float else _as_integers(column)
    return pa.table(table)


def _as_integers(column: NDArray[np.float64]) -> NDArray[np.int64]:
    """In place, since the table would otherwise hold the memory of both."""
    integers = column.view(np.int64)
    integers[:] = column
    return integers


def _read_pairs(tracker: Stepper, pairs: Any, columns: ColumnSpec | None) -> list[Batch]:
    are_named = {"u", "v"} <= set(tables.as_columns(pairs) or ())
    try:
        return list(
            filter(len, tables.batches(pairs, replace(tracker._format(None if are_named else columns), weight=False)))
        )
    except InputError as error:
        raise InputError(f"among the pairs, {error.problem}", error.advice) from None


def _checked_rows(
    tracker: Stepper, events: list[Batch], pairs: list[Batch]
) -> tuple[feature_rows.Rows, bool | None, Scale | None]:
    """Also the kind of ids and the scale that they need. Nothing is changed."""
    queued = tracker._queued_batches()
    now = tracker._check(queued)[2]
    textual, scale, _ = tracker._check(queued + events)
    were_whole = scale is not None and not scale.floats
    if events and scale is None and any(batch.times for batch in pairs):
        raise InputError("the pairs have times, but the events have none", "give times to both, or to neither")
    try:
        for batch in pairs:
            textual = tracker._ids.check(batch.u, textual)
        scale = feature_rows.scale_with(pairs, tracker._clock.rules, scale)
    except InputError as error:
        raise InputError(f"among the pairs, {error.problem}", error.advice) from None
    rows = feature_rows.merged(events, pairs, scale, now, textual)
    if were_whole and scale and scale.floats:
        # Weights fade at whole times or at fractional ones, so a change of type would change the events' features.
        if tracker._weigher:
            raise InputError(
                "the pairs' times are floats, but this weighted tracker's are integers", "give both the same type"
            )
        for times in (batch.times for batch in events if batch.times):  # as floats, they must not lose digits
            tracker._clock.rules.admit(times, scale, now)
    return rows, textual, scale


def _replay_all(
    tracker: Stepper, rows: feature_rows.Rows, values: NDArray[np.float64], textual: bool | None, scale: Scale | None
) -> None:
    ordered, places, start, stop = rows.ordered, rows.places, 0, rows.n_reached
    if scale and tracker._clock.scale is None:
        # Only an event starts the clock. So, as in river, the first one and the pairs before it are described untimed.
        start = int((ordered.ops != PAIR).argmax()) + 1 if stop else len(ordered)
        untimed = replace(ordered[:start], times=None, ops=np.full(start, PAIR, np.int8))
        _replay(tracker if stop else _twin_of(tracker), untimed, places[:start], values, textual, None)
        if not stop:
            return
        tracker._apply_all([ordered[start - 1 : start]])
    if start < stop:
        _replay(tracker, ordered[start:stop], places[start:stop], values, textual, scale)
    if stop < len(ordered):
        _replay(_twin_of(tracker), ordered[stop:], places[stop:], values, textual, scale)


def _twin_of(tracker: Stepper) -> Stepper:
    """Pairs beyond the last event are described in a copy, since they must not move the tracker's clock."""
    snapshots, tracker._undelivered = tracker._undelivered, []
    try:
        return copy.deepcopy(tracker)
    finally:
        tracker._undelivered = snapshots


def _replay(
    tracker: Stepper,
    rows: Batch,
    places: NDArray[np.int64],
    values: NDArray[np.float64],
    textual: bool | None,
    scale: Scale | None,
) -> None:
    """Describe each row in its place among the values, and apply those that are events."""
    describer, clock, rule = _describer_of(tracker), tracker._clock, tracker._rule
    if scale and clock.scale and scale.floats == clock.scale.floats:
        scale = clock.scale  # a tracker takes any other object, even an equal one, for a change to fractional times
    tracker._flush(QUERY)
    ticks = tracker._begin(rows, textual, scale)
    size = _ROWS_PER_CALL_WITH_DRAFTS if rule.has_drafts else _ROWS_PER_CALL
    for first in range(0, len(rows), size):
        chunk, start, length = slice(first, first + size), 0, min(size, len(rows) - first)
        tracker._check_size(None)
        events = tracker._events_in(rows, ticks, chunk)
        replay = new_replay(describer.state_for(clock), events, places[chunk], values)
        while start < length:
            stop = length
            if scale and ticks is not None:
                while (tick := ticks.item(first + start)) >= clock.end:
                    if snapshot := tracker._close_window(tick, events, start, start):
                        tracker._undelivered.append(snapshot)
                if ticks.item(first + length - 1) >= clock.end:
                    stop = entry(first_from)(events, start, scale.bits_of(clock.end), scale.floats)
                clock.now = ticks.item(first + stop - 1)
            entry(choose_rows)(replay, start, stop)
            tracker._at_length(_run, tracker, replay)
            start = stop


def _run(tracker: Stepper, replay: Replay) -> None:
    """The tracker is told here, since after Ctrl-C this runs on in the background."""
    n_changes, n_edges = tracker._rule.replay(replay, tracker._ids.n_slots)
    tracker._n_changes = tracker._n_changes_updated = tracker._n_changes + n_changes
    tracker._is_eventful |= n_changes > 0
    tracker._is_large = n_edges > LARGE_GRAPH
