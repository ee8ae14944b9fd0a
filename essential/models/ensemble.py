"""Our own model: boosted trees and a logistic regression, over every input and the labels of related proteins."""

from collections.abc import Collection
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from dyngraph import InputError
from essential.features.homology import query_of
from essential.inputs.dataset import Dataset
from essential.inputs.kinds import KINDS, blocks_of, kinds_in
from essential.models.base import Model, Places
from essential.models.columns import DENSE_WEIGHT, Columns, Rows
from essential.models.label_means import NeighbourLabelMeans, stratified_parts
from essential.models.orthologs import label_free
from essential.models.portable import Portable, portable_blocks
from essential.models.trees import Trees

N_BAGS = 4
_N_DRAWS = 2  # of donors, for each bag's score of a protein that some input lacks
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
# With this many proteins in the rarer class, the labels count as much as the scores that need none.
_LABELS_WORTH_THE_REFERENCES = 40


class Ensemble(Model):
    """Calibrated probabilities from whatever the dataset holds, down to a bare network.

    The training proteins are cut in four. Trees and a regression learn from each three quarters, and their log odds
    are averaged. The quarters that they did not see set the calibration and the threshold. With references, the
    result is mixed with the scores that need no labels, which count for more the fewer labels there are.

    Parameters
    ----------
    data
        The dataset.
    without
        Kinds of input to leave out, such as ``"expression"``; docs/models.md lists them.
    random_state
        The seed. The same one gives the same scores.

    Examples
    --------
    >>> import tempfile, essential as es
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files = es.write_synthetic(folder, n_proteins=100)
    ...     data = es.Dataset.read(**files.inputs)
    ...     labels = es.read_labels(files.labels, data)
    >>> model = Ensemble(data).fit(labels.proteins, labels.y)
    >>> model.predict_proba(["SYN0001", "SYN0002"]).shape
    (2, 2)
    """

    _fits_in_threads = True

    def __init__(self, data: Dataset, *, without: Collection[str] = (), random_state: int | None = 0) -> None:
        self.data, self.without, self.random_state = data, without, random_state

    def _kinds(self) -> list[str]:
        if isinstance(self.without, str) or not set(self.without) < set(KINDS):
            raise InputError(f"without is {self.without!r}, but must list some, and not all, of {tuple(KINDS)}")
        names = [name for name in kinds_in(self.data) if name not in self.without]
        if not names:
            raise InputError(f"without {list(self.without)}, this dataset has nothing to learn from")
        return names

    def features(self) -> list[Any]:
        made = [self.data.computed(blocks_of, name, self._seed) for name in self._kinds()]
        return [*made, self.data.computed(portable_blocks), self._label_free()]

    def _label_free(self) -> NDArray[np.float64] | None:
        """The log odds from the references. They draw on every input, so an ablation goes without."""
        if self.without or "references" not in self._kinds() or not self.data.computed(query_of).can_learn:
            return None
        return self.data.computed(label_free, False)[0]

    def _fit(self, places: Places, y: NDArray[np.int64]) -> None:
        data, rng = self.data, np.random.default_rng(self.random_state)
        blocks = {kind: data.computed(blocks_of, kind, self._seed) for kind in self._kinds()}
        columns = Columns(data, blocks, NeighbourLabelMeans(len(data), places, y, rng))
        n_bags = min(N_BAGS, int(y.sum()), int(len(y) - y.sum()))
        bags, unseen, log_odds, learners = stratified_parts(y, n_bags, rng), np.zeros(len(y)), np.zeros(len(data)), []
        for bag in range(n_bags):
            train = (bags != bag) | (n_bags == 1)
            learners.append(_Learners(columns.draw(places[train], rng), y[train], bag, int(rng.integers(2**31))))
            found = self._mean_over_draws(learners[-1], columns, rng)
            unseen[bags == bag] = found[places[bags == bag]]
            log_odds += found / n_bags
        slope, offset = _calibration(unseen, y)
        log_odds, unseen = slope * log_odds + offset, slope * unseen + offset
        if (start := self._label_free()) is not None:
            n_rarer = min(y.sum(), len(y) - y.sum())
            trust = n_rarer / (n_rarer + _LABELS_WORTH_THE_REFERENCES)
            log_odds, unseen = trust * log_odds + (1 - trust) * start, trust * unseen + (1 - trust) * start[places]
            slope *= trust
        self.scores_, self.threshold_ = expit(log_odds), _best_threshold(expit(unseen), y)
        self.portable_ = Portable.fit(data, places, y, self._kinds())
        self._explaining = learners[:2], slope, columns

    def _mean_over_draws(self, learners: _Learners, columns: Columns, rng: np.random.Generator) -> NDArray[np.float64]:
        """Genes outside the network get one draw only, since they are many, and are averaged over folds too."""
        found = learners.log_odds(columns.draw(np.arange(len(self.data)), rng))
        if len(incomplete := np.flatnonzero(~columns.is_complete & self.data.modelled)):
            for _ in range(_N_DRAWS - 1):
                found[incomplete] += learners.log_odds(columns.draw(incomplete, rng))
            found[incomplete] /= _N_DRAWS
        return found

    def evidence(self) -> dict[str, NDArray[np.float64]]:
        learners, slope, columns = self._explaining
        rows, found = columns.draw(np.arange(len(self.data)), np.random.default_rng(self._seed)), {}
        whole = np.mean([pair.log_odds(rows) for pair in learners], axis=0)
        for name in map(str, dict.fromkeys(columns.names)):
            covered = np.flatnonzero(columns.covered[name])  # an input that lacks a protein is no evidence about it
            marks = sparse.csr_array(rows.marks[covered].multiply(columns.mark_names != name))
            without = Rows(np.where(columns.names == name, 0, rows.dense[covered]), marks)
            effects = slope * (whole[covered] - np.mean([pair.log_odds(without) for pair in learners], axis=0))
            found[name] = np.zeros(len(self.data))
            found[name][covered] = effects - np.median(effects[self.data.modelled[covered]])
        return found


