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
    is_in: Callable[[Dataset], bool] = lambda data: True
    # The evidence that its descriptors count as, and that its relations and indicators do; by default its own name.
    own_evidence: str = ""
    shared_evidence: str = ""


_POSITION, _NEIGHBOURS = "network position", "essential neighbours"
KINDS = {
    "network": Kind(
        descriptors.of_network,
        relations.by_network,
        descriptors.neighbour_indicators,
        own_evidence=_POSITION,
        shared_evidence=_NEIGHBOURS,
    ),
    "node2vec": Kind(
        descriptors.of_node2vec, relations.by_node2vec, own_evidence=_POSITION, shared_evidence=_NEIGHBOURS
    ),
    "communities": Kind(descriptors.of_communities, relations.by_communities),
    "expression": Kind(
        descriptors.of_expression,
        relations.by_expression,
        is_in=lambda data: data.expression is not None,
        shared_evidence=_NEIGHBOURS,
    ),
    "localization": Kind(
        descriptors.of_localization,
        relations.by_localization,
        descriptors.term_indicators,
        is_in=lambda data: bool(data.localization),
    ),
    "features": Kind(descriptors.of_features, is_in=lambda data: bool(data.features)),
}


def features_of(data: Dataset, name: str, seed: int) -> tuple[NDArray[np.float32], list[Relation], sparse.csr_array]:
    """The descriptors, relations and indicators of a kind that the dataset has."""
    kind = KINDS[name]
    return descriptors.standardized(kind.describe(data, seed), len(data)), kind.relate(data, seed), kind.indicate(data)
