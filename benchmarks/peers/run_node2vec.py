"""Time a peer's node2vec, walks and training, on every core. Loading the graph and compiling are left out."""

import json
import os
import sys
import time

import numpy as np

peer, path, out = sys.argv[1:4]
dim, length, p, q = int(sys.argv[4]), int(sys.argv[5]), float(sys.argv[6]), float(sys.argv[7])
CORES, WALKS, WINDOW, NEGATIVES = os.cpu_count(), 10, 10, 5


def fastnode2vec():
    from fastnode2vec import Graph, Node2Vec

    graph = Graph(np.loadtxt(path, int).astype(str).tolist(), directed=False, weighted=False, verbose=False)
    graph.generate_random_walk(length, p, q, 0)

    def embed():
        model = Node2Vec(graph, dim=dim, walk_length=length, window=WINDOW, p=p, q=q, workers=CORES)
        model.train(epochs=WALKS, verbose=False)
        return model.wv.index_to_key, model.wv.vectors

    return embed


def pecanpy():
    from pecanpy import pecanpy

    graph = (pecanpy.FirstOrderUnweighted if p == q == 1 else pecanpy.SparseOTF)(p=p, q=q, workers=CORES)
    graph.read_edg(path, weighted=False, directed=False)
    graph.simulate_walks(1, 2)
    start = time.perf_counter()
    graph.simulate_walks(1, 2)  # it compiles anew at each call, so that time is measured here and taken off
    global compiling
    compiling = time.perf_counter() - start
    return lambda: (graph.nodes, graph.embed(dim, WALKS, length, WINDOW))


def ensmallen():
    from ensmallen import Graph, models

    graph = Graph.from_csv(
        edge_path=path, directed=False, edge_list_header=False, sources_column_number=0, destinations_column_number=1
    )
    model = models.SkipGram(
        embedding_size=dim,
        walk_length=length,
        iterations=WALKS,
        window_size=min(WINDOW, (length - 1) // 2),
        number_of_negative_samples=NEGATIVES,
        return_weight=1 / p,
        explore_weight=1 / q,
        epochs=3,  # it takes three to learn what the others do in one
        verbose=False,
    )
    return lambda: (graph.get_node_names(), model.fit_transform(graph)[0])


compiling = 0.0
embed = {"fastnode2vec": fastnode2vec, "pecanpy": pecanpy, "ensmallen": ensmallen}[peer]()
start = time.perf_counter()
nodes, vectors = embed()
seconds = time.perf_counter() - start - compiling
np.save(out, np.asarray(vectors)[np.argsort(np.array(nodes, int))])
print("\n" + json.dumps(seconds))
