"""The strength of a membership: the share of a node's weight that goes to the community's core.

Rows are sorted, so every sum is made in one order, and equal graphs give equal strengths to the last bit.
"""

import numpy as np

from dyngraph.jit import Floats, Int32s, Int64s, threaded


@threaded
def strengths(
    starts: Int64s, neighbours: Int32s, weights: Floats, totals: Floats, memberships: tuple[Int64s, Int64s, Int64s]
) -> Floats:
    """In a graph in compressed rows, whose ``weights`` may be empty. ``totals`` has each node's degree or weight.

    The memberships are communities, roles and nodes, sorted by community. All core members, of role 0, are among them.
    """
    communities, roles, nodes = memberships
    shares, to_core, first = np.empty(len(nodes)), np.zeros(len(totals)), 0
    while first < len(nodes):
        stop = first
        while stop < len(nodes) and communities[stop] == communities[first]:
            to_core[nodes[stop]] = 0.0
            stop += 1
        for row in range(first, stop):
            for at in range(starts[nodes[row]], starts[nodes[row] + 1] if roles[row] == 0 else 0):
                to_core[neighbours[at]] += weights[at] if len(weights) else 1.0
        for row in range(first, stop):
            shares[row] = to_core[nodes[row]] / totals[nodes[row]]
        first = stop
    return shares
