"""Where a protein stands in the network: centralities and node2vec vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

import dyngraph as dg
from essential.data.protein_data import ProteinData
from essential.features.communities import step_graphs
from essential.features.expression import correlations

DIM = 64
CONSENSUS = "consensus"
WITH_EXPRESSION = ("pec", "wdc")
CENTRALITIES = ("dc", "bc", "cc", "ec", "sc", "clustering", "nc", "lac", "lid", "mnc", *WITH_EXPRESSION, CONSENSUS)


def adjacency(data: ProteinData, weights: NDArray[Any] | None = None) -> sparse.csr_array:
    values = np.ones(len(data.edges)) if weights is None else weights
    ends = np.vstack([data.edges, data.edges[:, ::-1]]).T.astype(np.int32)
    return sparse.csr_array((np.tile(values, 2), tuple(ends)), shape=(len(data),) * 2)


def _for_all(data: ProteinData, of_connected: NDArray[Any]) -> NDArray[Any]:
    """With zeros for the proteins that have no interaction."""
    values = np.zeros((len(data), *of_connected.shape[1:]), of_connected.dtype)
    values[data.degrees > 0] = of_connected
    return values


def edge_clustering(data: ProteinData) -> NDArray[np.float64]:
    return dg.edge_clustering(data.network())["ecc"].to_numpy()


def centrality(data: ProteinData, name: str) -> NDArray[np.float64]:
    """Each protein's centrality in the network.

    Parameters
    ----------
    data
        The dataset.
    name
        Any that ``dyngraph.centrality`` has, or one of these. ``"pec"`` sums, over a protein's edges, the edge
        clustering times the correlation of expression; ``"wdc"`` sums the mean of the two. ``"effective size"`` is the
        degree less LAC. ``"consensus"`` is the mean percentile by effective size and by LID.

    Returns
    -------
    numpy.ndarray
        A score for each of ``data.proteins``. One with no interaction has 0.

    Raises
    ------
    InputError
        If the name is unknown, or the dataset lacks the network or the expression that it needs.

    Examples
    --------
    >>> import essential as es
    >>> data = es.Dataset.read([("a", "b"), ("a", "c"), ("a", "d")])
    >>> centrality(data, "betweenness").tolist()
    [1.0, 0.0, 0.0, 0.0]
    """
    if name.lower() == CONSENSUS:
        return np.mean([data.computed(percentile, part) for part in ("effective size", "lid")], axis=0)
    if name.lower() == "effective size":  # Burt's: a protein's partners, less those that are partners of each other
        return data.degrees - data.computed(centrality, "lac")
    if name.lower() not in WITH_EXPRESSION:
        return _for_all(data, np.array(list(dg.centrality(data.network(), name).values())))
    ecc, pcc = data.computed(edge_clustering), data.computed(correlations)
    by_edge = ecc * pcc if name.lower() == "pec" else (ecc + pcc) / 2
    return np.bincount(data.edges.ravel(), np.repeat(by_edge, 2), len(data)).astype(np.float64)


def has_centrality(data: ProteinData, name: str) -> NDArray[np.bool_]:
    return (data.degrees > 0) & (data.has_expression if name.lower() in WITH_EXPRESSION else True)


def percentile(data: ProteinData, name: str) -> NDArray[np.float64]:
    """A centrality as the share of proteins below. Their own scales differ by hundreds of orders of magnitude."""
    values = data.computed(centrality, name)[data.degrees > 0]
    return _for_all(data, (stats.rankdata(values) - 0.5) / len(values))


def node_vectors(data: ProteinData, seed: int) -> NDArray[np.float32]:
    return _for_all(data, dg.node2vec(data.network(), DIM, seed=seed).vectors)


def vectors_by_step(data: ProteinData, seed: int) -> NDArray[np.float32]:
    """By protein, step and dimension; zeros where a protein has no live edge.

    Each step starts from the one before, so that a dimension means the same in all of them.
    """
    graphs, embedding = step_graphs(data), None
    vectors = np.zeros((len(data), len(graphs), DIM), np.float32)
    for step, graph in enumerate(graphs):
        embedding = dg.node2vec(graph, DIM, seed=seed, start=embedding)
        vectors[data.proteins.searchsorted(np.array(embedding.nodes, str)), step] = embedding.vectors
    return vectors
