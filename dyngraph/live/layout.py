"""Where in a message the nodes, the time and the op are: as given, or as a file's first lines show."""

from dataclasses import dataclass, field, replace

import pyarrow as pa

from dyngraph.errors import InputError
from dyngraph.events.cells import exact_integers, refuse_dates_as_numbers
from dyngraph.events.columns import ROLES, ColumnSpec, Roles, find_roles, parse_columns
from dyngraph.io import Source, Table, is_number
from dyngraph.io.dates import ISO, DateReader, formats_of
from dyngraph.io.table import table_of_text
from dyngraph.io.text import TextTable


@dataclass(frozen=True)
class Layout:
    """With no ``separator``, each message stands alone: a JSON object, or a row with the usual separators."""

    keys: dict[str, str] = field(default_factory=dict)  # in JSON and Arrow, where they are not the roles' names
    places: Roles | None = None  # in a row; by default u, v, t, op
    separator: str | None = None
    width: int | None = None
    header: list[str] | None = None
    time_format: str = ISO
    has_text_ids: bool | None = None  # None leaves it to the first message

    @classmethod
    def given(cls, columns: ColumnSpec | None, time_format: str | None) -> "Layout":
        named = parse_columns(columns) if columns else {}
        is_by_place = isinstance(named.get("u"), int)
        return cls({} if is_by_place else named, named if is_by_place else None, time_format=time_format or ISO)

    @classmethod
    def found(cls, source: Source, lines: list[bytes], given: "Layout", numbers: bool) -> tuple["Layout", int]:
        """From a file's first lines, with how many of them precede the data. With ``numbers``, no time is a date."""
        if lines[0].lstrip().startswith(b"{"):
            return cls._found_in_json(source, lines, given), 0
        table = table_of_text(source, iter([b"\n".join(lines) + b"\n"]))
        assert isinstance(table, TextTable)
        places = given._roles_in(table)
        if max(places.values()) >= table.width:
            raise InputError(f"{table.name} has {table.width} columns, but --columns names {max(places.values()) + 1}")
        layout = replace(given, places=places, separator=table.dialect.separator, width=table.width)
        if "t" in places and given.time_format == ISO and not numbers:
            refuse_dates_as_numbers(table, places["t"])
            layout = replace(layout, time_format=_date_format(table, places["t"]))
        rows = [row for row in table.head if len(row) == table.width]
        timed = [row for row in rows if "t" not in places or any(map(str.isdigit, row[places["t"]]))]
        ids = pa.array([row[places[end]] for row in timed for end in "uv" if row[places[end]]], pa.large_string())
        has_text_ids = len(ids) > 0 and exact_integers(ids) is None
        return replace(layout, header=table.header, has_text_ids=has_text_ids), table.data_line - 1

    @classmethod
    def _found_in_json(cls, source: Source, lines: list[bytes], given: "Layout") -> "Layout":
        try:
            table = table_of_text(source, iter(lines[:1]))
            roles = find_roles(table, given.keys or None)
        except InputError:  # a bad first line is set aside like any other
            return given
        return replace(given, keys={role: (table.header or [])[at] for role, at in roles.items()})

    def _roles_in(self, table: Table) -> Roles:
        try:
            return find_roles(table, self.places or self.keys or None)
        except InputError:
            # A stream's first few rows say little. Unless they speak against it, the usual order holds.
            times = [float(cell.replace(",", ".")) for cell in table.sample(2) if is_number(cell)]
            if self.keys or table.header or table.width != 3 or not times or times != sorted(times):
                raise
            return {"u": 0, "v": 1, "t": 2}

    def places_among(self, n_cells: int) -> Roles | None:
        """None if a row of so many cells is no event."""
        if self.places is None:
            return dict(zip(ROLES, range(n_cells), strict=False)) if 2 <= n_cells <= len(ROLES) else None
        return self.places if n_cells == (self.width or max(n_cells, max(self.places.values()) + 1)) else None


def _date_format(table: Table, column: int) -> str:
    dated = {cell: formats for cell in table.sample(column) if (formats := formats_of(cell))}
    first = next(iter(dated.values()), [ISO])
    fitting = [pattern for pattern in first if all(pattern in formats for formats in dated.values())] or first
    if len(fitting) > 1:
        raise InputError(f"{table.name}: {DateReader(fitting).doubt(next(iter(dated)))}")
    return fitting[0]
