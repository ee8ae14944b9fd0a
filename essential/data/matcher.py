"""The one place where ids are matched across files: by any spelling, and through aliases.

Genes are numbered: first the network's proteins, then those that only the aliases or other inputs know. A name leads
to the genes that it may mean. A dataset holds some of the genes, each at a place.
"""

import copy
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dyngraph.errors import InputError, option
from essential.data.ids import Names, is_accession, key, shape, symbols_of_date

OUTSIDE, AMBIGUOUS = -1, -2
LEAST_SHARE = 0.1  # of the ids on the smaller side; below it, matches are accidents

type Genes = tuple[int, ...]  # none for an unknown name, and several for an ambiguous one


@dataclass(frozen=True)
class Coverage:
    """How one input fits the network."""

    name: str
    n_covered: int
    n_proteins: int
    n_outside: int
    ambiguous: tuple[str, ...]
    dates: tuple[str, ...] = ()
    whole: str = "network"

    def __str__(self) -> str:
        share = self.n_covered / self.n_proteins
        text = f"{self.name}: covers {self.n_covered:,} of {self.n_proteins:,} proteins ({share:.0%})"
        if self.n_outside:
            text += f"; {self.n_outside:,} of its ids are not in the {self.whole}"
        if self.ambiguous:
            text += f"; {len(self.ambiguous):,} left out as ambiguous, such as {', '.join(self.ambiguous[:3])}"
        if self.dates:
            text += f"; {len(self.dates):,} look like symbols that a spreadsheet made dates: "
            text += ", ".join(self.dates[:30])
        return text


