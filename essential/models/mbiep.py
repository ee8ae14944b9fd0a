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
    """A network that the ECDEP paper compares itself with.

    It joins 16 values from each of node2vec, expression and localization. The expression is taken as one condition.

    Parameters
    ----------
    data
        A dataset with a network and expression, and ideally localization.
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
    >>> model = MBIEP(data).fit(labels.proteins, labels.y)
    >>> model.predict_proba(["SYN0001", "SYN0002"]).shape
    (2, 2)
    """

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
