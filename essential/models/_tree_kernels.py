"""Score many proteins with boosted trees, by repeating each tree's splits in the order in which they were made.

LightGBM starts a tree with leaf 0. Split ``i`` parts one leaf: the rows at or below its threshold keep that leaf's
number, and the others get the new number ``i + 1``. So a split is one comparison for every row, with no branch, and the
processor does many rows at once.

The trees lie end to end. Tree ``t`` has the splits from ``starts[t]`` to ``starts[t + 1]``, and one leaf more than it
has splits, so its leaves begin at ``starts[t] + t``.
"""

import contextlib

import numba
import numpy as np
from numpy.typing import NDArray

# So many rows go through all trees together, which keeps them in the processor's cache. It is no power of two, since
# the columns would then compete for the same few places there.
_BLOCK = 480


@numba.njit(nogil=True)
def add_leaf_values(
    rows: NDArray[np.float32],
    starts: NDArray[np.int64],
    parted_leaves: NDArray[np.int32],
    features: NDArray[np.int32],
    thresholds: NDArray[np.float32],
    leaf_values: NDArray[np.float64],
    totals: NDArray[np.float64],
) -> None:
    """Add to each row's total the value of its leaf in every tree."""
    columns, leaves = np.empty((rows.shape[1], _BLOCK), np.float32), np.empty(_BLOCK, np.int32)
    for first in range(0, len(rows), _BLOCK):
        n_rows = min(_BLOCK, len(rows) - first)
        for row in range(n_rows):
            for feature in range(rows.shape[1]):
                columns[feature, row] = rows[first + row, feature]
        for tree in range(len(starts) - 1):
            leaves[:] = 0
            for split in range(starts[tree], starts[tree + 1]):
                values, threshold = columns[features[split]], thresholds[split]
                parted, new = parted_leaves[split], np.int32(split - starts[tree] + 1)
                for row in range(n_rows):
                    leaves[row] = new if (leaves[row] == parted) & (values[row] > threshold) else leaves[row]
            own_values, own_totals = leaf_values[starts[tree] + tree :], totals[first:]
            for row in range(n_rows):
                own_totals[row] += own_values[leaves[row]]


# If no folder is writable, each process compiles. Under NUMBA_DISABLE_JIT there is nothing to cache.
with contextlib.suppress(RuntimeError, AttributeError):
    add_leaf_values.enable_caching()
