"""Which columns of a table hold the two nodes, the times and the op: as given, by their names, or by their values."""

from collections.abc import Mapping, Sequence
from typing import Any

from dyngraph.errors import InputError, option
from dyngraph.events import names
from dyngraph.events.guessing import MOST_COLUMNS, Column, Roles, guessed_roles
from dyngraph.events.time_cells import is_time
from dyngraph.io import MISSING, Table, plain_name

type ColumnSpec = str | Sequence[str] | Mapping[str, str] | Mapping[str, int]

ROLES = ("u", "v", "t", "op", "end", "duration", "weight")


def parse_columns(spec: ColumnSpec) -> dict[str, Any]:
    """For each role, the number or the name of its column."""
    if not isinstance(spec, Mapping):
        words = [word.strip() for word in (spec.split(",") if isinstance(spec, str) else spec)]
        roles = [word.lower().replace("start", "t") for word in words]
        if {"u", "v"} <= set(roles) <= {*ROLES, "_"}:
            places = {role: at for at, role in enumerate(roles) if role != "_"}
            spec = places if len(places) == len(roles) - roles.count("_") else {}
        elif all("=" in word for word in words):
            spec = {role.strip(): name.strip() for role, _, name in (word.partition("=") for word in words)}
        else:
            last = plain_name(words[-1])
            fourth = "end" if names.ENDS.fullmatch(last) else "duration" if names.DURATIONS.fullmatch(last) else "op"
            fourth = "weight" if last in names.WEIGHTS else fourth
            spec = dict(zip(("u", "v", "t", fourth), words, strict=False)) if len(words) <= 4 else {}
    given = {"t" if role == "start" else role: column for role, column in spec.items()}
    n_extras = len(set(given) - {"u", "v", "t", "weight"})
    is_whole = n_extras <= 1 and ("t" in given or not {"end", "duration"} & set(given))
    if not (is_whole and {"u", "v"} <= set(given) <= set(ROLES) and len(set(given.values())) == len(given)):
        raise InputError(
            f"{option('columns')} needs u and v, and may have weight, t and then op, end or duration, each once: "
            "as roles by position (t,u,v or u,v,_,t), as names in the order u, v, t, op (Source,Target,Time), or as "
            "pairs (t=Time,u=Source,v=Target)"
        )
    return given


def take_header(table: Table, wanted: Sequence[str] = ()) -> None:
    """A header has the ``wanted`` names or the usual ones, or words above a column of numbers or dates."""
    if table.header is not None:
        return
    timelike = [at for at, cell in enumerate(table.head[-1][:MOST_COLUMNS] if table.head else []) if is_time(cell)]
    timelike = [at for at in timelike if all(map(is_time, table.sample(at)[2:20]))]  # units may come second

    def recurs(row: list[str], cells: Sequence[str]) -> bool:
        return any(other != row and not (set(cells) - {""}).isdisjoint(other) for other in table.head)

    def is_known(row: list[str]) -> bool:
        plain = list(map(plain_name, row))
        if wanted and set(map(plain_name, wanted)) <= set(plain):
            return True
        if (ends := names.ends_in(plain)) is None or any(map(is_time, row)):
            return False
        # With nothing else to go by: "a b" and "node1 node2" are data if those nodes come up again.
        return bool(timelike) or not (recurs(row, [row[end] for end in ends]) or plain[ends[0]] in ("a", "i"))

    def is_words(row: list[str]) -> bool:
        """Not so a row whose number is missing, or whose nodes come up again."""
        has_word = any(row[at].lower() not in MISSING for at in timelike if at < len(row))
        is_top = row is table.head[0] if timelike else not any(row is other for other in table.head)
        return is_top and (has_word or not timelike) and not recurs(row, row) and not any(map(is_time, row))

    if not table.take_header(is_known, may_be_short=True) and len(table.head) > 1:
        table.take_header(is_words)


def given_roles(table: Table, columns: Mapping[str, Any]) -> Roles:
    take_header(table, [column for column in columns.values() if isinstance(column, str)])
    try:
        roles = {role: table.column_named(at) if isinstance(at, str) else at for role, at in columns.items()}
    except InputError as error:
        raise InputError(error.problem, suggestion(table)) from None
    if max(roles.values()) >= table.width:
        raise refusal(table, f"it has {table.width} columns, but {max(roles.values()) + 1} are needed")
    return roles


def weight_column(table: Table, roles: Roles, weight: str | bool | None) -> int | None:
    """The column that ``weight`` names or numbers from 1; otherwise the one that is headed so, if any."""
    if not isinstance(weight, str):
        titles = enumerate(map(plain_name, table.header or []))
        return next((at for at, title in titles if title in names.WEIGHTS and at not in roles.values()), None)
    at = int(weight) - 1 if weight.isdigit() and int(weight) else table.column_named(weight)
    if at >= table.width:
        raise InputError(f"{table.name} has {table.width} columns, so the weight cannot be in column {weight}")
    if at in (roles["u"], roles["v"]):
        raise InputError(f"column {weight} of {table.name} holds node ids, so it cannot be the weight")
    return at


