"""Fresh runs of igraph's Leiden and NetworKit's PLM, on graphs that are already built. Each .npy file lists edges."""

import json
import random
import sys
import time
from functools import partial

import igraph
import networkit
import numpy as np


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def leiden_on_each(graphs):
    return [timed(partial(graph.community_leiden, "modularity")) for graph in graphs]


random.seed(0)
with np.load(sys.argv[1]) as files:
    edge_lists = list(files.values())
graphs, has_plm = [igraph.Graph(int(edges.max()) + 1, edges) for edges in edge_lists], bool(sys.argv[2:])
# A stream is run three times, as ours is. The quickest pass gives the times, and the first the communities.
passes = [leiden_on_each(graphs) for _ in range(1 if has_plm else 3)]
quickest, results = min(passes, key=lambda runs: sum(seconds for _, seconds in runs)), []
for edges, graph, (found, _), (_, seconds) in zip(edge_lists, graphs, passes[0], quickest, strict=True):
    results.append({"labels": found.membership, "modularity": graph.modularity(found.membership), "igraph": seconds})
    if has_plm:
        other = networkit.Graph(graph.vcount())
        other.addEdges(tuple(np.ascontiguousarray(edges.T, np.uint64)))
        results[-1]["plm"] = min(timed(networkit.community.PLM(other).run)[1] for _ in range(2))
print(json.dumps(results))
