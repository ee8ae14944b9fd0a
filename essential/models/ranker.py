"""A centrality as a model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from essential.features.imputation import donors
from essential.features.topology import has_centrality, percentile
from essential.inputs.dataset import Dataset
from essential.models.base import Model, Places


class Ranker(Model):
    """A baseline that scores each protein by its percentile in one centrality.

    The labels set only the threshold, so that the share called essential is nearest to that in the training data.

    Parameters
    ----------
    data
        A dataset with a network.
    by
        A name that ``essential.centrality`` takes.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
    >>> Ranker(data, by="dc").fit(["a", "b"], [1, 0]).predict(["a", "d"]).tolist()
    [1, 0]
    """

    gives_probabilities = False
    _fits_in_threads = True

    def __init__(self, data: Dataset, *, by: str = "nc") -> None:
        self.data, self.by = data, by

    def features(self) -> list[NDArray[Any]]:
        return [self.data.computed(percentile, self.by)]

    def _fit(self, places: Places, y: NDArray[np.int64]) -> None:
        (ranks,) = self.features()
        # Two proteins with no interaction cannot be told apart. One that only lacks expression borrows a rank.
        covered = has_centrality(self.data, self.by) | (self.data.degrees == 0)
        self.scores_ = ranks[donors(self.data, covered, np.random.default_rng(0))]
        # Many proteins tie, as those in no triangle do. The cut is the one whose share comes nearest, ties and all.
        cuts = np.append(np.unique(self.scores_[places]), 1.0)
        shares = 1 - np.sort(self.scores_[places]).searchsorted(cuts) / len(places)
        self.threshold_ = float(cuts[1:][np.abs(shares[1:] - y.mean()).argmin()])
