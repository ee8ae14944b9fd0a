"""Choose the resolution whose partition gives the shortest description of the graph.

The model is a degree-corrected planted partition: edges fall at one rate inside communities, and at another between
them. Knowing the communities shortens the description of the edges, but each node's community must be described too.
So a finer partition wins only if the graph has enough edges to pay for it, and a sparse graph stays at resolution 1.

The two rates imply a resolution, the one at which modularity is that model's likelihood (Newman, Physical Review E 94,
2016). It guides the search, and tells when a new one is due.
"""

import math

import numpy as np

from dyngraph.communities.leiden._optimise_kernels import (
    UP,
    UP_AND_DOWN,
    Levels,
    add_up_volumes,
    copy_labels,
    improve,
    inside_weight,
)
from dyngraph.communities.leiden._partition_kernels import Partition
from dyngraph.communities.leiden._steady_kernels import set_inertia
from dyngraph.communities.leiden._update_kernels import GRAIN, scale_of
from dyngraph.jit import Int32s, clear, hot, kernel

_STEP = math.sqrt(2)  # the least factor between two resolutions that are tried
# The search stops after this many steps in a row with no gain. One step may change too few communities to tell.
_MOST_FAILURES = 2
_DRIFT = 1.1  # search again once the implied resolution has changed by this factor


@hot
def _fit(levels: Levels, volume: int, n_edges: int) -> tuple[float, float]:
    """By how many nats a partition of the whole graph shortens its description, and the resolution that it implies."""
    add_up_volumes(levels, levels.labels, 0, levels.n_nodes)
    sizes, n_nodes, expected, saving = levels.queue, levels.n_nodes - levels.n_anchors, 0.0, 0.0
    clear(sizes)
    for node in range(levels.n_anchors, levels.n_nodes):
        sizes[levels.labels[node]] += 1
    for label in range(levels.n_nodes):
        if sizes[label]:
            expected += (levels.totals[label] / volume) ** 2
            saving += sizes[label] * math.log(sizes[label] / n_nodes)
    inside = min(inside_weight(levels) / volume, 1 - 0.5 / n_edges)  # as if half an edge crossed, so no rate is 0
    if inside <= expected:
        return saving, 1.0
    rate_inside, rate_between = inside / expected, (1 - inside) / (1 - expected)
    saving += n_edges * (inside * math.log(rate_inside) + (1 - inside) * math.log(rate_between))
    return saving, (rate_inside - rate_between) / math.log(rate_inside / rate_between)


@kernel
def find_best_scale(partition: Partition, levels: Levels, start: Int32s, n_edges: int) -> None:
    """Replace the whole graph's labels at the partition's resolution by those at the best one from 1 up."""
    volume, before = GRAIN * partition.volume, partition.resolution
    saving, implied = _fit(levels, volume, n_edges)
    if partition.implied_resolution / _DRIFT < implied < partition.implied_resolution * _DRIFT:
        return
    set_inertia(levels, start, 0.0)
    best = np.empty(levels.n_nodes, np.int32)
    copy_labels(levels, levels.labels, best)
    for factor in (_STEP, 1 / _STEP):
        tried, n_failures = before, 0
        while n_failures < _MOST_FAILURES and (factor > 1 or tried > 1):
            tried = max(tried * factor, implied) if factor > 1 else max(min(tried * factor, implied), 1.0)
            levels.scale = scale_of(tried, volume)
            improve(levels, 0, UP)
            its_saving, its_implied = _fit(levels, volume, n_edges)
            n_failures += 1
            if its_saving > saving:
                saving, implied, partition.resolution, n_failures = its_saving, its_implied, tried, 0
                copy_labels(levels, levels.labels, best)
        copy_labels(levels, best, levels.labels)
        if partition.resolution != before:
            levels.scale = scale_of(partition.resolution, volume)
            improve(levels, 1, UP_AND_DOWN)  # one iteration does not undo all that the old resolution joined
            break
    partition.implied_resolution = implied
