"""SVM-RFE: drop the columns that a linear SVM weighs least, again and again."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.svm import LinearSVC

from dyngraph import InputError


class SvmRfe(SelectorMixin, BaseEstimator):
    """Recursive feature elimination by squared weight (Guyon et al. 2002), made for sparse 0/1 columns.

    Parameters
    ----------
    n_features
        How many columns to keep. If there are no more than that, all stay.
    step
        How many to drop in a round: a count, or a share of those that remain.

    Examples
    --------
    >>> X = np.array([[1, 0, 1], [1, 0, 0], [0, 0, 1], [0, 0, 0]])
    >>> SvmRfe(n_features=1).fit_transform(X, [1, 1, 0, 0]).tolist()
    [[1], [1], [0], [0]]
    """

    def __init__(self, n_features: int = 64, step: float = 0.1) -> None:
        self.n_features, self.step = n_features, step

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Choose the columns. ``support_`` then marks those that were kept.

        Parameters
        ----------
        X
            A matrix, dense or sparse, with a row for each sample.
        y
            Each sample's class, of two.

        Returns
        -------
        SvmRfe
            This selector.

        Raises
        ------
        InputError
            If ``step`` is not above 0, or ``n_features`` is under 1.

        Examples
        --------
        >>> SvmRfe(n_features=1).fit([[1, 0], [1, 1], [0, 1], [0, 0]], [1, 1, 0, 0]).support_.tolist()
        [True, False]
        """
        if self.step <= 0 or self.n_features < 1:
            raise InputError(f"step and n_features must be above 0, but are {self.step} and {self.n_features}")
        matrix, labels = sparse.csr_array(X, dtype=np.float64), np.asarray(y)
        self.n_features_in_ = matrix.shape[1]
        kept = np.arange(matrix.shape[1])
        while len(kept) > self.n_features:
            weights = _svm_weights(matrix, labels)
            n_dropped = int(self.step) if self.step >= 1 else math.ceil(self.step * len(kept))
            best = np.sort(np.argsort(weights**2, kind="stable")[min(n_dropped, len(kept) - self.n_features) :])
            kept, matrix = kept[best], matrix[:, best]
        self.support_ = np.isin(np.arange(self.n_features_in_), kept)
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        return self.support_


def _svm_weights(matrix: sparse.csr_array, y: NDArray[Any]) -> NDArray[np.float64]:
    """Most proteins are in no community. One weighted row for each class stands for them all, and fits the same."""
    is_empty = np.diff(matrix.indptr) == 0
    _, first, counts = np.unique(y[is_empty], return_index=True, return_counts=True)
    rows = np.concatenate([np.flatnonzero(~is_empty), np.flatnonzero(is_empty)[first]])
    weights = np.concatenate([np.ones(len(rows) - len(counts)), counts])
    return LinearSVC(dual=False).fit(matrix[rows], y[rows], sample_weight=weights).coef_[0]
