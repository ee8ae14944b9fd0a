"""Cells as node ids: integers if all are, and otherwise text, mended where a program changed how it is written."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.arrow_arrays import text_buffers, text_bytes
from dyngraph.errors import InputError, option
from dyngraph.events import _id_cells_kernels as kernels
from dyngraph.events.format import WRAPPED_JSON
from dyngraph.events.verdicts import NO_PARTNER, Verdicts, shown
from dyngraph.graph.ids import ID_RULE, MAX_ID_BYTES
from dyngraph.io.numbers import is_missing
from dyngraph.io.rows import may_be_padded
from dyngraph.jit import entry

TEXT, INTEGER = pa.large_string(), pa.int64()
_ZERO = ord("0")
_PLAIN_INTEGER = r"^(0|-?[1-9]\d{0,18})$"
_WRITTEN_AS_FLOAT = r"^-?((0|[1-9]\d*)[.,]0{1,2}|(0|[1-9]\d*)\.0+|\d([.,]\d+)?[eE]\+\d\d)$"
_NEVER_IDS = pa.array(["", "#N/A", "N/A", "n/a", "NULL", "NaN", "\\N", "<NA>"], TEXT)  # among text, "NA" is Namibia
_SEVERAL = r";|@.*[\s,|].*@|^\[.*\]$|^\d+(\s*[,|]\s*\d+)+$"
_COMBINING_MARKS = (b"\xcc", b"\xcd", b"\xe1\x84", b"\xe3\x82\x99", b"\xe3\x82\x9a")  # how UTF-8 begins them
_EXACT_IN_FLOAT = {pa.float64(): 2**53, pa.float32(): 2**24, pa.float16(): 2**11}
_SPREADSHEET_DIGITS = 15
_LAST_ROWS = 10  # of a block, which show what most of its ids are
_ROUNDED = "has lost digits, as long numbers do in a spreadsheet or as floats; export the ids again, as text"


def exact_integers(cells: pa.Array) -> pa.Array | None:
    """Text as integers, if each would be written back just as it is: not ``007``, ``+7``, ``-0`` or ``0x7``."""
    if not len(cells) or cells.null_count or not cells[0].as_py().lstrip("-").isdigit():  # a failing cast is slow
        return None
    try:
        integers = cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    offsets, codes = text_buffers(cells)
    odd = np.flatnonzero(codes.take(offsets[:-1]) <= _ZERO)
    return integers if len(odd) == 0 or integers.take(odd).cast(cells.type).equals(cells.take(odd)) else None


def integers_in(cells: pa.Array) -> pa.Array:
    """Text as integers, with nulls for the cells that would not be written back as they are."""
    if (integers := exact_integers(cells)) is not None:
        return integers
    numbers = pc.if_else(pc.match_substring_regex(cells, _PLAIN_INTEGER), cells, None).cast(pa.decimal128(20))
    fits = pc.and_(pc.less(numbers, Decimal(2**63)), pc.greater_equal(numbers, Decimal(-(2**63))))
    return pc.if_else(fits, numbers, None).cast(pa.int64())


def id_cells(column: pa.Array, as_typed: bool, from_text: bool, verdicts: Verdicts) -> tuple[pa.Array, bool]:
    """One end of each event as int64 or as text, and whether it may hold lists. Rows with no id are refused."""
    if (kind := column.type) == INTEGER and not column.null_count:
        return column, False
    may_hold_lists = False
    if pa.types.is_floating(kind):
        column = _whole_floats(column, verdicts)
    elif pa.types.is_integer(kind) or pa.types.is_null(kind) or (pa.types.is_decimal(kind) and kind.scale == 0):
        try:
            column = column if kind == pa.int64() else column.cast(pa.int64())
        except pa.ArrowInvalid:
            column = column.cast(TEXT)
    elif kind != TEXT:
        name = "tuples" if pa.types.is_nested(kind) else kind
        typed = column
        verdicts.refuse(column.is_valid(), lambda row: f"{ID_RULE}, not {name} such as {shown(typed, row)}")
        column = pa.nulls(len(column), pa.int64())
    elif not as_typed:
        column, may_hold_lists = _mended(column, verdicts, from_text)
    if column.null_count:
        refuse_missing(column.is_null(), verdicts)
    if column.type == TEXT and len(text_buffers(column)[1]) > MAX_ID_BYTES:
        lengths = np.diff(text_buffers(column)[0])
        verdicts.refuse(
            lengths > MAX_ID_BYTES,
            lambda row: f"a node id has {lengths[row]:,} bytes, and the limit is {MAX_ID_BYTES:,}",
        )
    return column, may_hold_lists


def mended_ids(cells: Any) -> list[str]:
    """Text that names nodes, spelled as in events. What is no id there stays as it is, and so matches none."""
    typed = pa.array(cells, TEXT)
    return pc.coalesce(_mended(typed, Verdicts(len(typed)))[0], typed).to_pylist()


def refuse_missing(rows: pa.Array | NDArray[np.bool_], verdicts: Verdicts) -> None:
    verdicts.refuse(rows, lambda _: "a node id is missing", NO_PARTNER)


def as_integers(column: pa.Array, verdicts: Verdicts) -> pa.Array:
    """Among integers, NA and its like are missing values. Other text gives a null, and is not refused here."""
    if column.type != TEXT:
        return column
    if (integers := integers_in(column)).null_count:
        refuse_missing(is_missing(column), verdicts)
    return integers


def _whole_floats(column: pa.Array, verdicts: Verdicts) -> pa.Array:
    """pandas holds a column of integers as floats once one of them is missing."""
    values = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    refuse_missing(np.isnan(values), verdicts)
    verdicts.refuse(np.floor(values) != values, lambda row: f"{ID_RULE}, not fractions such as {values[row]}")
    is_exact = np.abs(values) < _EXACT_IN_FLOAT[column.type]
    verdicts.refuse(~is_exact, lambda row: f"the id {values[row]} {_ROUNDED}")
    return pa.array(np.where(is_exact, values, 0).astype(np.int64))


def _mended(cells: pa.Array, verdicts: Verdicts, is_trimmed: bool = True) -> tuple[pa.Array, bool]:
    """Also returns whether a cell has a mark that could part several ids."""
    traits, odd_rows = entry(kernels.id_traits)(*text_buffers(cells))
    if not is_trimmed and traits & kernels.SPACE and may_be_padded(cells):
        return _mended(pc.utf8_trim_whitespace(cells), verdicts)
    if traits & kernels.ACCENT and any(mark in text_bytes(cells) for mark in _COMBINING_MARKS):  # as macOS writes them
        cells = pc.utf8_normalize(cells, "NFC")
    if len(odd_rows):
        is_no_id = pc.is_in(cells.take(odd_rows), _NEVER_IDS).to_numpy(False)
        refuse_missing(verdicts.mask(odd_rows[is_no_id]), verdicts)
        cells = _without_float_marks(cells, odd_rows[~is_no_id], verdicts)
    if traits & kernels.STRUCTURE:
        verdicts.refuse(pc.match_substring_regex(cells, r'\{\s*"[^"]+"\s*:'), lambda _: WRAPPED_JSON)
    if traits & (kernels.STRUCTURE | kernels.LIST_MARK) or (traits & kernels.SPACE and traits & kernels.AT_SIGN):
        plain = pc.replace_substring_regex(cells, r"&#?\w+;", "&") if traits & kernels.STRUCTURE else cells  # AT&amp;T
        refuse_several(pc.match_substring_regex(plain, _SEVERAL), cells, verdicts)
    return cells, bool(traits & kernels.LIST_MARK)


def _without_float_marks(cells: pa.Array, rows: NDArray[np.int64], verdicts: Verdicts) -> pa.Array:
    """101.0 and 1.01e+02 are 101, but 1.23457E+17 could be any of a great many ids."""
    if len(rows) and pc.all(pc.ends_with(odd := cells.take(rows), ".0"), skip_nulls=False).as_py():  # as pandas writes
        integers = exact_integers(digits := pc.utf8_slice_codeunits(odd, 0, -2))
        if integers is not None and pc.max(pc.binary_length(digits)).as_py() <= _SPREADSHEET_DIGITS:
            return pc.replace_with_mask(cells, pa.array(verdicts.mask(rows)), digits)
    rows = rows[pc.match_substring_regex(cells.take(rows), _WRITTEN_AS_FLOAT).fill_null(False).to_numpy(False)]
    if not len(rows):
        return cells
    found, mask = cells.take(rows).dictionary_encode(), verdicts.mask(rows)
    plain = pa.array(map(_whole_number, found.dictionary.to_pylist()), TEXT).take(found.indices)
    mended = pc.replace_with_mask(cells, pa.array(mask), plain)
    verdicts.refuse(mask & mended.is_null().to_numpy(False), lambda row: f"the id {shown(cells, row)} {_ROUNDED}")
    return mended


def _whole_number(cell: str) -> str | None:
    number = Decimal(cell.replace(",", "."))
    _, digits, exponent = number.as_tuple()
    is_round = len(digits) == 1 and abs(number) < 10**11  # R writes 100000 as 1e+05; spreadsheets round only past this
    if number != int(number):
        return cell
    return str(int(number)) if abs(number) < 2**53 and (int(exponent) <= 0 or is_round) else None


def refuse_several(rows: pa.Array, cells: pa.Array, verdicts: Verdicts) -> None:
    def reason(row: int) -> InputError:
        mark = next((mark for mark in ";|,\n " if mark in cells[row].as_py()), ",").replace("\n", r"\n")
        advice = f"add {option('split', mark)} to take each, or {option('text_ids', True)} if it is one id"
        return InputError(
            f"the cell {shown(cells, row)} seems to hold several ids, and a row can join only two", advice
        )

    verdicts.refuse(rows, reason)


def refuse_lists(u: pa.Array, v: pa.Array, is_one_sided: bool, verdicts: Verdicts) -> None:
    """A comma or a bar parts several ids if one of them also stands alone. In "Smith, John" it does not.

    Where only one end has such marks, as recipients do and senders do not, one with no space after it is enough.
    """
    known = pc.unique(pa.chunked_array([u, v]))
    known = known.filter(pc.not_equal(known, ""))
    parts = pc.split_pattern(pc.replace_substring(pc.replace_substring(known, "|", ","), "\n", ","), ",")
    cells, parts = known.take(pc.list_parent_indices(parts)), pc.utf8_trim_whitespace(parts.flatten())
    lists = cells.filter(pc.and_(pc.is_in(parts, known), pc.not_equal(parts, cells)))
    for end in (u, v):
        refuse_several(pc.is_in(end, lists), end, verdicts)
        if is_one_sided:
            refuse_several(pc.match_substring_regex(end, r"\pL[,|]\pL"), end, verdicts)


def refuse_rounded(u: pa.Array, v: pa.Array, verdicts: Verdicts) -> None:
    ends = [end.fill_null(0).to_numpy() if end.null_count else end.to_numpy() for end in (u, v)]
    if len(u) and max(end.max() for end in ends) >= 10**_SPREADSHEET_DIGITS and _are_rounded(np.concatenate(ends)):
        largest = np.maximum(*ends)
        advice = f"or add {option('text_ids', True)} if they are right"
        verdicts.refuse(
            largest >= 10**_SPREADSHEET_DIGITS, lambda row: InputError(f"the id {largest[row]} {_ROUNDED}", advice)
        )


def _are_rounded(ids: NDArray[np.int64]) -> bool:
    """Whether the long ids have only zeros past their 15th digit, and so many of those that it is no chance."""
    ids = ids[ids >= 10**_SPREADSHEET_DIGITS]
    n_zeros = np.searchsorted(10 ** np.arange(_SPREADSHEET_DIGITS, 19), ids, "right")
    if (ids % 10**n_zeros).any() or not (ids % 10 ** (n_zeros + 3)).any():
        return False
    return bool(n_zeros[np.unique(ids, return_index=True)[1]].sum() >= 6)


def stray_text(u: pa.Array, v: pa.Array, ok: NDArray[np.bool_]) -> tuple[int, str] | None:
    """The row and the cell of the first id that is neither an integer nor missing, if most ids are integers."""
    last = u[-_LAST_ROWS:].to_pylist() + v[-_LAST_ROWS:].to_pylist()
    if 2 * sum(bool(re.match(_PLAIN_INTEGER, id or "")) for id in last) < len(last):
        return None
    strays = ((pc.and_not(integers_in(end).is_null(), is_missing(end)).to_numpy(False), end) for end in (u, v))
    firsts = ((int(row), shown(end, row)) for is_text, end in strays for row in np.flatnonzero(is_text & ok)[:1])
    return min(firsts, default=None)


def near_twins(u: pa.Array, v: pa.Array) -> list[str]:
    """Two text ids that differ only in letter case, a final full stop or the width of letters, if any do."""
    ids = pc.unique(pa.chunked_array([u, v])).drop_null()
    folded = pc.utf8_rtrim(pc.utf8_lower(ids if text_bytes(ids).isascii() else pc.utf8_normalize(ids, "NFKC")), ".")
    firsts = pc.index_in(folded, folded).to_numpy()
    return [
        ids[at].as_py() for twin in np.flatnonzero(firsts != np.arange(len(ids)))[:1] for at in (firsts[twin], twin)
    ]


def split_cells(cells: pa.Array, marks: str) -> tuple[pa.Array, NDArray[np.int64]]:
    """The ids in each cell end to end, and the row of each. A cell with none gives an empty one."""
    marks = marks.replace(r"\n", "\n")
    between = f"[\\s'\"]*[{re.escape(marks)}][{re.escape(marks)}\\s'\"]*"
    lists = pc.split_pattern_regex(pc.utf8_trim(cells.cast(TEXT).fill_null(""), f"{marks}[]'\" "), between)
    return lists.flatten(), pc.list_parent_indices(lists).to_numpy()
