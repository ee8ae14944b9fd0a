"""Where a protein stands in the network: centralities and node2vec vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

import dyngraph as dg
from essential.data.dataset import Dataset
from essential.features.communities import step_graphs
from essential.features.expression import correlations

DIM = 64
WITH_EXPRESSION = ("pec", "wdc")
CENTRALITIES = ("dc", "bc", "cc", "ec", "sc", "clustering", "nc", "lac", "lid", "mnc", *WITH_EXPRESSION)


def adjacency(data: Dataset, weights: NDArray[Any] | None = None) -> sparse.csr_array:
    values = np.ones(len(data.edges)) if weights is None else weights
    ends = np.vstack([data.edges, data.edges[:, ::-1]]).T.astype(np.int32)
    return sparse.csr_array((np.tile(values, 2), tuple(ends)), shape=(len(data),) * 2)


def edge_clustering(data: Dataset) -> NDArray[np.float64]:
    return dg.edge_clustering(data.edge_table())["ecc"].to_numpy()


def centrality(data: Dataset, name: str) -> NDArray[np.float64]:
    """Any of ``dg.centrality``; or PeC, the sum over edges of ECC x correlation; or WDC, that of their mean."""
    if name.lower() not in WITH_EXPRESSION:
        return np.array(list(dg.centrality(data.edge_table(), name).values()))
    ecc, pcc = data.computed(edge_clustering), data.computed(correlations)
    by_edge = ecc * pcc if name.lower() == "pec" else (ecc + pcc) / 2
    return np.bincount(data.edges.ravel(), np.repeat(by_edge, 2), len(data)).astype(np.float64)


def percentile(data: Dataset, name: str) -> NDArray[np.float64]:
    """A centrality as the share of proteins below. Their own scales differ by hundreds of orders of magnitude."""
    return (stats.rankdata(data.computed(centrality, name)) - 0.5) / len(data)


def node_vectors(data: Dataset, seed: int) -> NDArray[np.float32]:
    return dg.node2vec(data.edge_table(), DIM, seed=seed).vectors


def vectors_by_step(data: Dataset, seed: int) -> NDArray[np.float32]:
    """By protein, step and dimension; zeros where a protein has no live edge."""
    graphs = step_graphs(data)
    vectors = np.zeros((len(data), len(graphs), DIM), np.float32)
    for step, graph in enumerate(graphs):
        embedding = dg.node2vec(graph, DIM, seed=seed)
        vectors[data.proteins.searchsorted(np.array(embedding.nodes, str)), step] = embedding.vectors
    return vectors
