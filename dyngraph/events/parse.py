"""The one parser: cells to events, and a reason for each row that it cannot take. What then happens is the caller's."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.arrow_arrays import text_buffers
from dyngraph.errors import InputError, option
from dyngraph.events import id_cells
from dyngraph.events.batch import ADD, MAX_WEIGHT, OP_SPELLINGS, OP_WORDS
from dyngraph.events.columns import by_position
from dyngraph.events.format import LATER_WEIGHT, EventFormat
from dyngraph.events.id_cells import TEXT
from dyngraph.events.parse_times import read_times
from dyngraph.events.parsed import Parsed
from dyngraph.events.time_cells import NUMBERS, POINT, best_reading
from dyngraph.events.verdicts import COMMENT, COMMENTED_OUT, Refusal, Verdicts, shown
from dyngraph.io import Block
from dyngraph.io.numbers import is_missing
from dyngraph.io.table import COMMENTS

_SPELLED_OPS = {"": ADD} | OP_SPELLINGS | OP_WORDS
_OP_CELLS, _OPS = pa.array(list(_SPELLED_OPS), TEXT), np.array([*_SPELLED_OPS.values(), 0], np.int8)


def parse(block: Block, roles: Any, format: EventFormat) -> Parsed:
    """The block has a column for each of the ``roles``. An id that is no integer makes all ids text."""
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

    if block.faults:
        verdicts.refuse(parsed.among(block.faults), lambda at: block.faults[parsed.row(at)])
    ends = (id_cells.id_cells(cells[end], format.ids_as_typed, block.from_text, verdicts) for end in "uv")
    (parsed.u, parsed.v), may_hold_lists = zip(*ends, strict=True)
    is_marked = parsed.among(block.marked) if block.marked else None
    if "t" in cells:
        read_times(parsed, cells, is_marked)
    if "op" in cells:
        parsed.ops = _ops(cells["op"], verdicts)
    if "sign" in cells:
        _check_sign(cells["sign"], format, verdicts)
    weight_faults = _read_weights(parsed, cells) if "weight" in cells or LATER_WEIGHT in cells else []
    for fault in weight_faults if format.weight else ():
        verdicts.refuse(verdicts.mask(fault.rows), fault.reason)
    if is_marked is not None:
        _judge_marked(parsed, cells, is_marked)
    if any(may_hold_lists):
        id_cells.refuse_lists(
            parsed.u.cast(TEXT), parsed.v.cast(TEXT), not (all(may_hold_lists) or format.bipartite), verdicts
        )
    _settle_ids(parsed, block.from_text)
    standing = [(int(row), fault) for fault in weight_faults for row in fault.rows[verdicts.ok[fault.rows]][:1]]
    for row, fault in sorted(standing)[:1]:
        parsed.weight_fault = row, fault.reason(row)
    return parsed


def _settle_ids(parsed: Parsed, from_text: bool) -> None:
    """Only rows that are right in all else decide whether the ids are integers."""
    format, verdicts, ends = parsed.format, parsed.verdicts, (parsed.u, parsed.v)
    is_textual = format.text_ids or format.bipartite
    if not is_textual and TEXT in (parsed.u.type, parsed.v.type):
        # Where a source has types, its text stays text.
        is_textual = _begins_with_text(parsed) or not (from_text or format.split or format.text_ids is False)
        if not is_textual:
            trial = Verdicts(len(verdicts.ok))
            u, v = (id_cells.as_integers(end, trial) for end in ends)
            is_text = pc.or_(u.is_null(), v.is_null()).to_numpy(zero_copy_only=False)
            if not (is_textual := bool((is_text & trial.ok & verdicts.ok).any())):
                id_cells.refuse_missing(~trial.ok, verdicts)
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
        cell = min(
            (str(column[at].as_py()) for column in cells.values()),
            key=lambda cell: not cell.startswith(tuple(COMMENTS)),
        )
        advice = f"add {option('comments', '')} if it is an id, or {option('comments', COMMENTS)} if it is a comment"
        return InputError(f"{cell!r:.80} may begin a comment or be a node id, so quote it or delete the line", advice)

    verdicts.refuse(is_marked, reason)


def _ops(column: pa.Array, verdicts: Verdicts) -> NDArray[np.int8]:
    """An event with no op adds."""
    if column.null_count == len(column) or (column.type == TEXT and not text_buffers(column)[0][-1]):
        return np.full(len(column), ADD, np.int8)
    if pa.types.is_signed_integer(column.type) or pa.types.is_floating(column.type):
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


def _read_weights(parsed: Parsed, cells: dict[str, pa.Array]) -> list[Refusal]:
    """Returns what is wrong with them. A removal needs no weight."""
    column, verdicts = cells["weight" if "weight" in cells else LATER_WEIGHT], Verdicts(len(parsed.ops))
    verdicts.ok &= parsed.verdicts.ok & (parsed.ops == ADD)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        numbers, is_blank = column, column.is_null()
    else:
        text = pc.if_else(pa.array(verdicts.ok), column.cast(TEXT), None)
        read, _, doubt = best_reading(text, (POINT, *NUMBERS[1:]))
        numbers, is_blank = read.values, pc.equal(text.fill_null(""), "")
        if doubt is not None:
            problem = "in the weight {}, the comma may mark thousands or decimals"
            verdicts.refuse(verdicts.mask(doubt), lambda row: problem.format(shown(text, row)))
    weights = np.where(parsed.ops == ADD, numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), 0.0)
    if "weight" in cells:
        verdicts.refuse(is_blank, lambda _: "the weight is missing; give one, or drop the row")
    else:
        weights[is_blank.to_numpy(zero_copy_only=False)] = 1.0
    verdicts.refuse(~np.isfinite(weights), lambda row: f"the weight is {shown(column, row)}, not a finite number")
    verdicts.refuse(weights < 0, lambda row: f"the weight is {shown(column, row)}, but must not be negative")
    verdicts.refuse(weights > MAX_WEIGHT, lambda row: f"the weight is {shown(column, row)}, over {MAX_WEIGHT}")
    parsed.weights = weights
    return verdicts.refusals
