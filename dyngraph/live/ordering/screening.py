"""Cells to events that a tracker is sure to take. Each row is judged alone, so batching changes no verdict."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.communities.clock import EXACT_IN_FLOAT, Tick, TimeRules
from dyngraph.errors import InputError
from dyngraph.events.batch import ADD, Times, spelled_ops
from dyngraph.events.cells import exact_integers, is_text
from dyngraph.events.durations import Duration
from dyngraph.io.dates import to_dates
from dyngraph.live.decoding import Cells

MAX_ID_BYTES = 1024
CAUSES = ("malformed", "late", "future", "lost")
_LARGEST_TICK = 2**62  # so that no difference of two overflows
_PLAIN_INTEGER = r"^(0|-?[1-9]\d{0,18})$"
_PLAIN_NUMBER = r"^[-+]?(\d+(\.\d*|,(\d{1,2}|\d{4,}))?|\.\d+)([eE][-+]?\d+)?$"  # 1,000 could be either


class Kinds(NamedTuple):
    """What a stream's first event settles. "whole" times are too large for a float to hold."""

    textual: bool
    times: Literal["numbers", "whole", "dates"]


class Verdicts:
    """Which rows stand so far, and the first thing found wrong with each of the others."""

    def __init__(self, n_rows: int) -> None:
        self.ok = np.ones(n_rows, bool)
        self._refusals: list[tuple[NDArray[np.int64], str, Callable[[int], str]]] = []

    def refuse(self, rows: Any, reason: Callable[[int], str], cause: str = "malformed") -> None:
        rows = rows.fill_null(True).to_numpy(zero_copy_only=False) if isinstance(rows, pa.Array) else rows
        if np.any(rows):
            self._refusals.append((np.flatnonzero(rows & self.ok), cause, reason))
            self.ok &= np.logical_not(rows)

    def reasons(self) -> list[tuple[int, str, str]]:
        return [(row, cause, reason(row)) for rows, cause, reason in self._refusals for row in rows.tolist()]


class Screened(NamedTuple):
    kinds: Kinds
    u: pa.Array
    v: pa.Array
    ticks: NDArray[Any]
    is_untimed: NDArray[np.bool_] | None
    ops: NDArray[np.int8]
    verdicts: Verdicts


def _shown(column: pa.Array, row: int) -> str:
    return f"{column[row : row + 1].cast(pa.large_string())[0].as_py()!r:.60}"


def _integers(column: pa.Array) -> pa.Array:
    """With nulls for the cells that would not be written back as they are."""
    if column.type == pa.int64():
        return column
    if pa.types.is_integer(column.type) and column.type != pa.uint64():
        return column.cast(pa.int64())
    text = column.cast(pa.large_string())
    if not text.null_count and (integers := exact_integers(text)) is not None:
        return integers
    numbers = pc.if_else(pc.match_substring_regex(text, _PLAIN_INTEGER), text, None).cast(pa.decimal128(20))
    fits = pc.less(pc.abs(numbers), pa.scalar(2**63, pa.uint64()))
    return pc.if_else(fits, numbers, None).cast(pa.int64())


def _ids(column: pa.Array, textual: bool, verdicts: Verdicts) -> pa.Array:
    if column.null_count:
        verdicts.refuse(column.is_null(), lambda _: "a node id is missing")
    if textual:
        ids = column.cast(pa.large_string())
        lengths = pc.binary_length(ids).fill_null(0).to_numpy()
        verdicts.refuse(lengths == 0, lambda _: "a node id is missing")
        verdicts.refuse(lengths > MAX_ID_BYTES, lambda _: f"a node id is over the limit of {MAX_ID_BYTES} bytes")
        if not np.frombuffer(ids.buffers()[2] or b"", np.uint8).all():  # the tables would no longer pass for text
            verdicts.refuse(pc.match_substring(ids, "\0"), lambda _: "a node id holds a NUL character")
    elif (ids := _integers(column)).null_count:
        rule = "this stream's ids are 64-bit integers; for a stream with both kinds, use --text-ids"
        verdicts.refuse(ids.is_null(), lambda row: f"the id {_shown(column, row)} does not fit: {rule}")
    return ids


