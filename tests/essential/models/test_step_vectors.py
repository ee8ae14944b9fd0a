import networkx as nx
import numpy as np
from sklearn.preprocessing import normalize

import dyngraph as dg
import essential as es
from essential.features.topology import vectors_by_step


def test_vectors_follow_from_step_to_step():
    """Each later snapshot adds a node that sorts before all others, which would shift a fresh run's random draws."""
    edges = [(f"P{u}", f"P{v}", 0) for u, v in nx.planted_partition_graph(4, 50, 0.2, 0.01, seed=0).edges]
    data = es.Dataset.read(list(dg.Tiles(window=1).run([*edges, ("A1", "P0", 1), ("A2", "P0", 2)])))
    vectors = vectors_by_step(data, 0)
    is_new = np.char.startswith(data.proteins, "A")
    assert vectors[is_new].any(axis=2).tolist() == [[False, True, True], [False, False, True]]
    assert (normalize(vectors[~is_new, 0]) * normalize(vectors[~is_new, 2])).sum(axis=1).min() > 0.9
