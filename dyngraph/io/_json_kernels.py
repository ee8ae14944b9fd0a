"""Read lines of JSON that differ only in their integers and strings, as those that one program writes mostly do.

A *pattern* is such a line with a mark in place of each integer, and of the text between each string's quotes. The marks
are control characters, which JSON never has. The pattern and the text end in a newline, at which every scan stops.
"""

import numpy as np
from numpy.typing import NDArray

from dyngraph.jit import Bytes, Int64s, hot, threaded

INTEGER, STRING = 1, 2
_QUOTE, _BACKSLASH, _MINUS, _ZERO, _NINE, _SPACE = b'"\\-09 '
_MOST_BEFORE_A_DIGIT = (2**63 - 1) // 10 - 1


@hot
def _read_line(text: Bytes, at: int, pattern: Bytes, cells: NDArray[np.int64], line: int) -> int:
    """Returns where the next line begins, or -1 if this one does not fit the pattern."""
    column = 0
    for code in pattern:
        if code > STRING:
            if text[at] != code:
                return -1
            at += 1
            continue
        if code == STRING:
            cells[column, line] = at
            while text[at] != _QUOTE:
                if text[at] < _SPACE or text[at] == _BACKSLASH:
                    return -1
                at += 1
        else:
            is_negative, value = text[at] == _MINUS, 0
            first = at = at + int(is_negative)
            while _ZERO <= text[at] <= _NINE and value <= _MOST_BEFORE_A_DIGIT:  # a digit left over fits no pattern
                value = 10 * value + (int(text[at]) - _ZERO)
                at += 1
            if at == first or (text[first] == _ZERO and at > first + 1):
                return -1
            cells[column, line] = -value if is_negative else value
        column += 1
    return at


@threaded
def read_lines(text: Bytes, pattern: Bytes, cells: NDArray[np.int64]) -> bool:
    """Fill ``cells``, by mark and line, with the integers and the places of the strings. False if any line differs."""
    at = 0
    for line in range(cells.shape[1]):
        if not 0 <= at < len(text):
            return False
        at = _read_line(text, at, pattern, cells, line)
    return at == len(text)


@threaded
def strings_at(text: Bytes, starts: Int64s) -> tuple[Int64s, Bytes]:
    """The offsets and the bytes of the strings that ``read_lines`` found."""
    offsets, codes, n_codes = np.zeros(len(starts) + 1, np.int64), np.empty(len(text), np.uint8), 0
    for row in range(len(starts)):
        at = starts[row]
        while text[at] != _QUOTE:
            codes[n_codes] = text[at]
            n_codes, at = n_codes + 1, at + 1
        offsets[row + 1] = n_codes
    return offsets, codes[:n_codes].copy()
