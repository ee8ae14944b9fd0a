"""DeepEP: essential proteins from node2vec vectors and expression profiles."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from essential.features.expression import profiles
from essential.features.imputation import Input
from essential.features.tables import own_features
from essential.features.topology import has_centrality, node_vectors, percentile
from essential.inputs.dataset import Dataset
from essential.models.base import Places
from essential.models.layers import MultiScale, dense
from essential.models.neural import Branch, NeuralModel


class DeepEP(NeuralModel):
    """The model of Zeng et al., BMC Bioinformatics 20 (2019).

    A protein's node2vec vector, its expression through convolutions of widths 1, 3 and 5, and any features of the
    dataset's own meet in a layer of 312.

    Parameters
    ----------
    data
        A dataset with a network and expression.
    topology
        ``"node2vec"``, or the name of a centrality to take its place.
    ratio, epochs, average, device, random_state
        As for ``ECDEP``.
    resample
        Draw fresh non-essential proteins for each epoch. Otherwise one draw, at ``ratio``, serves all.
    batch_size, learning_rate
        For the optimizer, which is Adam.

    Examples
    --------
    >>> import tempfile, essential as es
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files = es.write_synthetic(folder, n_proteins=100)
    ...     data = es.Dataset.read(**files.inputs)
    ...     labels = es.read_labels(files.labels, data)
    >>> model = DeepEP(data, epochs=2).fit(labels.proteins, labels.y)
    >>> model.predict_proba(["SYN0001", "SYN0002"]).shape
    (2, 2)
    """

    _optimizer = torch.optim.Adam

    def __init__(
        self,
        data: Dataset,
        *,
        topology: str = "node2vec",
        ratio: float | None = 1.0,
        resample: bool = True,
        epochs: int = 40,
        batch_size: int = 32,
        learning_rate: float = 0.001,
        average: bool = True,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.data, self.topology, self.ratio, self.resample = data, topology, ratio, resample
        self.epochs, self.batch_size, self.learning_rate = epochs, batch_size, learning_rate
        self.average, self.device, self.random_state = average, device, random_state

    def features(self) -> list[Input]:
        data = self.data
        series = data.computed(profiles), data.has_expression
        if self.topology == "node2vec":
            topology = data.computed(node_vectors, self._seed)
        else:
            topology = (4 * data.computed(percentile, self.topology)[:, None] - 2).astype(np.float32)
        return [[(topology, has_centrality(data, self.topology))], [series], data.computed(own_features)]

    def _branches(self, places: Places, y: NDArray[np.int64]) -> list[Branch]:
        topology, series, own = self.features()
        return [Branch([*topology, *own], nn.Identity()), Branch(series, MultiScale(self.data.dynamics.cycles))]

    def _trunk(self, width: int) -> nn.Module:
        return dense(width, 312).append(nn.Dropout(0.1))
