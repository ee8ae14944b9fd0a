"""Trade a little modularity for communities that stay as they were.

The last edge of each node that had a community leads to that community's anchor. Its weight is the node's inertia:
what its move must gain. Any move, of one node or many, also pays a toll.

Each function here starts from the first level's labels, and leaves its result in them.
"""

import numpy as np

from dyngraph.communities.leiden._optimise_kernels import (
    FIRST_LEVEL,
    UP,
    UP_AND_DOWN,
    Levels,
    add_up_volumes,
    copy_labels,
    improve,
    quality,
)
from dyngraph.jit import Int32s, hot, kernel, tiny

# An inertia is given as a share of the modularity per node. This is that of a region, or of a large graph.
INERTIA = 0.03
# A whole graph with fewer edges than the first number gets the highest inertia that costs at most a share of the best
# modularity known. The first of the inertias is tried with moves of single nodes alone.
EDGES_FOR_TOLERANCE, TOLERANCE = 100_000, 0.005
_TRIED_INERTIAS = (0.8, 0.5, 0.15, 0.05)
# If that first try loses more than a share of the modularity, and many nodes move without inertia (so many, and a share
# of all), high inertias seldom succeed. Only the last is then tried, starting from the best labels.
_GREAT_LOSS, _MANY_MOVES, _MOVED_SHARE = 0.04, 50, 0.1
# As a share of the edges that chance would give a node in its community. So two halves part, however little that adds
# to a large graph's modularity, once they share under 40% of the edges that chance would give them.
_MOST_INERTIA = 0.3
# Old communities can drift into a poor local optimum, which only a run from single nodes leaves. One is made at every
# so many updates. It moves many nodes, so it counts only if it is better by a share.
_FRESH_RUN_INTERVAL, _LEAST_FRESH_GAIN = 4, 0.002
_SMALL_EDGES = 500  # a graph with fewer gets that run at every update, and any gain counts
_FIRST_RUNS = 4  # in a small graph with no old communities; the best counts


@hot
def set_inertia(levels: Levels, start: Int32s, inertia: float) -> None:
    levels.toll = inertia if inertia > 0 else 0.0  # modularity can be negative
    add_up_volumes(levels, start, 0, levels.n_nodes)
    for node in range(levels.n_anchors, levels.n_nodes):
        if start[node] < levels.n_anchors:
            most = _MOST_INERTIA * levels.scale * levels.volumes[node] * levels.totals[start[node]]
            levels.weights[levels.starts[node + 1] - 1] = 1 + (most if most < levels.toll else levels.toll)


@hot
def _try_fresh_run(levels: Levels, best: Int32s, to_beat: float, seed: int, n_iterations: int) -> float:
    """Run from single nodes. Returns the quality, and keeps the labels in ``best`` if that is above ``to_beat``."""
    for node in range(levels.n_nodes):
        levels.labels[node] = node
    for iteration in range(n_iterations):
        improve(levels, seed + iteration, UP_AND_DOWN)
    found = quality(levels)
    if found > to_beat:
        copy_labels(levels, levels.labels, best)
    return found


@tiny
def _count_moves(levels: Levels, start: Int32s, labels: Int32s) -> int:
    count = 0
    for node in range(levels.n_nodes):
        count += (start[node] < levels.n_anchors) & (start[node] != labels[node])
    return count


@hot
def _within_tolerance(
    levels: Levels, start: Int32s, steady: Int32s, best: Int32s, n_edges: int, n_updates: int
) -> None:
    """Given the labels of the first try. ``steady`` and ``best`` are scratch space."""
    first_try, n_nodes = quality(levels), levels.n_nodes - levels.n_anchors
    copy_labels(levels, levels.labels, steady)
    set_inertia(levels, start, 0.0)
    improve(levels, 0, UP_AND_DOWN)
    copy_labels(levels, levels.labels, best)
    reached = quality(levels)
    if n_edges < _SMALL_EDGES or n_updates % _FRESH_RUN_INTERVAL == 0:
        to_beat = reached + _LEAST_FRESH_GAIN * abs(reached) * (n_edges >= _SMALL_EDGES)
        found = _try_fresh_run(levels, best, to_beat, 2, 1)
        reached = found if found > to_beat else reached
    enough = reached - TOLERANCE * abs(reached)
    if first_try >= enough:
        copy_labels(levels, steady, levels.labels)
        return
    n_moves = _count_moves(levels, start, best)
    is_far = first_try < reached - _GREAT_LOSS * abs(reached) and n_moves > _MANY_MOVES + _MOVED_SHARE * n_nodes
    for turn in range(len(_TRIED_INERTIAS) - 1 if is_far else 1, len(_TRIED_INERTIAS) if n_moves else 0):
        copy_labels(levels, best if is_far else steady, levels.labels)
        set_inertia(levels, start, _TRIED_INERTIAS[turn] * reached / (2 * n_nodes))
        improve(levels, turn, UP_AND_DOWN)
        if quality(levels) >= enough:
            return
        copy_labels(levels, levels.labels, steady)
    copy_labels(levels, best, levels.labels)


@kernel
def find_steady_labels(levels: Levels, start: Int32s, per_node: float, n_edges: int, n_updates: int) -> None:
    """``per_node`` is the modularity at the start, as weight a node. ``n_edges`` is the graph's, or 0 for a region."""
    best, reached = np.empty(levels.n_nodes, np.int32), -np.inf
    if not levels.n_anchors:
        for run in range(_FIRST_RUNS if 0 < n_edges < _SMALL_EDGES else 1):
            reached = max(reached, _try_fresh_run(levels, best, reached, 2 * run, 2))
        copy_labels(levels, best, levels.labels)
    elif 0 < n_edges < EDGES_FOR_TOLERANCE:
        set_inertia(levels, start, _TRIED_INERTIAS[0] * per_node)
        improve(levels, 0, FIRST_LEVEL)
        _within_tolerance(levels, start, np.empty(levels.n_nodes, np.int32), best, n_edges, n_updates)
    else:
        set_inertia(levels, start, INERTIA * per_node)
        improve(levels, 0, UP)
