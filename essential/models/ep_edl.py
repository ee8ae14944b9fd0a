"""EP-EDL: essential proteins from sequence profiles alone, which the ECDEP paper compares itself with."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit, logit

from essential.features.homology import residue_profiles
from essential.features.imputation import Input
from essential.inputs.dataset import Dataset
from essential.models.base import Model, Places
from essential.models.layers import MotifMaxima
from essential.models.neural import Branch, FixedNeuralModel

MAX_RESIDUES = 1000


class EPEDL(Model):
    """The model of Li et al., IEEE/ACM Transactions on Computational Biology and Bioinformatics (2022).

    Each member is a set of convolutions of widths 5, 9 and 13 over a protein's profile, their maxima over the sequence,
    and one output unit. It trains on the essential proteins and its own draw of as many others.

    Parameters
    ----------
    data
        A dataset with sequences. Its references, if any, make the profiles deeper.
    n_members, n_filters, epochs
        The authors have 17 members and 128 filters of each width, and train until the training AUC stops rising.
    device
        A torch device. ``"auto"`` takes a GPU if there is one.
    random_state
        Sets the draws and the first weights.

    Examples
    --------
    >>> import tempfile, essential as es
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files = es.write_synthetic(folder, n_proteins=100)
    ...     data = es.Dataset.read(**files.homology)
    ...     labels = es.read_labels(files.labels, data)
    >>> model = EPEDL(data, n_members=1, epochs=1).fit(labels.proteins, labels.y)
    >>> model.predict_proba(["SYN0001", "SYN0002"]).shape
    (2, 2)
    """

    def __init__(
        self,
        data: Dataset,
        *,
        n_members: int = 5,
        n_filters: int = 32,
        epochs: int = 10,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.data, self.n_members, self.n_filters, self.epochs = data, n_members, n_filters, epochs
        self.device, self.random_state = device, random_state

    def features(self) -> list[Any]:
        return [self.data.computed(residue_profiles)]

    def _fit(self, places: Places, y: NDArray[np.int64]) -> None:
        log_odds = []
        for seed in np.random.default_rng(self.random_state).integers(2**31, size=self.n_members).tolist():
            member = _Member(self.data, device=self.device, random_state=seed)
            member.n_filters, member.epochs = self.n_filters, self.epochs
            member._fit(places, y)
            log_odds.append(logit(member.scores_))
        self.scores_ = expit(np.mean(log_odds, axis=0))


class _Member(FixedNeuralModel):
    _optimizer, batch_size, resample, average = torch.optim.Adam, 32, False, False
    n_filters: int

    def features(self) -> list[Input]:
        return [[(np.maximum(self.data.require_sequences().rows, 0), self.data.has_sequence)]]

    def _branches(self, places: Places, y: NDArray[np.int64]) -> list[Branch]:
        proteome, scores = self.data.require_sequences().proteome, self.data.computed(residue_profiles)
        lengths = np.minimum(proteome.lengths, MAX_RESIDUES)
        layers = MotifMaxima(scores, proteome.starts, lengths, (5, 9, 13), self.n_filters)
        return [Branch(self.features()[0], layers)]
