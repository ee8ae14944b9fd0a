"""Where proteins are in the cell: COMPARTMENTS, GAF or a plain table, with an OBO ontology to add broader terms."""

import functools
import itertools
import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from dyngraph import InputError
from dyngraph.io import PathLike, Source, Table, open_table, plain_name, to_numbers
from essential.data.aliases import names_ids, names_in
from essential.data.ids import Names

_TERM_HEADERS = ("term", "goid", "go", "goterm", "location", "localization", "localisation", "compartment")


@dataclass
class Annotations:
    """A row for each pair of protein and term."""

    name: str
    rows: list[Names]
    terms: list[str]
    scores: NDArray[np.float64]
    titles: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Localization:
    """``scores`` has a row for each protein and a column for each of the sorted ``terms``."""

    terms: list[str]
    scores: sparse.csr_array
    titles: dict[str, str]


def _holds_go_ids(table: Table, column: int) -> bool:
    return (
        column < table.width and sum(cell[:3].upper() == "GO:" for cell in table.sample(column)) > len(table.head) / 2
    )


def _is_header(row: list[str]) -> bool:
    has_names = any(names_ids(cell) or plain_name(cell) in _TERM_HEADERS for cell in row)
    return has_names and not any(re.match(r"GO:\d", cell) for cell in row)  # a source such as "SGD" is no column name


def read_annotations(path: PathLike) -> Annotations:
    table = open_table(path, comments="#%!")
    if table.width >= 15 and _holds_go_ids(table, 4):
        return _gaf(table)
    if table.width < 2:
        raise InputError(f"{table.name} needs a column of proteins and one of terms, but begins {table.head[0]}")
    table.take_header(_is_header)
    is_compartments = table.width >= 5 and _holds_go_ids(table, 2)
    term = 2 if is_compartments else table.find(*_TERM_HEADERS)
    term = 1 if term is None else term
    score = [at for at in table.numeric_columns() if at > term][-1:]  # text mining has a z-score before its confidence
    if table.header and not is_compartments:
        score = [at for at in [table.find("score", "confidence", "weight", "value")] if at is not None]
    block = table.read([term, int(term == 0), *([1, 3] if is_compartments else []), *score])
    block.require(pc.not_equal(block.text(0), ""), block.text(0), "the term is missing")
    terms = [term.upper() if term[:3].upper() == "GO:" else term.lower() for term in block.text(0).to_pylist()]
    scores = to_numbers(block, [len(block.columns) - 1], "the score")[:, 0] if score else np.ones(len(terms))
    titles = dict(zip(terms, block.text(3).to_pylist(), strict=True)) if is_compartments else {}
    return Annotations(
        table.name, names_in(block, [1, 2] if is_compartments else [1]), terms, scores, titles, table.notes
    )


def _gaf(table: Table) -> Annotations:
    """Cellular components only, without negations and "no data" placeholders."""
    block = table.read([2, 1, 10, 4, 3, 6, 8], ragged=True)
    terms, qualifiers, evidence, aspects = (column.to_pylist() for column in block.columns[3:])
    keep = [
        a == "C" and e != "ND" and "NOT" not in q.split("|")
        for q, e, a in zip(qualifiers, evidence, aspects, strict=True)
    ]
    if not any(keep):
        raise InputError(f"{table.name} has no annotation to a cellular component (aspect C)")
    rows = list(itertools.compress(names_in(block, [0, 1], [2]), keep))
    return Annotations(table.name, rows, list(itertools.compress(terms, keep)), np.ones(len(rows)), {}, table.notes)


class Ontology:
    """The ``is_a`` and ``part_of`` links of an OBO file."""

    def __init__(self, path: PathLike) -> None:
        source = Source(path)
        self.titles: dict[str, str] = {}
        self._parents: dict[str, list[str]] = {}
        self._current: dict[str, str] = {}
        text = b"".join(source.chunks()).decode(errors="replace")
        for stanza in re.split(r"[\r\n]\[Term\]", "\n" + text.split("[Typedef]")[0])[1:]:
            tags = re.findall(r"[\r\n](id|name|alt_id|is_a|relationship: part_of):? +([^\r\n!]+)", stanza)
            term = next((value.strip() for tag, value in tags if tag == "id"), "")
            self.titles[term] = next((value.strip() for tag, value in tags if tag == "name"), "")
            self._parents[term] = [value.split()[0] for tag, value in tags if tag in ("is_a", "relationship: part_of")]
            self._current |= {value.strip(): term for tag, value in tags if tag == "alt_id"}
        if not self._parents:
            raise InputError(f"{source.name} has no [Term], so it is not an ontology in OBO format")

    def with_ancestors(self, term: str) -> set[str]:
        found, waiting = set(), [self._current.get(term, term)]
        while waiting:
            if (term := waiting.pop()) not in found:
                found.add(term)
                waiting += self._parents.get(term, [])
        return found


def by_protein(
    annotations: Annotations, places: NDArray[np.int64], n_proteins: int, ontology: Ontology | None
) -> Localization:
    """A pair that comes more than once keeps its best score."""
    implied = functools.cache(ontology.with_ancestors if ontology else lambda term: {term})
    best: dict[tuple[int, str], float] = {}
    for place, stated, score in zip(places.tolist(), annotations.terms, annotations.scores.tolist(), strict=True):
        for term in implied(stated) if place >= 0 and score > 0 else ():
            best[place, term] = max(score, best.get((place, term), 0))
    terms = sorted({term for _, term in best})
    column = {term: at for at, term in enumerate(terms)}
    cells = [place for place, _ in best], [column[term] for _, term in best]
    scores = sparse.csr_array((list(best.values()), cells), shape=(n_proteins, len(terms)))
    titles = annotations.titles | (ontology.titles if ontology else {})
    return Localization(terms, scores, {term: titles[term] for term in terms if term in titles})
