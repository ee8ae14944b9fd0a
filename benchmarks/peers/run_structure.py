"""igraph's components, PageRank and k-core numbers, on a graph that is already built. The best of five counts."""

import json
import sys
import timeit

import igraph
import numpy as np

edges = np.load(sys.argv[1])
graph = igraph.Graph(int(edges.max()) + 1, edges)
jobs = graph.connected_components, graph.pagerank, graph.coreness
print(json.dumps([min(timeit.repeat(job, number=1, repeat=5)) for job in jobs]))
