"""Time the peers' betweenness and closeness. Each uses every core if it can. Building the graph is left out."""

import json
import sys
import time

import igraph
import networkit
import numpy as np
import rustworkx

edges = np.loadtxt(sys.argv[1], int)
pairs, n_nodes = [tuple(pair) for pair in edges.tolist()], int(edges.max()) + 1
first, second, third = igraph.Graph(pairs), rustworkx.PyGraph(), networkit.Graph(n_nodes)
second.extend_from_edge_list(pairs)
for pair in pairs:
    third.addEdge(*pair)
generalized = networkit.centrality.ClosenessVariant.GENERALIZED
jobs = {
    "betweenness": [
        first.betweenness,
        lambda: rustworkx.betweenness_centrality(second),
        lambda: networkit.centrality.Betweenness(third).run(),
    ],
    "closeness": [
        first.closeness,
        lambda: rustworkx.closeness_centrality(second),
        lambda: networkit.centrality.Closeness(third, True, generalized).run(),
    ],
}
seconds = []
for job in jobs[sys.argv[2]]:
    start = time.perf_counter()
    job()
    seconds.append(time.perf_counter() - start)
print(json.dumps(seconds))
