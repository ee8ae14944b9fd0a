"""Trade a little modularity for communities that stay as they were.

The last edge of each node that had a community leads to that community's anchor. Its weight is the node's inertia:
what its move must gain. Any move, of one node or many, must also gain one inertia more.

``start`` has the labels at the start of the round. The result is left in the first level's labels.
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
from dyngraph.jit import Int32s, hot, kernel

# An inertia is given as a share of the modularity per node. This is that of a region, or of a large graph.
INERTIA = 0.03
# No node's inertia exceeds this share of the edges that chance would give it in its community. So two halves part,
# however little that adds to a large graph's modularity, once they share under 40% of the edges that chance would give.
_MOST_INERTIA = 0.3

# A whole graph with fewer edges than this gets the highest of the inertias that costs at most the tolerance, which is
# a share of the best modularity known.
EDGES_FOR_TOLERANCE = 100_000
TOLERANCE = 0.005
_TRIED_INERTIAS = (0.8, 0.5, 0.15, 0.05, 0.05)  # the last try starts from the best labels, the others from the old
_LAST_TRY = len(_TRIED_INERTIAS) - 1
# The best labels are *far* from the old ones if moves of single nodes fall short of them by this share, and if they
# move so many nodes and this share of all. High inertias then seldom succeed, so only the last try is made.
_FAR_LOSS, _FAR_MOVES, _FAR_SHARE = 0.04, 50, 0.1

# Old communities can drift into a poor local optimum, which only a fresh run leaves. One is made once in so many
# updates. It moves many nodes, so it counts only if it is better by this share.
_FRESH_RUN_INTERVAL, _LEAST_FRESH_GAIN = 4, 0.002
# A graph with fewer edges than this gets one at every update, and any gain counts. At its first, it gets so many.
_SMALL_EDGES, _FIRST_RUNS = 500, 4


@hot
def set_inertia(levels: Levels, start: Int32s, inertia: float) -> None:
    levels.leaving_cost = inertia = inertia if inertia > 0 else 0.0  # modularity can be negative
    add_up_volumes(levels, start, 0, levels.n_nodes)
    for node in range(levels.n_anchors, levels.n_nodes):
        if start[node] < levels.n_anchors:
            most = _MOST_INERTIA * levels.scale * levels.volumes[node] * levels.totals[start[node]]
            levels.weights[levels.starts[node + 1] - 1] = 1 + (most if most < inertia else inertia)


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


@hot
def _find_best(levels: Levels, start: Int32s, best: Int32s, n_edges: int, n_updates: int) -> float:
    """Put the best labels without inertia in ``best``, and return their quality."""
    set_inertia(levels, start, 0.0)
    improve(levels, 0, UP_AND_DOWN)
    copy_labels(levels, levels.labels, best)
    reached = quality(levels)
    if n_edges >= _SMALL_EDGES and n_updates % _FRESH_RUN_INTERVAL:
        return reached
    to_beat = reached + _LEAST_FRESH_GAIN * abs(reached) * (n_edges >= _SMALL_EDGES)
    found = _try_fresh_run(levels, best, to_beat, 2, 1)
    return found if found > to_beat else reached


@kernel
def _within_tolerance(levels: Levels, start: Int32s, per_node: float, n_edges: int, n_updates: int) -> None:
    """Moves of single nodes under the highest inertia cost little to find, and tell which inertias are worth a try."""
    steady, best = np.empty(levels.n_nodes, np.int32), np.empty(levels.n_nodes, np.int32)
    set_inertia(levels, start, _TRIED_INERTIAS[0] * per_node)
    improve(levels, 0, FIRST_LEVEL)
    copy_labels(levels, levels.labels, steady)
    by_single_moves = quality(levels)
    reached = _find_best(levels, start, best, n_edges, n_updates)
    n_nodes, n_moves, enough = levels.n_nodes - levels.n_anchors, 0, reached - TOLERANCE * abs(reached)
    for node in range(levels.n_nodes):
        n_moves += (start[node] < levels.n_anchors) & (start[node] != best[node])
    is_far = by_single_moves < reached - _FAR_LOSS * abs(reached) and n_moves > _FAR_MOVES + _FAR_SHARE * n_nodes
    # Even if single moves are enough, an iteration follows, since only that can split or merge communities.
    first = _LAST_TRY if is_far else 0 if by_single_moves >= enough else 1
    for turn in range(first, _LAST_TRY + 1 if n_moves else 0):
        copy_labels(levels, best if turn == _LAST_TRY else steady, levels.labels)
        set_inertia(levels, start, _TRIED_INERTIAS[turn] * reached / (2 * n_nodes))
        improve(levels, turn, UP_AND_DOWN if turn else UP)
        if quality(levels) >= enough:
            return
        copy_labels(levels, levels.labels, steady)
    copy_labels(levels, best, levels.labels)


@kernel
def find_steady_labels(levels: Levels, start: Int32s, per_node: float, n_edges: int, n_updates: int) -> None:
    """``per_node`` is the modularity at the start, as weight a node. ``n_edges`` is the graph's, or 0 for a region."""
    if not levels.n_anchors:
        best, reached = np.empty(levels.n_nodes, np.int32), -np.inf
        for run in range(_FIRST_RUNS if 0 < n_edges < _SMALL_EDGES else 1):
            reached = max(reached, _try_fresh_run(levels, best, reached, 2 * run, 2))
        copy_labels(levels, best, levels.labels)
    elif 0 < n_edges < EDGES_FOR_TOLERANCE:
        _within_tolerance(levels, start, per_node, n_edges, n_updates)
    else:
        set_inertia(levels, start, INERTIA * per_node)
        improve(levels, 0, UP)
