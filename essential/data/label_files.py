"""What one file says about essentiality: a list, a table, DEG, OGEE or the deletion project's file."""

import itertools
from dataclasses import dataclass

from dyngraph import InputError
from dyngraph.io import MISSING, PathLike, Table, open_table, plain_name
from essential.data.aliases import id_columns, names_ids, names_in
from essential.data.ids import Names
from essential.data.organisms import rows_of_organism

UNKNOWN = -1
_CALLS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "e", "es", "essential", "inviable", "lethal"), 1),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", "ne", "viable"), 0),
    **dict.fromkeys(("nonessential", "non-essential", "non essential", "non_essential", "not essential"), 0),
    **dict.fromkeys((*MISSING, "unknown", "u", "c", "conditional", "nd"), UNKNOWN),
}
_LABEL_HEADERS = ("essential", "isessential", "essentiality", "essentialityconsensus", "label", "y")
_ORGANISM_HEADERS = ("organism", "species", "sciname", "taxaid", "taxid", "taxonid")


@dataclass
class LabelFile:
    name: str
    rows: list[Names]
    calls: list[int] | None  # 1, 0 or UNKNOWN; None for a list of the essential ones
    screens: list[str]  # which experiment each row comes from
    notes: list[str]

    @property
    def aliases(self) -> list[Names]:
        """Aliases for the essential proteins alone would give only them features, and so give their labels away."""
        return self.rows if self.calls and {0, 1} <= set(self.calls) else []


def read_label_file(path: PathLike, organism: str | None) -> LabelFile:
    table = open_table(path)
    is_deg = table.width >= 7 and bool(table.head) and table.head[-1][0][:3] == "DEG"
    table.take_header(lambda row: _is_header(table, row))
    label = None if is_deg else _label_column(table)
    species, screen = table.find(*_ORGANISM_HEADERS), table.find("dataset", "datasetid", "screen")
    if is_deg:  # the older file has a header; the newer has none, and one more id in front
        columns: tuple[list[int], list[int]] = [1 if table.header else 2], []
        species, screen = species if table.header else 7, 0
    elif (orf := table.find("orfname")) is not None and label is None:  # the deletion project's names are stale
        columns = [orf], []
    else:
        columns = id_columns(table, [at for at in range(table.width) if at not in (label, species, screen)])

    block = table.read(ragged=label is None)
    rows, calls = names_in(block, *columns), None
    if label is not None:
        cells = block.text(label).to_pylist()
        if odd := [at for at, cell in enumerate(cells) if cell.lower() not in _CALLS]:
            raise block.error(
                odd[0], f"the label is {cells[odd[0]]!r}; use 1 or E, 0 or NE, or leave it empty if unknown"
            )
        calls = [_CALLS[cell.lower()] for cell in cells]
    screens = [""] * len(rows) if screen is None else block.text(screen).to_pylist()
    keep = [bool(row.official) and bool(row.official[0].strip("=")) for row in rows]  # "=====" underlines a header
    if species is not None:
        keep &= rows_of_organism(block.text(species).to_pylist(), organism, table.name)  # type: ignore[assignment]
    screens = [f"{table.name} {cell[:7] if is_deg else cell}" for cell in itertools.compress(screens, keep)]
    kept_calls = None if calls is None else list(itertools.compress(calls, keep))
    return LabelFile(table.name, list(itertools.compress(rows, keep)), kept_calls, screens, table.notes)


def _is_header(table: Table, row: list[str]) -> bool:
    below = {cell.lower() for cell in table.sample(len(row) - 1)[1:]}
    if len(row) > 1 and not names_ids(row[0]) and any(row[-1].lower() in cell for cell in below & set(_CALLS)):
        return False  # "essential" and "Y" are values too
    return any(names_ids(cell) or plain_name(cell) in (*_LABEL_HEADERS, "degac") for cell in row)


def _label_column(table: Table) -> int | None:
    if table.width == 1:
        return None
    if (named := table.find(*_LABEL_HEADERS)) is not None:
        return named
    candidates = []
    for at in range(table.width):
        calls = [_CALLS.get(cell.lower()) for cell in table.sample(at)]
        known = sum(call in (0, 1) for call in calls)
        candidates += [at] * (known > 4 * calls.count(None))
    if len(candidates) > 1:
        raise InputError(f"{table.name} has several columns that could be the label; call the right one 'essential'")
    if candidates and table.header is None:
        table.take_header(
            lambda row: (
                row is table.head[0] and not any(map(str.isdigit, row[0])) and row[candidates[0]].lower() not in _CALLS
            )
        )
    return candidates[0] if candidates else None
