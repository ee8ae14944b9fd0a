"""Keep from a tracker whatever it would refuse. Each row is judged alone, so batching changes no verdict."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dyngraph.communities.time_rules import TimeRules
from dyngraph.communities.windows import Tick
from dyngraph.errors import InputError, option
from dyngraph.events.batch import Batch, Times
from dyngraph.events.durations import Duration
from dyngraph.events.id_cells import TEXT, integers_in, refuse_missing
from dyngraph.events.messages import Cells
from dyngraph.events.parse import parse
from dyngraph.events.parsed import Parsed
from dyngraph.events.time_cells import EXACT_IN_FLOAT, ISO, NUMBERS
from dyngraph.events.verdicts import Verdicts
from dyngraph.events.zones import Offsets

MAX_ID_BYTES = 1024
CAUSES = ("malformed", "late", "future", "lost")
_LARGEST_TICK = 2**62  # so that no difference of two overflows


class Kinds(NamedTuple):
    """What a stream's events have settled for all its sources. "whole" times are too large for a float to hold."""

    textual: bool
    times: Literal["numbers", "whole", "dates"]
    zone: str = "UTC"

    def times_of(self, ticks: np.ndarray) -> Times:
        return Times(ticks, True, self.zone) if self.times == "dates" else Times(ticks)


@dataclass(frozen=True)
class Screen:
    rules: TimeRules
    lateness: Duration | None
    max_future: Duration | None
    needs_times: bool

    def __post_init__(self) -> None:
        """A stream has few kinds, and working these out for each small batch would take longer than the batch."""
        for name in ("in_ticks", "_limit", "_has_floats"):
            object.__setattr__(self, name, functools.cache(getattr(self, name)))

    def in_ticks(self, duration: Duration | None, name: str, kinds: Kinds) -> Tick:
        length = duration.in_ticks(name, kinds.times == "dates", self.rules.unit) if duration else 0
        return math.ceil(length) if length == int(length) or kinds.times != "numbers" else float(length)

    def wall_tick(self, seconds: float, kinds: Kinds) -> Tick:
        """A time of the wall clock as the stream counts it; fractional only if windows or the ttl are."""
        tick = seconds * 1e9 if kinds.times == "dates" else seconds / float(self.rules.unit or 1)
        return tick if self._has_floats(kinds) else math.floor(tick)

    def _has_floats(self, kinds: Kinds) -> bool:
        return self.rules.scale_for(self._example(kinds)).floats

    def _example(self, kinds: Kinds) -> Times:
        return kinds.times_of(np.array([EXACT_IN_FLOAT + 1 if kinds.times == "whole" else 0]))

    def _limit(self, kinds: Kinds) -> Tick:
        """Raises if the settings do not suit such times at all."""
        self.in_ticks(self.lateness, "lateness", kinds)
        if kinds.times == "numbers":  # any of which may be the first fractional one
            return min(self.rules.scale_for(Times(np.zeros(1))).limit, EXACT_IN_FLOAT)
        return min(self.rules.admit(self._example(kinds), None, -math.inf).limit, _LARGEST_TICK)

    def __call__(self, cells: Cells, kinds: Kinds | None, textual: bool | None, now: float) -> tuple[Parsed, Kinds]:
        """With no ``kinds`` yet, they are those of the first row that stands. Ids become text once one must be."""
        block, roles, format = cells.block, cells.roles, cells.format
        textual = textual or (kinds.textual if kinds else textual)
        format = format if textual is None else replace(format, text_ids=textual or format.text_ids)
        if kinds is None:
            parsed = parse(block, roles, format)
            self._judge(parsed, kinds := _kinds_of(parsed, 0), now)
            if not parsed.verdicts.ok.any():
                return parsed, kinds
            kinds, format = (
                _kinds_of(parsed, int(parsed.verdicts.ok.argmax())),
                replace(format, readings=parsed.format.readings),
            )
        format = replace(format, readings=format.readings or ((ISO,) if kinds.times == "dates" else NUMBERS))
        self._judge(parsed := parse(block, roles, format), kinds, now)
        if textual is False and parsed.u.type == TEXT and parsed.verdicts.refusals:
            kept = parsed.batch()
            if not (integers_in(kept.u).null_count or integers_in(kept.v).null_count):  # no row that stands needs text
                return replace(parsed, u=integers_in(parsed.u), v=integers_in(parsed.v)), kinds
        return parsed, kinds._replace(textual=parsed.u.type == TEXT)

    def _judge(self, parsed: Parsed, kinds: Kinds, now: float) -> None:
        verdicts, n_rows = parsed.verdicts, len(parsed.ops)
        for ids in (parsed.u, parsed.v) if parsed.u.type != pa.int64() else ():
            _judge_text(ids, verdicts)
        if doubt := parsed.doubt:
            verdicts.refuse(True, lambda _: doubt[1])
        if parsed.times is None:
            parsed.times, parsed.is_untimed = kinds.times_of(np.zeros(n_rows, np.int64)), np.ones(n_rows, bool)
        if parsed.ends is not None:
            is_far = pc.greater_equal(
                parsed.ends.cast(pa.float64(), safe=False),
                float(EXACT_IN_FLOAT) if kinds.times == "numbers" else 2.0**63,
            )
            verdicts.refuse(is_far, lambda _: "the end is too far from 0; leave it out for none")
            if kinds.times != "numbers" and parsed.ends.type != pa.int64():  # a float could not hold such times
                parsed.ends = pc.if_else(is_far, None, pc.ceil(parsed.ends)).cast(pa.int64())
        if parsed.is_untimed is not None and self.needs_times:
            verdicts.refuse(parsed.is_untimed, lambda _: "the time is missing, which a ttl or a window needs")
        try:
            self.rules.check_suits(Batch(parsed.u, parsed.v, parsed.times, parsed.ops))
            self._judge_times(parsed.times, kinds, now, verdicts)
        except InputError as error:
            verdicts.refuse(True, lambda _, problem=str(error): problem)  # type: ignore[misc]

    def _judge_times(self, times: Times, kinds: Kinds, now: float, verdicts: Verdicts) -> None:
        ticks, limit = times.ticks, self._limit(kinds)
        if times.dates != (kinds.times == "dates") or (kinds.times == "whole" and ticks.dtype == np.float64):
            like = {"numbers": "numbers", "whole": "whole numbers", "dates": "dates"}[kinds.times]
            raise InputError(f"the time is not like this stream's others, which are {like}")
        hint = "" if times.dates else f"; for times in ms, use {option('time_unit', 'ms')}"
        if self.max_future is not None:
            most = self.max_future
            horizon = self.wall_tick(now, kinds) + self.in_ticks(self.max_future, "max-future", kinds)
            verdicts.refuse(
                ticks > horizon,
                lambda row: (
                    f"the time {shown(ticks[row], kinds)} is more than {most.plain} ahead of the wall clock{hint}"
                ),
                "future",
            )
        too_far = (ticks >= limit) | (ticks <= -limit)
        verdicts.refuse(too_far, lambda row: f"the time {shown(ticks[row], kinds)} is too far from 0{hint}")


