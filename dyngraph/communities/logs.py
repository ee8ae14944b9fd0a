"""What a snapshot is read from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Logs(NamedTuple):
    """The rows of edges and of cores, and the cores' members, as ``_journal_kernels`` writes them."""

    edges: NDArray[Any]
    cores: NDArray[Any]
    members: NDArray[np.int32]


class Traits(NamedTuple):
    """How a tracker's snapshots are to be read."""

    weight_factor: float | None = None  # for the real weights in the log of edges; None if that counts interactions
    has_strengths: bool = False

    def weights(self, stored: NDArray[np.int64]) -> NDArray[Any]:
        return stored if self.weight_factor is None else stored.view(np.float64) * self.weight_factor
