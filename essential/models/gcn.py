"""The graph convolutional network that the ECDEP paper compares itself with."""

import numpy as np
import torch
from numpy.typing import NDArray

from essential.features.imputation import Input, imputed
from essential.models.base import Places
from essential.models.ecdep import ECDEP
from essential.models.layers import GraphConvolution
from essential.models.neural import Branch, FixedNeuralModel


class GCN(FixedNeuralModel):
    """A two-layer graph network over the static network, with ECDEP's inputs on its nodes. An epoch is one batch.

    Parameters
    ----------
    data
        A dataset with what ``ECDEP`` needs.
    device
        A torch device. ``"auto"`` takes a GPU if there is one.
    random_state
        The seed. The same one gives the same scores.

    Examples
    --------
    >>> import tempfile, essential as es
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files = es.write_synthetic(folder, n_proteins=100)
    ...     data = es.Dataset.read(**files.inputs)
    ...     labels = es.read_labels(files.labels, data)
    >>> model = GCN(data).fit(labels.proteins, labels.y)
    >>> model.predict_proba(["SYN0001", "SYN0002"]).shape
    (2, 2)
    """

    _optimizer, epochs, batch_size, learning_rate = torch.optim.Adam, 100, 2**31, 0.01

    def features(self) -> list[Input]:
        return ECDEP(self.data).features()

    def _branches(self, places: Places, y: NDArray[np.int64]) -> list[Branch]:
        parts = [part for parts in ECDEP(self.data).inputs(places, y) for part in parts]
        layers = GraphConvolution(self.data.edges, imputed(self.data, parts, np.random.default_rng(self._seed)))
        return [Branch([(np.arange(len(self.data)), np.ones(len(self.data), bool))], layers)]
