import networkx as nx
import numpy as np
from sklearn.preprocessing import normalize

import essential as es
from essential.features.topology import vectors_by_step


def test_vectors_follow_from_step_to_step(write):
    """Each later snapshot adds a node that sorts before all others, which would shift a fresh run's random draws."""
    edges = [f"P{u}\tP{v}\n" for u, v in nx.planted_partition_graph(4, 50, 0.2, 0.01, seed=0).edges]
    files = [
        write(f"step{step}.tsv", "".join([*edges, *(f"A{new}\tP0\n" for new in range(step))])) for step in range(3)
    ]
    data = es.Dataset.read(files)
    vectors = vectors_by_step(data, 0)
    is_new = np.char.startswith(data.proteins, "A")
    assert vectors[is_new].any(axis=2).tolist() == [[False, True, True], [False, False, True]]
    assert (normalize(vectors[~is_new, 0]) * normalize(vectors[~is_new, 2])).sum(axis=1).min() > 0.9
