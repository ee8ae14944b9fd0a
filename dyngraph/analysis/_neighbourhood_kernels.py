"""The graph among each node's neighbours."""

import numpy as np

from dyngraph.analysis._structure_kernels import root_of
from dyngraph.analysis._walk_kernels import lower_bound
from dyngraph.jit import Int32s, Int64s, threaded


@threaded
def neighbourhood_counts(starts: Int64s, neighbours: Int32s) -> tuple[Int64s, Int64s]:
    """The common neighbours of each entry's edge, and the largest component among each node's neighbours."""
    n = len(starts) - 1
    common, largest = np.zeros(len(neighbours), np.int64), np.zeros(n, np.int64)
    entry_of, parents, sizes = np.full(n, -1), np.arange(len(neighbours)), np.zeros(len(neighbours), np.int64)
    for node in range(n):
        start, stop = starts[node], starts[node + 1]
        for at in range(start, stop):
            entry_of[neighbours[at]] = at
        for at in range(start, stop):
            first, last = starts[neighbours[at]], starts[neighbours[at] + 1]
            is_hub = last - first > 16 * (stop - start)  # then search its list, rather than scan it
            for k in range(start, stop) if is_hub else range(first, last):
                third = neighbours[k]
                if entry_of[third] >= start and (
                    not is_hub or neighbours[lower_bound(neighbours, first, last, third)] == third
                ):
                    common[at] += 1
                    parents[root_of(parents, entry_of[third])] = root_of(parents, at)
        for at in range(start, stop):
            sizes[root_of(parents, at)] += 1
            largest[node] = max(largest[node], sizes[root_of(parents, at)])
    return common, largest
