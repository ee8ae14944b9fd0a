"""What remains of a model once it is fitted, and how that scores other data.

Most features mean something only in their own dataset: node2vec's axes, a community's number, a singular vector. Trees
or weights fitted on one release would read other columns in the next. So a model keeps its settings and its training
labels, and is fitted again on a new release of the same organism. That is repeatable, and gives exactly what the model
itself would. For another organism it keeps a regression on the features that mean the same in all.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from dyngraph import InputError
from dyngraph.errors import option
from dyngraph.io import Archive, PathLike
from essential.data.ids import Names
from essential.data.matcher import Matcher
from essential.inputs.dataset import Dataset
from essential.inputs.kinds import KINDS, inputs_of
from essential.models.portable import Portable

_LEAST_SHARED = 0.2  # of the proteins on the smaller side, for two datasets to be of one organism
_TIMES_CHANCE = 4  # and they share this many times the interactions that unrelated networks would


@dataclass(frozen=True)
class Recipe:
    """All that it takes to fit a model again. ``y`` and ``edges`` are about the proteins of its dataset."""

    make: Callable[..., Any]
    settings: dict[str, Any]
    inputs: list[str]
    y: NDArray[np.int64]  # -1 for a protein that it did not train on
    edges: NDArray[np.int64]


class Scored(NamedTuple):
    """A fitted model's results on some dataset."""

    scores: NDArray[np.float64]
    threshold: float
    trained_on: NDArray[np.int64]  # the label that it was given of each protein, or -1
    is_calibrated: bool
    evidence: Callable[[], dict[str, NDArray[np.float64]]]
    note: str


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """What ``load`` returns. It predicts as the model did, with no need of the model's dataset.

    Attributes
    ----------
    name
        The model's class.
    proteins, scores
        The ids of the dataset that it was fitted on, and the score of each.
    threshold
        The score from which ``predict`` says essential.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
    >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
    >>> model.fitted_  # the same as load gives after model.save
    <Fitted Ranker of 4 proteins>
    """

    name: str
    proteins: NDArray[np.str_]
    scores: NDArray[np.float64]
    threshold: float
    portable: Portable | None
    recipe: Recipe | None = None  # version 0.1.0 saved none

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.proteins.tolist())

    def predict_proba(self, X: ArrayLike, data: Dataset | None = None) -> NDArray[np.float64]:
        """Score some proteins.

        Parameters
        ----------
        X
            Protein ids. Without ``data``, aliases are not known.
        data
            Another dataset, as for ``Model.predict_proba``.

        Returns
        -------
        numpy.ndarray
            A row for each protein: the probability that it is not essential, and that it is.

        Raises
        ------
        InputError
            If a protein is unknown, or as ``on`` does.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
        >>> model.fitted_.predict_proba(["a"]).tolist()
        [[0.125, 0.875]]
        """
        scores = self.scores[self._matcher.places(X)] if data is None else self.on(data).scores[data.places(X)]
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
        >>> model.fitted_.predict(["a", "d"]).tolist()
        [1, 0]
        """
        threshold = self.threshold if data is None else self.on(data).threshold
        return (self.predict_proba(X, data)[:, 1] >= threshold).astype(np.int64)

    def on(self, data: Dataset) -> Scored:
        """Score every protein of a dataset.

        Parameters
        ----------
        data
            Of the same organism, to which the model is then fitted again; or for an ``Ensemble``, of another.

        Returns
        -------
        Scored
            A named tuple with the ``scores`` in the dataset's order, the ``threshold``, whether the scores are
            calibrated (``is_calibrated``), and a ``note`` on how they were made.

        Raises
        ------
        InputError
            If the dataset has an input that the model cannot use, or is of another organism and the model does not
            carry over.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
        >>> model.fitted_.on(data).scores.tolist()
        [0.875, 0.375, 0.375, 0.375]
        """
        return data.computed(_scored, self)

    def save(self, path: PathLike) -> None:
        """Write a file for ``load``.

        Parameters
        ----------
        path
            The file.

        Examples
        --------
        >>> import essential as es
        >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
        >>> model = es.Ranker(data, by="dc").fit(["a", "b"], [1, 0])
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.fitted_.save(f"{folder}/model")
        ...     es.load(f"{folder}/model")
        <Fitted Ranker of 4 proteins>
        """
        header: dict[str, Any] = {"name": self.name, "threshold": self.threshold}
        header["portable"] = self.portable and vars(self.portable)
        arrays = {"proteins": pa.array(self.proteins.tolist()), "scores": self.scores}
        if self.recipe:
            header |= {"settings": self.recipe.settings, "inputs": self.recipe.inputs}
            arrays |= {"labels": self.recipe.y.astype(np.int8), "edges": self.recipe.edges.astype(np.int32).ravel()}
        Archive({"model": header}, arrays).write(path)

    def __repr__(self) -> str:
        return f"<Fitted {self.name} of {len(self.proteins):,} proteins>"


def _scored(data: Dataset, fitted: Fitted) -> Scored:
    places = data.matcher.find_all([Names((protein,)) for protein in fitted.proteins.tolist()])
    if fitted.recipe and _is_same_organism(data, places, fitted.recipe):
        scored = _fitted_again(data, places, fitted.recipe)
    else:
        scored = _carried_over(data, fitted)
    logging.getLogger("dyngraph").info(scored.note)
    return scored


def _is_same_organism(data: Dataset, places: NDArray[np.int64], recipe: Recipe) -> bool:
    """Ids alone would not tell, since two organisms can number their genes alike."""
    shared = np.unique(places[(places >= 0) & (recipe.y >= 0)])
    if len(shared) < _LEAST_SHARED * min((recipe.y >= 0).sum(), data.modelled.sum()):
        return False
    old, new = (np.sort(ends[np.isin(ends, shared).all(axis=1)]) for ends in (places[recipe.edges], data.edges))
    n_common = np.isin(old @ [len(data), 1], new @ [len(data), 1]).sum()
    by_chance = len(old) * len(new) / (len(shared) ** 2 / 2)
    return bool(n_common >= min(_TIMES_CHANCE * by_chance, min(len(old), len(new)) / 2))


def _refuse_unusable(given: list[str], usable: list[str], why: str) -> None:
    if unusable := [name for name in given if name not in usable]:
        flags = " and ".join(dict.fromkeys(option(str(KINDS[name.partition(":")[0]].option)) for name in unusable))
        raise InputError(
            f"the model cannot use {', '.join(unusable[:5])}, since {why}", f"leave out {flags}, or fit a model with it"
        )


def _fitted_again(data: Dataset, places: NDArray[np.int64], recipe: Recipe) -> Scored:
    _refuse_unusable(given := inputs_of(data), recipe.inputs, "it was fitted without")
    y = np.full(len(data), -1)
    y[places[(places >= 0) & (recipe.y >= 0)]] = recipe.y[(places >= 0) & (recipe.y >= 0)]
    train = (y >= 0) & data.modelled
    model = recipe.make(data, **recipe.settings).fit(data.proteins[train], y[train])
    note = f"This is the model's own organism, so it was fitted to these inputs on {train.sum():,} of its labels"
    if lacking := [name for name in recipe.inputs if name not in given]:
        note += f". It had to do without {', '.join(lacking[:5])}"
    return Scored(model.scores_, model.threshold_, y, model.gives_probabilities, model.evidence, note)


def _carried_over(data: Dataset, fitted: Fitted) -> Scored:
    if fitted.portable is None:
        raise InputError(f"what {fitted.name} learns does not carry over to other data; fit an Ensemble")
    effects = fitted.portable.effects(data)
    usable = [name for name in inputs_of(data) if name in effects or name in fitted.portable.weights]
    _refuse_unusable(inputs_of(data), usable, "the part of it that carries over has no weight for that")
    why = "This is another organism" if fitted.recipe else "The model's file is from version 0.1.0, and holds no labels"
    return Scored(
        fitted.portable.scores(data),
        fitted.threshold,
        np.full(len(data), -1),
        False,
        lambda: {kind: values - np.median(values[data.modelled]) for kind, values in effects.items()},
        f"{why}, so scores come from the features that carry over. They are fit for ranking, but not calibrated",
    )
