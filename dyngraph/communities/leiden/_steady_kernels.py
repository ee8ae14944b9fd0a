"""Trade a little modularity for communities that stay as they were.

The last edge of each node that had a community leads to that community's anchor. Its weight is the node's inertia:
what its move must gain. Any move, of one node or many, also pays a toll.
"""

import numpy as np

from dyngraph.communities.leiden._optimise_kernels import Level, improve, quality
from dyngraph.jit import Int32s, kernel

# A move must gain this share of the modularity per node, or the node stays where it was.
INERTIA = 0.03
TOLERANCE = 0.005  # the share of a fresh run's modularity that may be given up, where there is time to make one
_TRIED_INERTIAS = (0.8, 0.3, 0.12, 0.05, 0.02)
# As a share of the edges that chance would give a node in its community. So two halves part, however little that adds
# to a large graph's modularity, once they share under 40% of the edges that chance would give them.
_MOST_INERTIA = 0.3
# Inertias are rounded to multiples of 1 / _GRAIN, so that their sums are exact in floating point.
_GRAIN = 1 << 16


@kernel
def set_inertia(level: Level, start: Int32s, scale: float, inertia: float) -> None:
    totals, level.toll = np.zeros(len(start)), max(inertia, 0.0)  # modularity can be negative
    for node in range(len(start)):
        totals[start[node]] += level.volumes[node]
    for node in range(level.n_anchors, len(start)):
        if start[node] < level.n_anchors:
            most = _MOST_INERTIA * scale * level.volumes[node] * totals[start[node]]
            level.weights[level.starts[node + 1] - 1] = max(int(_GRAIN * min(inertia, most)), 1) / _GRAIN


@kernel
def _best_fresh(level: Level, scale: float, n_runs: int) -> Int32s:
    best, best_quality = np.zeros(0, np.int32), -np.inf
    for run in range(n_runs):
        labels = np.empty(len(level.volumes), np.int32)
        for node in range(len(labels)):
            labels[node] = node
        for iteration in range(3):
            improve(level, labels, scale, 3 * run + iteration)
        found = quality(level, labels, scale)
        if found > best_quality:
            best, best_quality = labels, found
    return best


@kernel
def steady_labels(level: Level, start: Int32s, scale: float, per_node: float, n_fresh: int) -> Int32s:
    """``per_node`` is the modularity at the start, in edges a node. ``n_fresh`` above 0 needs the whole graph."""
    labels = start.copy()
    if level.n_anchors and not n_fresh:
        set_inertia(level, start, scale, INERTIA * per_node)
        improve(level, labels, scale, 0)
        return labels
    set_inertia(level, start, scale, 0.0)
    fresh = _best_fresh(level, scale, max(n_fresh, 1))
    if not level.n_anchors:
        return fresh
    reached = quality(level, fresh, scale)
    per_node = reached / (2 * (len(start) - level.n_anchors))
    # Ever less inertia, until the result is good enough: first from the old communities, then from the fresh ones.
    for turn in range(2 * len(_TRIED_INERTIAS)):
        if turn == len(_TRIED_INERTIAS):
            labels = fresh.copy()
        set_inertia(level, start, scale, _TRIED_INERTIAS[turn % len(_TRIED_INERTIAS)] * per_node)
        improve(level, labels, scale, turn)
        set_inertia(level, start, scale, 0.0)
        if quality(level, labels, scale) >= reached - TOLERANCE * abs(reached):
            return labels
    return fresh
