"""What one file says about essentiality: a list, a table of calls or scores, DEG, or the deletion project's file."""

import itertools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dyngraph.io import MISSING, Block, Table, TypedTable, is_number, plain_name, to_numbers
from essential.data.id_columns import IdColumns, holds_numbers, id_columns, names_ids, names_in, title_of
from essential.data.ids import Names, split_names
from essential.data.label_columns import LABEL_TITLES, NO_COLUMN, LabelColumns, LabelRule, call_of, holds_calls
from essential.data.organisms import rows_of_organism
from essential.data.sources import open_input

_ORGANISM_TITLES = ("organism", "species", "sciname", "taxaid", "taxid", "taxonid")
_NEVER_LABELS = re.compile(r"|index|chr(om(osome)?)?|start|end|stop|strand|(gene)?length|pmid|pubmed(id)?|unnamed0")


@dataclass
class LabelFile:
    """``rows`` and ``screens`` are those of the organism, and ``kept`` says which of the table's rows they are."""

    name: str
    rows: list[Names]
    screens: list[str]  # which experiment each row comes from
    kept: NDArray[np.bool_]
    columns: LabelColumns
    notes: list[str]

    def calls(self, rule: LabelRule) -> NDArray[np.int64] | None:
        """1, 0 or UNKNOWN for each row; None for a list."""
        column = self.columns.choose(rule)
        return None if column is None else self.columns.calls(column, rule)[self.kept]

    @property
    def aliases(self) -> list[Names]:
        """Aliases for the essential proteins alone would give only them features, and so give their labels away."""
        block = self.columns.block
        varies = any(len(set(block.text(at).to_pylist()) - {""}) > 1 for at in self.columns.titles)
        return [row for row in self.rows if len(row.official) + len(row.synonyms) > 1] if varies else []


def read_label_file(source: Any, organism: str | None, column: str | None = None) -> LabelFile:
    """``column`` is the title that the user gave for the label."""
    table = open_input(source, "the labels")
    is_deg = table.width >= 7 and bool(table.head) and table.head[len(table.head) // 2][0][:3] == "DEG"
    table.take_header(lambda row: _is_header(table, row))
    if table.width > 20 and all(len(split_names([title])) == 2 for title in (table.header or [""] * 2)[1:20]):
        table = _by_gene(table, column)
    block = table.read(ragged=True)
    species, screen = table.find(*_ORGANISM_TITLES), table.find("dataset", "datasetid", "screen")
    titles: dict[int, str] = {}
    if is_deg:  # the older file has a header; the newer has none, and one more id in front
        rows = _deg_rows(block, 1 if table.header else 2)
        species, screen = species if table.header else 7, 0
    elif (orf := table.find("orfname")) is not None and table.find("recnum") is not None:
        rows = names_in(block, IdColumns([orf]))  # the deletion project's other names are stale
    else:
        others = [at for at in range(table.width) if at not in (species, screen)]
        wanted = (*LABEL_TITLES, *([plain_name(column)] if column else []))
        named = [at for at in others if title_of(table, at) in wanted]
        named += [at for at in others if table.width > 1 and holds_calls(table.sample(at))]
        if table.header is None and not named and column != NO_COLUMN:
            # Untitled numbers may be ids, but also counts. Only DepMap's, as in "TP53 (7157)", are surely ids.
            named = [at for at in others[1:] if holds_numbers([cell for cell in table.sample(at) if cell[:1] != "("])]
        ids = id_columns(table, [at for at in others if at not in named] or others)
        rows, titles = names_in(block, ids), _possible_labels(table, block, set(others) - set(ids.used), named)

    keep = np.array([bool(row.official or is_deg) and not "".join(row.official[:1]).startswith("==") for row in rows])
    if species is not None:
        keep &= rows_of_organism(block.text(species).to_pylist(), organism, table.name)
    cells = [""] * len(rows) if screen is None else block.text(screen).to_pylist()
    screens = [cell[:7] if is_deg else cell for cell in itertools.compress(cells, keep)]
    columns = LabelColumns(table.name, block, titles)
    return LabelFile(table.name, list(itertools.compress(rows, keep)), screens, keep, columns, table.notes)


def _is_header(table: Table, row: list[str]) -> bool:
    if len(row) > 50:  # a matrix, whose header names samples or genes
        return not any(map(is_number, row))
    below = [table.sample(at)[1:] for at in range(len(row))]
    if len(row) > 1 and not any(map(names_ids, row[:-1])) and call_of(row[-1]) is not None:
        # "essential" and "Y" are titles, but values too.
        is_title = plain_name(row[-1]) in LABEL_TITLES and not any(map(str.isdigit, "".join(row[:-1])))
        return is_title and not any(row[-1].lower() in cell.lower() for cell in below[-1])
    if any(names_ids(cell) or plain_name(cell) in (*LABEL_TITLES, "degac") for cell in row):
        return True
    has_word_above_values = any(
        call_of(cell) is None and not is_number(cell) and (holds_calls(cells) or all(map(is_number, cells[:5] or "x")))
        for cell, cells in zip(row[1:], below[1:], strict=False)
    )
    return row is table.head[0] and has_word_above_values and not any(map(str.isdigit, row[0]))


def _possible_labels(table: Table, block: Block, columns: set[int], named: list[int]) -> dict[int, str]:
    """A column is none if it says the same of every row, unless that is a call; nor if it is free text."""
    found = {}
    for at in sorted(columns):
        cells = block.text(at).to_pylist()
        distinct = {cell for cell in cells if cell.lower() not in MISSING}
        has_gaps = any(cell.lower() in MISSING for cell in cells)  # a mark beside the hits only
        is_text = len(distinct) > 20 and not holds_numbers(cells)
        is_other = table.header is not None and _NEVER_LABELS.fullmatch(title_of(table, at) or "")
        if at in named or (distinct and len(distinct) + has_gaps > 1 and not is_text and not is_other):
            found[at] = table.header[at] if table.header and at < len(table.header) else str(at + 1)
    return found


def _deg_rows(block: Block, name: int) -> list[Names]:
    """A row with no gene name is known only by its reference, a GI number or another database's id."""
    references = (re.sub(r"^(EMBL|GI): *", "", cell) for cell in block.text(name + 1).to_pylist())
    return [
        row._replace(official=row.official + split_names([f"GI:{ref}" * ref.isdecimal(), ref]))
        for row, ref in zip(
            names_in(block, IdColumns([name], symbol=name, description=name + 4)), references, strict=True
        )
    ]


def _by_gene(table: Table, cell_line: str | None) -> Table:
    """DepMap's matrix has a column for each gene. A gene's score is that of one cell line, or its median over all."""
    genes, lines, parts = (table.header or [])[1:], [], []
    for block in table.map(lambda block: block, range(table.width)):
        lines += block.text(0).to_pylist()
        parts.append(to_numbers(block, list(range(1, table.width)), "the score", missing_ok=True).astype(np.float32))
    scores = np.ma.masked_invalid(np.vstack(parts))
    if cell_line not in lines:
        cell_line = f"median of {len(lines)} cell lines"
    chosen = scores[lines.index(cell_line)] if cell_line in lines else np.ma.median(scores, axis=0)
    return TypedTable.of({"gene": genes, cell_line: pa.array(chosen.filled(np.nan))}, table.name)
