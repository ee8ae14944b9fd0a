import networkx as nx
import numpy as np
import pytest

import dyngraph as dg

pytestmark = pytest.mark.kernels


def as_dict(table):
    return dict(zip(*table.to_pydict().values(), strict=True))


@pytest.mark.parametrize("seed", range(6))
def test_all_three_are_networkxs(seed):
    graph = nx.gnm_random_graph(120, 90 * (1 + seed), seed) if seed < 5 else nx.barabasi_albert_graph(300, 3, seed)
    weights = np.random.default_rng(seed).lognormal(0, 2, len(graph.edges))
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights.tolist(), strict=True)), "weight")
    snapshot = dg.Tiles(graph=graph, weighted=True).observe()
    for ours, theirs in ((graph, graph), (snapshot, snapshot.to_networkx())):  # only the first has isolated nodes
        assert as_dict(dg.core_numbers(ours)) == nx.core_number(theirs)
        components = sorted(nx.connected_components(theirs), key=lambda nodes: (-len(nodes), min(nodes)))
        assert as_dict(dg.connected_components(ours)) == {n: at for at, nodes in enumerate(components) for n in nodes}
        for damping, weight in ((0.85, None), (0.99, "weight"), (0, None)):
            expected = nx.pagerank(theirs, damping, weight=weight, tol=1e-14, max_iter=10**5)
            assert as_dict(dg.pagerank(ours, damping=damping, weight=weight)) == pytest.approx(expected, rel=1e-7)


def test_components_that_only_late_neighbours_join():
    """Each clique is complete after its nodes' first two neighbours, and the edges between cliques come later."""
    graph = nx.disjoint_union_all(nx.complete_graph(size) for size in (4, 9, 5, 4, 6))
    graph.add_edges_from([(3, 12), (17, 21)])
    assert dg.connected_components(graph)["component"].to_pylist() == [0] * 13 + [1] * 9 + [2] * 6


@pytest.mark.parametrize("measure", [dg.core_numbers, dg.connected_components, dg.pagerank])
def test_an_empty_graph_has_no_rows(measure):
    assert len(measure(dg.Tiles().snapshot())) == len(measure([])) == 0
