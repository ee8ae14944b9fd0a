"""Cross-validation. A labelled protein is only ever scored by a model that did not see its label."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, train_test_split
from threadpoolctl import threadpool_limits

from dyngraph import InputError, spread
from essential.data.dataset import Dataset
from essential.data.labels import Labels
from essential.evaluation.metrics import TITLES, all_metrics, ranking_metrics
from essential.models.base import Model

NONE = -1
_ONE_FIT_AT_A_TIME = threading.Lock()
DEGREE_BANDS = {"1-2": (1, 2), "3-9": (3, 9), "10-29": (10, 29), "30+": (30, np.inf)}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """One model's results, with an entry for each protein of the dataset.

    Attributes
    ----------
    y, fold
        The label and the fold in which it was held out; -1 where there is none.
    scores, calls
        From the model that held the protein out. One that was never held out gets the mean of all folds' models.
    """

    data: Dataset
    y: NDArray[np.int64]
    fold: NDArray[np.int64]
    scores: NDArray[np.float64]
    calls: NDArray[np.bool_]
    gives_probabilities: bool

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


def assign_folds(y: NDArray[np.int64], folds: int, seed: int, holdout: float | None = None) -> NDArray[np.int64]:
    n_rarer = min(y.sum(), len(y) - y.sum())
    if holdout is not None:
        if not (0 < holdout < 1 and min(holdout, 1 - holdout) * n_rarer >= 1):
            raise InputError(f"a holdout of {holdout} must be a share that leaves both classes on both sides")
        test = train_test_split(np.arange(len(y)), test_size=holdout, stratify=y, random_state=seed)[1]
        return np.where(np.isin(np.arange(len(y)), test), 0, NONE)
    if not 2 <= folds <= n_rarer:
        raise InputError(
            f"{folds} folds are not possible: it takes at least 2, and the rarer class has {n_rarer} proteins"
        )
    assigned = np.zeros(len(y), np.int64)
    for fold, (_, test) in enumerate(StratifiedKFold(folds, shuffle=True, random_state=seed).split(y, y)):
        assigned[test] = fold
    return assigned


def _fit_and_score(
    models: Mapping[str, Model], name: str, train: NDArray[np.int64], y: NDArray[np.int64]
) -> tuple[NDArray[np.float64], float]:
    # One thread, so that sums round alike on any machine. That limit and torch's seed hold for a whole process.
    with _ONE_FIT_AT_A_TIME, threadpool_limits(1):
        fitted = clone(models[name]).fit(models[name].data.proteins[train], y)
    return fitted.scores_, fitted.threshold_


def evaluate(
    models: Mapping[str, Model],
    labels: Labels,
    *,
    folds: int = 5,
    holdout: float | None = None,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int], object] | None = None,
) -> dict[str, Evaluation]:
    """Fit a clone of each model for each of the same stratified folds.

    Parameters
    ----------
    holdout
        Instead of folds, hold out this share once, as both papers do.
    seed
        Sets the folds.
    jobs
        The number of processes; -1 for one on each core. It changes no result.
    scheduler
        The address of a Dask scheduler, whose workers then do the fitting.
    progress
        Called with 1 after each fit.
    """
    data = next(iter(models.values())).data
    if any(model.data is not data for model in models.values()):
        raise InputError("models that are evaluated together must share one dataset")
    y, fold = np.full(len(data), NONE), np.full(len(data), NONE)
    y[data.places(labels.proteins)] = labels.y
    fold[y >= 0] = assign_folds(y[y >= 0], folds, seed, holdout)
    trains = [np.flatnonzero((y >= 0) & (fold != held_out)) for held_out in range(fold.max() + 1)]

    for model in models.values():
        model.features()  # here, rather than again in each process
    tasks = [(name, train, y[train]) for name in models for train in trains]
    fits = spread(_fit_and_score, dict(models), tasks, scheduler=scheduler, jobs=jobs, progress=progress)

    results = {}
    for at, (name, model) in enumerate(models.items()):
        by_fold, thresholds = map(np.array, zip(*fits[at * len(trains) : (at + 1) * len(trains)], strict=True))
        scores = np.where(fold >= 0, by_fold[fold, np.arange(len(data))], by_fold.mean(axis=0))
        calls = scores >= np.where(fold >= 0, thresholds[fold], thresholds.mean())
        results[name] = Evaluation(data, y, fold, scores, calls, model.gives_probabilities)
    return results


def cross_validate(model: Model, labels: Labels, **options: Any) -> Evaluation:
    """``evaluate`` for one model."""
    return evaluate({"": model}, labels, **options)[""]
