"""Cross-validation. A labelled protein is only ever scored by a model that did not see its label."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import joblib
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from dyngraph import InputError
from essential.data.dataset import Dataset
from essential.data.labels import Labels
from essential.evaluation.metrics import TITLES, all_metrics, ranking_metrics
from essential.models.base import Model

UNLABELLED = -1
DEGREE_BANDS = {"1-2": (1, 2), "3-9": (3, 9), "10-29": (10, 29), "30+": (30, np.inf)}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """One model's results, with an entry for each protein of the dataset.

    Attributes
    ----------
    y, fold
        The label and the fold in which it was held out; -1 where there is none.
    scores, calls
        From the model that held the protein out. An unlabelled protein gets the mean of all folds' models.
    """

    data: Dataset
    y: NDArray[np.int64]
    fold: NDArray[np.int64]
    scores: NDArray[np.float64]
    calls: NDArray[np.bool_]

    @cached_property
    def by_fold(self) -> list[dict[str, float]]:
        tests = (self.fold == fold for fold in range(self.fold.max() + 1))
        return [all_metrics(self.y[test], self.scores[test], self.calls[test]) for test in tests]

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """Each metric's mean over the folds, its sample sd (as in ``auc_sd``), the folds, and results by degree."""
        values = {name: [fold[name] for fold in self.by_fold] for name in TITLES}
        means = {name: float(np.mean(values[name])) for name in TITLES}
        spreads = {
            f"{name}_sd": float(np.std(values[name], ddof=1)) if len(self.by_fold) > 1 else None for name in TITLES
        }
        return means | spreads | {"folds": self.by_fold, "by_degree": self._by_degree()}

    def _by_degree(self) -> dict[str, dict[str, float]]:
        """Barely studied proteins are easy negatives, which flatter the overall figure."""
        degrees, bands = np.bincount(self.data.edges.ravel()), {}
        for name, (least, most) in DEGREE_BANDS.items():
            band = (self.fold >= 0) & (least <= degrees) & (degrees <= most)
            if len(np.unique(self.y[band])) == 2:
                counts = {"proteins": int(band.sum()), "essential": int(self.y[band].sum())}
                bands[name] = counts | ranking_metrics(self.y[band], self.scores[band])
        return bands

    def predictions(self) -> pa.Table:
        """Every protein, best first: ``protein``, ``score``, ``rank``, ``predicted``, ``label`` and ``fold``."""
        order = np.argsort(-self.scores, kind="stable")
        y, fold = self.y[order], self.fold[order]
        return pa.table(
            {
                "protein": self.data.proteins[order].tolist(),
                "score": self.scores[order],
                "rank": np.arange(1, len(order) + 1),
                "predicted": self.calls[order].astype(np.int8),
                "label": pa.array(y, mask=y < 0),
                "fold": pa.array(fold + 1, mask=fold < 0),
            }
        )

    def __repr__(self) -> str:
        return (
            f"<Evaluation over {len(self.by_fold)} folds: AUC {self.metrics['auc']:.3f}, AP {self.metrics['ap']:.3f}>"
        )


def assign_folds(y: NDArray[np.int64], folds: int, seed: int) -> NDArray[np.int64]:
    n_rarer = min(y.sum(), len(y) - y.sum())
    if not 2 <= folds <= n_rarer:
        raise InputError(
            f"{folds} folds are not possible: it takes at least 2, and the rarer class has {n_rarer} proteins"
        )
    assigned = np.zeros(len(y), np.int64)
    for fold, (_, test) in enumerate(StratifiedKFold(folds, shuffle=True, random_state=seed).split(y, y)):
        assigned[test] = fold
    return assigned


def _fit_and_score(model: Model, train: NDArray[np.int64], y: NDArray[np.int64]) -> tuple[NDArray[np.float64], float]:
    fitted = clone(model).fit(model.data.proteins[train], y)
    return fitted.predict_proba(model.data.proteins)[:, 1], fitted.threshold_


def cross_validate(
    model: Model,
    labels: Labels,
    *,
    folds: int = 5,
    seed: int = 0,
    jobs: int = 1,
    progress: Callable[[int], object] | None = None,
) -> Evaluation:
    """Fit a clone of ``model`` for each stratified fold. ``seed`` sets the folds; ``jobs`` changes no result."""
    data = model.data
    y, fold = np.full(len(data), UNLABELLED), np.full(len(data), UNLABELLED)
    y[data.places(labels.proteins)] = labels.y
    fold[y >= 0] = assign_folds(y[y >= 0], folds, seed)
    trains = [np.flatnonzero((y >= 0) & (fold != held_out)) for held_out in range(fold.max() + 1)]

    model.prepare()
    results = []
    for result in joblib.Parallel(jobs, return_as="generator")(
        joblib.delayed(_fit_and_score)(model, train, y[train]) for train in trains
    ):
        results.append(result)
        if progress:
            progress(1)
    by_fold, thresholds = (np.array(part) for part in zip(*results, strict=True))
    scores = np.where(fold >= 0, by_fold[fold, np.arange(len(data))], by_fold.mean(axis=0))
    return Evaluation(data, y, fold, scores, scores >= np.where(fold >= 0, thresholds[fold], thresholds.mean()))
