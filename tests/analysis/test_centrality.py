import networkx as nx
import numpy as np
import pytest
from scipy import linalg

import dyngraph as dg

pytestmark = pytest.mark.kernels


def ecc(graph, u, v):
    return len(set(graph[u]) & set(graph[v])) / max(min(graph.degree[u], graph.degree[v]) - 1, 1)


def among_neighbours(measure):
    return lambda graph: {node: measure(graph.subgraph(graph[node])) if graph[node] else 0 for node in graph}


PLAIN = {
    "degree": nx.degree_centrality,
    "betweenness": nx.betweenness_centrality,
    "closeness": nx.closeness_centrality,
    "eigenvector": lambda graph: nx.eigenvector_centrality(graph, max_iter=10**5, tol=1e-14),
    "subgraph": lambda graph: dict(zip(graph, linalg.expm(nx.to_numpy_array(graph)).diagonal(), strict=True)),
    "clustering": nx.clustering,
    "NC": lambda graph: {u: sum(ecc(graph, u, v) for v in graph[u]) for u in graph},
    "LAC": among_neighbours(lambda inner: 2 * inner.size() / len(inner)),
    "LID": among_neighbours(lambda inner: inner.size() / max(len(inner) - nx.number_of_isolates(inner), 1)),
    "MNC": among_neighbours(lambda inner: max(map(len, nx.connected_components(inner)))),
}
GRAPHS = {
    "disconnected": nx.gnm_random_graph(150, 170, seed=0),
    "dense": nx.gnp_random_graph(90, 0.5, seed=1),
    "hubs": nx.powerlaw_cluster_graph(300, 2, 0.6, seed=2),
    "wheel": nx.wheel_graph(90),
    "grid": nx.convert_node_labels_to_integers(nx.grid_2d_graph(9, 9)),
    "tied components": nx.disjoint_union_all(
        [nx.cycle_graph(70), nx.cycle_graph(3), nx.star_graph(4), nx.path_graph(2)]
    ),
    "names": nx.les_miserables_graph(),
    "no edges": nx.empty_graph(3),
    "one edge": nx.path_graph(2),
    "one node": nx.empty_graph(1),
}


@pytest.mark.parametrize("shape", GRAPHS)
@pytest.mark.parametrize("name", PLAIN)
def test_equals_the_plain_definition(name, shape):
    graph = nx.Graph()
    graph.add_nodes_from(GRAPHS[shape])
    graph.add_edges_from(GRAPHS[shape].edges)  # without weights
    assert dg.centrality(GRAPHS[shape], name) == pytest.approx(PLAIN[name](graph), rel=1e-7, abs=1e-9)


def test_subgraph_centrality_is_exact_far_from_a_clique_and_never_overflows():
    scores = dg.centrality(nx.lollipop_graph(80, 40), "SC")
    assert scores[119] == pytest.approx(dg.centrality(nx.path_graph(40), "SC")[0])
    huge = np.array(list(dg.centrality(nx.lollipop_graph(760, 8), "SC").values()))
    assert np.isfinite(huge).all()
    assert (np.diff(huge[759:]) < 0).all()


def test_inputs_and_names(write):
    graph = nx.karate_club_graph()
    path = write("edges.csv", "from,to\n" + "".join(f"{v},{u}\n{u},{u}\n" for u, v in graph.edges))
    expected = dg.centrality(graph, "closeness")
    assert dg.centrality(path, "CC") == dg.centrality(dg.Tiles(graph=graph).snapshot(), "cc") == expected
    assert {(u, v): value for u, v, value in zip(*dg.edge_clustering(graph).to_pydict().values(), strict=True)} == {
        edge: ecc(graph, *edge) for edge in graph.edges
    }
    assert dg.centrality([], "degree") == {}
    with pytest.raises(dg.InputError, match="choose from degree"):
        dg.centrality(graph, "fame")


@pytest.mark.parametrize(
    ("name", "counts", "ties"),
    [  # Li et al., BMC Bioinformatics 2016, doi 10.1186/s12859-016-1115-5, table 2
        ("DC", [22, 101, 207, 320, 413, 502], 3),
        ("BC", [24, 95, 182, 271, 361, 433], 0),
        ("CC", [24, 104, 193, 284, 364, 448], 1),
        ("EC", [24, 96, 195, 279, 377, 467], 0),
        ("SC", [24, 96, 195, 279, 377, 467], 0),
        ("NC", [32, 159, 282, 373, 464, 544], 1),
    ],
)
def test_published_counts_on_dip(shared, name, counts, ties):
    essential = set((shared / "yeast/essential_1285.txt").read_text().split())
    scores = dg.centrality(shared / "yeast/dip.txt", name)
    ranked = sorted(scores, key=scores.get, reverse=True)
    assert [len(essential & set(ranked[:k])) for k in (51, 255, 510, 764, 1019, 1274)] == pytest.approx(
        counts, abs=ties
    )