def named_roles(table: Table, is_static: bool = False) -> Roles | None:
    """A static graph needs no time, so doubts about that do not matter."""
    if table.header is None:
        return None
    left = {at: plain_name(name) for at, name in enumerate(table.header) if name or any(table.sample(at))}
    ends = names.ends_in(list(map(plain_name, table.header)))
    for at in ends or ():
        del left[at]
    roles = _op_in(table, left)
    try:
        roles |= _times_in(table, left, has_ends=ends is not None)
    except InputError:
        if not is_static:
            raise
    others = [at for at in left if at not in roles.values()]
    has_too_few = len(others) < 2 or (len(others) == 2 and any(Column(table.sample(at)).is_date for at in others))
    if ends is None and "t" in roles and has_too_few:
        raise refusal(table, "it is missing a column, since two nodes are needed beside the time")
    if ends is None and not ("t" in roles and len(others) == 2):
        return None
    u, v = ends or others
    return {"u": u, "v": v} | roles


def _op_in(table: Table, left: dict[int, str]) -> Roles:
    named = (at for at, name in left.items() if name in names.OPS)
    by_value = (at for at, name in left.items() if Column(table.sample(at)).is_op(name in names.MAYBE_OPS))
    return next(({"op": at} for found in (named, by_value) for at in found), {})


def _times_in(table: Table, left: dict[int, str], has_ends: bool) -> Roles:
    def matching(pattern: Any) -> list[int]:
        return [at for at, name in left.items() if pattern.fullmatch(name)]

    def holding_times(places: Sequence[int]) -> list[int]:
        return [at for at in places if not table.head or Column(table.sample(at)).can_be_time]

    places = {name: at for at, name in left.items()}
    if not {"timeset", "timeinterval"}.isdisjoint(places):
        raise InputError(f"{table.name} has its times in Gephi's own notation; export it as GEXF, which is read")
    usual = [places[name] for name in names.TIMES if name in places][:1]
    if usual and left[usual[0]] == "time" and "date" in places:
        raise refusal(table, "it has both a date and a time column, so join them or choose one")
    starts, ends = (
        holding_times(matching(pattern)) if has_ends or not usual else [] for pattern in (names.STARTS, names.ENDS)
    )
    if len(left) < 4 and not has_ends:  # then "start" and "end" are the nodes
        starts, ends = [], []
    if (start := usual or starts) and (stop := matching(names.ENDS) if ends or (starts and has_ends) else []):
        return {"t": start[0], "end": stop[0]}
    if not usual and starts and (lengths := matching(names.DURATIONS)):
        return {"t": starts[0], "duration": lengths[0]}
    likely = [at for at in matching(names.OTHER_TIMES) if not names.NOT_TIMES.fullmatch(left[at])]
    periods = [at for at, name in left.items() if name.removesuffix("s") in names.PERIODS or name in names.STEPS]
    found = usual or starts or holding_times(likely) or holding_times(periods)
    if not found and has_ends and table.head:  # under a name that we don't know? Weights must not pass for it.
        clocks = [at for at in list(left)[:MOST_COLUMNS] if Column(table.sample(at)).is_clock]
        found = (
            clocks
            if len(clocks) == 1
            else [at for at in clocks if max(map(len, table.sample(at))) == 10 or Column(table.sample(at)).is_date]
        )
    if len(found) > 1:
        raise refusal(table, f"the time could be in {' or '.join(repr((table.header or [])[at]) for at in found[:5])}")
    return {"t": found[0]} if found else {}


def refusal(table: Table, problem: str) -> InputError:
    return InputError(f"{table.name}: {problem}; {table.top_row()}", suggestion(table))


def suggestion(table: Table) -> str:
    """A choice of columns that fits the table, for the user to correct."""
    plain = list(map(plain_name, table.header or []))
    columns = {at: Column(table.sample(at)) for at in range(min(table.width, MOST_COLUMNS))}
    ends = names.ends_in(plain) or ()
    roles = None if ends else guessed_roles(table)
    if roles is None:
        times = [at for at in columns if at not in ends and columns[at].can_be_time and table.width > 2]
        is_named = {at: name in names.TIMES or bool(names.OTHER_TIMES.fullmatch(name)) for at, name in enumerate(plain)}
        times.sort(
            key=lambda at: (columns[at].is_clock, is_named.get(at, False), columns[at].is_sorted and at != 1, at)
        )
        roles = dict(
            zip(
                "uv",
                ends or (at for at in range(4) if at not in times[-1:] and plain[at : at + 1] != [""]),
                strict=False,
            )
        )
        roles |= {"t": times[-1]} if times else {}
    if max(roles.values()) >= table.width or (table.width == 2 and set(plain) & set(names.TIMES)):
        return ""
    return f"say which is which, as in {spelled(table, roles)}"


def spelled(table: Table, roles: Roles) -> str:
    """The option that chooses these roles."""
    titles = [table.header[at] if table.header else "" for at in roles.values()]
    if all(title and "," not in title and (table.header or []).count(title) == 1 for title in titles):
        return option("columns", ",".join(f"{role}={title}" for role, title in zip(roles, titles, strict=True)))
    return option("columns", by_position(roles))


def by_position(roles: Roles) -> str:
    by_place = {at: role for role, at in roles.items() if role in ROLES}
    return ",".join(by_place.get(at, "_") for at in range(max(by_place) + 1))
