"""A model for organisms with no labels: a regression on features that mean the same in all of them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from essential.data.dataset import Dataset
from essential.features.descriptors import LOCAL_CENTRALITIES, around
from essential.features.expression import correlations, profiles
from essential.features.topology import adjacency, centrality


def _centred_ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return (2 * stats.rankdata(values) - 1) / len(values) - 1


def portable_columns(data: Dataset) -> tuple[list[str], sparse.csr_array]:
    """Ranks, and localization terms; each named ``kind: name``."""
    graph, own = adjacency(data), {f"network: {name}": data.computed(centrality, name) for name in LOCAL_CENTRALITIES}
    if data.expression is not None:
        own["expression: level"] = data.computed(profiles).mean(axis=(1, 2))
        own["expression: shared"] = adjacency(data, data.computed(correlations)).sum(axis=1) / graph.sum(axis=1)
    ranks = {name: _centred_ranks(values) for name, values in own.items()}
    ranks |= {f"{name}, of neighbours": _centred_ranks(around(graph, values)) for name, values in ranks.items()}
    names, parts = list(ranks), [sparse.csr_array(np.column_stack(list(ranks.values())))]
    if data.localization is not None:
        names += [f"localization: {term.upper()}" for term in data.localization.terms]
        parts.append(0.5 * (data.localization.scores > 0))
    return names, sparse.hstack(parts, "csr")


@dataclass(frozen=True)
class Portable:
    """Columns are centred in each organism. So one that it lacks has no effect, and the mean log odds carry over."""

    weights: dict[str, float]
    mean_log_odds: float

    @classmethod
    def fit(cls, data: Dataset, places: NDArray[np.int64], y: NDArray[np.int64], kinds: Collection[str]) -> "Portable":
        names, columns = data.computed(portable_columns)
        used = [at for at, name in enumerate(names) if name.partition(":")[0] in (*kinds, "network")]
        line = LogisticRegression(C=0.1, max_iter=500).fit(columns[places][:, used], y)
        weights = {names[at]: weight for at, weight in zip(used, line.coef_[0].tolist(), strict=True)}
        return cls(weights, float(line.decision_function(columns[:, used]).mean()))

    def scores(self, data: Dataset) -> NDArray[np.float64]:
        names, columns = data.computed(portable_columns)
        log_odds = columns @ np.array([self.weights.get(name, 0.0) for name in names])
        return expit(log_odds - log_odds.mean() + self.mean_log_odds)
