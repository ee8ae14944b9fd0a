"""The two papers' baselines: scikit-learn's classifiers on the networks' inputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from dyngraph import InputError
from essential.features.imputation import imputed
from essential.inputs.dataset import Dataset
from essential.models.base import Model, Places
from essential.models.deepep import DeepEP
from essential.models.ecdep import ECDEP
from essential.models.sampler import Sampler

_LEARNERS = {
    "svm": lambda seed: SVC(),
    "linear-svm": lambda seed: LinearSVC(dual=False),
    "logistic": lambda seed: LogisticRegression(max_iter=1000),
    "tree": lambda seed: DecisionTreeClassifier(random_state=seed),
    "forest": lambda seed: RandomForestClassifier(random_state=seed),
    "adaboost": lambda seed: AdaBoostClassifier(random_state=seed),
    "bayes": lambda seed: GaussianNB(),
}


class Shallow(Model):
    """One of scikit-learn's classifiers, with its default settings.

    Parameters
    ----------
    data
        The dataset, with what the chosen ``inputs`` need.
    learner
        ``"svm"``, ``"linear-svm"``, ``"logistic"``, ``"tree"``, ``"forest"``, ``"adaboost"`` or ``"bayes"``.
    inputs
        Those of ``"deepep"``; those of ``"ecdep"``, with communities chosen by this learner's own RFE; or ECDEP's
        ``"hidden"`` layer.
    undersample
        Train on one draw of as many non-essential proteins as essential ones.
    device
        The torch device for ``"hidden"``. ``"auto"`` takes a GPU if there is one.
    random_state
        The seed. The same one gives the same scores.

    Examples
    --------
    >>> import tempfile, essential as es
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files = es.write_synthetic(folder, n_proteins=100)
    ...     data = es.Dataset.read(**files.inputs)
    ...     labels = es.read_labels(files.labels, data)
    >>> model = Shallow(data, learner="logistic").fit(labels.proteins, labels.y)
    >>> model.predict_proba(["SYN0001", "SYN0002"]).shape
    (2, 2)
    """

    gives_probabilities = False

    def __init__(
        self,
        data: Dataset,
        *,
        learner: str = "forest",
        inputs: str = "deepep",
        undersample: bool = True,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.data, self.learner, self.inputs, self.undersample = data, learner, inputs, undersample
        self.device, self.random_state = device, random_state

    def _network(self) -> DeepEP | ECDEP:
        if self.learner not in _LEARNERS or self.inputs not in ("deepep", "ecdep", "hidden"):
            raise InputError(f"there is no learner {self.learner!r} on inputs {self.inputs!r}; see help(es.Shallow)")
        return (DeepEP if self.inputs == "deepep" else ECDEP)(
            self.data, device=self.device, random_state=self.random_state
        )

    def features(self) -> list[Any]:
        return self._network().features()

    def _columns(self, places: Places, y: NDArray[np.int64]) -> NDArray[Any]:
        network = self._network()
        if isinstance(network, DeepEP):
            inputs = network.features()
        elif self.inputs == "hidden":
            return network.fit(self.data.proteins[places], y).hidden_
        else:
            own_rfe = RFE(_LEARNERS[self.learner](self._seed), n_features_to_select=64, step=0.2)
            inputs = network.inputs(places, y, None if self.learner == "linear-svm" else own_rfe)
        return imputed(self.data, [part for parts in inputs for part in parts], np.random.default_rng(self._seed))

    def _fit(self, places: Places, y: NDArray[np.int64]) -> None:
        columns, sampler = self._columns(places, y), Sampler(y, 1.0 if self.undersample else None, fresh=False)
        drawn = next(sampler.epochs(1, np.random.default_rng(self.random_state)))
        learner = _LEARNERS[self.learner](self._seed).fit(columns[places[drawn]], y[drawn])
        if hasattr(learner, "decision_function"):
            margins = learner.decision_function(columns)
        elif isinstance(learner, GaussianNB):  # its probabilities round to 0 and 1, which would lose the ranking
            margins = np.arcsinh(np.diff(learner.predict_joint_log_proba(columns))[:, 0])
        else:
            margins = logit(learner.predict_proba(columns)[:, 1])
        self.scores_, self.threshold_ = expit(margins.astype(np.float64)), 0.5
