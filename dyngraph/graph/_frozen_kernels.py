"""Compressed rows from a list of edges."""

import numpy as np

from dyngraph.jit import Floats, Int32s, Int64s, threaded


@threaded
def compressed_rows(u: Int64s, v: Int64s, weights: Floats, n_nodes: int) -> tuple[Int64s, Int32s, Floats]:
    """Starts, neighbours and their weights, if any are given. Edges sorted with u < v leave each row sorted."""
    starts, neighbours = np.zeros(n_nodes + 2, np.int64), np.empty(2 * len(u), np.int32)
    beside = np.empty(2 * len(weights))
    for i in range(len(u)):
        starts[u[i] + 2] += 1
        starts[v[i] + 2] += 1
    for node in range(n_nodes):
        starts[node + 2] += starts[node + 1]
    for i in range(len(u)):
        for node, other in ((u[i], v[i]), (v[i], u[i])):
            neighbours[starts[node + 1]] = other
            if len(weights):
                beside[starts[node + 1]] = weights[i]
            starts[node + 1] += 1
    return starts[: n_nodes + 1], neighbours, beside
