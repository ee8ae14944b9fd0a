"""MBIEP, a network that the ECDEP paper compares itself with."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from essential.features.expression import profiles
from essential.features.imputation import Input
from essential.features.tables import terms
from essential.features.topology import DIM, node_vectors
from essential.models.base import Places
from essential.models.layers import OverTime, dense
from essential.models.neural import Branch, FixedNeuralModel


class MBIEP(FixedNeuralModel):
    """node2vec, expression and localization, 16 values from each. The expression is taken as one condition."""

    _optimizer, epochs, batch_size = torch.optim.RMSprop, 20, 64

    def features(self) -> list[Input]:
        data = self.data
        return [
            [(data.computed(node_vectors, self._seed), data.degrees > 0)],
            [(data.computed(profiles), data.has_expression)],
            [(data.computed(terms, False), data.has_localization)],
        ]

    def _branches(self, places: Places, y: NDArray[np.int64]) -> list[Branch]:
        vectors, series, located = self.features()
        convolutions = nn.Sequential(
            *(
                nn.Conv1d(self.data.dynamics.cycles, 64, 2),
                nn.ReLU(),
                nn.BatchNorm1d(64),
                nn.MaxPool1d(2, ceil_mode=True),
            ),
            *(nn.Conv1d(64, 64, 1), nn.ReLU(), nn.BatchNorm1d(64), OverTime(), dense(64, 16)),
        )
        branches = [Branch(vectors, dense(DIM, 16, 16, normalized=2)), Branch(series, convolutions)]
        return branches + [Branch(located, dense(n, 64, 64, 16, normalized=2)) for n in located[0][0].shape[1:] if n]
