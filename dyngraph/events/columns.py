"""Which columns of a file hold the two nodes, the time and the op."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from dyngraph.errors import InputError
from dyngraph.io import MISSING, Table, is_number, plain_name
from dyngraph.io.dates import looks_like_date

ColumnSpec: TypeAlias = str | Sequence[str] | Mapping[str, str] | Mapping[str, int]
Roles: TypeAlias = dict[str, int]

ROLES = ("u", "v", "t", "op")
_ENDS = (
    "u v, source target, src dst, src dest, src tgt, from to, i j, sender receiver, sender recipient, a b, head tail, "
    "source destination, origin destination, ego alter, caller callee, bait prey, fromnode tonode"
)
_END_NAMES = [pair.split() for pair in _ENDS.split(", ")]
_TIME_NAMES = ("t", "timestamp", "datetime", "time", "ts", "unixtime", "unixts", "epoch", "date", "createdat", "step")
_OP_NAMES = ("op", "operation")


def _ends_in(header: Sequence[str]) -> tuple[int, int] | None:
    names = [re.sub(r"(?<=.)(id|name)$", "", plain_name(name)) for name in header]
    for first, second in _END_NAMES:
        if first in names and second in names:
            return names.index(first), names.index(second)
    for at, name in enumerate(names):  # node1 and node2, protein_a and protein_b
        found = re.fullmatch(
            r"((?:official|systematic)?(?:node|vertex|protein|gene|interactor|user|person|id|orf|symbol))([1a])", name
        )
        if found and (partner := found[1] + {"1": "2", "a": "b"}[found[2]]) in names:
            return at, names.index(partner)
    return None


def _is_time(cell: str) -> bool:
    return is_number(cell) or looks_like_date(cell)


def take_edge_header(table: Table, *more_names: str) -> None:
    """A header has names that we know, or words above a column of numbers or dates."""
    numeric = [at for at, cell in enumerate(table.head[-1] if table.head else []) if _is_time(cell)]
    numeric = [at for at in numeric if all(_is_time(cell) for cell in table.sample(at)[1:20])]
    wanted = {plain_name(name) for name in more_names}

    def is_known(row: list[str]) -> bool:
        if wanted and wanted <= set(map(plain_name, row)):
            return True
        ends = _ends_in(row)
        if ends is None or any(map(_is_time, row)):
            return False
        if numeric:
            return True
        # With nothing else to go by: "a b" and "node1 node2" are data if those nodes come up again.
        names = {row[end] for end in ends}
        return sum(bool(names & set(other)) for other in table.head) <= 1 and row[ends[0]].lower() not in ("a", "i")

    def is_words_above_numbers(row: list[str]) -> bool:
        """Not so a row whose number is missing, or whose nodes come up again."""
        has_word = any(row[at].lower() not in MISSING for at in numeric if at < len(row))
        recurs = any(set(row) & set(other) - {""} for other in table.head[1:])
        return row is table.head[0] and has_word and not recurs and not any(map(_is_time, row))

    if not table.take_header(is_known) and len(table.head) > 1:
        table.take_header(is_words_above_numbers)


def edge_columns(table: Table) -> tuple[int, int]:
    """The columns of a static edge list that hold the two nodes: by the header's names, or else the first two."""
    take_edge_header(table)
    if table.width < 2:
        raise InputError(f"{table.name} needs two columns of ids, but its first row is {table.head[0]}")
    if table.width == 3 and table.head and set(table.sample(1)) <= {"pp", "pd"}:  # Cytoscape's SIF
        return 0, 2
    return _ends_in(table.header or []) or (0, 1)


def find_roles(table: Table, spec: ColumnSpec | None) -> Roles:
    if spec is not None:
        return _given_roles(table, spec)
    take_edge_header(table)
    roles = _named_roles(table) or _guessed_roles(table)
    if roles is None:
        first_row = table.header or table.head[0]
        example = "u,v,t" if table.width <= 3 else "u,v,_,t"
        raise InputError(
            f"{table.name}: cannot tell which columns are the two nodes and the time; the first row is {first_row}. "
            f"Add --columns with a role for each, such as --columns t,u,v or --columns {example} (_ skips a column)"
        )
    return roles


