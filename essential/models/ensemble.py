"""Our own model: boosted trees and a logistic regression, over every input and the labels of related proteins."""

from collections.abc import Callable, Collection
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from dyngraph import InputError
from essential.data.dataset import Dataset
from essential.features.descriptors import standardized
from essential.features.kinds import KINDS, features_of
from essential.models.base import Model, Places
from essential.models.label_means import NeighbourLabelMeans, stratified_parts
from essential.models.portable import Portable, portable_columns

N_BAGS = 4
_TREES = {
    "objective": "binary",
    "learning_rate": 0.04,
    "feature_fraction": 0.2,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 10,
    "max_bin": 31,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
_SHAPES = ({"num_leaves": 16, "min_data_in_leaf": 20}, {"num_leaves": 32, "min_data_in_leaf": 10, "extra_trees": True})
_N_TREES = 300
_TREES_SHARE = 0.6
_DENSE_WEIGHT = 0.1  # beside the sparse indicators, under the regression's one penalty

Scorer = Callable[[NDArray[np.float32], sparse.csr_array], NDArray[np.float64]]  # gives log odds


class Ensemble(Model):
    """Calibrated probabilities from whatever the dataset holds, down to a bare network.

    The training proteins are cut in four. Trees and a regression learn from each three quarters, and their log odds
    are averaged. The quarters that they did not see set the calibration and the threshold.

    Parameters
    ----------
    without
        Kinds of input to leave out, such as ``"expression"``; docs/models.md lists them.
    """

    def __init__(self, data: Dataset, *, without: Collection[str] = (), random_state: int | None = 0) -> None:
        self.data, self.without, self.random_state = data, without, random_state

    def _kinds(self) -> list[str]:
        if isinstance(self.without, str) or not set(self.without) < set(KINDS):
            raise InputError(f"without is {self.without!r}, but must list some, and not all, of {tuple(KINDS)}")
        names = [name for name, kind in KINDS.items() if name not in self.without and kind.is_in(self.data)]
        if not names:
            raise InputError(f"without {list(self.without)}, this dataset has nothing to learn from")
        return names

    def features(self) -> list[Any]:
        made = [self.data.computed(features_of, name, self._seed) for name in self._kinds()]
        return [*made, self.data.computed(portable_columns)]

    def _columns(
        self, label_means: NeighbourLabelMeans
    ) -> tuple[NDArray[np.float32], sparse.csr_array, NDArray[np.str_], NDArray[np.str_]]:
        """Dense and sparse ones; then for each, the evidence that it counts as."""
        dense, marks, dense_names, mark_names = [], [], [], []
        for name in self._kinds():
            own, relations, indicators = self.data.computed(features_of, name, self._seed)
            averages = [column for relation in relations for column in label_means.columns(relation)]
            dense += [standardized(averages, len(self.data)), own]
            marks.append(indicators)
            own_name, shared_name = KINDS[name].evidence or (name, name)
            dense_names += [shared_name] * len(averages) + [own_name] * own.shape[1]
            mark_names += [shared_name] * indicators.shape[1]
        return np.hstack(dense), sparse.hstack(marks, "csr"), np.array(dense_names), np.array(mark_names, str)

    def _fit(self, places: Places, y: NDArray[np.int64]) -> None:
        rng = np.random.default_rng(self.random_state)
        dense, marks, dense_names, mark_names = self._columns(NeighbourLabelMeans(len(self.data), places, y, rng))
        n_bags = min(N_BAGS, y.sum(), len(y) - y.sum())
        bags, unseen, scorers = stratified_parts(y, n_bags, rng), np.zeros(len(y)), []
        for bag in range(n_bags):
            train, rest = (bags != bag) | (n_bags == 1), places[bags == bag]
            scorers.append(_learn(dense[places[train]], marks[places[train]], y[train], bag, int(rng.integers(2**31))))
            unseen[bags == bag] = scorers[-1](dense[rest], marks[rest])
        slope, offset = _calibration(unseen, y)
        log_odds = np.mean([scorer(dense, marks) for scorer in scorers], axis=0)
        self.scores_, self.threshold_ = (
            expit(slope * log_odds + offset),
            _best_threshold(expit(slope * unseen + offset), y),
        )
        self.portable_ = Portable.fit(self.data, places, y, self._kinds())
        self._explaining = scorers[:2], slope, dense, marks, dense_names, mark_names

    def evidence(self) -> dict[str, NDArray[np.float64]]:
        scorers, slope, dense, marks, dense_names, mark_names = self._explaining

        def without(name: str) -> NDArray[np.float64]:
            plain = np.where(dense_names == name, 0, dense), sparse.csr_array(marks.multiply(mark_names != name))
            return slope * np.mean([scorer(*plain) for scorer in scorers], axis=0)

        whole = without("")
        found = {str(name): whole - without(name) for name in dict.fromkeys(dense_names)}
        return {name: effects - np.median(effects) for name, effects in found.items()}


class _Learners:
    def __init__(self, trees: lightgbm.Booster, line: LogisticRegression) -> None:
        self._trees, self._line = trees, line

    def __call__(self, dense: NDArray[np.float32], marks: sparse.csr_array) -> NDArray[np.float64]:
        on_dense, on_marks = np.split(self._line.coef_[0], [dense.shape[1]])
        linear = _DENSE_WEIGHT * dense @ on_dense + marks @ on_marks + self._line.intercept_[0]
        return _TREES_SHARE * self._trees.predict(dense, raw_score=True, num_threads=1) + (1 - _TREES_SHARE) * linear


def _learn(dense: NDArray[np.float32], marks: sparse.csr_array, y: NDArray[np.int64], bag: int, seed: int) -> Scorer:
    trees = lightgbm.train(_TREES | _SHAPES[bag % 2] | {"seed": seed}, lightgbm.Dataset(dense, y), _N_TREES)
    return _Learners(
        trees, LogisticRegression(C=0.5, max_iter=500).fit(sparse.hstack([_DENSE_WEIGHT * dense, marks], "csr"), y)
    )


def _calibration(log_odds: NDArray[np.float64], y: NDArray[np.int64]) -> tuple[float, float]:
    """Platt's. If the scores tell nothing, they are flattened to the share of essentials, but not turned round."""
    line = LogisticRegression(C=10).fit(log_odds[:, None], y)
    slope = max(line.coef_[0, 0], 0.01)
    return slope, line.intercept_[0] + (line.coef_[0, 0] - slope) * log_odds.mean()


def _best_threshold(scores: NDArray[np.float64], y: NDArray[np.int64]) -> float:
    """For calibrated scores, F1 is highest at half of the best F1; that is steadier than the best cut itself."""
    precision, recall, _ = precision_recall_curve(y, scores)
    return float(np.max(precision * recall / np.maximum(precision + recall, 1e-12)))
