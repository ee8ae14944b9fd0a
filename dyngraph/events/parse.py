"""The one parser: cells to events, and a reason for each row that it cannot take. What then happens is the caller's."""

import contextlib
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.errors import InputError, option
from dyngraph.events import id_cells
from dyngraph.events.batch import ADD, OP_SPELLINGS, OP_WORDS, Batch, Times
from dyngraph.events.columns import by_position
from dyngraph.events.durations import Duration, seconds_in
from dyngraph.events.format import EventFormat
from dyngraph.events.id_cells import INTEGER, TEXT
from dyngraph.events.time_cells import ISO, NUMBERS, POINT, Read, best_reading, readings_in
from dyngraph.events.verdicts import COMMENT, COMMENTED_OUT, Verdicts, shown
from dyngraph.events.zones import NO_OFFSET
from dyngraph.io import Block
from dyngraph.io.numbers import is_missing
from dyngraph.io.table import COMMENTS

_SPELLED_OPS = {"": ADD} | OP_SPELLINGS | OP_WORDS
_OP_CELLS, _OPS = pa.array(list(_SPELLED_OPS), TEXT), np.array([*_SPELLED_OPS.values(), 0], np.int8)
_LAST_NANOSECOND = 9_214_646_400 * 10**9  # the start of 2262


@dataclass
class Parsed:
    """A would-be event for each row of a block, or for each pair of ids where cells were split."""

    format: EventFormat  # with what these rows showed
    verdicts: Verdicts
    u: pa.Array
    v: pa.Array
    ops: NDArray[np.int8]
    rows: NDArray[np.int64] | None = None  # of the block, if cells were split
    times: Times | None = None
    is_untimed: NDArray[np.bool_] | None = None
    offsets: NDArray[np.int32] | None = None  # from UTC, of dates in text that had one
    doubt: tuple[int, InputError] | None = None  # a row on which the readings that are left disagree
    ends: pa.Array | None = None  # like the ticks, and null for an interval that has not ended
    weights: NDArray[np.float64] | None = None

    def row(self, at: int) -> int:
        return at if self.rows is None else int(self.rows[at])

    def batch(self) -> Batch:
        """The events that stand."""
        if not self.verdicts.refusals:
            return Batch(self.u, self.v, self.times, self.ops)
        ok = self.verdicts.ok
        times = self.times and replace(self.times, ticks=self.times.ticks[ok])
        return Batch(self.u.filter(ok), self.v.filter(ok), times, self.ops[ok])


def parse(block: Block, roles: Any, format: EventFormat, *, may_widen: bool = True) -> Parsed:
    """The block has a column for each of the ``roles``.

    With ``may_widen``, an id that is no integer makes all ids text. Without, it is refused if the format has integers.
    """
    cells, rows = dict(zip(roles, block.columns, strict=True)), None
    for end in "uv" if format.split else "":
        ids, owners = id_cells.split_cells(cells[end], format.split or "")
        cells, rows = (
            {role: column.take(owners) for role, column in cells.items()},
            owners if rows is None else rows[owners],
        )
        cells[end] = ids
    verdicts = Verdicts(len(cells["u"]))
    parsed = Parsed(format, verdicts, cells["u"], cells["v"], np.full(len(verdicts.ok), ADD, np.int8), rows)

    def among(listed: Any) -> NDArray[np.bool_]:
        return verdicts.mask(list(listed)) if rows is None else np.isin(rows, list(listed))

    if block.faults:
        verdicts.refuse(among(block.faults), lambda at: block.faults[parsed.row(at)])
    ends = (id_cells.id_cells(cells[end], format.ids_as_typed, block.from_text, verdicts) for end in "uv")
    (parsed.u, parsed.v), may_hold_lists = zip(*ends, strict=True)
    is_marked = among(block.marked) if block.marked else None
    if "t" in cells:
        _read_times(parsed, cells, is_marked)
    if "op" in cells:
        parsed.ops = _ops(cells["op"], verdicts)
    if "sign" in cells:
        _check_sign(cells["sign"], format, verdicts)
    if "weight" in cells:
        parsed.weights = _weights(cells["weight"], verdicts)
    if is_marked is not None:
        _judge_marked(parsed, cells, is_marked)
    if any(may_hold_lists):
        id_cells.refuse_lists(parsed.u.cast(TEXT), parsed.v.cast(TEXT), verdicts)
    _settle_ids(parsed, block.from_text, may_widen)
    return parsed


