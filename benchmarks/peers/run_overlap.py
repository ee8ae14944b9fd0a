"""Fresh runs of static overlapping methods, with their default options, on graphs that are already built."""

import json
import random
import sys
import time

import networkit
import networkx as nx
import numpy as np
from cdlib import algorithms
from karateclub import EgoNetSplitter


def with_networkx(edges):
    graph = nx.empty_graph(int(edges.max()) + 1)
    graph.add_edges_from(edges.tolist())
    return graph


def with_networkit(edges):
    graph = networkit.Graph(int(edges.max()) + 1)
    graph.addEdges(tuple(np.ascontiguousarray(edges.T, np.uint64)))
    return graph


def grouped(labels_by_node):
    groups = {}
    for node, labels in labels_by_node:
        for label in labels:
            groups.setdefault(label, []).append(node)
    return list(groups.values())


def lfm(graph):
    method = networkit.community.LFM(graph, networkit.scd.LFMLocal(graph))
    cover = method.run().getCover()
    return grouped((node, cover.subsetsOf(node)) for node in graph.iterNodes())


def ego_splitting(graph):
    method = EgoNetSplitter(weight=None)
    method.fit(graph)
    return grouped(method.get_memberships().items())


METHODS = {
    "lfm": (with_networkit, lfm),
    "ego_splitting": (with_networkx, ego_splitting),
    "lpanni": (with_networkx, lambda graph: algorithms.lpanni(graph).communities),
}

random.seed(0), np.random.seed(0), networkit.setSeed(0, True)
build, find = METHODS[sys.argv[2]]
with np.load(sys.argv[1]) as graphs:
    results = []
    for edges in graphs.values():
        graph, start = build(edges), time.perf_counter()
        groups = find(graph)
        results.append({"seconds": time.perf_counter() - start, "groups": [list(map(int, group)) for group in groups]})
print(json.dumps(results))