class _Learners:
    """Boosted trees and a logistic regression, fitted on the same proteins."""

    def __init__(self, rows: Rows, y: NDArray[np.int64], bag: int, seed: int) -> None:
        settings = _TREES | _SHAPES[bag % 2] | {"seed": seed}
        examples = lightgbm.Dataset(rows.dense, y)
        self._trees = Trees(lightgbm.train(settings, examples, _N_TREES, keep_training_booster=True))
        self._line = LogisticRegression(alpha=2, max_iter=500).fit(rows.for_regression(), y)

    def log_odds(self, rows: Rows) -> NDArray[np.float64]:
        on_dense, on_marks = np.split(self._line.coef_[0], [rows.dense.shape[1]])
        linear = DENSE_WEIGHT * rows.dense @ on_dense + rows.marks @ on_marks + self._line.intercept_[0]
        return _TREES_SHARE * self._trees.log_odds(rows.dense) + (1 - _TREES_SHARE) * linear


def _calibration(log_odds: NDArray[np.float64], y: NDArray[np.int64]) -> tuple[float, float]:
    """Platt's. If the scores tell nothing, they are flattened to the share of essentials, but not turned round."""
    line = LogisticRegression(alpha=0.1).fit(log_odds[:, None], y)
    slope = max(line.coef_[0, 0], 0.01)
    return slope, line.intercept_[0] + (line.coef_[0, 0] - slope) * log_odds.mean()


def _best_threshold(scores: NDArray[np.float64], y: NDArray[np.int64]) -> float:
    """For calibrated scores, F1 is highest at half of the best F1; that is steadier than the best cut itself."""
    precision, recall, _ = precision_recall_curve(y, scores)
    return float(np.max(precision * recall / np.maximum(precision + recall, 1e-12)))
