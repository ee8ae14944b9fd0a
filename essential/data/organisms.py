"""Choose one organism's rows from a file that has several."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dyngraph.errors import InputError, option

# The species, then its common names and its NCBI taxonomy ids (the species' own and its reference strain's).
_SPECIES = {
    "Saccharomyces cerevisiae": "yeast 4932 559292",
    "Schizosaccharomyces pombe": "pombe 4896 284812",
    "Homo sapiens": "human 9606",
    "Mus musculus": "mouse 10090",
    "Caenorhabditis elegans": "worm 6239",
    "Drosophila melanogaster": "fly 7227",
    "Danio rerio": "zebrafish 7955",
    "Arabidopsis thaliana": "arabidopsis 3702",
    "Escherichia coli": "ecoli 562 83333 511145",
}
_BY_NICKNAME = {nickname: species for species, nicknames in _SPECIES.items() for nickname in nicknames.split()}
_BY_NICKNAME |= {f"{species[0]} {species.split()[1]}".lower(): species for species in _SPECIES}


def species_of(name: str) -> str:
    """One spelling for a species: strains, and DEG's numbering of its screens, are dropped."""
    words = " ".join(re.findall(r"-?[^\W_]+", name.lower())[:2])
    return _BY_NICKNAME.get(words, words.capitalize())


def rows_of_organism(names: Sequence[str], organism: str | None, file: str, majority: float = 1.0) -> NDArray[np.bool_]:
    """With no ``organism``, the commonest is taken if it has at least the ``majority`` share of the rows."""
    spelling = {name: species_of(name) for name in set(names)}
    species = [spelling[name] for name in names]
    counts = Counter(filter(None, species)).most_common() or [("", len(species))]
    present = ", ".join(f"{name} ({count:,})" for name, count in counts[:12])
    if organism is None and counts[0][1] < majority * sum(count for _, count in counts):
        raise InputError(f"{file} has rows for several organisms; choose one with {option('organism')}: {present}")
    wanted = counts[0][0] if organism is None else species_of(str(organism))
    if wanted not in species:
        raise InputError(f"{file} has no rows for the organism {organism!r}, only for {present}")
    return np.array(species) == wanted