def parse_columns(spec: ColumnSpec) -> dict[str, Any]:
    """For each role, the number or the name of its column."""
    if not isinstance(spec, Mapping):
        words = [word.strip() for word in (spec.split(",") if isinstance(spec, str) else spec)]
        if all(word.lower() in (*ROLES, "_") for word in words):
            roles = {word.lower(): at for at, word in enumerate(words) if word != "_"}
            if len(roles) == len(words) - words.count("_") and {"u", "v"} <= set(roles):
                return roles
            spec = {}
        elif all("=" in word for word in words):
            spec = {role.strip(): name.strip() for role, _, name in (word.partition("=") for word in words)}
        else:
            spec = dict(zip(ROLES, words, strict=False)) if len(words) <= len(ROLES) else {}
    if not {"u", "v"} <= set(spec) <= set(ROLES) or len(set(spec.values())) < len(spec):
        raise InputError(
            "--columns needs u and v, and may have t and op, each once: as roles by position (t,u,v or u,v,_,t), "
            "as names in the order u, v, t, op (Source,Target,Time), or as pairs (t=Time,u=Source,v=Target)"
        )
    return dict(spec)


def _given_roles(table: Table, spec: ColumnSpec) -> Roles:
    columns = parse_columns(spec)
    take_edge_header(table, *(column for column in columns.values() if isinstance(column, str)))
    return {role: table.column_named(column) if isinstance(column, str) else column for role, column in columns.items()}


def _named_roles(table: Table) -> Roles | None:
    if table.header is None:
        return None
    time, op = table.find(*_TIME_NAMES), table.find(*_OP_NAMES)
    if time == table.find("time") and None not in (time, table.find("date")):
        raise InputError(f"{table.name} has both a date and a time column; join them, or choose one with --columns")
    others = [at for at in range(table.width) if at not in (time, op) and any([table.header[at], *table.sample(at)])]
    if op is None:
        op = next((at for at in others if table.head and set(table.sample(at)) <= {"+", "-"}), None)
        others = [at for at in others if at != op]
    if time is not None and table.width < 3:
        raise InputError(
            f"{table.name} is missing a column: it needs two nodes beside the time, but has {table.header}"
        )
    ends = _ends_in(table.header) or (others if time is not None and len(others) == 2 else None)
    if ends is None:
        return None
    if time is None:  # under a name that we don't know? Weights and the like must not pass for it.
        clocks = [at for at in others if at not in ends and table.head and _Column(table.sample(at)).is_clock]
        time = clocks[0] if len(clocks) == 1 else None
    return {role: at for role, at in zip(ROLES, (*ends, time, op), strict=True) if at is not None}


@dataclass
class _Column:
    cells: list[str]

    def __post_init__(self) -> None:
        self.distinct = set(self.cells)
        cells = self.cells
        # A few bad cells must not hide what a column is: they get their own error, with a line number.
        numbers = [float(cell.replace(",", ".")) for cell in cells if is_number(cell)]
        self.numeric_share = len(numbers) / len(cells)
        is_numeric = self.numeric_share > 0.5
        is_date = not is_numeric and any(map(looks_like_date, cells[:3]))
        self.can_be_time = is_numeric or is_date
        self.can_be_node = not is_date and all(number.is_integer() for number in numbers if is_numeric)
        self.is_clock = is_date or (is_numeric and min(numbers) >= 1e8)  # dates, or seconds since 1970
        self.is_sorted = is_numeric and numbers == sorted(numbers)

    def likeness(self, other: "_Column") -> float:
        """The two ends of edges draw on the same ids."""
        return len(self.distinct & other.distinct) / len(self.distinct | other.distinct)


def _guessed_roles(table: Table) -> Roles | None:
    """From the values alone, and only where they leave no real doubt."""
    if not table.head:
        return None
    columns = {at: _Column(table.sample(at)) for at in range(table.width) if any(table.sample(at))}
    signs = [at for at, column in columns.items() if column.distinct <= {"+", "-"}]
    roles = {"op": signs[0]} if signs else {}
    places = [at for at in columns if at not in roles.values()]
    if len(places) <= 2:
        return roles | {"u": places[0], "v": places[1]} if len(places) == 2 else None
    time = _time_among([columns[at] for at in places])
    if time is None:
        return None
    roles["t"] = places.pop(time)
    u, v, *extra = (columns[at] for at in places)
    if any("-1" in column.distinct and column.distinct <= {"1", "+1", "-1"} for column in extra):
        return None  # removals, or signs?
    if not (u.can_be_node and v.can_be_node) or (extra and u.likeness(v) <= v.likeness(extra[0])):
        return None
    return roles | {"u": places[0], "v": places[1]}


def _time_among(columns: list[_Column]) -> int | None:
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
    return 2 if may_be_last and first.likeness(second) > 1.5 * second.likeness(third) else None