def _settle_ids(parsed: Parsed, from_text: bool, may_widen: bool) -> None:
    """Only rows that are right in all else decide whether the ids are integers."""
    format, verdicts, ends = parsed.format, parsed.verdicts, (parsed.u, parsed.v)
    is_textual = format.text_ids or format.bipartite
    if not is_textual and TEXT in (parsed.u.type, parsed.v.type):
        # Where a source has types, its text stays text.
        is_textual = may_widen and (
            _begins_with_text(parsed) or not (from_text or format.split or format.text_ids is False)
        )
        if not is_textual:
            trial = Verdicts(len(verdicts.ok))
            u, v = (id_cells.as_integers(end, trial) for end in ends)
            misfits = trial.ok & verdicts.ok & pc.or_(u.is_null(), v.is_null()).to_numpy(zero_copy_only=False)
            if not (is_textual := may_widen and bool(misfits.any())):
                id_cells.refuse_missing(~trial.ok, verdicts)
                rule = "does not fit, since this stream's ids are 64-bit integers"
                advice = f"for a stream with both kinds, add {option('text_ids', True)}"
                verdicts.refuse(
                    misfits, lambda at: InputError(f"the id {shown(ends[u[at].is_valid], at)} {rule}", advice)
                )
                parsed.u, parsed.v = u, v
    if is_textual:
        parsed.u, parsed.v = (end if end.type == TEXT else end.cast(TEXT) for end in ends)
    if not (is_textual or format.ids_as_typed):
        id_cells.refuse_rounded(parsed.u, parsed.v, verdicts)
    elif is_textual and from_text and format.ids_as_typed:
        id_cells.refuse_missing(pc.or_(pc.equal(parsed.u, ""), pc.equal(parsed.v, "")), verdicts)
    if format.bipartite:
        for end in (end for end in ends if end.type == TEXT and not format.ids_as_typed):
            id_cells.refuse_missing(is_missing(end), verdicts)
        prefixes, nothing = (pa.scalar(f"{end}:", TEXT) for end in "uv"), pa.scalar("", TEXT)
        parsed.u, parsed.v = (
            pc.binary_join_element_wise(*parts, nothing) for parts in zip(prefixes, (parsed.u, parsed.v), strict=True)
        )
    if format.text_ids != bool(is_textual) and verdicts.ok.any():
        parsed.format = replace(format, text_ids=bool(is_textual))


def _begins_with_text(parsed: Parsed) -> bool:
    """This spares most blocks of text the search for integers."""
    ids = (str(end[0].as_py()) for end in (parsed.u, parsed.v) if len(end) and parsed.verdicts.ok[0])
    return any(len(id) > 4 and not id.lstrip("-").isdigit() for id in ids)


def _judge_marked(parsed: Parsed, cells: dict[str, pa.Array], is_marked: NDArray[np.bool_]) -> None:
    """A line that begins with # or % is a comment only if it could not be an event."""
    verdicts, is_row = parsed.verdicts, pa.array(~is_marked)
    bare = {end: pc.utf8_ltrim(cells[end], f"{COMMENTS} ") for end in "uv"}
    unlike, is_numbered = np.zeros(len(is_marked), bool), np.ones(len(is_marked), bool)
    for end in "uv":
        for trait in (r"\D", " "):  # that the other rows' ids lack
            has_it = pc.match_substring_regex(bare[end], trait)
            is_new = not pc.any(has_it.filter(is_row)).as_py()
            is_free = pc.equal(bare[end], cells[end])  # what follows the mark may be any text
            if is_new and parsed.times is None:
                unlike |= pc.and_(has_it, is_free).to_numpy(zero_copy_only=False)
            if trait != " ":
                is_numbered &= is_new & ~has_it.to_numpy(zero_copy_only=False)
    verdicts.refuse(is_marked & unlike, str)
    verdicts.excuse(is_marked, COMMENT)
    verdicts.refuse(is_marked & is_numbered, lambda _: "the row is commented out", COMMENTED_OUT)

    def reason(at: int) -> InputError:
        cell = min((cells[end][at].as_py() for end in "uv"), key=lambda cell: cell[:1] not in COMMENTS)
        advice = f"add {option('comments', '')} if it is an id, or {option('comments', COMMENTS)} if it is a comment"
        return InputError(f"{cell!r:.80} may begin a comment or be a node id, so quote it or delete the line", advice)

    verdicts.refuse(is_marked, reason)


