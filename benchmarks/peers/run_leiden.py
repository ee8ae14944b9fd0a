"""Fresh runs of igraph's Leiden and NetworKit's PLM, on graphs that are already built. Each .npy file lists edges."""

import json
import random
import sys
import time

import igraph
import networkit
import numpy as np


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


random.seed(0)
with np.load(sys.argv[1]) as graphs:
    results = []
    for edges in graphs.values():
        graph = igraph.Graph(int(edges.max()) + 1, edges)
        found, seconds = timed(lambda graph=graph: graph.community_leiden("modularity"))
        results.append(
            {"labels": found.membership, "modularity": graph.modularity(found.membership), "igraph": seconds}
        )
        if sys.argv[2:]:
            other = networkit.Graph(graph.vcount())
            other.addEdges(tuple(np.ascontiguousarray(edges.T, np.uint64)))
            results[-1]["plm"] = min(timed(networkit.community.PLM(other).run)[1] for _ in range(2))
print(json.dumps(results))
