"""Which separator a table in text has."""

import contextlib
import csv
import re
from collections.abc import Sequence

from dyngraph.io.rows import QUOTED_CELL, SEPARATORS, SPACES

_MARKS = "".join(SEPARATORS).removesuffix(SPACES)
# A decimal comma among spaces is no separator, and the sniffer would take the marks around a stray quote for one.
_NO_SEPARATORS = re.compile(r"""["']|(?<= )\d+,\d+(?!\S)|^\d+,\d+(?= \S+ )""", re.MULTILINE)


def separator_of(lines: Sequence[bytes]) -> str:
    """That of the first rows. Spaces separate cells only where nothing else does, since cells often hold them."""
    text = QUOTED_CELL.sub(lambda cell: b"x" if cell[1] else cell[0], b"\n".join(lines[:60]))
    rows = _NO_SEPARATORS.sub("x", text.decode(errors="replace")).split("\n")
    rows = rows[min(len(rows) // 3, 10) :][:20]  # a title may have any shape
    marks = {row: [mark for mark in _MARKS if mark in row] for row in rows}
    candidates = set().union(*marks.values())
    is_separated = sum(bool(marks[row]) for row in rows) > len(rows) / 2
    if is_separated and len(candidates) == 1:
        return candidates.pop()
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    # Rows of unequal lengths tell the sniffer nothing, so it is then given one row with few kinds of mark.
    plainest = sorted(rows, key=lambda row: len(marks[row]) or len(_MARKS))[len(rows) // 4]
    for sample in ("\n".join(rows), plainest * is_separated) if candidates else ():
        with contextlib.suppress(csv.Error):
            return sniffer.sniff(sample, _MARKS).delimiter
    return SPACES if sum(SPACES in row.strip() for row in rows) > len(rows) / 2 else "\t"
