"""A proteome's best hits in each reference, and the columns that describe its genes by them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from essential.data.proteome import Reference
from essential.homology.hits import Hits

Matrix = NDArray[np.float32]

# The median identity of orthologs, in percent, from which two proteomes are of one species. Strains have 98 or more,
# and the closest two species of the public bacteria have 95.
SAME_SPECIES_IDENTITY = 96
PARALOG_SIMILARITY = 0.1  # below it, two proteins mostly share just a domain
_N_CORE = 200
_N_ALIKE = 20
_TYPICAL_SHARE = 0.15  # of essential genes, towards which a vote of few is drawn
# A reference's weight is its closeness to these powers: from all alike, to hardly any but the nearest.
_POWERS = (0, 3, 10)


@dataclass(frozen=True)
class Orthologs:
    """Matrices by gene and reference. Where a gene has no hit, ``target`` is -1 and the others are 0."""

    target: NDArray[np.int32]
    similarity: Matrix
    identity: Matrix
    n_hits: NDArray[np.int32]
    is_reciprocal: NDArray[np.bool_]

    @classmethod
    def of(cls, n_genes: int, by_reference: Sequence[Hits]) -> "Orthologs":
        matrices = []
        for name in Hits._fields[1:]:
            kind = getattr(by_reference[0], name).dtype
            matrices.append(matrix := np.full((n_genes, len(by_reference)), -(name == "target"), kind))
            for at, hits in enumerate(by_reference):
                matrix[hits.gene, at] = getattr(hits, name)
        return cls(*matrices)

    def among(self, kept: Sequence[int] | NDArray[np.int64]) -> "Orthologs":
        return Orthologs(*(getattr(self, name)[:, kept] for name in Hits._fields[1:]))

    @cached_property
    def closeness(self) -> NDArray[np.float64]:
        """To each reference: the mean similarity of the best-kept orthologs, which genome size does not affect."""
        n_core = min(_N_CORE, len(self.target) // 4 + 1)
        return np.sort(self.similarity * self.is_reciprocal, axis=0)[-n_core:].mean(axis=0).astype(np.float64)

    def is_same_species(self, references: Sequence[Reference]) -> NDArray[np.bool_]:
        """For each reference: whether a third of the smaller proteome has orthologs, and they are all but identical."""
        found = []
        for at, reference in enumerate(references):
            identities = self.identity[self.is_reciprocal[:, at], at]
            are_many = 3 * len(identities) >= min(len(self.target), len(reference.proteome))
            found.append(are_many and np.median(identities) >= SAME_SPECIES_IDENTITY)
        return np.array(found, bool)

    def labels(self, references: Sequence[Reference]) -> NDArray[np.int8]:
        """That of each best hit, or -1."""
        return np.column_stack([np.append(r.y, -1)[self.target[:, at]] for at, r in enumerate(references)]).astype(
            np.int8
        )


def plain_vote(orthologs: Orthologs, references: Sequence[Reference]) -> NDArray[np.float64]:
    """The share of the references in which a gene's reciprocal best hit is essential."""
    return ((orthologs.labels(references) == 1) & orthologs.is_reciprocal).mean(axis=1)


