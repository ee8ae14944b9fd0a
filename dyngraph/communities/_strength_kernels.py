"""The strength of a membership: the share of a node's weight that goes to the community's core.

Edges come sorted, so every sum is made in one order, and equal graphs give equal strengths to the last bit.
"""

import numpy as np

from dyngraph.jit import Floats, Int64s, Struct, threaded


class Ties(Struct):
    """A graph in compressed rows."""

    starts: Int64s
    neighbours: Int64s
    weights: Floats
    totals: Floats  # by node


@threaded
def new_ties(u: Int64s, v: Int64s, weights: Floats, n_nodes: int) -> Ties:
    ties, starts = Ties(), np.zeros(n_nodes + 2, np.int64)
    ties.neighbours, ties.weights, ties.totals = np.empty(2 * len(u), np.int64), np.empty(2 * len(u)), np.zeros(n_nodes)
    for i in range(len(u)):
        starts[u[i] + 2] += 1
        starts[v[i] + 2] += 1
    for node in range(n_nodes):
        starts[node + 2] += starts[node + 1]
    for i in range(len(u)):
        for node, other in ((u[i], v[i]), (v[i], u[i])):
            ties.neighbours[starts[node + 1]], ties.weights[starts[node + 1]] = other, weights[i]
            ties.totals[node] += weights[i]
            starts[node + 1] += 1
    ties.starts = starts
    return ties


@threaded
def strengths(ties: Ties, communities: Int64s, roles: Int64s, nodes: Int64s) -> Floats:
    """Of memberships that are sorted by community, and include all core members, whose role is 0."""
    shares, to_core, first = np.empty(len(nodes)), np.zeros(len(ties.totals)), 0
    while first < len(nodes):
        stop = first
        while stop < len(nodes) and communities[stop] == communities[first]:
            to_core[nodes[stop]] = 0.0
            stop += 1
        for row in range(first, stop):
            for at in range(ties.starts[nodes[row]], ties.starts[nodes[row] + 1] if roles[row] == 0 else 0):
                to_core[ties.neighbours[at]] += ties.weights[at]
        for row in range(first, stop):
            shares[row] = to_core[nodes[row]] / ties.totals[nodes[row]]
        first = stop
    return shares
