"""The networks that the ECDEP paper compares itself with."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from essential.data.dataset import Dataset
from essential.features.expression import profiles
from essential.features.tables import terms
from essential.features.topology import node_vectors
from essential.models.base import Places
from essential.models.ecdep import ECDEP
from essential.models.layers import GraphConvolution, OverTime, dense
from essential.models.neural import Branch, NeuralModel


class _Rival(NeuralModel):
    ratio, average, learning_rate = 1.0, True, 0.001

    def __init__(self, data: Dataset, *, device: str = "auto", random_state: int | None = 0) -> None:
        self.data, self.device, self.random_state = data, device, random_state


class MBIEP(_Rival):
    """node2vec, expression and localization, 16 values from each. The expression is taken as one condition."""

    _optimizer, epochs, batch_size = torch.optim.RMSprop, 20, 64

    def features(self) -> list[NDArray[Any]]:
        return [
            self.data.computed(node_vectors, self._seed),
            self.data.computed(profiles),
            self.data.computed(terms, False),
        ]

    def _branches(self, places: Places, y: NDArray[np.int64]) -> list[Branch]:
        vectors, series, located = self.features()
        convolutions = nn.Sequential(
            *(nn.Conv1d(series.shape[1], 64, 2), nn.ReLU(), nn.BatchNorm1d(64), nn.MaxPool1d(2, ceil_mode=True)),
            *(nn.Conv1d(64, 64, 1), nn.ReLU(), nn.BatchNorm1d(64), OverTime(), dense(64, 16)),
        )
        branches = [Branch(vectors, dense(vectors.shape[1], 16, 16, normalized=2)), Branch(series, convolutions)]
        return branches + [Branch(located, dense(n, 64, 64, 16, normalized=2)) for n in located.shape[1:] if n]


class GCN(_Rival):
    """A two-layer graph network over the static network, with ECDEP's inputs on its nodes. An epoch is one batch."""

    _optimizer, epochs, batch_size, learning_rate = torch.optim.Adam, 100, 2**31, 0.01

    def features(self) -> list[NDArray[Any]]:
        return ECDEP(self.data).features()

    def _branches(self, places: Places, y: NDArray[np.int64]) -> list[Branch]:
        features = np.hstack(ECDEP(self.data).inputs(places, y))
        return [Branch(np.arange(len(self.data)), GraphConvolution(self.data.edges, features))]