def weighted_vote(labels: NDArray[np.int8], strength: Matrix, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of essential genes among a gene's labelled hits. A gene with none gets less than the typical share."""
    weights = weights / max(weights.max(initial=0), 1e-12)
    doubt = 0.5 + 0.03 * weights.sum()
    return (((labels == 1) * strength) @ weights + doubt * _TYPICAL_SHARE / 2) / (
        ((labels >= 0) * strength) @ weights + doubt
    )


def strength_of(orthologs: Orthologs) -> Matrix:
    """How surely a best hit is the gene's ortholog, from 0 to 1."""
    closeness = np.maximum(orthologs.closeness, 0.05).astype(np.float32)
    return np.sqrt(np.minimum(orthologs.similarity / (0.7 * closeness), 1)) * np.where(
        orthologs.is_reciprocal, 1, np.float32(0.2)
    )


def ortholog_columns(
    orthologs: Orthologs, references: Sequence[Reference], trust: NDArray[np.float64], paralogs: Hits
) -> dict[str, NDArray[np.float64]]:
    """Conservation, and the labels of orthologs. They mean the same however many references there are.

    ``trust`` is each reference's weight, apart from how close it is.
    """
    labels, strength, closeness = (
        orthologs.labels(references),
        strength_of(orthologs),
        np.maximum(orthologs.closeness, 0.01),
    )
    is_labelled, has_hit = np.array([r.is_labelled for r in references]), orthologs.target >= 0
    relative = orthologs.similarity / closeness  # how well a gene is kept, beside the best-kept ones
    columns = {}
    for power in _POWERS:
        weights = trust * (closeness / closeness.max()) ** power
        voting = weights * is_labelled / max((weights * is_labelled).sum(), 1e-12)
        columns[f"vote {power}"] = weighted_vote(labels, strength, voting)
        columns[f"essential {power}"] = ((labels == 1) * strength) @ voting
        columns[f"conserved {power}"] = strength @ weights / weights.sum()
    weights = (
        trust
        * (closeness / closeness.max()) ** _POWERS[1]
        / (trust * (closeness / closeness.max()) ** _POWERS[1]).sum()
    )
    present = np.maximum(has_hit @ weights, 1e-9)
    is_single = orthologs.n_hits == 1
    columns |= {
        "vote of any hit": weighted_vote(labels, has_hit.astype(np.float32), weights * is_labelled),
        "vote of single copies": weighted_vote(labels, strength * is_single, weights * is_labelled),
        "vote of the others": weighted_vote(labels, strength * ~is_single, weights * is_labelled),
        "vote of the closest hits": weighted_vote(
            labels,
            (orthologs.similarity / np.maximum(orthologs.similarity.max(axis=1, keepdims=True), 1e-6)) ** 6,
            trust * is_labelled,
        ),
        "present": present,
        "reciprocal": orthologs.is_reciprocal @ weights / present,
        "kept": relative @ weights / present,
        "best kept": relative.max(axis=1),
        "kept in essential": (relative * (labels == 1)).max(axis=1),
        "kept in others": (relative * (labels == 0)).max(axis=1),
        "copies": np.log1p(orthologs.n_hits) @ weights / present,
        "single copies": is_single @ weights / present,
    }
    columns["vote of alike genes"] = of_alike_profiles(columns["vote 3"], strength, trust)
    return columns | _beside_paralogs(columns, orthologs, paralogs, weights)


def _beside_paralogs(
    columns: dict[str, NDArray[np.float64]], orthologs: Orthologs, paralogs: Hits, weights: NDArray[np.float64]
) -> dict[str, NDArray[np.float64]]:
    """A gene is seldom essential if a paralog can do its work, which is likely where both have the same best hit."""
    first = np.flatnonzero(np.diff(paralogs.gene, prepend=-1))
    genes, nearest = paralogs.gene[first], paralogs.target[first]
    found = {
        name: np.zeros(len(orthologs.target))
        for name in ("shared hits", "paralog's vote", "paralog's lead", "recent paralog")
    }
    same = (orthologs.target[genes] == orthologs.target[nearest]) & (orthologs.target[genes] >= 0)
    found["shared hits"][genes] = same @ weights / columns["present"][genes]
    found["paralog's vote"][genes] = columns["essential 3"][nearest]
    found["paralog's lead"][genes] = columns["conserved 3"][nearest] - columns["conserved 3"][genes]
    found["recent paralog"][genes] = paralogs.similarity[first] / (
        orthologs.similarity[genes] @ weights + paralogs.similarity[first]
    )
    return found


def of_alike_profiles(values: NDArray[np.float64], strength: Matrix, trust: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean over the other genes that are kept in about the same species, as those of one pathway are."""
    found, present = np.zeros(len(values)), np.flatnonzero(strength.any(axis=1))
    if len(present) > _N_ALIKE:
        search = NearestNeighbors(n_neighbors=_N_ALIKE, algorithm="brute")
        alike = search.fit(strength[present] * np.sqrt(trust, dtype=np.float32)).kneighbors(return_distance=False)
        found[present] = values[present][alike].mean(axis=1)
    return found
