"""The roles of columns from their values alone, and only where those leave no real doubt."""

import itertools
from functools import cached_property

from dyngraph.events.batch import OP_WORDS
from dyngraph.events.time_cells import is_time
from dyngraph.io import MISSING, Table, is_number

type Roles = dict[str, int]

MOST_COLUMNS = 100  # that are looked at


class Column:
    """What the first cells of a column allow it to be. A few bad ones must not hide that: they get their own error."""

    def __init__(self, cells: list[str]) -> None:
        self._cells = cells

    @cached_property
    def distinct(self) -> set[str]:
        return {cell.removesuffix(".0") for cell in set(self._cells) if cell.lower() not in MISSING or cell == "-"}

    @cached_property
    def _numbers(self) -> list[float]:
        """Empty unless most cells are numbers."""
        numbers = [float(cell.replace(",", ".")) for cell in filter(is_number, self._cells)]
        is_numeric = len(numbers) == len(self._cells) or 2 * sum(map(is_number, self.distinct)) > len(self.distinct)
        return numbers if is_numeric or 2 * len(numbers) > len(self._cells) else []

    @property
    def numeric_share(self) -> float:
        return len(self._numbers) / max(len(self._cells), 1)

    @cached_property
    def is_date(self) -> bool:
        first = itertools.islice((cell for cell in self._cells if cell.lower() not in MISSING), 3)
        return any(is_time(cell) and not is_number(cell) for cell in first) and not self._numbers

    @property
    def can_be_time(self) -> bool:
        return bool(self._numbers) or self.is_date

    @property
    def can_be_node(self) -> bool:
        return not self.is_date and all(map(float.is_integer, self._numbers))

    @property
    def is_clock(self) -> bool:
        """Dates, or seconds since 1970."""
        return self.is_date or min(self._numbers, default=0) >= 1e8

    @cached_property
    def is_sorted(self) -> bool:
        return bool(self._numbers) and self._numbers == sorted(self._numbers)

    @property
    def is_ones(self) -> bool:
        return self.distinct <= {"1", "+1", "-1"}

    def is_op(self, is_named_so: bool = False) -> bool:
        """Ones and minus ones may be the signs of ties, unless the header says otherwise."""
        words = {cell.lower() for cell in self.distinct} if len(set(self._cells)) < 10 else set()
        return bool(words) and (words <= {"+", "-", *OP_WORDS} or (is_named_so and self.is_ones))

    def likeness(self, other: Column) -> float:
        """The two ends of edges draw on the same ids."""
        return len(self.distinct & other.distinct) / max(len(self.distinct | other.distinct), 1)


def _columns_and_op(table: Table) -> tuple[dict[int, Column], Roles]:
    samples = map(table.sample, range(min(table.width, MOST_COLUMNS)))
    columns = {at: Column(cells) for at, cells in enumerate(samples) if any(cells)}
    op = next(({"op": at} for at, column in columns.items() if column.is_op() and len(columns) > 2), {})
    return {at: column for at, column in columns.items() if at not in op.values()}, op


def guessed_roles(table: Table, unsorted: int | None = None) -> Roles | None:
    """With ``unsorted``, as if that column's first rows were out of order."""
    columns, op = _columns_and_op(table)
    places = list(columns)
    if len(places) <= 2:
        return {"u": places[0], "v": places[1]} | op if len(places) == 2 else None
    if unsorted in columns:
        columns[unsorted].is_sorted = False
    if (time := _time_among(list(columns.values()))) is None:
        return None
    t = places.pop(time)
    u, v, *extra = (columns[at] for at in places)
    if any("-1" in column.distinct and column.is_ones for column in extra):
        return None  # removals, or signs?
    if not (u.can_be_node and v.can_be_node) or (extra and u.likeness(v) < v.likeness(extra[0])):
        return None
    return {"u": places[0], "v": places[1], "t": t} | op


def first_two(table: Table) -> Roles | None:
    """The ends in a plain edge list, unless the second and third columns are more like those."""
    columns, op = _columns_and_op(table)
    places, (first, second, third) = list(columns), [*columns.values(), *[Column([])] * 3][:3]
    if len(places) < 2 or (third.can_be_node and second.likeness(third) > max(2 * first.likeness(second), 0.3)):
        return None
    return {"u": places[0], "v": places[1]} | op


def _time_among(columns: list[Column]) -> int | None:
    first, second, third = columns[:3]
    clocks = [at for at, column in enumerate(columns) if column.is_clock]
    if len(clocks) == 1 and clocks != [1]:
        return clocks[0]
    if first.is_sorted and not third.is_sorted and second.likeness(third) > 0.3 > 15 * first.likeness(second):
        return 0
    if len(columns) > 3:
        return None
    may_be_first = first.can_be_time and third.can_be_node
    may_be_last = third.can_be_time and first.can_be_node
    if may_be_first != may_be_last:
        ends = (second, third) if may_be_first else (first, second)
        return None if abs(ends[0].numeric_share - ends[1].numeric_share) > 0.9 else 0 if may_be_first else 2
    if first.is_sorted != third.is_sorted:
        return 2 if may_be_last and third.is_sorted else None
    as_first, as_last = second.likeness(third), first.likeness(second)
    if third.is_sorted and len(third.distinct) >= min(len(second.distinct), 2):  # so the usual order is likely
        return 2 if may_be_last and as_last >= as_first / 1.5 else None
    return 2 if may_be_last and as_last > 1.5 * as_first else None
