"""A model for organisms with no labels: a regression on features that mean the same in all of them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from essential.features.blocks import Block
from essential.features.imputation import donors
from essential.inputs.dataset import Dataset
from essential.inputs.kinds import KINDS, kinds_in


def portable_blocks(data: Dataset) -> list[tuple[list[str], Block]]:
    """Each column is named ``kind: name``."""
    parts = ((kind, part) for kind in kinds_in(data) for part in KINDS[kind].portable(data))
    return [([f"{kind}: {name}" for name in names], block) for kind, (names, block) in parts]


@dataclass(frozen=True)
class Portable:
    """Columns are centred in each organism. So one that it lacks has no effect, and the mean log odds carry over."""

    weights: dict[str, float]
    mean_log_odds: float

    @classmethod
    def fit(cls, data: Dataset, places: NDArray[np.int64], y: NDArray[np.int64], kinds: Collection[str]) -> Portable:
        used = [part for part in data.computed(portable_blocks) if part[0][0].partition(":")[0] in (*kinds, "network")]
        rng = np.random.default_rng(0)
        parts = [sparse.csr_array(block.columns[donors(data, block.covered, rng)[places]]) for _, block in used]
        line = LogisticRegression(alpha=10, max_iter=500).fit(sparse.hstack(parts, "csr"), y)
        weights = dict(zip((name for names, _ in used for name in names), line.coef_[0].tolist(), strict=True))
        log_odds = sum(cls(weights, 0).effects(data).values(), np.full(len(data), line.intercept_[0]))
        return cls(weights, float(log_odds[data.modelled].mean()))

    def effects(self, data: Dataset) -> dict[str, NDArray[np.float64]]:
        """Each kind's part of the log odds, for the kinds of which some column has a weight."""
        found: dict[str, NDArray[np.float64]] = {}
        for names, block in data.computed(portable_blocks):
            if block.covered.any() and not self.weights.keys().isdisjoint(names):
                own = block.columns @ np.array([self.weights.get(name, 0.0) for name in names])
                # The model is linear, so a protein that the input lacks can simply have the mean effect.
                kind, typical = names[0].partition(":")[0], own[block.covered].mean()
                found[kind] = found.get(kind, 0) + np.where(block.covered, own, typical)
        return found

    def scores(self, data: Dataset) -> NDArray[np.float64]:
        log_odds = sum(self.effects(data).values(), np.zeros(len(data)))
        return expit(log_odds - log_odds[data.modelled].mean() + self.mean_log_odds)
