"""Rows for the proteins that an input lacks, such that having a row tells a model nothing.

Inputs are often made for the proteins that are known to matter. So a protein that an input lacks borrows the row of a
covered protein of about its degree, drawn at random (hot-deck imputation). To a model the two kinds look alike. Its
score is the mean over several draws. A mean row would not do, since a model can tell that from a real one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from essential.data.protein_data import Mask, ProteinData

Input = Sequence[tuple[Any, Mask]]  # columns that stand side by side, each part with the proteins that it covers

_N_NEAREST = 20  # donors on each side of a protein's own degree, beside all that have that degree


def donors(data: ProteinData, covered: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
    """For each protein, the one whose row it takes: itself if it is covered."""
    rows, lacking = np.arange(len(data)), np.flatnonzero(~covered)
    pool = np.flatnonzero(covered & data.modelled)
    if len(lacking) and len(pool):
        pool = pool[np.argsort(data.degrees[pool] + rng.random(len(pool)))]
        degrees = data.degrees[pool]
        own = np.clip(data.degrees[lacking], degrees[0], degrees[-1])
        low = np.maximum(degrees.searchsorted(own, "left") - _N_NEAREST, 0)
        high = np.minimum(degrees.searchsorted(own, "right") + _N_NEAREST, len(pool))
        rows[lacking] = pool[rng.integers(low, high)]
    return rows


def imputed(data: ProteinData, parts: Input, rng: np.random.Generator) -> NDArray[np.float32]:
    """One draw of an input, as a matrix with a row for each protein."""
    drawn = (values[donors(data, covered, rng)].reshape(len(data), -1) for values, covered in parts if values.size)
    return np.hstack([np.zeros((len(data), 0), np.float32), *drawn])