class Matcher:
    """Finds the protein that a row's names mean.

    A network id outranks an official alias, which outranks a synonym. A name that stands for two genes at its rank is
    ambiguous, even if only one of them is in the network.

    Attributes
    ----------
    proteins
        The ids of the genes that have a place.
    """

    def __init__(
        self, proteins: Sequence[str], alias_files: Iterable[Sequence[Names]] = (), whole: str = "network"
    ) -> None:
        self._whole = whole  # what messages call these proteins together
        self.proteins, self._n_network = list(proteins), len(proteins)
        self._ids = [[protein] for protein in proteins]  # each gene's official ones
        self._genes = list(range(len(proteins)))  # by place
        self._places = {gene: gene for gene in self._genes}
        self._direct: dict[str, Genes] = {key(protein): (gene,) for gene, protein in enumerate(proteins)}
        self._official: dict[str, Genes] = {}
        self._synonyms: dict[str, Genes] = {}
        self._added: dict[str, Genes] = {}  # the ids that ``with_genes_of`` gave to genes outside the network
        self._symbols: dict[int, str] = {}
        self._descriptions: dict[int, str] = {}
        waiting = [row for rows in alias_files for row in _demote_shared(_without_borrowed_synonyms(rows))]
        waiting += [Names((name,), tuple(symbols)) for name in proteins if (symbols := symbols_of_date(name))]
        while found := [(row, genes) for row in waiting if len(genes := self._resolve(row)) == 1]:
            for row, genes in found:  # one file's aliases may lead on to another's
                self._learn(row, genes)
            learnt = {id(row) for row, _ in found}
            waiting = [row for row in waiting if id(row) not in learnt]
        for row in waiting:
            self._learn(row, self._resolve(row) or self._new_gene())

    @classmethod
    def of_proteome(cls, records: Sequence[Names], alias_files: Sequence[Sequence[Names]]) -> Matcher:
        """Where there is no network, the genes of a FASTA file take its place."""
        return cls(cls([], alias_files).with_genes_of([records]).proteins, alias_files, "proteome")

    def _new_gene(self) -> Genes:
        self._ids.append([])
        return (len(self._ids) - 1,)

    def _learn(self, row: Names, genes: Genes) -> None:
        for known, names in ((self._official, row.official), (self._synonyms, row.synonyms)):
            for name in map(key, names):
                if (before := known.setdefault(name, genes)) != genes:
                    known[name] = tuple(dict.fromkeys(before + genes))
        if len(genes) == 1:
            self._ids[genes[0]] += row.official
            self._describe(genes[0], row)

    def _describe(self, gene: int, row: Names) -> None:
        for known, text in ((self._symbols, row.symbol), (self._descriptions, row.description)):
            if text and not (gene < self._n_network and key(text) == key(self._ids[gene][0])):
                known.setdefault(gene, text)

    def _look_up(self, known: Mapping[str, Genes], names: Iterable[str]) -> Genes:
        """A name that means one of the network's proteins is not outvoted by names that are less sure."""
        found = [genes for name in names if (genes := known.get(key(name)))]
        if len(found) < 2:
            return found[0] if found else ()
        sure = [genes[0] for genes in found if len(genes) == 1]
        best = [gene for gene in sure if gene < self._n_network] or sure[:1]
        return tuple(dict.fromkeys(best or (gene for genes in found for gene in genes)))

    def _resolve(self, row: Names) -> Genes:
        genes = self._look_up(self._direct, row.official) or self._look_up(self._official, row.official)
        if len(genes) == 1 and genes[0] < self._n_network:
            return genes
        # An accession is a synonym only where two genes share it, and then it must join neither to the network.
        synonyms = [name for name in row.synonyms if not is_accession(name)]
        return self._look_up(self._direct, synonyms) or genes or self._look_up(self._added, synonyms)

    def _meanings(self, row: Names) -> Genes:
        if genes := self._resolve(row) or self._look_up(self._synonyms, row.official):
            return genes
        dates = [symbol for name in row.official for symbol in symbols_of_date(name)]
        others = dates or [part for name in row.official if re.search("[/,]", name) for part in re.split("[/,]", name)]
        found = [self._resolve(Names((name,))) for name in others]
        return tuple({gene for genes in found for gene in genes}) or self._look_up(self._synonyms, others)

    def candidates(self, row: Names) -> list[int]:
        """The places of all the proteins that a row may mean."""
        return [self._places[gene] for gene in self._meanings(row) if gene in self._places]

    def find(self, row: Names) -> int:
        """The protein's place, or OUTSIDE, or AMBIGUOUS."""
        genes = self._meanings(row)
        if len(genes) == 1:
            return self._places.get(genes[0], OUTSIDE)
        return AMBIGUOUS if any(gene in self._places for gene in genes) else OUTSIDE

    def find_all(self, rows: Sequence[Names]) -> NDArray[np.int64]:
        """``find`` for the rows of one file."""
        distinct = list(dict.fromkeys(rows))
        places = dict(zip(distinct, map(self.find, _without_borrowed_synonyms(distinct)), strict=True))
        return np.array([places[row] for row in rows], np.int64)

    def places(self, proteins: ArrayLike) -> NDArray[np.int64]:
        """Of proteins given by id or alias, all of which must be found."""
        names = np.asarray(proteins)
        if names.ndim != 1 and names.shape[1:] != (1,):
            raise InputError(f"X must be a sequence of protein ids, but has shape {names.shape}")
        places = np.array([self.find(Names((str(name),))) for name in names.ravel()], np.int64)
        if len(lost := np.flatnonzero(places < 0)):
            is_ambiguous = places[lost[0]] == AMBIGUOUS
            problem = "is an alias of several proteins" if is_ambiguous else f"is not in the {self._whole}"
            raise InputError(f"{str(names.ravel()[lost[0]])!r} {problem}, whose ids are like {self.proteins[:3]}")
        return places

    def match(
        self, rows: Sequence[Names], name: str, hint: str = "", counted: NDArray[np.bool_] | None = None
    ) -> tuple[NDArray[np.int64], Coverage]:
        """Each row's place, or a negative number. To match almost none of the ``counted`` proteins is an error."""
        places = self.find_all(rows)
        counted = np.ones(len(self.proteins), bool) if counted is None else counted
        firsts = {row.official[0]: at for row, at in zip(rows, places.tolist(), strict=True) if row.official}
        outside = [first for first, at in firsts.items() if at == OUTSIDE or (at >= 0 and not counted[at])]
        n_covered, n_proteins = int(counted[np.unique(places[places >= 0])].sum()), int(counted.sum())
        if n_covered == 0 or n_covered < LEAST_SHARE * min(len(firsts), n_proteins):
            advice = f"If they are different kinds of id, read the data with {option('aliases')} and a table of both"
            raise InputError(
                f"{name} matches {f'only {n_covered}' if n_covered else 'none'} of the {self._whole}'s {n_proteins:,} "
                f"proteins: it has ids such as {outside[:3]}, and the {self._whole} has "
                f"{[self.proteins[at] for at in np.flatnonzero(counted)[:3]]}. {hint or advice}"
            )
        ambiguous = tuple(sorted(first for first, at in firsts.items() if at == AMBIGUOUS))
        dates = tuple(
            f"{first} ({f'taken as {self.proteins[at]}' if at >= 0 else 'left out'})"
            for first, at in firsts.items()
            if symbols_of_date(first)
        )
        return places, Coverage(name, n_covered, n_proteins, len(outside), ambiguous, dates, self._whole)

    def with_genes_of(self, files: Iterable[Sequence[Names]]) -> Matcher:
        """One in which the genes of these rows have places too. Each goes by an id like the network's if it has one."""
        ids = dict(zip(self._genes, self.proteins, strict=True))
        usual = {kind for kind, n in Counter(map(shape, self.proteins)).items() if n > len(self.proteins) / 20}
        for row in (row for rows in files for row in _without_borrowed_synonyms(list(dict.fromkeys(rows)))):
            if not row.official or symbols_of_date(row.official[0]):
                continue
            if not (genes := self._meanings(row)):
                self._learn(row, genes := self._new_gene())
            if len(genes) == 1:
                self._describe(genes[0], row)
            if len(genes) == 1 and genes[0] not in ids:
                self._add(genes, row, usual, ids)
        return self._of(dict(sorted(ids.items(), key=lambda item: item[1])))

    def _add(self, genes: Genes, row: Names, usual: set[str], ids: dict[int, str]) -> None:
        own = [name for name in (*row.official, *self._ids[genes[0]]) if self._meanings(Names((name,))) == genes]
        alike = (name for name in (*own, *row.synonyms) if shape(name) in usual)
        if name := next((name for name in alike if self._meanings(Names((name,))) == genes), "".join(own[:1])):
            ids[genes[0]], self._added[key(name)] = name, genes
            self._official[key(name)] = genes

    def among(self, kept: NDArray[np.int64]) -> Matcher:
        """One in which only these proteins have places."""
        return self._of({self._genes[at]: self.proteins[at] for at in kept})

    def _of(self, ids: dict[int, str]) -> Matcher:
        twin = copy.copy(self)
        twin.proteins, twin._genes = list(ids.values()), list(ids)
        twin._places = {gene: at for at, gene in enumerate(ids)}
        return twin

    def symbols(self) -> list[str]:
        """Each protein's usual name; empty if the aliases have none."""
        return [self._symbols.get(gene, "") for gene in self._genes]

    def descriptions(self) -> list[str]:
        return [self._descriptions.get(gene, "") for gene in self._genes]

    def has_aliases(self) -> NDArray[np.bool_]:
        """For each protein, whether it has an official id beside its own."""
        return np.array([len(set(map(key, self._ids[gene]))) > 1 for gene in self._genes], bool)


def _without_borrowed_synonyms(rows: Sequence[Names]) -> Sequence[Names]:
    """A synonym that is some gene's official id in the same file means that gene."""
    if not any(row.synonyms for row in rows):
        return rows
    official = {key(name) for row in rows for name in row.official}
    return [row._replace(synonyms=tuple(name for name in row.synonyms if key(name) not in official)) for row in rows]


def _demote_shared(rows: Sequence[Names]) -> list[Names]:
    """An id that two genes share, as twins do an accession, must not lead from one to the other."""
    genes = defaultdict(set)
    for row in rows:
        if gene := row.gene or next((name for name in row.official[:1] if not is_accession(name)), ""):
            for name in row.official:
                genes[key(name)].add(key(gene))
    shared = {name for name, found in genes.items() if len(found) > 1}
    return [
        row._replace(
            official=tuple(name for name in row.official if key(name) not in shared),
            synonyms=tuple(name for name in row.official if key(name) in shared) + row.synonyms,
        )
        if shared.intersection(map(key, row.official))
        else row
        for row in rows
    ]
