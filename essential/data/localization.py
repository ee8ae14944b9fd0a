"""Where proteins are in the cell: COMPARTMENTS, GAF or a plain table, with an OBO ontology to add broader terms."""

import functools
import itertools
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from dyngraph import InputError
from dyngraph.io import PathLike, Source, Table, plain_name, to_numbers
from essential.data.id_columns import IdColumns, id_columns, names_ids, names_in
from essential.data.ids import Names
from essential.data.sources import open_input

_TERM_HEADERS = (
    *("term", "goid", "go", "goterm", "geneontologycellularcomponent"),
    *("location", "localization", "localisation", "compartment", "mainlocation"),
)
_GO_ID = re.compile(r"GO:\d+", re.IGNORECASE)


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

    def of(self, kept: NDArray[np.int64]) -> Localization | None:
        """That of some proteins, without the terms that none of them has."""
        scores = self.scores[kept]
        used = np.unique(scores.indices)
        return replace(self, terms=[self.terms[at] for at in used], scores=scores[:, used]) if len(used) else None


def _holds_go_ids(table: Table, column: int) -> bool:
    return (
        column < table.width and sum(cell[:3].upper() == "GO:" for cell in table.sample(column)) > len(table.head) / 2
    )


def _is_header(row: list[str]) -> bool:
    has_names = any(names_ids(cell) or plain_name(cell) in _TERM_HEADERS for cell in row)
    return has_names and not any(re.match(r"GO:\d", cell) for cell in row)  # a source such as "SGD" is no column name


def read_annotations(source: Any) -> Annotations:
    table = open_input(source, "the localization", comments="#%!")
    if table.width >= 15 and _holds_go_ids(table, 4):
        return _gaf(table)
    if table.width < 2:
        raise InputError(f"{table.name} needs a column of proteins and one of terms, but begins {table.head[0]}")
    table.take_header(_is_header)
    is_compartments = table.width >= 5 and _holds_go_ids(table, 2) and table.find(*_TERM_HEADERS) in (None, 2)
    term = 2 if is_compartments else table.find(*_TERM_HEADERS)
    term = 1 if term is None else term
    score = [at for at in table.numeric_columns() if at > term][-1:]  # text mining has a z-score before its confidence
    if table.header and not is_compartments:
        score = [at for at in [table.find("score", "confidence", "weight", "value")] if at not in (None, term)]
    named = [at for at, title in enumerate(table.header or []) if names_ids(title) and at != term]
    ids = IdColumns([0, 1], symbol=1) if is_compartments else id_columns(table, named or [int(term == 0)])
    block = table.read()
    if table.width <= 3 and table.find("value") != term:  # a wider table has a row for each gene, located or not
        block.require(pc.not_equal(block.text(term), ""), block.text(term), "the term is missing")
    cells = block.text(term).to_pylist()
    terms_of = {cell: _terms_in(cell) for cell in dict.fromkeys(cells)}
    titles = {term: title for found in terms_of.values() for term, title in found.items() if title}
    if is_compartments:
        titles = dict(zip(map(str.upper, cells), block.text(3).to_pylist(), strict=True))
    row_of_pair = np.repeat(np.arange(len(cells)), [len(terms_of[cell]) for cell in cells])
    scores = to_numbers(block, score, "the score")[:, 0] if score else np.ones(len(cells))
    rows, terms = names_in(block, ids), [term for cell in cells for term in terms_of[cell]]
    return Annotations(table.name, [rows[at] for at in row_of_pair], terms, scores[row_of_pair], titles, table.notes)


def _terms_in(cell: str) -> dict[str, str]:
    """With their titles. A cell may have several, as the Human Protein Atlas does: "Cytosol (GO:0005829);Vesicles"."""
    terms: dict[str, str] = {}
    for part in re.split("[;|]", cell):
        title = re.sub(r"[(\[] *[)\]]", "", _GO_ID.sub("", part)).strip(" ,")
        terms |= {found.upper(): title for found in _GO_ID.findall(part)} or ({title.lower(): ""} if title else {})
    return terms


def _gaf(table: Table) -> Annotations:
    """Cellular components only, without negations and "no data" placeholders."""
    block = table.read([2, 1, 10, 9, 4, 3, 6, 8], ragged=True)
    terms, qualifiers, evidence, aspects = (column.to_pylist() for column in block.columns[4:])
    keep = [
        a == "C" and e != "ND" and "NOT" not in q.split("|")
        for q, e, a in zip(qualifiers, evidence, aspects, strict=True)
    ]
    if not any(keep):
        raise InputError(f"{table.name} has no annotation to a cellular component (aspect C)")
    rows = list(itertools.compress(names_in(block, IdColumns([0, 1], [2], symbol=0, description=3)), keep))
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
