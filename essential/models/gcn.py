"""The graph convolutional network that the ECDEP paper compares itself with."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from essential.models.base import Places
from essential.models.ecdep import ECDEP
from essential.models.layers import GraphConvolution
from essential.models.neural import Branch, FixedNeuralModel


class GCN(FixedNeuralModel):
    """A two-layer graph network over the static network, with ECDEP's inputs on its nodes. An epoch is one batch."""

    _optimizer, epochs, batch_size, learning_rate = torch.optim.Adam, 100, 2**31, 0.01

    def features(self) -> list[NDArray[Any]]:
        return ECDEP(self.data).features()

    def _branches(self, places: Places, y: NDArray[np.int64]) -> list[Branch]:
        features = np.hstack(ECDEP(self.data).inputs(places, y))
        return [Branch(np.arange(len(self.data)), GraphConvolution(self.data.edges, features))]