def _read_times(parsed: Parsed, cells: dict[str, pa.Array], is_marked: NDArray[np.bool_] | None) -> None:
    column, verdicts = cells["t"], parsed.verdicts
    if pa.types.is_null(column.type):
        return
    if is_marked is not None:  # where the time comes first, the mark stands before it
        column = pc.utf8_ltrim(column, f"{COMMENTS} ")
    read = _time_cells(column, parsed, "time")
    if read.values.null_count:
        parsed.is_untimed = verdicts.ok & read.values.is_null().to_numpy(zero_copy_only=False)
        verdicts.refuse(is_marked is not None and is_marked & parsed.is_untimed, str)
    parsed.times, parsed.offsets = _as_times(read, parsed.format), read.offsets
    if "end" in cells:
        is_open = is_missing(cells["end"]) if cells["end"].type == TEXT else cells["end"].is_null(nan_is_null=True)
        read = _time_cells(pc.if_else(is_open, None, cells["end"]), parsed, "end")
        ends = _as_times(read, parsed.format)
        verdicts.refuse(
            pc.and_(read.values.is_valid(), ends.dates != parsed.times.dates),
            lambda _: "the start and the end must be both numbers or both dates",
        )
        parsed.ends = pa.array(ends.ticks, mask=read.values.is_null().to_numpy(zero_copy_only=False))
    elif "duration" in cells:
        parsed.ends = pc.add(pa.array(parsed.times.ticks), _durations(cells["duration"], parsed))
    if parsed.ends is not None:
        verdicts.refuse(
            parsed.ends.to_numpy(zero_copy_only=False) < parsed.times.ticks,
            lambda _: "the interval ends before it begins",
        )


def _time_cells(column: pa.Array, parsed: Parsed, what: str) -> Read:
    """Numbers or nanosecond timestamps. Cells that are neither empty nor times are refused, and give nulls."""
    format, verdicts, kind = parsed.format, parsed.verdicts, column.type
    wants_dates = bool(format.readings) and format.readings[0] not in NUMBERS
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    if kind == INTEGER and format.readings[:1] == NUMBERS[:1]:  # the usual case, with nothing to check or learn
        return Read(column)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        read, readings = Read(_timestamps(column)), format.readings if wants_dates else (ISO,)
        problem = "is outside the years 1678 to 2261"
        if format.readings and not wants_dates:
            read, readings, problem = (
                Read(pa.nulls(len(column), pa.int64())),
                format.readings,
                "is not a number like the others",
            )
    elif is_number and not wants_dates:
        read, readings, problem = Read(_numbers(column)), format.readings or NUMBERS, "does not fit 64 bits"
    elif is_number or kind == TEXT:
        column = column if kind == TEXT else column.cast(TEXT)
        standing = column if not verdicts.refusals else pc.if_else(pa.array(verdicts.ok), column, None)
        readings = format.readings or readings_in(filter(None, standing[:300].to_pylist()))
        read, problem = Read(pa.nulls(len(column), pa.int64())), "is neither a number nor a date in a form that we know"
        if readings:
            read, readings, row = best_reading(standing, readings)
            parsed.doubt = parsed.doubt or (None if row is None else (row, _doubt(column[row].as_py(), readings)))
            problem = f"is not a date of the form {readings[0]} between 1678 and 2261"
            problem = "is not a number like the others" if readings[0] in NUMBERS else problem
    else:
        read, readings, problem = (
            Read(pa.nulls(len(column), pa.int64())),
            format.readings,
            "is neither a number nor a date",
        )
    values = read.values
    if pa.types.is_floating(values.type) and not pc.all(is_finite := pc.is_finite(values), min_count=0).as_py():
        verdicts.refuse(
            pc.invert(is_finite),
            lambda row: f"the {what} is {shown(column, row)}, but must be finite (no NaN or infinity)",
        )
        values = pc.if_else(is_finite, values, None)
    if values.null_count:
        advice = (
            "" if readings else f"check {option('columns')}, or add one like {option('time_format', '%d.%m.%Y %H:%M')}"
        )
        is_filled = pc.not_equal(column, "") if column.type == TEXT else column.is_valid()
        verdicts.refuse(
            pc.and_(values.is_null(), is_filled),
            lambda row: InputError(f"the {what} is {shown(column, row)}, which {problem}", advice),
        )
    if readings != format.readings:
        parsed.format = replace(format, readings=readings)
    return Read(values, read.offsets)


