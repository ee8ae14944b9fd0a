"""The kinds of input that the ensemble learns from. An entry here also gives a kind its ablation and its evidence."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from essential.data.dataset import Dataset
from essential.features import descriptors, relations
from essential.features.relations import Relation


class Kind(NamedTuple):
    """How one kind of input becomes features. ``describe`` and ``relate`` take a dataset and a seed."""

    describe: Callable[[Dataset, int], list[Any]]
    relate: Callable[[Dataset, int], list[Relation]] = lambda data, seed: []
    # Which neighbours or terms a protein has: too many columns for trees, but not for a regression.
    indicate: Callable[[Dataset], sparse.csr_array] = lambda data: sparse.csr_array((len(data), 0))
    needs: str = "edges"  # the attribute of a dataset that holds this input
    # The evidence that its descriptors count as, and that its relations and indicators do. By default, its name.
    evidence: tuple[str, str] | None = None

    def is_in(self, data: Dataset) -> bool:
        held = getattr(data, self.needs)
        return isinstance(held, np.ndarray) or bool(held)


_GRAPH = "network position", "essential neighbours"
KINDS = {
    "network": Kind(descriptors.of_network, relations.by_network, descriptors.neighbour_indicators, evidence=_GRAPH),
    "node2vec": Kind(descriptors.of_node2vec, relations.by_node2vec, evidence=_GRAPH),
    "communities": Kind(descriptors.of_communities, relations.by_communities),
    "expression": Kind(
        descriptors.of_expression, relations.by_expression, needs="expression", evidence=("expression", _GRAPH[1])
    ),
    "localization": Kind(
        descriptors.of_localization, relations.by_localization, descriptors.term_indicators, needs="localization"
    ),
    "features": Kind(descriptors.of_features, needs="features"),
}


def features_of(data: Dataset, name: str, seed: int) -> tuple[NDArray[np.float32], list[Relation], sparse.csr_array]:
    """The descriptors, relations and indicators of a kind that the dataset has."""
    kind = KINDS[name]
    return descriptors.standardized(kind.describe(data, seed), len(data)), kind.relate(data, seed), kind.indicate(data)
