"""Looks at delimited text that NumPy would need several passes for."""

import numpy as np

from dyngraph.jit import threaded

_ZERO, _RETURN, _NEWLINE = map(np.uint8, b"0\r\n")


@threaded
def integers_are_plain(chunk: bytes, separator: int) -> bool:
    """Whether no cell begins with a sign, a quote or a needless zero, all of which parsing would lose."""
    codes = np.frombuffer(chunk, np.uint8)
    if len(codes) < 2 or codes[0] < _ZERO or (codes[0] == _ZERO and codes[1] >= _ZERO and codes[1] != separator):
        return False
    before, first, after, mark = codes[:-2], codes[1:-1], codes[2:], np.uint8(separator)
    is_odd = False
    for at in range(len(first)):  # without branches, so that it runs in vectors
        begins = (before[at] == mark) | (before[at] <= _RETURN)
        is_needless = (first[at] == _ZERO) & (after[at] >= _ZERO) & (after[at] != mark)
        is_odd |= begins & (((first[at] < _ZERO) & (first[at] > _RETURN)) | is_needless)
    return not is_odd


@threaded
def count_line_ends(chunk: bytes) -> int:
    """A CRLF is one."""
    codes = np.frombuffer(chunk, np.uint8)
    if len(codes) == 0:
        return 0
    this, following = codes[:-1], codes[1:]
    count = np.int32(codes[len(this)] == _NEWLINE or codes[len(this)] == _RETURN)
    for at in range(len(this)):
        count = np.int32(count + ((this[at] == _NEWLINE) | ((this[at] == _RETURN) & (following[at] != _NEWLINE))))
    return int(count)
