"""The one place where ids are matched across files: in any letter case, and through aliases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dyngraph.errors import InputError, option
from dyngraph.io import MISSING

OUTSIDE, AMBIGUOUS = -1, -2
LEAST_SHARE = 0.1  # of the ids on the smaller side; below it, matches are accidents


class Names(NamedTuple):
    """What one row of a file calls a protein. Genes often share a synonym, and rarely an official id."""

    official: tuple[str, ...]
    synonyms: tuple[str, ...] = ()


def key(name: str) -> str:
    return name.strip().casefold()


def split_names(cells: Iterable[str], *, commas: bool = False) -> tuple[str, ...]:
    parts = (part.strip() for cell in cells for part in re.split(r"\||///|," if commas else r"\||///", cell))
    return tuple(part for part in parts if part.lower() not in MISSING)


@dataclass(frozen=True)
class Coverage:
    """How one input fits the network."""

    name: str
    n_covered: int
    n_proteins: int
    n_outside: int
    ambiguous: tuple[str, ...]

    def __str__(self) -> str:
        share = self.n_covered / self.n_proteins
        text = f"{self.name}: covers {self.n_covered:,} of {self.n_proteins:,} proteins ({share:.0%})"
        if self.n_outside:
            text += f"; {self.n_outside:,} of its ids are not in the network"
        if self.ambiguous:
            text += f"; {len(self.ambiguous):,} left out as ambiguous, such as {', '.join(self.ambiguous[:3])}"
        return text


def _agreed(targets: Iterable[int | None]) -> int | None:
    """The one protein that some names point to. Names that say nothing, or nothing sure, do not outvote it."""
    found = set(targets) - {None}
    proteins = {target for target in found if target is not None and target >= 0}
    if len(proteins) == 1:
        return proteins.pop()
    return AMBIGUOUS if proteins or found == {AMBIGUOUS} else OUTSIDE if found else None


class Matcher:
    """Finds the network's protein for a row's names.

    A network id outranks an official alias, which outranks a synonym. A name that stands for two genes at its rank is
    ambiguous, even if only one of them is in the network.
    """

    def __init__(self, proteins: Sequence[str], alias_files: Iterable[Sequence[Names]] = ()) -> None:
        self._proteins = proteins
        self._direct = {key(protein): at for at, protein in enumerate(proteins)}
        self._official: dict[str, int] = {}
        self._synonyms: dict[str, int] = {}
        waiting = [row for rows in alias_files for row in _demote_shared(_without_borrowed_synonyms(rows))]
        while True:  # one file's aliases may lead on to another's
            targets = [self._resolve(row) for row in waiting]
            found = [(row, at) for row, at in zip(waiting, targets, strict=True) if at is not None and at >= 0]
            waiting = [row for row, at in zip(waiting, targets, strict=True) if at is None or at < 0]
            if not found:
                break
            for row, at in found:
                self._learn(row, at)
        for row, target in zip(waiting, targets, strict=True):
            self._learn(row, AMBIGUOUS if target == AMBIGUOUS else OUTSIDE)

    def _learn(self, row: Names, target: int) -> None:
        for known, names in ((self._official, row.official), (self._synonyms, row.synonyms)):
            for name in map(key, names):
                known[name] = target if known.get(name, target) == target else AMBIGUOUS

    def _resolve(self, row: Names) -> int | None:
        official, synonyms = (list(map(key, names)) for names in row)
        if (target := _agreed(map(self._direct.get, official))) is not None:
            return target
        target = _agreed(map(self._official.get, official))
        if target is not None and target >= 0:
            return target
        by_synonym = _agreed(map(self._direct.get, synonyms))
        return target if by_synonym is None else by_synonym

    def find(self, row: Names) -> int:
        """The protein's place, or OUTSIDE, or AMBIGUOUS."""
        target = self._resolve(row)
        if target is None:
            target = _agreed(self._synonyms.get(key(name)) for name in row.official)
        return OUTSIDE if target is None else target

    def places(self, proteins: ArrayLike) -> NDArray[np.int64]:
        """Of proteins given by id or alias, all of which must be found."""
        names = np.asarray(proteins)
        if names.ndim != 1 and names.shape[1:] != (1,):
            raise InputError(f"X must be a sequence of protein ids, but has shape {names.shape}")
        places = np.array([self.find(Names((str(name),))) for name in names.ravel()], np.int64)
        if (places < 0).any():
            problem = (
                "is an alias of several proteins" if places[places < 0][0] == AMBIGUOUS else "is not in the network"
            )
            raise InputError(
                f"{str(names.ravel()[places < 0][0])!r} {problem}, whose ids are like {list(self._proteins[:3])}"
            )
        return places

    def among(self, kept: NDArray[np.int64]) -> "Matcher":
        """For the network of only these proteins."""
        twin, places = Matcher([self._proteins[at] for at in kept]), {old: new for new, old in enumerate(kept.tolist())}
        for ours, theirs in ((self._official, twin._official), (self._synonyms, twin._synonyms)):
            theirs |= {name: places.get(at, min(at, OUTSIDE)) for name, at in ours.items()}
        return twin

    def match(self, rows: Sequence[Names], name: str, hint: str = "") -> tuple[NDArray[np.int64], Coverage]:
        """Each row's protein, or a negative number. An input that matches almost nothing is an error."""
        distinct = list(dict.fromkeys(rows))
        targets = dict(zip(distinct, map(self.find, _without_borrowed_synonyms(distinct)), strict=True))
        left_out = {
            kind: [row.official[0] for row, at in targets.items() if at == kind and row.official]
            for kind in (OUTSIDE, AMBIGUOUS)
        }
        n_covered = len({at for at in targets.values() if at >= 0})
        if n_covered == 0 or n_covered < LEAST_SHARE * min(len(distinct), len(self._proteins)):
            raise InputError(
                f"{name} matches {f'only {n_covered}' if n_covered else 'none'} of the network's "
                f"{len(self._proteins):,} proteins: it has ids such as {left_out[OUTSIDE][:3]}, "
                f"and the network has {list(self._proteins[:3])}. "
                + (
                    hint
                    or f"If they are different kinds of id, read the data with {option('aliases')} and a table of both"
                )
            )
        coverage = Coverage(
            name, n_covered, len(self._proteins), len(left_out[OUTSIDE]), tuple(sorted(left_out[AMBIGUOUS]))
        )
        return np.array([targets[row] for row in rows], np.int64), coverage


def _without_borrowed_synonyms(rows: Sequence[Names]) -> list[Names]:
    """A synonym that is some gene's official id in the same file means that gene."""
    official = {key(name) for row in rows for name in row.official}
    return [Names(row.official, tuple(name for name in row.synonyms if key(name) not in official)) for row in rows]


def _demote_shared(rows: Sequence[Names]) -> list[Names]:
    """Twin genes share a protein accession, which therefore must not lead from one to the other."""
    leaders = defaultdict(set)
    for row in rows:
        for name in row.official:
            leaders[key(name)].add(key(row.official[0]))
    shared = {name for name, found in leaders.items() if len(found) > 1}
    return [
        Names(
            tuple(name for name in row.official if key(name) not in shared),
            tuple(name for name in row.official if key(name) in shared) + row.synonyms,
        )
        for row in rows
    ]