def _ticks(column: pa.Array, kind: str, time_format: str) -> pa.Array:
    """With nulls for what is no time of this kind."""
    if kind == "dates" and is_text(column):
        return to_dates(column.cast(pa.large_string()).fill_null(""), time_format, thorough=True).view(pa.int64())
    if (kind == "dates") != pa.types.is_temporal(column.type):
        return pa.nulls(len(column), pa.int64())
    if kind == "dates":
        stamps = column.cast(pa.timestamp("ms")) if pa.types.is_date(column.type) else column
        factor, counts = 1000 ** ("ns", "us", "ms", "s").index(stamps.type.unit), stamps.view(pa.int64())
        return pc.multiply(pc.if_else(pc.less(pc.abs(counts), _LARGEST_TICK // factor), counts, None), factor)
    if pa.types.is_floating(column.type):
        return pa.nulls(len(column), pa.int64()) if kind == "whole" else column.cast(pa.float64())
    integers = _integers(column)
    if kind == "whole" or integers.null_count == column.null_count or not is_text(column):
        return integers
    numbers = pc.if_else(pc.match_substring_regex(column, _PLAIN_NUMBER), column, None)
    floats = pc.replace_substring(numbers, ",", ".").cast(pa.float64())
    return integers if floats.null_count == integers.null_count else floats


def _ops(column: pa.Array | None, verdicts: Verdicts) -> NDArray[np.int8]:
    if column is None:
        return np.full(len(verdicts.ok), ADD, np.int8)
    ops = column.fill_null(0).to_numpy() if pa.types.is_signed_integer(column.type) else spelled_ops(column)
    verdicts.refuse(np.abs(ops) != 1, lambda row: f"the op is {_shown(column, row)}; use + or 1, or - or -1")
    return ops.astype(np.int8, copy=False)


@dataclass(frozen=True)
class Screen:
    rules: TimeRules
    lateness: Duration | None
    max_future: Duration | None
    needs_times: bool

    def in_ticks(self, duration: Duration | None, name: str, kinds: Kinds) -> Tick:
        length = duration.in_ticks(name, kinds.times == "dates", self.rules.unit) if duration else 0
        return math.ceil(length) if length == int(length) or kinds.times != "numbers" else float(length)

    def wall_tick(self, seconds: float, kinds: Kinds) -> Tick:
        """A time of the wall clock as the stream counts it; fractional only if windows or the ttl are."""
        tick = seconds * 1e9 if kinds.times == "dates" else seconds / float(self.rules.unit or 1)
        return tick if self.rules.scale_for(self._example(kinds)).floats else math.floor(tick)

    def _example(self, kinds: Kinds) -> Times:
        return Times(np.array([EXACT_IN_FLOAT + 1 if kinds.times == "whole" else 0]), kinds.times == "dates")

    def _limit(self, kinds: Kinds) -> Tick:
        """Raises if the settings do not suit such times at all."""
        self.in_ticks(self.lateness, "lateness", kinds)
        if kinds.times == "numbers":  # any of which may be the first fractional one
            return min(self.rules.scale_for(Times(np.zeros(0))).limit, EXACT_IN_FLOAT)
        return min(self.rules.admit(self._example(kinds), None, -math.inf).limit, _LARGEST_TICK)

    def __call__(
        self, cells: Cells, kinds: Kinds | None, textual: bool | None, time_format: str, now: float
    ) -> Screened:
        """With no ``kinds`` yet, takes those under which an event comes soonest."""
        if kinds is not None:
            return self._judge(cells, kinds, time_format, now)
        ids = [textual] if textual is not None else [True] if cells.has_text_ids else [False, True]
        attempts = [
            self._judge(cells, Kinds(*candidate), time_format, now)  # type: ignore[arg-type]
            for candidate in itertools.product(ids, ("numbers", "whole", "dates"))
        ]
        if any(attempt.verdicts.ok.any() for attempt in attempts):
            return min(attempts, key=lambda attempt: np.append(attempt.verdicts.ok, True).argmax())
        return max(attempts[-3:], key=lambda attempt: np.count_nonzero(attempt.ticks))  # the most telling reasons

    def _judge(self, cells: Cells, kinds: Kinds, time_format: str, now: float) -> Screened:
        verdicts = Verdicts(len(cells.origins))
        u, v = (_ids(cells.columns[end], kinds.textual, verdicts) for end in "uv")
        ops = _ops(cells.columns.get("op"), verdicts)
        column = cells.columns.get("t", pa.nulls(len(ops)))
        is_untimed = column.is_null().to_numpy(zero_copy_only=False) if column.null_count else None
        if is_untimed is not None and self.needs_times:
            verdicts.refuse(is_untimed, lambda _: "the time is missing, which a ttl or a window needs")
        parsed = _ticks(column, kinds.times, time_format)
        if parsed.null_count > column.null_count:
            like = {"numbers": "a number", "whole": "a whole number", "dates": f"a date of the form {time_format}"}
            unread = pc.and_(parsed.is_null(), column.is_valid())
            verdicts.refuse(unread, lambda row: f"the time {_shown(column, row)} is not {like[kinds.times]}")
        ticks = (parsed.fill_null(0) if parsed.null_count else parsed).to_numpy()
        try:
            self._judge_times(ticks, column, kinds, now, verdicts)
        except InputError as error:
            verdicts.refuse(True, lambda _, problem=str(error): problem)  # type: ignore[misc]
        return Screened(kinds, u, v, ticks, is_untimed, ops, verdicts)

    def _judge_times(self, ticks: NDArray[Any], column: pa.Array, kinds: Kinds, now: float, verdicts: Verdicts) -> None:
        limit, hint = self._limit(kinds), "" if kinds.times == "dates" else "; for times in ms, use --time-unit ms"
        if ticks.dtype == np.float64:
            verdicts.refuse(~np.isfinite(ticks), lambda row: f"the time is {ticks[row]}, not a finite number")
        if self.max_future is not None:
            ahead = f"is more than {self.max_future.plain} ahead of the wall clock{hint}"
            horizon = self.wall_tick(now, kinds) + self.in_ticks(self.max_future, "max-future", kinds)
            verdicts.refuse(ticks > horizon, lambda row: f"the time {_shown(column, row)} {ahead}", "future")
        too_far = (ticks >= limit) | (ticks <= -limit)
        verdicts.refuse(too_far, lambda row: f"the time {_shown(column, row)} is too far from 0{hint}")
