"""What all models share: protein ids as X, and labels that arrive through ``fit`` alone."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from dyngraph import InputError
from dyngraph.io import PathLike
from essential.data.dataset import Dataset
from essential.models.fitted import Fitted

Places = NDArray[np.int64]


class Model(ClassifierMixin, BaseEstimator, ABC):
    """A scikit-learn classifier of the proteins of one dataset.

    Attributes
    ----------
    threshold_
        The score from which ``predict`` says essential. It comes from the training data only.
    gives_probabilities
        If not, scores are only fit for ranking.
    """

    data: Dataset
    random_state: int | None
    threshold_: float
    scores_: NDArray[np.float64]
    gives_probabilities = True

    @abstractmethod
    def features(self) -> list[Any]:
        """The inputs that need no labels. The dataset keeps them, so each is computed once."""

    @abstractmethod
    def _fit(self, places: Places, y: NDArray[np.int64]) -> None:
        """Set ``scores_`` for every protein, so that a score never depends on which others are asked for with it."""

    @property
    def _seed(self) -> int:
        """For features and learners that take only a number."""
        return self.random_state or 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from protein ids and their labels, 1 for essential and 0 for not."""
        places, labels = self.data.places(X), np.asarray(y)
        if labels.shape != places.shape or not np.isin(labels, (0, 1)).all():
            raise InputError(f"y needs a 0 or a 1 for each of the {len(places)} proteins, but is {labels!r:.80}")
        if len(np.unique(labels)) < 2:
            raise InputError("y has one class only; training needs both essential and non-essential proteins")
        order = np.argsort(places, kind="stable")  # so that the order in which they were listed leaves no trace
        self.threshold_ = float(labels.mean())
        self._fit(places[order], labels[order].astype(np.int64))
        self.classes_ = np.array([0, 1])
        return self

    def evidence(self) -> dict[str, NDArray[np.float64]]:
        """By kind of evidence, how far it moves each protein's log odds from a typical one's; empty if not known."""
        return {}

    def _fitted(self) -> Fitted:
        check_is_fitted(self, "classes_")
        return Fitted(
            type(self).__name__, self.data.proteins, self.scores_, self.threshold_, getattr(self, "portable_", None)
        )

    def predict_proba(self, X: ArrayLike, data: Dataset | None = None) -> NDArray[np.float64]:
        """A row for each protein: the probability that it is not essential, and that it is.

        With the ``data`` of another organism, the scores come from the features that carry over. Only an ``Ensemble``
        has those. They are then fit for ranking, but not calibrated.
        """
        if data is not None and data is not self.data:
            return self._fitted().predict_proba(X, data)
        scores = self._fitted().scores[self.data.places(X)]
        return np.column_stack([1 - scores, scores])

    def predict(self, X: ArrayLike, data: Dataset | None = None) -> NDArray[np.int64]:
        return (self.predict_proba(X, data)[:, 1] >= self.threshold_).astype(np.int64)

    def save(self, path: PathLike) -> None:
        """Write what ``essential.load`` needs to predict as this does. The file holds no code."""
        self._fitted().save(path)
