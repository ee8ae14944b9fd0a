"""One look at a column of text ids, so that those with nothing odd in them are spared every further check."""

import numpy as np

from dyngraph.jit import Bytes, Int64s, threaded

ACCENT, STRUCTURE, LIST_MARK, SPACE, AT_SIGN = (1 << bit for bit in range(5))
_SEMICOLON, _BRACKET, _COMMA, _BAR, _LINE_END, _SPACE, _AT_SIGN, _POINT, _PLUS, _ZERO, _NINE = map(
    np.uint8, b";[,|\n @.+09"
)
_BEGIN_MISSING = tuple(b"Nn#<\\")
_BRACE = np.uint8(ord("{"))
_FIRST_COMBINING = np.uint8(0xCC)  # UTF-8 begins every combining mark with this byte or a higher one


@threaded
def id_traits(offsets: Int64s, codes: Bytes) -> tuple[int, Int64s]:
    """Which kinds of byte occur, and the rows whose id may be a missing value or a number written as a float."""
    text = codes[offsets[0] : offsets[len(offsets) - 1]]
    accent = structure = list_mark = space = at_sign = float_mark = False
    for at in range(len(text)):  # without branches, so that it runs in vectors
        code = text[at]
        accent |= code >= _FIRST_COMBINING
        structure |= (code == _SEMICOLON) | (code == _BRACKET) | (code == _BRACE)
        list_mark |= (code == _COMMA) | (code == _BAR) | (code == _LINE_END)
        space |= code == _SPACE
        at_sign |= code == _AT_SIGN
        float_mark |= (code == _POINT) | (code == _COMMA) | (code == _PLUS)
    rows, count = np.empty(len(offsets), np.int64), 0
    for row in range(len(offsets) - 1):
        start, stop, rows[count] = offsets[row], offsets[row + 1], row
        if stop - start <= 4 and (stop == start or codes[start] in _BEGIN_MISSING):
            count += 1
        elif float_mark and stop - start > 2 and codes[start] <= _NINE:
            count += int(codes[stop - 1] == _ZERO or codes[stop - 3] == _PLUS)
    traits = ACCENT * accent + STRUCTURE * structure + LIST_MARK * list_mark + SPACE * space + AT_SIGN * at_sign
    return traits, rows[:count]
