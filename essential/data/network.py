"""Interaction networks: edge lists, SIF, BioGRID tab2 and tab3, PSI-MITAB, STRING, and tables such as APID's."""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

import dyngraph as dg
from dyngraph.errors import option
from dyngraph.io import Block, Source, Table, is_number, plain_name, to_numbers
from essential.data.id_columns import IdColumns, names_ids, names_in
from essential.data.ids import Names, key, whole_protein
from essential.data.organisms import rows_of_organism, species_of
from essential.data.sources import is_path, open_input

STRING_MEDIUM_CONFIDENCE = 400
_MAIN_ORGANISM_SHARE = 0.9  # a database's file for one organism has a few stray rows
_NOT_PHYSICAL = "interactions that are not physical"
_NOT_PROTEIN = "interactions with something that is no protein"
_COLOCALIZATION = "rows that show only that two proteins are in one place"
# SIF's usual codes for protein-DNA, reactions, metabolites and genetic lethality, and Pathway Commons' words for such.
_OTHER_RELATION = re.compile(
    r"pd|pr|rc|cr|gl|gi|pm|mp|.*(genetic|controls|controlled|catalysis|chemical|reacts|produce|express|local).*"
)
_MITAB_NOT_PROTEIN = re.compile(r"(chebi|rnacentral|mirbase|ddbj/embl/genbank):|ensembl:ENS[A-Z]*[GT]\d", re.IGNORECASE)


@dataclass
class Network:
    """Sorted protein ids, and each distinct interaction once as a sorted pair of places among them."""

    proteins: list[str]
    edges: NDArray[np.int64]
    aliases: list[Names] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    layers: list[NDArray[np.bool_]] = field(default_factory=list)  # the edges of each graph that it unites
    is_series: bool = False

    @classmethod
    def of_pairs(cls, u: list[str], v: list[str], name: str) -> Network:
        """The spellings of an id are one protein, under the commonest. So are a protein's isoforms and chains."""
        typed = Counter(node.strip() for a, b in zip(u, v, strict=True) if key(a) != key(b) for node in (a, b))
        counts: Counter[str] = Counter()
        for node, count in typed.items():
            counts[whole_protein(node)] += count
        if not counts:
            raise dg.InputError(f"{name} has no interaction between two different proteins")
        spelling = {key(node): node for node in sorted(counts, key=lambda node: (-counts[node], node), reverse=True)}
        proteins = sorted(spelling.values())
        place = {key(protein): at for at, protein in enumerate(proteins)}
        pairs = np.sort([[place.get(key(node), -1) for node in end] for end in (u, v)], axis=0)
        proper = pairs[:, pairs[0] != pairs[1]]
        edges = np.column_stack(np.divmod(np.unique(proper[0] * len(proteins) + proper[1]), len(proteins)))
        skipped = {
            "self-interactions": len(u) - proper.shape[1],
            "repeats": proper.shape[1] - len(edges),
            "other spellings of an id": len(counts) - len(proteins),
        }
        notes = [_left_out(name, count, what) for what, count in skipped.items() if count]
        if n_parts := sum(node not in counts for node in typed):
            notes.append(f"{name}: took {n_parts:,} ids of isoforms and chains as their whole proteins")
        return cls(proteins, edges, notes=notes)


def _left_out(name: str, count: int, what: str) -> str:
    return f"{name}: left out {count:,} {what}"


@dataclass
class _Rows:
    """Both ends of each row, by all their names, and why some rows do not count."""

    a: list[Names]
    b: list[Names]
    faults: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    organisms: tuple[list[str], list[str]] | None = None


def read_network(given: Any, *, organism: str | None = None, min_score: float | None = None) -> Network:
    """From a file, a table, pairs or a networkx graph."""
    source = Source(given) if is_path(given) else list(given.edges()) if hasattr(given, "adj") else given
    table = open_input(source, "the network")
    if table.take_header(_has("experimentalsystemtype")) and table.find("experimentalsystemtype") is not None:
        rows = _biogrid(table)
    elif (
        table.width >= 15
        and table.head
        and re.match(r"taxid:|-$", table.sample(9)[-1])
        and "MI:" in table.sample(11)[-1]
    ):
        rows = _mitab(table)
    elif table.take_header(_has("combinedscore")) and table.find("combinedscore") is not None:
        rows, min_score = _string(table, STRING_MEDIUM_CONFIDENCE if min_score is None else min_score), None
    elif table.take_header(_paired_columns) and (paired := _paired_columns(table.header or [])):
        rows = _named_twice(table, paired)
    elif isinstance(source, Source) and _is_sif(table):
        table.notes.clear()  # of titles, which were rows of other lengths
        rows = _sif(source)
    else:
        table.notes.clear()
        rows = _edge_list(source, table.notes)
    if min_score is not None:
        raise dg.InputError(
            f"{option('min_score')} is for STRING's files, but {table.name} has no combined_score column"
        )

    if rows.organisms:
        first, second = (np.array([species_of(name) for name in names]) for names in rows.organisms)
        within = first == second
        rows.faults["interactions across organisms"] = ~within
        if within.any():
            wanted = rows_of_organism(first[within].tolist(), organism, table.name, _MAIN_ORGANISM_SHARE)
            rows.faults["interactions of other organisms"] = first != first[within][wanted][0]
    keep, notes = np.ones(len(rows.a), bool), table.notes
    for what, faulty in rows.faults.items():
        notes += [_left_out(table.name, int((keep & faulty).sum()), what)] * bool((keep & faulty).any())
        keep &= ~faulty
    if not keep.any():
        raise dg.InputError(f"no interaction is left: {'; '.join(notes)}")
    a, b = (list(itertools.compress(end, keep)) for end in (rows.a, rows.b))
    network = Network.of_pairs([names.official[0] for names in a], [names.official[0] for names in b], table.name)
    network.aliases = [names for names in dict.fromkeys(a + b) if len(names.official) > 1 or names.synonyms]
    network.notes[:0] = notes
    return network


