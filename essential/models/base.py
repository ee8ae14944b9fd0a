"""What all models share: protein ids as X, and labels that arrive through ``fit`` alone."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from dyngraph import InputError
from dyngraph.io import PathLike
from essential.inputs.coverage import refuse_leaky_coverage
from essential.inputs.dataset import Dataset
from essential.inputs.kinds import inputs_of
from essential.models.fitted import Fitted, Recipe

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
        refuse_leaky_coverage(self.data, places, labels.astype(np.int64))
        order = np.argsort(places, kind="stable")  # so that the order in which they were listed leaves no trace
        self.threshold_ = float(labels.mean())
        self._fit(places[order], labels[order].astype(np.int64))
        self.classes_ = np.array([0, 1])
        self.fitted_ = self._remains(places, labels)
        return self

    def evidence(self) -> dict[str, NDArray[np.float64]]:
        """By kind of evidence, how far it moves each protein's log odds from a typical one's; empty if not known."""
        return {}

    def _remains(self, places: Places, labels: NDArray[Any]) -> Fitted:
        y = np.full(len(self.data), -1)
        y[places] = labels
        settings = {name: _plain(value) for name, value in self.get_params().items() if name not in ("data", "device")}
        recipe = Recipe(type(self), settings, inputs_of(self.data), y, self.data.edges)
        portable = getattr(self, "portable_", None)
        return Fitted(type(self).__name__, self.data.proteins, self.scores_, self.threshold_, portable, recipe)

    def predict_proba(self, X: ArrayLike, data: Dataset | None = None) -> NDArray[np.float64]:
        """A row for each protein: the probability that it is not essential, and that it is.

        With other ``data`` of the same organism, the model is fitted to that on its training labels. With that of
        another organism, the scores come from the features that carry over. Only an ``Ensemble`` has those, and they
        are fit for ranking, but not calibrated. An input of ``data`` that the model cannot use is an error.
        """
        check_is_fitted(self, "fitted_")
        if data is not None and data is not self.data:
            return self.fitted_.predict_proba(X, data)
        scores = self.scores_[self.data.places(X)]
        return np.column_stack([1 - scores, scores])

    def predict(self, X: ArrayLike, data: Dataset | None = None) -> NDArray[np.int64]:
        scores = self.predict_proba(X, data)[:, 1]
        threshold = self.threshold_ if data is None or data is self.data else self.fitted_.on(data).threshold
        return (scores >= threshold).astype(np.int64)

    def save(self, path: PathLike) -> None:
        """Write what ``essential.load`` needs to predict as this does. The file holds no code."""
        check_is_fitted(self, "fitted_")
        self.fitted_.save(path)


def _plain(setting: Any) -> Any:
    """As JSON can hold it."""
    return sorted(setting) if isinstance(setting, set | frozenset) else getattr(setting, "tolist", lambda: setting)()
