"""Localization terms and users' own features, as dense columns."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.decomposition import PCA

from essential.data.dataset import Dataset

N_TERMS = 1024
SKIPPED_RANKS = slice(10, 64)  # the ECDEP paper found that the 11th to the 64th add nothing


def terms(data: Dataset, skip_ranks: bool) -> NDArray[np.float32]:
    """The scores of the commonest terms. Ranks are skipped only where that leaves most of the terms."""
    if data.localization is None:
        return np.zeros((len(data), 0), np.float32)
    scores = data.localization.scores
    ranked = np.argsort(-(scores > 0).sum(axis=0), kind="stable")[:N_TERMS]
    if skip_ranks and len(ranked) > 2 * SKIPPED_RANKS.stop:
        ranked = np.delete(ranked, SKIPPED_RANKS)
    return (scores[:, ranked] / max(scores.data.max(initial=0), 1e-30)).astype(np.float32).toarray()


def term_components(data: Dataset) -> NDArray[np.float32]:
    """The first 64 principal components of the terms."""
    values = data.computed(terms, True)
    return PCA(min(64, *values.shape), random_state=0).fit_transform(values) if values.shape[1] else values


def own_features(data: Dataset) -> NDArray[np.float32]:
    """Centred ranks, since units and outliers are unknown; then a flag for each column that has missing values."""
    if not data.features:
        return np.zeros((len(data), 0), np.float32)
    values = np.column_stack(list(data.features.values()))
    missing = np.isnan(values)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        ranks = (stats.rankdata(values, axis=0, nan_policy="omit") - 0.5) / (~missing).sum(axis=0)
    return np.hstack([np.nan_to_num(2 * ranks - 1), missing[:, missing.any(axis=0)]]).astype(np.float32)
