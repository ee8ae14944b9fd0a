"""Interaction networks: edge lists, BioGRID tab2 and tab3, PSI-MITAB and STRING."""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

import dyngraph as dg
from dyngraph.errors import option
from dyngraph.io import Block, PathLike, Source, Table, open_table, plain_name, to_numbers
from essential.data.aliases import names_in
from essential.data.ids import Names, key
from essential.data.organisms import rows_of_organism, species_of

STRING_MEDIUM_CONFIDENCE = 400
_MAIN_ORGANISM_SHARE = 0.9  # a database's file for one organism has a few stray rows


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
    def of_pairs(cls, u: list[str], v: list[str], name: str) -> "Network":
        """Ids that differ only in letter case are one protein, under their commonest spelling."""
        counts = Counter(node.strip() for a, b in zip(u, v, strict=True) if key(a) != key(b) for node in (a, b))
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
        return cls(proteins, edges, notes=[_left_out(name, count, what) for what, count in skipped.items() if count])


def _left_out(name: str, count: int, what: str) -> str:
    return f"{name}: left out {count:,} {what}"


@dataclass
class _Rows:
    """Both ends of each row, by all their names, and why some rows do not count."""

    a: list[Names]
    b: list[Names]
    faults: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    organisms: tuple[list[str], list[str]] | None = None


def read_network(path: PathLike, *, organism: str | None = None, min_score: float | None = None) -> Network:
    table = open_table(source := Source(path))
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


def _edge_list(source: Source, notes: list[str]) -> _Rows:
    try:
        edges = dg.read_edges(source, notes=notes, bipartite=False)
    except dg.InputError as error:  # its advice names options that are not ours
        raise dg.InputError(error.problem) from None
    a, b = ([Names((str(name),)) for name in column.to_pylist()] for column in edges.columns)
    return _Rows(a, b)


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
        ends.append(names_in(block, official, list(filter(None, [table.find(f"synonymsinteractor{end}")]))))
        organism = table.find(f"organismidinteractor{end}") or table.column_named(f"Organism Interactor {end}")
        organisms.append(block.text(organism).to_pylist())
    kind = pc.utf8_lower(block.text(table.column_named("Experimental System Type")))
    faults = {
        "interactions that are not physical": pc.not_equal(kind, "physical").to_numpy(zero_copy_only=False),
        "rows with no id": np.array([not (a.official and b.official) for a, b in zip(*ends, strict=True)]),
    }
    return _Rows(ends[0], ends[1], faults, (organisms[0], organisms[1]))


def _mitab_names(identifiers: str, alternatives: str, aliases: str) -> Names:
    """Cells hold ``database:id(kind)`` items. A UniProt accession leads, so that a protein has one id in every row."""
    official: list[str] = []
    synonyms: list[str] = []
    items = sorted(identifiers.split("|"), key=lambda item: not item.startswith("uniprotkb:"))
    for at, item in enumerate([*items, *alternatives.split("|"), *aliases.split("|")]):
        if found := re.fullmatch(r'(?:([^:"]+):)?"?([^"(]+)"?(?:\((.*)\))?', item.strip()):
            kind = f"{found[1]} {found[3]}"
            is_official = at < len(items) or not re.search("synonym|orf name|display", kind)
            (official if is_official else synonyms).extend({found[2]} - {"-"})
    return Names(tuple(official), tuple(synonyms))


def _mitab(table: Table) -> _Rows:
    table.take_header(lambda row: "interactor" in row[0].lower())
    block = table.read([0, 2, 4, 1, 3, 5, 9, 10, 6, 11, 35], ragged=True)
    *cells, taxon_a, taxon_b, method, kind, negative = (column.to_pylist() for column in block.columns)
    a, b = (list(map(_mitab_names, *end)) for end in (cells[:3], cells[3:]))
    genetic = re.compile("genetic|sensu biogrid", re.IGNORECASE)
    faults = {
        "interactions that are not physical": np.array(
            [bool(genetic.search(m + k)) for m, k in zip(method, kind, strict=True)]
        ),
        "negative results": np.array([flag.lower() == "true" for flag in negative]),
        "interactions with something that is no protein": np.array(
            [
                not (x.official and y.official) or "CHEBI:" in (x.official[0] + y.official[0]).upper()
                for x, y in zip(a, b, strict=True)
            ]
        ),
    }
    taxa = [[re.sub(r"^taxid:(-?\d+).*", r"\1", cell) for cell in column] for column in (taxon_a, taxon_b)]
    return _Rows(a, b, faults, (taxa[0], taxa[1]))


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
