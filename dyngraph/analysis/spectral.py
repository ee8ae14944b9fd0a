"""Eigenvector and subgraph centrality, component by component, from sparse matrices."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import linalg

from dyngraph.analysis._structure_kernels import components
from dyngraph.graph.frozen import FrozenGraph
from dyngraph.jit import Floats

_SMALL = 64  # nodes; ARPACK needs more of them than eigenvectors
_LARGEST_EXPONENT = 700.0
_BLOCK = 64  # nodes whose series are summed together


def _components(graph: FrozenGraph) -> Iterator[tuple[NDArray[np.int64], sparse.csr_array]]:
    labels = components(graph.starts, graph.neighbours)
    order, stops = labels.argsort(kind="stable"), np.bincount(labels).cumsum()
    grouped = graph.adjacency()[order][:, order]
    for start, stop in zip([0, *stops], stops, strict=False):
        if stop - start > 1:
            yield order[start:stop], grouped[start:stop, start:stop]


def _leading(matrix: sparse.csr_array, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues, rising, and their vectors; all of them for a small matrix."""
    if matrix.shape[0] <= _SMALL:
        return np.linalg.eigh(matrix.toarray())
    start = np.random.default_rng(0).random(matrix.shape[0]) + 1
    return linalg.eigsh(matrix, count, which="LA", v0=start, ncv=40)


def eigenvector(graph: FrozenGraph) -> Floats:
    """Where power iteration from equal scores ends: on the components with the largest eigenvalue, 0 elsewhere."""
    eigenvalues, scores = np.zeros(len(graph)), np.ones(len(graph))
    for nodes, matrix in _components(graph):
        values, vectors = _leading(matrix, 1)
        eigenvalues[nodes], scores[nodes] = values[-1], abs(vectors[:, -1]) * abs(vectors[:, -1].sum())
    scores[eigenvalues < eigenvalues.max() * (1 - 1e-10)] = 0
    return scores / np.linalg.norm(scores)


def subgraph(graph: FrozenGraph) -> Floats:
    """The diagonal of exp(A). If its largest entry would pass e^700, all are scaled down to make it that."""
    logs = np.zeros(len(graph))
    for nodes, matrix in _components(graph):
        logs[nodes] = _log_diagonal(matrix)
    return np.exp(logs - max(logs.max() - _LARGEST_EXPONENT, 0))


def _log_diagonal(matrix: sparse.csr_array) -> Floats:
    """In a network with hubs, a few eigenvalues outweigh the rest. Nodes for which they don't get the full series."""
    values, vectors = _leading(matrix, 8)
    shares = vectors**2 @ np.exp(values - values[-1])
    left_out = np.exp(values[0] - values[-1]) * (len(values) < len(shares))  # bounds what the other eigenvalues add
    is_sure = shares > max(1e10 * left_out, 1e-13)  # below that, rounding in the vectors would show
    logs, rest = np.log(np.where(is_sure, shares, 1)) + values[-1], np.flatnonzero(~is_sure)
    for first in range(0, len(rest), _BLOCK):
        logs[rest[first : first + _BLOCK]] = _log_series(matrix, rest[first : first + _BLOCK], values[-1])
    return logs


def _log_series(matrix: sparse.csr_array, nodes: NDArray[np.int64], eigenvalue: float) -> Floats:
    """exp(A)[i, i] is the squared length of exp(A / 2) e_i. No term is negative, so nothing cancels."""
    term = np.zeros((matrix.shape[0], len(nodes)))
    term[nodes, np.arange(len(nodes))] = 1
    column, logs, order = term.copy(), np.zeros(len(nodes)), 0
    while order < eigenvalue / 2 or term.max() > 1e-13:
        order += 1
        term = matrix @ term
        term /= 2 * order
        column += term
        if order % 8 == 0:  # keep each column near 1
            peaks = column.max(axis=0)
            column, term, logs = column / peaks, term / peaks, logs + np.log(peaks)
    return 2 * logs + np.log((column**2).sum(axis=0))