def _edge_list(source: Any, notes: list[str]) -> _Rows:
    try:
        if isinstance(source, Source):
            edges = dg.read_edges(source, notes=notes, bipartite=False)
        else:
            edges = dg.graph_events([source]).to_arrow().select(["u", "v"])
    except dg.InputError as error:  # its advice names options that are not ours
        raise dg.InputError(error.problem) from None
    a, b = ([Names((str(name),)) for name in column.to_pylist()] for column in edges.columns)
    return _Rows(a, b)


def _paired_columns(header: list[str]) -> list[tuple[int, int]]:
    """Those such as UniprotID_A and UniprotID_B, if each end has ids of several kinds."""
    titles = list(map(plain_name, header))
    pairs = [
        (at, titles.index(title[:-1] + second))
        for at, title in enumerate(titles)
        for first, second in ("ab", "12")
        if title.endswith(first) and names_ids(title[:-1]) and title[:-1] + second in titles
    ]
    return sorted(pairs, key=lambda pair: "name" in titles[pair[0]]) if len(pairs) > 1 else []


def _named_twice(table: Table, paired: list[tuple[int, int]]) -> _Rows:
    """The first kind of id is the network's, and the others are its aliases."""
    block, header = table.read(ragged=True), table.header or []
    symbols = [pair for pair in paired if re.search("symbol|genename", plain_name(header[pair[0]]))]
    a, b = (
        names_in(block, IdColumns([pair[end] for pair in paired], symbol=symbols[0][end] if symbols else None))
        for end in (0, 1)
    )
    return _Rows(a, b, {"rows with no id": _lack_an_id(a, b)})


def _lack_an_id(a: list[Names], b: list[Names]) -> NDArray[np.bool_]:
    return np.array([not (x.official and y.official) for x, y in zip(a, b, strict=True)])


def _is_sif(table: Table) -> bool:
    """Whether the second cell of each row is a word for a relation, of which there are few, and not a node."""
    rows = [row for row in table.head if len(row) > 2]
    relations, nodes = {row[1] for row in rows}, {cell for row in rows for cell in (row[0], *row[2:])}
    if not rows or relations & nodes or any(map(is_number, relations)):
        return False
    are_usual = any(_OTHER_RELATION.fullmatch(word) or re.match("pp$|interacts|in-complex", word) for word in relations)
    are_few = len(relations) < len(rows) / 4 and not {row[0] for row in rows}.isdisjoint(row[2] for row in rows)
    return are_usual or are_few or re.search(r"\.sif\b", table.name.lower()) is not None


def _names_relations(cell: str) -> bool:
    return re.search("interaction|relation|type", cell, re.IGNORECASE) is not None


def _sif(source: Source) -> _Rows:
    """A row is a node, a relation, and any number of targets. Spaces separate them only if no tab does."""
    table = open_input(source, "")
    lines = b"".join(source.chunks()).splitlines()
    found = [row.cells for row in table.dialect.rows(lines) if not row.is_comment]  # type: ignore[attr-defined]
    if (
        len(found[0]) > 2
        and found[0][1] not in {row[1] for row in found[1:] if len(row) > 1}
        and _names_relations(found[0][1])
    ):
        found = [row[:3] for row in found[1:]]  # under a header, further cells are columns of something else
    rows = [
        (row[0], row[1].lower(), target)
        for row in found
        for target in row[2:]
        if target and (not is_number(target) or (target.isdecimal() and row[0].isdecimal()))  # or it is a score
    ]
    a, b = ([Names((row[end],)) for row in rows] for end in (0, 2))
    return _Rows(a, b, {_NOT_PHYSICAL: np.array([bool(_OTHER_RELATION.fullmatch(row[1])) for row in rows])})


def _has(name: str) -> Callable[[list[str]], bool]:
    return lambda row: name in map(plain_name, row)


def _ends(block: Block) -> list[list[Names]]:
    for end in (0, 1):
        block.require(pc.not_equal(block.text(end), ""), block.text(end), "a protein id is missing")
    return [[Names((name,)) for name in block.text(end).to_pylist()] for end in (0, 1)]


