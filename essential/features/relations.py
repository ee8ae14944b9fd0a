"""Ways in which proteins are alike, along which labels can be averaged. No label is used here."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from essential.data.dataset import Dataset
from essential.features.communities import cores, partitions
from essential.features.descriptors import colocalization, term_weights
from essential.features.expression import correlations
from essential.features.topology import adjacency, edge_clustering, node_vectors

Relation = list[sparse.csr_array]  # the factors of a matrix by protein and protein, which may be too dense to form


def _nearest(vectors: NDArray[np.float32], count: int) -> sparse.csr_array:
    distances = kneighbors_graph(normalize(vectors), min(count, len(vectors) - 1), mode="distance")
    distances.data = np.exp(-4 * distances.data**2)
    return sparse.csr_array(distances)


def _sharing(members: sparse.csr_array, power: float) -> Relation:
    """Through groups. The higher the power, the more that small groups outweigh large ones."""
    return [members, sparse.csr_array(members.multiply(1 / np.maximum(members.sum(axis=0), 1) ** power).T)]


def relations(data: Dataset, kind: str, seed: int) -> list[Relation]:
    graph = adjacency(data)
    if kind == "network":
        degrees, clustering = graph.sum(axis=1), data.computed(edge_clustering)
        damped, step = (sparse.csr_array(graph.multiply(degrees**-power)) for power in (0.5, 1))
        tight = adjacency(data, clustering**2)
        found = [
            [graph],
            [step],
            [tight],
            [step, damped],
            [step, step, step],
            [tight, sparse.csr_array(normalize(tight, "l1"))],
        ]
        return found + [[adjacency(data, layer * 1.0)] for layer in data.layers]
    if kind == "node2vec":
        return [[_nearest(data.computed(node_vectors, seed), 20)]]
    if kind == "expression" and data.expression is not None:
        return [[adjacency(data, np.maximum(data.computed(correlations), 0) ** 2)]]
    if kind == "localization" and data.localization is not None:
        held, weights = sparse.csr_array(data.localization.scores > 0) * 1.0, data.computed(term_weights)
        return [
            [adjacency(data, data.computed(colocalization) ** 4)],
            _sharing(held, 1),
            _sharing(held, 2),
            [weights, weights.T.tocsr()],
        ]
    if kind == "communities":
        return [
            _sharing(data.computed(cores, None).matrix, 2),
            *(_sharing(members, 0.5) for members in data.computed(partitions)),
        ]
    return []
