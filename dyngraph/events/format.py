"""What a source's columns and cells mean. It is settled once, from the options and from what the source declares."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from dyngraph.errors import InputError, option
from dyngraph.events import names
from dyngraph.events.columns import (
    ColumnSpec,
    by_position,
    given_roles,
    named_roles,
    parse_columns,
    refusal,
    spelled,
    take_header,
    weight_column,
)
from dyngraph.events.durations import seconds_in
from dyngraph.events.guessing import MOST_COLUMNS, Column, Roles, first_two, guessed_roles
from dyngraph.events.time_cells import NUMBERS, readings_in
from dyngraph.events.zones import zone_named
from dyngraph.io import Table, is_number, plain_name
from dyngraph.io.json_rows import JsonTable, has_object, with_change_op
from dyngraph.io.rows import SPACES
from dyngraph.io.text import TextTable

_KONECT = re.compile(
    r"% ?(sym|asym|bip) (unweighted|positive|dynamic|signed|(?:multi|pos|multipos)?weighted|multisigned)"
)
LATER_WEIGHT = "later weight"
WRAPPED_JSON = "JSON inside other text is not read; remove what stands before each object"
_COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"


@dataclass(frozen=True)
class EventFormat:
    """None stands for what is neither given nor known yet. A service stores it as JSON, so all of it is plain.

    Beside ``ROLES``, a column can be the "sign": one that is unused as long as it holds no minus. ``LATER_WEIGHT`` is
    for a weight that the first events lack, and that later ones need not have.
    """

    keys: dict[str, str] = field(default_factory=dict)  # by role, the name of a column or a JSON key
    places: Roles | None = None  # by role, the number of a column
    text_ids: bool | None = None
    ids_as_typed: bool = False  # no id is mended, nor taken for a missing one or for several
    split: str | None = None  # the characters between several ids in one cell
    bipartite: bool | None = None
    readings: tuple[str, ...] = ()  # the formats that fit every time so far; the first is used
    time_unit: str | None = None
    duration_unit: str | None = None
    timezone: str | None = None
    weight: str | bool | None = False  # as for ``read_events``
    needs_order: bool = False  # the time's column was chosen only because its first rows were sorted
    comments: str | None = None  # by default # and %, but never for a line that could be an event
    separator: str | None = None  # these three cut the later lines of a live source
    width: int | None = None
    header: list[str] | None = None

    @classmethod
    def given(
        cls, columns: ColumnSpec | None = None, *, time_format: str | None = None, text_ids: bool = False, **others: Any
    ) -> EventFormat:
        """From the options of ``read_events``."""
        chosen = {} if columns is None else parse_columns(columns)
        format = cls(
            **others, text_ids=text_ids or None, ids_as_typed=text_ids, readings=(time_format,) if time_format else ()
        )
        if format.time_unit is not None:
            seconds_in(format.time_unit)
        if format.timezone is not None:
            zone_named(format.timezone)
        return (
            replace(format, keys=chosen) if isinstance(chosen.get("u"), str) else replace(format, places=chosen or None)
        )

    @classmethod
    def from_plain(cls, stored: dict[str, Any]) -> EventFormat:
        if "time_format" in stored:  # format 1, which took ISO dates and numbers alike unless it named a pattern
            kept = {name: stored[name] for name in ("keys", "places", "separator", "width", "header")}
            readings = [] if stored["time_format"] == "ISO 8601" else [stored["time_format"]]
            stored = kept | {"text_ids": stored["has_text_ids"], "readings": readings}
        return replace(cls(**stored), readings=tuple(stored["readings"]))

    def filled_from(self, settled: EventFormat) -> EventFormat:
        """With what this one leaves open taken from another."""
        known = {name: value for name, value in vars(settled).items() if vars(self)[name] in (None, (), {})}
        return replace(self, **known)

    @property
    def has_intervals(self) -> bool:
        return not {"end", "duration"}.isdisjoint([*self.keys, *(self.places or ())])

    @property
    def has_removals(self) -> bool:
        """Whether a column can say that an event removes its edge."""
        return "op" in [*self.keys, *(self.places or ())]


def settle(table: Table, given: EventFormat, is_static: bool = False) -> EventFormat:
    """The format of a table, as far as its header and first rows show it. What was assumed goes to ``table.notes``.

    For a graph that ``is_static``, times matter only if they order removals.
    """
    declared, is_bipartite = _declared(table)
    if chosen := given.places or given.keys:
        roles = given_roles(table, chosen)
        if isinstance(table, JsonTable) and "op" not in roles and (op := with_change_op(given.keys).get("op")):
            roles["op"] = table.add_column(op)
        _refuse_wrapped_json(table, roles)
        roles |= {"op": 2} if declared and "op" in declared and "op" not in roles and 2 not in roles.values() else {}
    else:
        take_header(table)
        _refuse_wrapped_json(table, None)
        roles = declared or named_roles(table, is_static) or _unnamed_roles(table, is_static)
    if is_static and "op" not in roles:
        roles = {end: roles[end] for end in "uv"}
    roles = _with_weight(table, roles, given.weight)
    if not is_static:
        _note_roles(table, roles, bool(chosen), given.weight is True)
    header = [plain_name(name) for name in table.header or [""] * table.width]
    format = replace(given, places=roles, header=table.header, width=table.width)
    if given.bipartite is None:
        format = replace(format, bipartite=is_bipartite or names.are_two_kinds(*(header[roles[end]] for end in "uv")))
        if not (format.bipartite or chosen):
            _refuse_two_numberings(table, roles, header)
    if not (chosen or declared or table.header):
        format = _with_conditions(table, format, roles)
    if "t" in roles:
        format = _with_times(table, format, roles, header)
    if isinstance(table, TextTable):
        table.keeps_marked = given.comments is None
        return replace(format, separator=table.dialect.separator)
    if isinstance(table, JsonTable) and not (chosen or format.has_intervals):  # later objects may bring them
        roles = roles | {role: table.add_column(role) for role in ("t", "op") if role not in roles}
    if isinstance(table, JsonTable) and given.weight is True and "weight" not in roles:
        roles = roles | {LATER_WEIGHT: table.add_column("weight")}
    keys = {role: table.header[at] for role, at in roles.items()} if table.header else {}
    return replace(format, places=roles, keys=keys, header=None, width=None)


def _with_weight(table: Table, roles: Roles, weight: str | bool | None) -> Roles:
    others = {role: at for role, at in roles.items() if role != "weight"}
    if weight is False or ("weight" in roles and not isinstance(weight, str)):
        return others if weight is False else roles
    return others if (at := weight_column(table, others, weight)) is None else others | {"weight": at}


def _refuse_wrapped_json(table: Table, chosen: Roles | None) -> None:
    """The words of a log's prefix can pass for ids. JSON may fill a column only if the others are named."""
    if not isinstance(table, TextTable):
        return
    rows, has_marks = [*filter(None, [table.header]), *table.head[:20]], table.dialect.separator != SPACES
    if has_marks and chosen:
        rows = [[cell for at, cell in enumerate(row) if at in chosen.values()] for row in rows]
    elif has_marks and table.header:
        rows = rows[:1]
    if sum(has_object(" ".join(row).encode()) for row in rows) > len(rows) / 2:
        raise InputError(f"{table.name}: {WRAPPED_JSON}; {table.top_row()}")


