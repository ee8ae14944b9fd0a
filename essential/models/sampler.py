"""The balanced sampler of DeepEP and ECDEP: each epoch has all of the rarer class, and a fresh draw of the other."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

MISS_CHANCE = 0.001  # that a given protein of the commoner class is never drawn


class Sampler:
    """``ratio`` is how many of the commoner class go with each of the rarer; None takes them all.

    Unless ``fresh``, one draw serves every epoch.
    """

    def __init__(self, y: NDArray[np.int64], ratio: float | None = 1.0, fresh: bool = True) -> None:
        self._rare, self._common = sorted((np.flatnonzero(y == 1), np.flatnonzero(y == 0)), key=len)
        self._n_drawn = (
            len(self._common) if ratio is None else min(math.ceil(ratio * len(self._rare)), len(self._common))
        )
        self._fresh, self._share = fresh, self._n_drawn / len(self._common)
        # Added to the log odds of a model trained on these samples, it gives those at the real class ratio.
        self.correction = math.log(self._share) * (1 if y[self._rare[0]] == 1 else -1)

    def epochs(self, at_least: int, rng: np.random.Generator) -> Iterator[NDArray[np.int64]]:
        """Shuffled places in ``y``, for enough epochs that each protein is all but sure to be seen."""
        if self._fresh and self._share < 1:
            at_least = max(at_least, math.floor(math.log(MISS_CHANCE) / math.log1p(-self._share)) + 1)
        for epoch in range(at_least):
            if self._fresh or epoch == 0:
                drawn = rng.choice(self._common, self._n_drawn, replace=False)
            yield rng.permutation(np.concatenate([self._rare, drawn]))