def _biogrid(table: Table) -> _Rows:
    block, ends, organisms = table.read(ragged=True), [], []
    systematic = table.sample(table.column_named("Systematic Name Interactor A"))
    kinds = ["Systematic Name", "Official Symbol", "Entrez Gene"]
    if systematic.count("-") > len(systematic) / 10:  # only some organisms, such as yeast, go by systematic names
        kinds = ["Official Symbol", "Entrez Gene"]
    for end in "ab":
        official = [table.column_named(f"{kind} Interactor {end}") for kind in kinds]
        official += filter(None, [table.find(f"swissprotaccessionsinteractor{end}")])
        synonyms = list(filter(None, [table.find(f"synonymsinteractor{end}")]))
        symbol = table.column_named(f"Official Symbol Interactor {end}")
        ends.append(names_in(block, IdColumns(official, synonyms, symbol=symbol)))
        organism = table.find(f"organismidinteractor{end}") or table.column_named(f"Organism Interactor {end}")
        organisms.append(block.text(organism).to_pylist())
    kind = pc.utf8_lower(block.text(table.column_named("Experimental System Type")))
    system = table.find("experimentalsystem")
    methods = np.array([""] * len(block) if system is None else pc.utf8_lower(block.text(system)).to_pylist())
    faults = {
        _NOT_PHYSICAL: pc.not_equal(kind, "physical").to_numpy(zero_copy_only=False),
        _NOT_PROTEIN: np.isin(methods, ("affinity capture-rna", "protein-rna")),
        _COLOCALIZATION: methods == "co-localization",
        "rows with no id": _lack_an_id(*ends),
    }
    return _Rows(ends[0], ends[1], faults, (organisms[0], organisms[1]))


def _mitab_names(identifiers: str, alternatives: str, aliases: str) -> Names:
    """Cells hold ``database:id(kind)`` items. A UniProt accession leads, so that a protein has one id in every row."""
    official: list[str] = []
    synonyms: list[str] = []
    symbol = re.search(r':"?([^"(|]+)"?\(gene name\)', f"{aliases}|{alternatives}")
    items = sorted(identifiers.split("|"), key=lambda item: not item.startswith("uniprotkb:"))
    for at, item in enumerate([*items, *alternatives.split("|"), *aliases.split("|")]):
        if found := re.fullmatch(r'(?:([^:"]+):)?"?([^"(]+)"?(?:\((.*)\))?', item.strip()):
            kind = f"{found[1]} {found[3]}"
            is_official = at < len(items) or not re.search("synonym|orf name|display", kind)
            (official if is_official else synonyms).extend({found[2]} - {"-"})
    return Names(tuple(official), tuple(synonyms), symbol=symbol[1] if symbol else "")


def _mitab(table: Table) -> _Rows:
    table.take_header(lambda row: "interactor" in row[0].lower())
    block = table.read([0, 2, 4, 1, 3, 5, 9, 10, 6, 11, 20, 21, 35], ragged=True)
    *cells, taxon_a, taxon_b, methods, kinds, type_a, type_b, negative = (c.to_pylist() for c in block.columns)
    a, b = (list(map(_mitab_names, *end, strict=True)) for end in (cells[:3], cells[3:]))
    genetic = re.compile("genetic|sensu biogrid", re.IGNORECASE)
    faults = {
        _NOT_PHYSICAL: np.array([bool(genetic.search(m + k)) for m, k in zip(methods, kinds, strict=True)]),
        "negative results": np.array([flag.lower() == "true" for flag in negative]),
        _NOT_PROTEIN: _lack_an_id(a, b) | _are_not_proteins(cells[0], type_a) | _are_not_proteins(cells[3], type_b),
        _COLOCALIZATION: np.array([set(re.findall(r"MI:\d+", kind)) == {"MI:0403"} for kind in kinds]),
    }
    taxa = [[re.sub(r"^taxid:(-?\d+).*", r"\1", cell) for cell in column] for column in (taxon_a, taxon_b)]
    return _Rows(a, b, faults, (taxa[0], taxa[1]))


def _are_not_proteins(ids: list[str], types: list[str]) -> NDArray[np.bool_]:
    """MITAB 2.5 gives no types, so there the database of the id must tell."""
    return np.array(
        [
            not re.search(r"MI:032[679]", kind) if "MI:" in kind else bool(_MITAB_NOT_PROTEIN.match(cell))
            for cell, kind in zip(ids, types, strict=True)  # the types are protein, peptide and unknown
        ]
    )


def _string(table: Table, min_score: float) -> _Rows:
    block = table.read([0, 1, table.column_named("combined_score")])
    scores = to_numbers(block, [2], "the score")[:, 0]
    # Downloads count from 0 to 1000, and the web site from 0 to 1. Either will do, in the file and in the option.
    scores = np.round(scores * 1000) if scores.max() <= 1 else scores
    least = round(min_score * 1000) if min_score <= 1 else min_score
    a, b = (
        [Names((re.sub(r"^\d+\.", "", names.official[0]), names.official[0])) for names in end] for end in _ends(block)
    )
    return _Rows(a, b, {f"rows with a score under {least:g}": scores < least})