def _declared(table: Table) -> tuple[Roles | None, bool]:
    """The roles that KONECT's first line gives, and whether it says that the graph is bipartite."""
    found = _KONECT.match(" ".join(" ".join(next(iter(table.preamble()), [])).split()))
    if not found or table.width < 2:
        return None, False
    roles = {"u": 0, "v": 1} | ({"t": 3} if table.width > 3 else {})
    third = {"dynamic": {"op": 2}, "unweighted": {}}.get(found[2], {"weight": 2})
    return roles | (third if table.width > 2 else {}), found[1] == "bip"


def _unnamed_roles(table: Table, is_static: bool) -> Roles:
    if is_static and table.width == 3 and table.head and set(table.sample(1)) <= {"pp", "pd"}:  # Cytoscape's SIF
        return {"u": 0, "v": 2}
    if table.width < 2:
        raise refusal(table, "two columns of ids are needed")
    if roles := guessed_roles(table) or (first_two(table) if is_static else None):
        return roles
    if is_static:
        raise refusal(table, "cannot tell which columns are the two nodes, so head them 'source' and 'target'")
    error = refusal(table, "cannot tell which columns are the two nodes and the time")
    if table.width == 4 and "-1" in (third := Column(table.sample(2))).distinct and third.is_ones:
        removing, ignoring = option("columns", "u,v,op,t"), option("columns", "u,v,_,t")
        raise InputError(error.problem, f"add {removing} if -1 removes an edge, or {ignoring} if it does not")
    raise error


