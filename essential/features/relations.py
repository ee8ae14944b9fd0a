"""Ways in which proteins are alike, along which labels can be averaged. No label is used here."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from essential.data.dataset import Dataset
from essential.features.communities import cores, partitions
from essential.features.descriptors import colocalization, held_terms, term_weights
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


def by_network(data: Dataset, seed: int) -> list[Relation]:
    graph, tight = adjacency(data), adjacency(data, data.computed(edge_clustering) ** 2)
    damped, step = (sparse.csr_array(graph.multiply(graph.sum(axis=1) ** -power)) for power in (0.5, 1))
    walks = [[step, damped], [step, step, step], [tight, sparse.csr_array(normalize(tight, "l1"))]]
    return [[graph], [step], [tight], *walks, *([adjacency(data, layer * 1.0)] for layer in data.layers)]


def by_node2vec(data: Dataset, seed: int) -> list[Relation]:
    return [[_nearest(data.computed(node_vectors, seed), 20)]]


def by_expression(data: Dataset, seed: int) -> list[Relation]:
    return [[adjacency(data, np.maximum(data.computed(correlations), 0) ** 2)]]


def by_localization(data: Dataset, seed: int) -> list[Relation]:
    held, weights = held_terms(data) * 1.0, data.computed(term_weights)
    together = adjacency(data, data.computed(colocalization) ** 4)
    return [[together], _sharing(held, 1), _sharing(held, 2), [weights, weights.T.tocsr()]]


def by_communities(data: Dataset, seed: int) -> list[Relation]:
    leiden = (_sharing(members, 0.5) for members in data.computed(partitions))
    return [_sharing(data.computed(cores, None).matrix, 2), *leiden]
