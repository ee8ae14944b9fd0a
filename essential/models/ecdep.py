"""ECDEP: essential proteins from evolving communities and localization."""

import numpy as np
import torch
from numpy.typing import NDArray

from dyngraph import InputError
from essential.data.dataset import Dataset
from essential.features.communities import cores
from essential.features.tables import own_features, terms
from essential.models.base import Places
from essential.models.neural import Branch, NeuralModel, dense
from essential.models.selection import SvmRfe


class ECDEP(NeuralModel):
    """The model of Ye et al., BMC Genomics 25 (2024), with its community selection kept inside the training data.

    The distinct TILES cores of all windows become 0/1 columns, of which SVM-RFE keeps the most telling. They and the
    localization terms each pass through a few dense layers, and meet in one output unit. A dataset's own features,
    if it has any, make a third branch.

    Parameters
    ----------
    n_communities
        How many cores to keep; None keeps all.
    rfe_step
        How many cores SVM-RFE drops in a round: a count (the paper's is 1), or a share of those that remain.
    ratio
        Non-essential proteins drawn for each essential one in an epoch; None trains on all.
    epochs
        The least number. There are more if the sampler needs them to reach every protein.
    average
        Score with the mean of the weights after each epoch. The paper takes the last, which fit the last draw best.
    device
        A torch device. ``"auto"`` takes a GPU if there is one.

    Attributes
    ----------
    communities_
        The columns of the cores that were kept.
    """

    _optimizer = torch.optim.Adamax

    def __init__(
        self,
        data: Dataset,
        *,
        n_communities: int | None = 64,
        rfe_step: float = 0.1,
        ratio: float | None = 1.0,
        epochs: int = 20,
        batch_size: int = 64,
        learning_rate: float = 0.001,
        average: bool = True,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.data, self.n_communities, self.rfe_step = data, n_communities, rfe_step
        self.ratio, self.epochs, self.batch_size, self.learning_rate = ratio, epochs, batch_size, learning_rate
        self.average, self.device, self.random_state = average, device, random_state

    def prepare(self) -> None:
        self.data.computed(cores)

    def _branches(self, places: Places, y: NDArray[np.int64]) -> list[Branch]:
        matrix = self.data.computed(cores).matrix
        self.communities_ = np.arange(matrix.shape[1])
        if self.n_communities is not None:
            self.communities_ = (
                SvmRfe(self.n_communities, self.rfe_step).fit(matrix[places], y).get_support(indices=True)
            )
        inputs = [
            (matrix[:, self.communities_].astype(np.float32).toarray(), (64, 16)),
            (self.data.computed(terms, True), (128, 64, 16)),
            (self.data.computed(own_features), (64, 16)),
        ]
        branches = [
            Branch(x, dense(x.shape[1], *widths, normalized=len(widths) - 1)) for x, widths in inputs if x.shape[1]
        ]
        if not branches:
            raise InputError(
                "ECDEP has nothing to learn from: the network never has a triangle, and there is no localization"
            )
        return branches