def _doubt(cell: str, readings: tuple[str, ...]) -> InputError:
    advice = "add " + " or ".join(option("time_format", reading) for reading in readings)
    if readings[0] in NUMBERS:
        return InputError(f"in the time {cell!r}, the comma may mark thousands or decimals", advice)
    return InputError(f"in dates such as {cell!r}, day, month and year could be either way round", advice)


def _timestamps(column: pa.Array) -> pa.Array:
    stamps = column.cast(pa.timestamp("ms")) if pa.types.is_date(column.type) else column
    if stamps.type.unit == "ns":
        return stamps
    limit, counts = _LAST_NANOSECOND // 1000 ** ("ns", "us", "ms", "s").index(stamps.type.unit), stamps.view(pa.int64())
    if max(abs(bound.as_py() or 0) for bound in pc.min_max(counts).values()) >= limit:
        stamps = pc.if_else(pc.less(pc.abs(counts), limit), stamps, None)
    return stamps.cast(pa.timestamp("ns", stamps.type.tz), safe=False)


def _numbers(column: pa.Array) -> pa.Array:
    """Whole numbers stay exact, whatever their type."""
    if column.type in (pa.int64(), pa.float64()):
        return column
    if pa.types.is_floating(column.type):
        return column.cast(pa.float64())
    with contextlib.suppress(pa.ArrowInvalid):
        return column.cast(pa.int64())
    text = column.cast(TEXT)
    return text.cast(pa.float64()) if getattr(column.type, "scale", 0) else id_cells.integers_in(text)


def _as_times(read: Read, format: EventFormat) -> Times:
    """With a time zone in the format, dates that name no other are its clocks' readings."""
    values, dates = read.values, pa.types.is_timestamp(read.values.type)
    ticks = values.view(pa.int64()) if dates else values
    ticks = (ticks.fill_null(0) if ticks.null_count else ticks).to_numpy()
    if not dates:
        return Times(ticks, unit=format.time_unit)
    zone = {"+00:00": "UTC"}.get(values.type.tz, values.type.tz) or (None if read.offsets is None else "UTC")
    if format.timezone is None:
        return Times(ticks, True, zone)
    if read.offsets is not None and (is_local := read.offsets == NO_OFFSET).any():
        ticks = np.where(is_local, Times(ticks, True).in_zone(format.timezone).ticks, ticks)
    return Times(ticks, True, zone).in_zone(format.timezone)


