"""Columns that describe a protein and its neighbours, with a function for each kind of input."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from essential.data.dataset import Dataset
from essential.features.communities import cores, partitions
from essential.features.expression import correlations, profiles
from essential.features.tables import own_features
from essential.features.topology import adjacency, centrality, edge_clustering, node_vectors

Columns = NDArray[np.float64]
LOCAL_CENTRALITIES = ("dc", "nc", "lac", "lid", "mnc", "clustering")


def around(graph: sparse.csr_array, values: NDArray[Any]) -> Columns:
    """The mean over each protein's neighbours."""
    return normalize(graph, "l1") @ values


def extremes(matrix: sparse.csr_array) -> list[Columns]:
    """The largest and the least stored value of each row, or 0."""
    filled, found = np.diff(matrix.indptr) > 0, [np.zeros(matrix.shape[0]) for _ in range(2)]
    for values, pick in zip(found, (np.maximum, np.minimum), strict=True):
        values[filled] = pick.reduceat(matrix.data, matrix.indptr[:-1][filled]) if filled.any() else 0
    return found


def _over_edges(data: Dataset, by_edge: NDArray[Any]) -> list[Columns]:
    ties = adjacency(data, by_edge + 2)  # away from 0, so that every edge is stored
    degrees = np.diff(ties.indptr)
    total = ties.sum(axis=1) - 2 * degrees
    return [np.arcsinh(total), total / degrees, *extremes(ties)]


def components(matrix: Any, count: int) -> Columns:
    left, scales, _ = randomized_svd(matrix, max(min(count, *matrix.shape), 1), random_state=0)
    return left * scales


def held_terms(data: Dataset) -> sparse.csr_array:
    assert data.localization is not None
    return sparse.csr_array(data.localization.scores > 0)


def term_weights(data: Dataset) -> sparse.csr_array:
    """Rare terms weigh more. Each row has length 1."""
    assert data.localization is not None
    scores = data.localization.scores
    return sparse.csr_array(normalize(scores.multiply(np.log1p(len(data) / (1 + (scores > 0).sum(axis=0))))))


def colocalization(data: Dataset) -> Columns:
    weights = data.computed(term_weights)
    return weights[data.edges[:, 0]].multiply(weights[data.edges[:, 1]]).sum(axis=1)


def of_network(data: Dataset, seed: int) -> list[Any]:
    graph = adjacency(data)
    degrees = graph.sum(axis=1)
    local = np.column_stack([data.computed(centrality, name) for name in LOCAL_CENTRALITIES[1:]])
    local = np.column_stack([np.log(degrees), np.log1p(local), np.log(graph @ degrees)])
    given = graph @ (1 / degrees)
    columns = [local, around(graph, local), np.log(given), np.log(graph @ (given / degrees))]
    columns += [
        *extremes(sparse.csr_array(graph.multiply(np.log1p(degrees)))),
        *_over_edges(data, data.computed(edge_clustering)),
    ]
    for layer in data.layers:
        counts = np.log1p(np.bincount(data.edges[layer].ravel(), minlength=len(data)))
        columns += [counts, around(graph, counts), *_over_edges(data, layer * data.computed(edge_clustering))[:2]]
    return columns


def of_node2vec(data: Dataset, seed: int) -> list[Any]:
    return [data.computed(node_vectors, seed)]


def of_expression(data: Dataset, seed: int) -> list[Any]:
    graph, series = adjacency(data), data.computed(profiles).astype(np.float64)
    flat, levels = series.reshape(len(data), -1), series.mean(axis=(1, 2))
    shapes = normalize(flat - levels[:, None])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        is_measured = np.isfinite(np.nanmean(data.require_expression(), axis=1))
    summary = [levels, flat.max(axis=1), flat.min(axis=1), np.log(flat.std(axis=1) + 0.01), is_measured]
    summary += [series.mean(axis=1).std(axis=1) / (flat.std(axis=1) + 0.01)] * (data.dynamics.cycles > 1)
    own = np.column_stack([*summary, components(shapes, 10)])
    return [own, around(graph, own), *_over_edges(data, data.computed(correlations))]


def of_localization(data: Dataset, seed: int) -> list[Any]:
    graph, held = adjacency(data), held_terms(data)
    rarest = extremes(sparse.csr_array(held.multiply(np.log1p(held.sum(axis=0)))))[1]
    own = np.column_stack([np.log1p(held.sum(axis=1)), rarest, components(data.computed(term_weights), 32)])
    return [own, around(graph, own[:, :18]), *_over_edges(data, data.computed(colocalization))]


def of_communities(data: Dataset, seed: int) -> list[Any]:
    graph, held = adjacency(data), data.computed(cores, None).matrix
    columns = [np.log1p(held.sum(axis=1)), *extremes(sparse.csr_array(held.multiply(np.log1p(held.sum(axis=0)))))]
    for members in data.computed(partitions):
        sizes, inside = members @ members.sum(axis=0), (graph @ members).multiply(members).sum(axis=1)
        columns += [np.log(sizes), inside / graph.sum(axis=1), members @ (members.T @ inside) / sizes**2]
    return columns


def of_features(data: Dataset, seed: int) -> list[Any]:
    values = data.computed(own_features)
    return [values, around(adjacency(data), values)]


def standardized(columns: list[Any], n_rows: int) -> NDArray[np.float32]:
    values = np.column_stack([np.zeros((n_rows, 0)), *columns])
    return np.clip((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-6), -6, 6).astype(np.float32)


def neighbour_indicators(data: Dataset) -> sparse.csr_array:
    graph = adjacency(data)
    return 1.5 * sparse.csr_array(normalize(graph.multiply(graph.sum(axis=0) ** -0.5)))


def term_indicators(data: Dataset) -> sparse.csr_array:
    return sparse.hstack([0.5 * held_terms(data), 1.5 * data.computed(term_weights)], "csr")
