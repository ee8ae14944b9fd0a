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

type Places = NDArray[np.int64]


class Model(ClassifierMixin, BaseEstimator, ABC):
    """The base of all models: a scikit-learn classifier whose samples are the protein ids of one dataset.

    Attributes
    ----------
    threshold_
        The score from which ``predict`` says essential. It comes from the training data only.
    gives_probabilities
        If not, scores are only fit for ranking.
    scores_
        After ``fit``, the score of each of the dataset's proteins.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
    >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
    >>> isinstance(model, Model), model.predict(["a", "d"]).tolist()
    (True, [1, 0])
    """

    data: Dataset
    random_state: int | None
    threshold_: float
    scores_: NDArray[np.float64]
    gives_probabilities = True
    # Whether fits may run side by side in one process. They must then share no random state, and seldom hold the GIL.
    _fits_in_threads = False

    @abstractmethod
    def features(self) -> list[Any]:
        """Work out the inputs that need no labels. The dataset keeps them, so each is computed once.

        ``fit`` does this itself. Call it first to share the work among models that are then fitted in other processes.

        Returns
        -------
        list
            The inputs, in a form that is the model's own.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> es.Ranker(data, by="dc").features()[0].tolist()
        [0.875, 0.375, 0.375, 0.375]
        """

    @abstractmethod
    def _fit(self, places: Places, y: NDArray[np.int64]) -> None:
        """Set ``scores_`` for every protein, so that a score never depends on which others are asked for with it."""

    @property
    def _seed(self) -> int:
        """For features and learners that take only a number."""
        return self.random_state or 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from labelled proteins, and score every protein of the dataset.

        Parameters
        ----------
        X
            Protein ids or aliases.
        y
            For each, 1 for essential and 0 for not.

        Returns
        -------
        Model
            This model.

        Raises
        ------
        InputError
            If a protein is unknown, if ``y`` is not a 0 or a 1 for each or has one class only, or if the proteins that
            an input covers would give the labels away.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
        >>> model.scores_.tolist()
        [0.875, 0.375, 0.375, 0.375]
        """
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
        """After ``fit``, how far each kind of input moves each protein's log odds from a typical protein's.

        Returns
        -------
        dict
            By kind of input, a value for each of the dataset's proteins. Only ``Ensemble`` and ``FromOrthologs`` give
            any.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
        >>> model.evidence()
        {}
        """
        return {}

    def _remains(self, places: Places, labels: NDArray[Any]) -> Fitted:
        y = np.full(len(self.data), -1)
        y[places] = labels
        settings = {name: _plain(value) for name, value in self.get_params().items() if name not in ("data", "device")}
        recipe = Recipe(type(self), settings, inputs_of(self.data), y, self.data.edges)
        portable = getattr(self, "portable_", None)
        return Fitted(type(self).__name__, self.data.proteins, self.scores_, self.threshold_, portable, recipe)

    def predict_proba(self, X: ArrayLike, data: Dataset | None = None) -> NDArray[np.float64]:
        """Score some proteins.

        Parameters
        ----------
        X
            Protein ids or aliases.
        data
            Another dataset, to which ``X`` then refers. If it is of the same organism, the model is fitted to it on the
            training labels. For another organism, the scores come from the features that carry over. Only an
            ``Ensemble`` has those, and they are fit for ranking, but not calibrated.

        Returns
        -------
        numpy.ndarray
            A row for each protein: the probability that it is not essential, and that it is.

        Raises
        ------
        InputError
            If a protein is unknown, or ``data`` has an input that the model cannot use.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
        >>> model.predict_proba(["a", "d"]).tolist()
        [[0.125, 0.875], [0.625, 0.375]]
        """
        check_is_fitted(self, "fitted_")
        if data is not None and data is not self.data:
            return self.fitted_.predict_proba(X, data)
        scores = self.scores_[self.data.places(X)]
        return np.column_stack([1 - scores, scores])

    def predict(self, X: ArrayLike, data: Dataset | None = None) -> NDArray[np.int64]:
        """Call each protein essential if its score reaches the threshold.

        Parameters
        ----------
        X, data
            As for ``predict_proba``.

        Returns
        -------
        numpy.ndarray
            For each protein, 1 for essential and 0 for not.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
        >>> model.predict(["a", "d"]).tolist()
        [1, 0]
        """
        scores = self.predict_proba(X, data)[:, 1]
        threshold = self.threshold_ if data is None or data is self.data else self.fitted_.on(data).threshold
        return (scores >= threshold).astype(np.int64)

    def save(self, path: PathLike) -> None:
        """Write what ``essential.load`` needs to predict as this does. The file holds no code.

        Parameters
        ----------
        path
            The file.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            Before ``fit``.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model")
        ...     es.load(f"{folder}/model")
        <Fitted Ranker of 4 proteins>
        """
        check_is_fitted(self, "fitted_")
        self.fitted_.save(path)


def _plain(setting: Any) -> Any:
    """As JSON can hold it."""
    return sorted(setting) if isinstance(setting, set | frozenset) else getattr(setting, "tolist", lambda: setting)()