def shown(tick: Tick, kinds: Kinds) -> str:
    return kinds.times_of(np.array([tick])).to_arrow().cast(pa.string())[0].as_py()


def _kinds_of(parsed: Parsed, row: int) -> Kinds:
    textual, times = parsed.u.type != pa.int64(), parsed.times
    if times is None or not times.dates:
        is_whole = times is not None and times.ticks.dtype == np.int64 and abs(int(times.ticks[row])) >= EXACT_IN_FLOAT
        return Kinds(textual, "whole" if is_whole else "numbers")
    offsets = None if parsed.offsets is None or parsed.format.timezone else parsed.offsets[row : row + 1]
    return Kinds(textual, "dates", Offsets().add(times.ticks[row : row + 1], offsets).zone() or times.zone or "UTC")


def _judge_text(ids: pa.Array, verdicts: Verdicts) -> None:
    lengths = pc.binary_length(ids).fill_null(0).to_numpy()
    refuse_missing(lengths == 0, verdicts)
    verdicts.refuse(lengths > MAX_ID_BYTES, lambda _: f"a node id is over the limit of {MAX_ID_BYTES} bytes")
    if not np.frombuffer(ids.buffers()[2] or b"", np.uint8).all():  # the tables would no longer pass for text
        verdicts.refuse(pc.match_substring(ids, "\0"), lambda _: "a node id holds a NUL character")
