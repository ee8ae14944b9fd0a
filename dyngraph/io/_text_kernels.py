"""Looks at delimited text that NumPy would need several passes for."""

import numpy as np

from dyngraph.jit import Bytes, threaded

_ZERO, _RETURN, _NEWLINE, _SPACE, _TAB = map(np.uint8, b"0\r\n \t")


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


@threaded
def begins_a_line(chunk: bytes, code: int) -> bool:
    """Whether this byte is the first of some line, white space aside."""
    is_at_start = True
    for found in np.frombuffer(chunk, np.uint8):
        if is_at_start & (found == code):
            return True
        is_at_start = (found == _NEWLINE) | (found == _RETURN) | (is_at_start & (found <= _SPACE))
    return False


@threaded
def has_odd_spaces(chunk: bytes) -> bool:
    """Whether there is a tab, a run of spaces, or a space at either end of a line."""
    codes = np.frombuffer(chunk, np.uint8)
    if len(codes) == 0:
        return False
    this, following = codes[:-1], codes[1:]
    is_odd = codes[0] == _SPACE or codes[len(this)] == _SPACE or codes[len(this)] == _TAB
    for at in range(len(this)):
        is_odd |= (this[at] == _TAB) | (max(this[at], following[at]) == _SPACE)
    return is_odd


@threaded
def single_spaced(chunk: bytes) -> Bytes:
    """The text with one space for each run of spaces and tabs inside a line, and none at its ends."""
    text, count = np.empty(len(chunk) + 1, np.uint8), 0
    follows_blank = is_in_line = False
    for code in np.frombuffer(chunk, np.uint8):
        is_blank, is_end = (code == _SPACE) | (code == _TAB), (code == _NEWLINE) | (code == _RETURN)
        text[count] = _SPACE
        count += follows_blank & is_in_line & (not (is_blank | is_end))
        text[count] = code
        count += not is_blank
        follows_blank, is_in_line = is_blank, (not is_end) & (is_in_line | (not is_blank))
    return text[:count]
