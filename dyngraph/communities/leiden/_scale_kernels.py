"""Choose the resolution whose partition gives the shortest description of the graph.

The model is a degree-corrected planted partition: edges fall at one rate inside communities, and at another between
them. Knowing the communities shortens the description of the edges, but each node's community must be described too.
So a finer partition wins only if the graph has enough edges to pay for it, and a sparse graph stays at resolution 1.

The two rates imply a resolution, the one at which modularity is that model's likelihood (Newman, Physical Review E 94,
2016). It guides the search, and tells when a new one is due.
"""

import math

import numpy as np

from dyngraph.communities.leiden._optimise_kernels import Level, improve
from dyngraph.communities.leiden._partition_kernels import Partition
from dyngraph.communities.leiden._steady_kernels import set_inertia
from dyngraph.jit import Int32s, kernel

_STEP = math.sqrt(2)  # the least factor between two resolutions that are tried
# The search stops after this many steps in a row with no gain. One step may change too few communities to tell.
_MOST_FAILURES = 2
_DRIFT = 1.1  # search again once the implied resolution has changed by this factor


@kernel
def _fit(level: Level, labels: Int32s, n_edges: int) -> tuple[float, float]:
    """By how many nats a partition of the whole graph shortens its description, and the resolution that it implies."""
    volumes, sizes, n_nodes = np.zeros(len(labels)), np.zeros(len(labels)), len(labels) - level.n_anchors
    inside = total = expected = saving = 0.0
    for node in range(level.n_anchors, len(labels)):
        total += level.volumes[node]
        volumes[labels[node]] += level.volumes[node]
        sizes[labels[node]] += 1
        for at in range(level.starts[node], level.starts[node + 1]):
            if level.ends[at] >= level.n_anchors and labels[level.ends[at]] == labels[node]:
                inside += level.weights[at]
    for label in range(len(labels)):
        if sizes[label]:
            expected += (volumes[label] / total) ** 2
            saving += sizes[label] * math.log(sizes[label] / n_nodes)
    inside = min(inside / total, 1 - 0.5 / n_edges)  # as if half an edge crossed, so that neither rate is 0
    if inside <= expected:
        return saving, 1.0
    rate_inside, rate_between = inside / expected, (1 - inside) / (1 - expected)
    saving += n_edges * (inside * math.log(rate_inside) + (1 - inside) * math.log(rate_between))
    return saving, (rate_inside - rate_between) / math.log(rate_inside / rate_between)


@kernel
def at_best_scale(partition: Partition, level: Level, start: Int32s, found: Int32s, n_edges: int) -> Int32s:
    """Given the labels ``found`` for the whole graph at the partition's resolution, those at the best one from 1 up."""
    saving, implied = _fit(level, found, n_edges)
    if partition.implied_resolution / _DRIFT < implied < partition.implied_resolution * _DRIFT:
        return found
    set_inertia(level, start, 0.0, 0.0)
    before = partition.resolution
    for factor in (_STEP, 1 / _STEP):
        labels, tried, n_failures = found, before, 0
        while n_failures < _MOST_FAILURES and (factor > 1 or tried > 1):
            tried = max(tried * factor, implied) if factor > 1 else max(min(tried * factor, implied), 1.0)
            labels = labels.copy()
            improve(level, labels, tried / partition.volume, 0)
            its_saving, its_implied = _fit(level, labels, n_edges)
            n_failures += 1
            if its_saving > saving:
                found, saving, implied, partition.resolution, n_failures = labels, its_saving, its_implied, tried, 0
        if partition.resolution != before:
            break
    partition.implied_resolution = implied
    return found
