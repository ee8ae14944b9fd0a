"""Decide what becomes of each event, and how far the stream may go on. The decisions, not the inputs, are logged.

Each partition has a watermark: the latest time that it gave, less the lateness. An event below it is late, and takes
its place at the watermark, with its own time beside it. Events go to the tracker in (time, partition, offset) order,
once no partition can still bring an earlier one. So the outcome depends on what each partition holds, and not on how
their deliveries interleave.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.communities.windows import Tick
from dyngraph.events.messages import Cells
from dyngraph.events.parsed import Parsed
from dyngraph.events.verdicts import COMMENT
from dyngraph.live.ordering.entries import Entry, Progress, dead_letter
from dyngraph.live.ordering.overlap import BackfillOverlap
from dyngraph.live.ordering.pace import Pace, jump_limits
from dyngraph.live.ordering.screening import CAUSES, Kinds, Screen, shown

LAST_PARTITION = 2**31 - 1
_REPEATED = "repeated"


@dataclass(frozen=True)
class Watermarks:
    screen: Screen
    stamps: bool  # an event with no time takes the wall clock's, rather than that of the event before
    overlap: BackfillOverlap | None = None

    def admit(
        self,
        progress: Progress,
        cells: Cells,
        sources: NDArray[np.int32] | None,
        partitions: Collection[int],
        now: float,
        horizon: Tick | None = None,
    ) -> tuple[Entry, list[int]]:
        """``sources`` has each message's partition, if there are several. Also returns each dead letter's message.

        Removals up to the ``horizon`` are forgotten, so a late event from before that cannot be placed.
        """
        block, entry, refused = cells.block, Entry(progress), []
        if len(block):
            parsed, kinds = self.screen(cells, progress.kinds, progress.textual, now)
            if sources is not None and (len(sources) != len(block) or parsed.rows is not None):
                sources = sources[[cells.origin(parsed.row(at)) for at in range(len(parsed.ops))]]
            if parsed.verdicts.ok.any():
                format = replace(parsed.format, text_ids=None, ids_as_typed=False, width=None)
                progress = replace(progress, kinds=kinds, format=format.filled_from(progress.format))
                entry = self._order(progress, parsed, sources, now, horizon)
            for rows, cause, reason in parsed.verdicts.refusals:
                if cause not in (COMMENT, _REPEATED):
                    cause = cause if cause in CAUSES else "malformed"
                    refused += [(parsed.row(at), cause, str(reason(at))) for at in rows.tolist()]
        refused.sort()
        letters = [
            dead_letter(cause, why, block.place(row), block.row_text(row, cells.roles), now)
            for row, cause, why in refused
        ]
        entry = replace(entry, letters=letters, progress=entry.progress.counting(cause for _, cause, _ in refused))
        return _released(entry, partitions), [cells.origin(row) for row, *_ in refused]

    def _order(
        self, progress: Progress, parsed: Parsed, sources: NDArray[np.int32] | None, now: float, horizon: Tick | None
    ) -> Entry:
        assert progress.kinds is not None
        assert parsed.times is not None
        kinds, ticks, verdicts = progress.kinds, parsed.times.ticks, parsed.verdicts
        if parsed.is_untimed is not None:
            ticks = self._stamped(progress, kinds, ticks, parsed.is_untimed, verdicts.ok, now)
        if parsed.ends is not None and parsed.ends.type != pa.int64():
            ticks = ticks.astype(np.float64)
        columns: dict[str, Any] = {"u": parsed.u, "v": parsed.v, "t": ticks, "op": parsed.ops}
        if self.overlap is not None:
            is_repeat = self.overlap.repeats(pa.table(columns)) & verdicts.ok
            verdicts.refuse(is_repeat, str, _REPEATED)
            progress = progress.counting(repeated=int(is_repeat.sum()))
        progress, marks = self._advanced(progress, kinds, ticks, parsed, sources)
        is_late, missed = np.zeros(1, bool) if marks is ticks else (ticks < marks) & verdicts.ok, []
        if is_late.any():
            is_past = is_late & self._refuse_past(parsed, kinds, ticks, marks, horizon)
            missed = list(zip(ticks[is_past].tolist(), marks[is_past].tolist(), strict=True))
            is_late &= ~is_past
        if is_late.any():
            arrivals = np.where(is_late, marks, ticks)
            columns |= {"t": arrivals, "seen": pa.array(ticks.astype(arrivals.dtype), mask=~is_late)}
        columns |= {} if parsed.ends is None else {"end": parsed.ends}
        columns |= {} if parsed.weights is None else {"weight": parsed.weights}
        events = pa.table(columns | ({} if sources is None else {"partition": sources}))
        events = events if verdicts.ok.all() else events.filter(verdicts.ok)
        progress = progress.counting(events=len(events), out_of_order=int(is_late.sum()))
        return Entry(progress, events if len(events) else None, missed=missed)

    def _advanced(
        self, progress: Progress, kinds: Kinds, ticks: NDArray[Any], parsed: Parsed, sources: NDArray[np.int32] | None
    ) -> tuple[Progress, NDArray[Any]]:
        """Move each partition's watermark on. Also returns where it stood when each event came."""
        ok, lateness = parsed.verdicts.ok, self.screen.in_ticks(self.screen.lateness, "lateness", kinds)
        watermarks, paces, marks = dict(progress.watermarks), dict(progress.paces), ticks
        latest, newest = progress.latest, progress.newest
        present = np.flatnonzero([ok.any()] if sources is None else np.bincount(sources[ok]))
        for partition in present.tolist():
            mine = ok if sources is None else ok & (sources == partition)
            times, mark = ticks if mine.all() else ticks[mine], progress.watermark(partition)
            limits = jump_limits(self.screen, kinds, times[0].item())
            if self.stamps and parsed.is_untimed is not None:  # the wall clock needs no witness
                limits = math.inf, math.inf, 0.0
            pace = paces.get(partition) or _first_pace(times, latest)
            if mark + lateness > pace.latest:
                pace = pace._replace(latest=mark + lateness, suspect=max(pace.suspect, mark + lateness))
            paces[partition], before = pace.after(times, limits)
            if (times < before).any() or times.min() < mark:
                own = np.maximum(before - lateness, mark) if mark > -math.inf else before - lateness
                marks = marks.astype(np.result_type(marks, own))
                marks[mine] = own
            watermarks[partition] = max(mark, paces[partition].latest - lateness)
            latest, newest = _greater(latest, paces[partition].latest), _greater(newest, times.max().item())
        return replace(progress, watermarks=watermarks, paces=paces, latest=latest, newest=newest), marks

    def _refuse_past(
        self, parsed: Parsed, kinds: Kinds, ticks: NDArray[Any], marks: NDArray[Any], horizon: Tick | None
    ) -> NDArray[np.bool_]:
        """Set aside the late events that can no longer matter, and return which they are."""
        ttl, is_late = self.screen.in_ticks(self.screen.rules.ttl, "ttl", kinds), ticks < marks
        has_expired = (ticks + ttl <= marks if ticks.dtype == np.float64 else marks - ticks >= ttl) & bool(ttl)
        if parsed.ends is not None:
            has_expired = np.where(parsed.ends.is_valid(), parsed.ends.fill_null(0).to_numpy() <= marks, has_expired)
        is_unknown = (ticks <= horizon) & (parsed.ops > 0) if horizon is not None else False

        def reason(row: int) -> str:
            why = "its edge would have died by now" if has_expired[row] else "removals that old are forgotten"
            time, mark = (shown(column[row].item(), kinds) for column in (ticks, marks))
            return f"the time {time} is so far before the stream's, {mark}, that {why}"

        parsed.verdicts.refuse(is_past := is_late & (has_expired | is_unknown), reason, "late")
        return is_past

    def _stamped(
        self,
        progress: Progress,
        kinds: Kinds,
        ticks: NDArray[Any],
        is_untimed: NDArray[np.bool_],
        ok: NDArray[np.bool_],
        now: float,
    ) -> NDArray[Any]:
        stamp = self.screen.wall_tick(now, kinds) if self.stamps else 0
        stamp = max(stamp, *(tick for tick in (stamp, progress.latest, progress.floor) if tick is not None))
        before = np.maximum.accumulate(np.where(ok & ~is_untimed, ticks, stamp))
        return np.where(is_untimed, np.maximum(before, stamp), ticks)


def _greater(known: Tick | None, other: Tick) -> Tick:
    return other if known is None else max(known, other)


def _first_pace(times: NDArray[Any], latest: Tick | None) -> Pace:
    """A partition's first event may be the stray one, so it is judged by the second, and by the other partitions."""
    start = times[:2].min().item() if latest is None else min(times[:2].min().item(), latest)
    return Pace(start, start, times[:2].min().item())


def _released(entry: Entry, partitions: Collection[int], quiet: Collection[int] = ()) -> Entry:
    progress = entry.progress
    bounds = ((progress.watermark(at), LAST_PARTITION if at in quiet else at) for at in partitions)
    bound = min(bounds, default=(-math.inf, 0))
    return entry if bound[0] == -math.inf else replace(entry, progress=replace(progress, floor=bound[0]), release=bound)


def stop_waiting(progress: Progress, partitions: Collection[int], quiet: Collection[int], until: Tick) -> Entry:
    """Give up on events before ``until`` from the ``quiet`` partitions."""
    watermarks = progress.watermarks | {at: max(progress.watermark(at), until) for at in quiet}
    return _released(Entry(replace(progress, watermarks=watermarks)), partitions, quiet)
