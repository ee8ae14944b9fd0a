"""Localization terms and users' own features, as dense columns."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.decomposition import PCA

from essential.data.protein_data import ProteinData

N_TERMS = 1024
SKIPPED_RANKS = slice(10, 64)  # the ECDEP paper found that the 11th to the 64th add nothing


def terms(data: ProteinData, skip_ranks: bool) -> NDArray[np.float32]:
    """The scores of the commonest terms. Ranks are skipped only where that leaves most of the terms."""
    if data.localization is None:
        return np.zeros((len(data), 0), np.float32)
    scores = data.localization.scores
    counts = (scores[data.modelled] > 0).sum(axis=0)
    ranked = np.argsort(-counts, kind="stable")[: min(N_TERMS, np.count_nonzero(counts))]
    if skip_ranks and len(ranked) > 2 * SKIPPED_RANKS.stop:
        ranked = np.delete(ranked, SKIPPED_RANKS)
    return (scores[:, ranked] / max(scores.data.max(initial=0), 1e-30)).astype(np.float32).toarray()


def term_components(data: ProteinData) -> NDArray[np.float32]:
    """The first 64 principal components of the terms."""
    values = data.computed(terms, True)
    return PCA(min(64, *values.shape), random_state=0).fit_transform(values) if values.shape[1] else values


def own_features(data: ProteinData) -> list[tuple[NDArray[np.float32], NDArray[np.bool_]]]:
    """Groups of columns that cover the same proteins, each with those proteins."""
    groups: dict[bytes, list[NDArray[np.float64]]] = {}
    for values in data.features.values():
        if np.isfinite(values[data.modelled]).any():
            groups.setdefault(np.isfinite(values).tobytes(), []).append(centred_ranks(values))
    return [(np.column_stack(group).astype(np.float32), np.frombuffer(mask, bool)) for mask, group in groups.items()]


def centred_ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """From -1 to 1, since units and outliers are unknown; 0 for a missing value."""
    ranks, is_known = np.zeros(len(values)), np.isfinite(values)
    ranks[is_known] = (2 * stats.rankdata(values[is_known]) - 1) / max(is_known.sum(), 1) - 1
    return ranks