def _note_roles(table: Table, roles: Roles, is_said: bool, is_weighted: bool) -> None:
    unused = [at for at in range(min(table.width, MOST_COLUMNS)) if at not in roles.values()]
    parts = []
    if table.header is None:
        parts += [] if is_said else [f"took the columns as {by_position(roles)}"]
        numbers = [str(at + 1) for at in unused if any(table.sample(at))]
        parts += [f"left column{'s' * (len(numbers) > 1)} {', '.join(numbers)} unused"] * bool(numbers)
    else:
        taken = [f"{role} from {table.header[at]!r}" for role, at in roles.items() if table.header[at] != role]
        parts += [f"took {', '.join(taken)}"] * bool(taken and not is_said)
        entered = {table.header[at].partition(".")[0] for at in roles.values()} if is_said else set()  # by a path
        titles = [repr(table.header[at][:40]) for at in unused if table.header[at] not in {"", *entered}]
        parts += [f"left {', '.join(titles[:12])}{' and more' * (len(titles) > 12)} unused"] * bool(titles)
        lengths = [at for at in unused if names.DURATIONS.fullmatch(plain_name(table.header[at]))]
        if lengths and set(roles) - {"weight"} == {"u", "v", "t"} and not is_said:
            parts.append(f"for edges that last only that long, add {spelled(table, roles | {'duration': lengths[0]})}")
    parts += ["no column is a time"] * ("t" not in roles and bool(unused) and not is_said)
    if is_weighted and unused and "weight" not in roles:
        parts.append(f"no column is named weight, so each event weighs 1, unless {option('weight')} names one")
    table.notes += [f"{table.name}: {'; '.join(parts)}"] * bool(parts)


def _refuse_two_numberings(table: Table, roles: Roles, header: list[str]) -> None:
    """Under names such as doctor_id and clinic_id, which we cannot tell from payer_id and payee_id."""
    titles, samples = [header[roles[end]] for end in "uv"], [table.sample(roles[end]) for end in "uv"]
    are_numbered = all(title.endswith("id") for title in titles) and all(map(str.isdigit, samples[0] + samples[1]))
    if table.head and are_numbered and names.ends_in(titles) is None:
        raise InputError(
            f"{table.name}: the two columns of ids may number one kind of node or two; {table.top_row()}",
            f"add {option('bipartite', False)} if 1 is the same node in both, or {option('bipartite', True)} if not",
        )


def _with_conditions(table: Table, format: EventFormat, roles: Roles) -> EventFormat:
    """A guess rests on the first rows. This names what the later ones must bear out."""
    blank = (at for at in range(min(table.width, MOST_COLUMNS)) if set(table.sample(at)) <= {"", "1", "+1"})
    sign = next(({"sign": at} for at in blank if at not in roles.values() and "op" not in roles), {})
    roles |= sign if "t" in roles else {}
    if "t" not in roles or Column(table.sample(roles["t"])).is_clock:
        return format
    if (guess := guessed_roles(table, unsorted=roles["t"])) and guess["t"] == roles["t"]:
        return format
    return replace(format, needs_order=True)


def _with_times(table: Table, format: EventFormat, roles: Roles, header: list[str]) -> EventFormat:
    cells = list(filter(None, table.sample(roles["t"])))
    unit = names.unit_in(header[roles["t"]])
    if unit in names.PERIODS.values() and Column(cells).is_clock:  # "day" may also head the Unix times of midnights
        unit = None
    unit = format.time_unit or unit
    if "duration" in roles and (named := names.DURATIONS.fullmatch(header[roles["duration"]])):
        format = replace(format, duration_unit=named[1])
    if not (format.readings or format.time_unit) and cells and all(map(is_number, cells)):
        _refuse_dates_as_numbers(table, cells, header[roles["t"]])
    readings = format.readings or readings_in(cells)
    is_counted = format.time_unit or set(readings) <= set(NUMBERS)
    return replace(format, readings=readings, time_unit=unit if is_counted else None)


def _refuse_dates_as_numbers(table: Table, cells: list[str], title: str) -> None:
    """Dates that look like plain numbers would be taken for seconds, and every ttl and window would be wrong."""
    for clock, pattern in (("", "%Y%m%d"), (r"[0-2]\d[0-5]\d", "%Y%m%d%H%M"), (r"[0-2]\d([0-5]\d){2}", "%Y%m%d%H%M%S")):
        if all(map(re.compile(_COMPACT_DATE + clock).fullmatch, cells)):
            advice = f"add {option('time_format', pattern)}, or {option('time_unit', 's')}"
            raise InputError(f"{table.name}: times such as {cells[0]} may be dates or counts", advice)
    if not all(map(re.compile(r"[2-5]\d{4}([.,]\d+)?").fullmatch, cells)):
        return
    seconds = [float(cell.replace(",", ".")) * 86400 for cell in cells]
    are_clock_times = max(map(len, cells)) > 11 and all(abs(count - round(count)) < 0.01 for count in seconds)
    if "date" in title or are_clock_times or (title == "timestamp" and not all(map(str.isdigit, cells))):
        raise InputError(
            f"{table.name}: times such as {cells[0]} look like a spreadsheet's day numbers",
            f"add {option('time_unit', 'd')} if they are, or {option('time_unit', 's')} if not",
        )
