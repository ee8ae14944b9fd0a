"""Numbers as people's spreadsheets write them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dyngraph.io.block import Block

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", ".", "?")
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_IS_NUMBER = re.compile(_NUMBER).fullmatch
_GROUPED = r"^[-+]?[1-9]\d{0,2},\d{3}$"


def is_number(cell: str) -> bool:
    return cell.isdecimal() or _IS_NUMBER(cell) is not None


def is_missing(cells: pa.Array) -> pa.Array:
    return pc.is_in(pc.ascii_lower(cells), pa.array(MISSING, cells.type))


def to_numbers(block: Block, columns: list[int], what: str, *, missing_ok: bool = False) -> NDArray[np.float64]:
    """Some columns as a matrix of finite numbers, with NaN for missing ones. They must agree on the decimal mark."""
    stacked = pa.concat_arrays([block.text(column) for column in columns])
    rows = Block([stacked], lambda at: block.place(at % len(block)))
    try:
        values = stacked.cast(pa.float64())
    except pa.ArrowInvalid:
        values = _with_points(rows, stacked, what).cast(pa.float64())
    matrix = values.to_numpy(zero_copy_only=False)
    rows.require(
        pa.array(~np.isinf(matrix) if missing_ok else np.isfinite(matrix)),
        stacked,
        f"{what} is {{}}, not a finite number",
    )
    return matrix.reshape(len(columns), len(block)).T


def _with_points(rows: Block, cells: pa.Array, what: str) -> pa.Array:
    missing = is_missing(cells)
    well_formed = pc.or_(missing, pc.match_substring_regex(cells, f"^{_NUMBER}$"))
    rows.require(well_formed, cells, f"{what} is {{}}, which is not a number; write it plainly, as in 1234.5")
    cells = pc.if_else(missing, None, cells)
    has_comma = pc.fill_null(pc.match_substring(cells, ","), False)
    if pc.any(has_comma).as_py():
        no_comma = pc.invert(has_comma)
        if pc.any(pc.match_substring(cells, ".")).as_py():
            rows.require(no_comma, cells, f"{what} is {{}}, but other numbers have a point; use one decimal mark only")
        if pc.all(pc.match_substring_regex(cells.filter(has_comma), _GROUPED)).as_py():
            rows.require(no_comma, cells, f"{what} is {{}}, where the comma may mark thousands or decimals; use 1234.5")
    return pc.replace_substring(cells, ",", ".")