def _durations(column: pa.Array, parsed: Parsed) -> pa.Array:
    """In the ticks of the times. There are seldom many distinct ones."""
    assert parsed.times is not None
    format, dates, problems = parsed.format, parsed.times.dates, {}
    if pa.types.is_duration(column.type):
        column = pc.binary_join_element_wise(column.view(pa.int64()).cast(pa.string()), column.type.unit, "")
    found = column.cast(TEXT).fill_null("").dictionary_encode()
    unit = None if format.time_unit in (None, "mo", "y") else seconds_in(str(format.time_unit))

    def in_ticks(cell: str) -> int | float | None:
        text = re.sub(r"^(\d+):(\d\d):(\d\d(\.\d+)?)$", r"\1h \2min \3s", cell).replace(",", ".")
        text += (format.duration_unit or "") * text[-1:].isdigit()
        try:
            length = Duration.parse_optional(text, "the duration")
            if length and dates and not (length.has_unit or unit):
                raise InputError(f"the duration {cell} has no unit", f"add one, as in {option('time_unit', 's')}")
            ticks = length.in_ticks("duration", dates, unit) if length else Fraction(0)
            if ticks >= 2**61:
                raise InputError(f"the duration {cell} is too long; leave it empty for no end")
        except InputError as error:
            problems[cell] = error
            return None
        return int(ticks) if ticks.denominator == 1 else float(ticks)

    cells = pc.if_else(is_missing(found.dictionary), None, found.dictionary).to_pylist()
    lengths = pa.array([cell and in_ticks(cell) for cell in cells])
    is_bad = pc.is_in(found.dictionary, pa.array(list(problems), TEXT)).take(found.indices)
    parsed.verdicts.refuse(is_bad, lambda row: problems[found[row].as_py()])
    return lengths.cast(pa.int64() if pa.types.is_null(lengths.type) else lengths.type).take(found.indices)


def _ops(column: pa.Array, verdicts: Verdicts) -> NDArray[np.int8]:
    """An event with no op adds."""
    if pa.types.is_signed_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.int8()) if pa.types.is_null(column.type) else column
        ops = (column.fill_null(ADD) if column.null_count else column).to_numpy()
    elif column.type == TEXT or pa.types.is_integer(column.type):
        text = column.cast(TEXT).fill_null("")
        if (places := pc.index_in(text, _OP_CELLS)).null_count:
            places = pc.index_in(pc.replace_substring_regex(pc.utf8_lower(text), r"\.0+$", ""), _OP_CELLS).fill_null(-1)
        ops = _OPS[places.to_numpy()]
    else:
        ops = np.zeros(len(column), np.int8)
    if (is_bad := np.abs(ops) != 1).any():
        rule = "use + or 1 to add an edge, and - or -1 to remove it"
        verdicts.refuse(is_bad, lambda row: f"the op is {shown(column, row)}; {rule}")
        ops = np.where(is_bad, ADD, ops)
    return ops.astype(np.int8, copy=False)


def _check_sign(column: pa.Array, format: EventFormat, verdicts: Verdicts) -> None:
    def reason(row: int) -> InputError:
        places = format.places or {}
        removing, ignoring = (option("columns", by_position(places | extra)) for extra in ({"op": places["sign"]}, {}))
        problem = f"column {places['sign'] + 1} has {shown(column, row)}, unlike the first rows"
        return InputError(problem, f"add {removing} if that removes an edge, or {ignoring} if it does not")

    if column.type != pa.int64() or pc.min(column).as_py() < 0:
        verdicts.refuse(pc.is_in(column.cast(TEXT), pa.array(["-", "-1"], TEXT)), reason)


def _weights(column: pa.Array, verdicts: Verdicts) -> NDArray[np.float64]:
    text = pc.if_else(pa.array(verdicts.ok), column.cast(TEXT), None)
    read, _, doubt = best_reading(text, (POINT, *NUMBERS[1:]))
    weights = read.values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if doubt is not None:
        verdicts.refuse(
            verdicts.mask(doubt),
            lambda row: f"in the weight {shown(text, row)}, the comma may mark thousands or decimals",
        )
    verdicts.refuse(~np.isfinite(weights), lambda row: f"the weight is {shown(column, row)}, not a finite number")
    verdicts.refuse(weights < 0, lambda row: f"the weight is {shown(column, row)}, but must not be negative")
    return weights
