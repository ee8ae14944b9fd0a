"""Connected components, k-core numbers and PageRank, on a graph in compressed rows."""

import numpy as np

from dyngraph.jit import Floats, Int32s, Int64s, threaded, tiny

_SAMPLED = 2  # neighbours of each node; in many graphs these alone join most of the largest component


@tiny
def root_of(parents: Int32s | Int64s, at: int) -> int:
    """In a union-find forest, whose path it halves."""
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at


@tiny
def _join(parents: Int32s, neighbours: Int32s, node: int, start: int, stop: int) -> None:
    """Join a node to some of its neighbours. A tree's root is its lowest node."""
    root = root_of(parents, node)
    for at in range(start, stop):
        other = root_of(parents, neighbours[at])
        parents[max(root, other)] = min(root, other)
        root = min(root, other)


@threaded
def components(starts: Int64s, neighbours: Int32s) -> Int32s:
    """Each node's component. They are numbered in the order of their lowest nodes.

    A sample of the edges is joined first. The rest are then read only for the nodes outside the largest tree, since
    an edge that leaves it is also listed at its other end. This is the Afforest method.
    """
    n_nodes = len(starts) - 1
    parents, sampled, sizes = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32), np.zeros(n_nodes, np.int32)
    for node in range(n_nodes):
        parents[node] = node
    for node in range(n_nodes):
        _join(parents, neighbours, node, starts[node], min(starts[node] + _SAMPLED, starts[node + 1]))
    largest = 0
    for node in range(n_nodes):  # a parent is lower than its child, so its own parent is by now a root
        root = sampled[node] = parents[node] = parents[parents[node]]
        sizes[root] += 1
        largest = root if sizes[root] > sizes[largest] else largest
    for node in range(n_nodes):
        if sampled[node] != largest:
            _join(parents, neighbours, node, starts[node] + _SAMPLED, starts[node + 1])
    labels, n_components = sampled, 0
    for node in range(n_nodes):
        labels[node] = n_components if parents[node] == node else labels[parents[node]]
        n_components += parents[node] == node
    return labels


@threaded
def core_numbers(starts: Int64s, neighbours: Int32s) -> Int32s:
    """Peel off the nodes whose remaining degree is k, for each k in turn.

    A node is looked at once for each k up to its number, and those add up to no more than the degrees do.
    """
    n_nodes = len(starts) - 1
    degrees, left, peeled = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32), np.empty(n_nodes + 1, np.int32)
    for node in range(n_nodes):
        degrees[node], left[node] = starts[node + 1] - starts[node], node
    n_left, k = n_nodes, 0
    while n_left:
        n_before, n_left, n_peeled = n_left, 0, 0
        for i in range(n_before):
            node = peeled[n_peeled] = left[n_left] = left[i]
            n_peeled += int(degrees[node] == k)
            n_left += int(degrees[node] > k)
        while n_peeled:
            n_peeled -= 1
            node = peeled[n_peeled]
            for neighbour in neighbours[starts[node] : starts[node + 1]]:
                degree, peeled[n_peeled] = degrees[neighbour], neighbour
                degrees[neighbour] = degree - int(degree > k)
                n_peeled += int(degree == k + 1)
        k += 1
    return degrees


@threaded
def pagerank(
    starts: Int64s, neighbours: Int32s, weights: Floats, totals: Floats, damping: float, tolerance: float
) -> Floats:
    """Up to a factor. ``totals`` has each node's degree or weight, and ``weights`` may be empty.

    With x a node's rank over its total, (D - damping A) x = 1. In an undirected graph that matrix is symmetric and
    positive definite, so conjugate gradients solve it in far fewer steps than the usual iteration takes.
    """
    n_nodes, diagonal = len(totals), np.empty(len(totals))
    x, residual, direction, product = np.zeros(n_nodes), np.ones(n_nodes), np.empty(n_nodes), np.empty(n_nodes)
    progress, error = 0.0, float(n_nodes)
    for node in range(n_nodes):
        diagonal[node] = totals[node] or 1.0
        direction[node] = 1 / diagonal[node]
        progress += direction[node]
    while error > tolerance * n_nodes:
        curvature = 0.0
        for node in range(n_nodes):
            around = 0.0
            if len(weights):
                for at in range(starts[node], starts[node + 1]):
                    around += weights[at] * direction[neighbours[at]]
            else:
                for at in range(starts[node], starts[node + 1]):
                    around += direction[neighbours[at]]
            product[node] = diagonal[node] * direction[node] - damping * around
            curvature += direction[node] * product[node]
        step, before, progress, error = progress / curvature, progress, 0.0, 0.0
        for node in range(n_nodes):
            x[node] += step * direction[node]
            residual[node] -= step * product[node]
            progress += residual[node] ** 2 / diagonal[node]
            error += abs(residual[node])
        for node in range(n_nodes):
            direction[node] = residual[node] / diagonal[node] + progress / before * direction[node]
    for node in range(n_nodes):
        x[node] *= diagonal[node]
    return x
