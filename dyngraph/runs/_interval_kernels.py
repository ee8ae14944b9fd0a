"""Find the rows of a window that the window before had too, by one pass over both.

Rows are a tuple: two key columns, by which the rows of a window are unique and sorted, and a matrix with a row for each
of the other columns. A key column is a pair of integers and bytes. For text, the integers are offsets into the bytes;
for numbers, there are no bytes.
"""

from typing import Any

import numpy as np

from dyngraph.jit import Int64s, hot, threaded, tiny


@hot
def _compare_text(left: Any, row: int, right: Any, other: int) -> int:
    (offsets, text), (other_offsets, other_text) = left, right
    start, other_start = offsets[row], other_offsets[other]
    length, other_length = offsets[row + 1] - start, other_offsets[other + 1] - other_start
    for at in range(min(length, other_length)):
        if text[start + at] != other_text[other_start + at]:
            return -1 if text[start + at] < other_text[other_start + at] else 1
    return length - other_length


@tiny
def _compare(left: Any, row: int, right: Any, other: int) -> int:
    """Negative, zero or positive as the left column's cell is less than the right one's, equal to it or greater."""
    if len(left[1]) or len(right[1]):
        return _compare_text(left, row, right, other)
    return int(left[0][row] > right[0][other]) - int(left[0][row] < right[0][other])


@hot
def _match(old: Any, at: int, old_stop: int, old_intervals: Int64s, new: Any, start: int, intervals: Int64s) -> None:
    """For each of the new rows from ``start``, note the interval of the old row that equals it, or -1."""
    for row in range(start, start + len(intervals)):
        order = -1
        while at < old_stop:
            order = _compare(old[0], at, new[0], row)
            if order == 0:
                order = _compare(old[1], at, new[1], row)
            if order >= 0:
                break
            at += 1
        intervals[row - start] = -1
        if order == 0:
            is_equal = True
            for column in range(len(new[2])):
                is_equal &= old[2][column, at] == new[2][column, row]
            intervals[row - start] = old_intervals[at] if is_equal else -1
            at += 1


@threaded
def extend_intervals(
    old: Any, old_start: int, old_intervals: Int64s, new: Any, sizes: Int64s, lengths: Int64s, n_intervals: int
) -> tuple[Int64s, Int64s]:
    """Add the new rows, of successive windows with these ``sizes``, to the intervals with these ``lengths``.

    The window before them is that of the old rows from ``old_start`` on. ``lengths`` must have room for all new rows.
    Returns the interval of each new row, and the rows that begin one.
    """
    intervals, heads = np.empty(sizes.sum(), np.int64), np.empty(sizes.sum(), np.int64)
    old_stop, start, n_heads = len(old_intervals), 0, 0
    for size in sizes:
        _match(old, old_start, old_stop, old_intervals, new, start, intervals[start : start + size])
        for row in range(start, start + size):
            if intervals[row] < 0:
                intervals[row], heads[n_heads], lengths[n_intervals + n_heads] = n_intervals + n_heads, row, 0
                n_heads += 1
            lengths[intervals[row]] += 1
        old, old_start, old_stop, old_intervals = new, start, start + size, intervals
        start += size
    return intervals, heads[:n_heads]
