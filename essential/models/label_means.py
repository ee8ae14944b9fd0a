"""Averages of the training labels over related proteins.

A training protein's averages come from the labels outside its own inner fold. So they hold nothing of its label, and
look to a learner as those of an unlabelled protein do.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from essential.features.blocks import Relation
from essential.models.base import Places

N_INNER_FOLDS = 20


def stratified_parts(y: NDArray[Any], count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    parts = np.empty(len(y), np.int64)
    parts[np.lexsort((rng.random(len(y)), y))] = np.arange(len(y)) % count
    return parts


class NeighbourLabelMeans:
    def __init__(self, n_proteins: int, places: Places, y: NDArray[Any], rng: np.random.Generator) -> None:
        self._places, self._folds = places, stratified_parts(y, N_INNER_FOLDS, rng)
        is_known = self._folds[:, None] != np.arange(N_INNER_FOLDS)
        priors = (is_known * y[:, None]).sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
        self._labels = np.zeros((n_proteins, 2 * N_INNER_FOLDS))
        self._labels[places] = np.hstack([is_known * (y[:, None] - priors), is_known])

    def _held_out(self, by_fold: NDArray[Any]) -> NDArray[Any]:
        values = by_fold.mean(axis=1)
        values[self._places] = by_fold[self._places, self._folds]
        return values

    def columns(self, relation: Relation) -> list[NDArray[np.float64]]:
        """The excess of essential relatives: as a share, shrunk where they are few; and as a standard score."""
        sums = self._labels
        for factor in reversed(relation):
            sums = factor @ sums
        excess, known = np.hsplit(sums, 2)
        usual = np.median(known[known > 0]) if known.any() else 1.0
        return [
            self._held_out(excess / (known + usual / 2)),
            self._held_out(excess / np.sqrt(usual * (known + usual / 2))),
        ]
