"""LightGBM's trees as flat arrays. They give its scores to the last bit, in a small part of its time."""

import re
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from essential.models._tree_kernels import add_leaf_values

_ZERO = np.float32(1e-35)  # LightGBM reads a value of at most this size as 0, which is above the threshold ``-_ZERO``


class Trees:
    """The trees must have learnt on numbers with none missing, and can only score such."""

    def __init__(self, booster: lightgbm.Booster) -> None:
        text = booster.model_to_string()

        def field(name: str, kind: type) -> NDArray[Any]:
            return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), kind)

        n_splits = field("num_leaves", np.int64) - 1
        self._starts = np.append(0, n_splits.cumsum())
        self._parted_leaves = _leftmost_leaves(field("left_child", np.int32), self._starts[:-1].repeat(n_splits))
        self._features, self._leaf_values = field("split_feature", np.int32), field("leaf_value", np.float64)
        self._thresholds = _rounded_down(field("threshold", np.float64))

    def log_odds(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        totals, splits = np.zeros(len(rows)), (self._parted_leaves, self._features, self._thresholds)
        add_leaf_values(np.ascontiguousarray(rows), self._starts, *splits, self._leaf_values, totals)
        return totals


def _leftmost_leaves(left_children: NDArray[np.int32], tree_starts: NDArray[np.int64]) -> NDArray[np.int32]:
    """The leaf that each split parted. A child is a split's number in its tree, or ``~leaf``, which is negative."""
    found = left_children.copy()
    while (is_split := found >= 0).any():
        found[is_split] = left_children[(tree_starts + found)[is_split]]
    return ~found


def _rounded_down(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """A float32 is above the result exactly if LightGBM takes it to be above the threshold."""
    nearest = thresholds.astype(np.float32)
    return np.where((nearest > thresholds) | (nearest == -_ZERO), np.nextafter(nearest, -np.inf), nearest)
