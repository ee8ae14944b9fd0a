"""The columns that describe a gene by its orthologs: how well it is conserved, and what their labels say."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from essential.data.proteome import Reference
from essential.homology.hits import Hits
from essential.homology.orthologs import Matrix, Orthologs

_N_ALIKE = 20
_SHARE_WITH_NO_HIT = 0.075  # of essential genes; a vote of few is drawn towards it
_WELL_KEPT = 0.7  # of the best-kept orthologs' similarity; a hit from there on has its full strength
_ONE_WAY = np.float32(0.2)  # the strength of a best hit that is not reciprocal
# A reference's weight is its closeness to these powers: from all alike, to hardly any but the nearest.
_POWERS = (0, 3, 10)


def weighted_vote(
    labels: NDArray[np.int8], strength: NDArray[np.floating], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The share of essential genes among a gene's labelled hits."""
    weights = weights / max(weights.max(initial=0), 1e-12)
    prior_weight = 0.5 + 0.03 * weights.sum()  # how much _SHARE_WITH_NO_HIT counts in the vote
    in_favour, cast = (((labels == 1) * strength) @ weights), (((labels >= 0) * strength) @ weights)
    return (in_favour + prior_weight * _SHARE_WITH_NO_HIT) / (cast + prior_weight)


def strength_of(orthologs: Orthologs) -> Matrix:
    """How surely a best hit is the gene's ortholog, from 0 to 1."""
    closeness = np.maximum(orthologs.closeness, 0.05).astype(np.float32)
    kept = np.minimum(orthologs.similarity / (_WELL_KEPT * closeness), 1)
    return np.sqrt(kept) * np.where(orthologs.is_reciprocal, 1, _ONE_WAY)


def ortholog_columns(
    orthologs: Orthologs, references: Sequence[Reference], trust: NDArray[np.float64], paralogs: Hits
) -> dict[str, NDArray[np.float64]]:
    """Conservation, and the labels of orthologs. They mean the same however many references there are.

    ``trust`` is each reference's weight, apart from how close it is.
    """
    labels, strength = orthologs.labels(references), strength_of(orthologs)
    closeness = np.maximum(orthologs.closeness, 0.01)
    is_labelled, has_hit = np.array([r.is_labelled for r in references]), orthologs.target >= 0
    relative = orthologs.similarity / closeness  # how well a gene is kept, beside the best-kept ones
    columns = {}
    for power in _POWERS:
        weights = trust * (closeness / closeness.max()) ** power
        voting = weights * is_labelled / max((weights * is_labelled).sum(), 1e-12)
        columns[f"vote {power}"] = weighted_vote(labels, strength, voting)
        columns[f"essential {power}"] = ((labels == 1) * strength) @ voting
        columns[f"conserved {power}"] = strength @ weights / weights.sum()
    weights = trust * (closeness / closeness.max()) ** _POWERS[1]
    weights = weights / weights.sum()
    of_best = orthologs.similarity / np.maximum(orthologs.similarity.max(axis=1, keepdims=True), 1e-6)
    present = np.maximum(has_hit @ weights, 1e-9)
    is_single = orthologs.n_hits == 1
    columns |= {
        "vote of any hit": weighted_vote(labels, has_hit.astype(np.float32), weights * is_labelled),
        "vote of single copies": weighted_vote(labels, strength * is_single, weights * is_labelled),
        "vote of the others": weighted_vote(labels, strength * ~is_single, weights * is_labelled),
        "vote of the closest hits": weighted_vote(labels, of_best**6, trust * is_labelled),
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
