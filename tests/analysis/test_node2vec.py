from collections import Counter

import networkx as nx
import numpy as np
import pytest
from pyarrow import parquet
from scipy import stats
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import dyngraph as dg

pytestmark = [pytest.mark.kernels, pytest.mark.both_builds]


def small_graph():
    graph = nx.Graph([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (2, 4), (4, 5), (1, 3), (5, 6)])
    nx.set_edge_attributes(graph, dict(zip(graph.edges, np.random.default_rng(0).uniform(0.2, 3, 9), strict=True)), "w")
    return graph


def misfit(graph, walks, p, q, weight):
    """The p-value of a chi-squared test of all steps against the exact transition probabilities."""
    seen = Counter(step for walk in walks for step in zip([None, *walk], walk, walk[1:], strict=False))
    statistic = freedom = 0
    for before, node in {step[:2] for step in seen}:
        bias = [
            1 if before is None else 1 / p if x == before else 1 if x in graph[before] else 1 / q for x in graph[node]
        ]
        odds = np.array(bias) * [graph[node][x].get(weight, 1) for x in graph[node]]
        counts = np.array([seen[before, node, x] for x in graph[node]])
        expected = odds / odds.sum() * counts.sum()
        statistic, freedom = statistic + ((counts - expected) ** 2 / expected).sum(), freedom + len(odds) - 1
    assert all(graph.has_edge(node, x) for _, node, x in seen)
    return stats.chi2.sf(statistic, freedom)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.5, 2), (4, 0.25), (0.1, 1), (1, 3), (60, 40)])
def test_walks_follow_the_exact_probabilities(p, q, weight):
    walks = list(dg.Walks(small_graph(), 20, 2000, p, q, weight=weight))
    assert misfit(small_graph(), walks, p, q, weight) > 0.001
    assert misfit(small_graph(), walks, p * 1.3, q, weight) < 1e-6  # so the test can tell


def test_walks_start_everywhere_and_repeat():
    graph = small_graph()
    graph.add_node(9)
    walks = dg.Walks(graph, 5, 3, p=1e9, q=1e9)
    assert Counter(walk[0] for walk in walks) == dict.fromkeys(graph, 3)
    assert {len(walk) for walk in walks if walk[0] != 9} == {5}
    assert [9] in list(walks)
    assert list(walks) == list(walks) != list(dg.Walks(graph, 5, 3, p=1e9, q=1e9, seed=1))


@pytest.fixture(scope="module")
def blocks():
    return nx.planted_partition_graph(8, 100, 0.08, 0.006, seed=0)


@pytest.mark.parametrize("options", [{}, {"dim": 20, "p": 0.5, "q": 2}, {"repeatable": False}])
def test_vectors_find_planted_blocks(blocks, options):
    vectors = dg.node2vec(blocks, **options).vectors
    assert cross_val_score(KNeighborsClassifier(metric="cosine"), vectors, np.arange(800) // 100).mean() > 0.9


def test_a_seed_gives_the_same_vectors_with_any_threads_and_order(blocks):
    expected = dg.node2vec(blocks, threads=1).vectors
    assert np.array_equal(dg.node2vec([(v, u) for u, v in list(blocks.edges)[::-1]], threads=5).vectors, expected)
    assert not np.array_equal(dg.node2vec(blocks, seed=1).vectors, expected)


@pytest.mark.parametrize("graph", [nx.star_graph(500), nx.path_graph(2), nx.complete_graph(4), nx.empty_graph(3)])
def test_vectors_stay_moderate_on_degenerate_graphs(graph):
    graph = nx.disjoint_union(graph, nx.empty_graph(1))
    vectors = dg.node2vec(graph, walk_length=80, window=40, epochs=3).vectors
    assert vectors.shape == (len(graph), 64)
    assert 0 < np.linalg.norm(vectors, axis=1).min() <= np.linalg.norm(vectors, axis=1).max() < 50


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"p": 0}, "above 0"),
        ({"dim": 0}, "dim"),
        ({"walk_length": 1}, "at least 2"),
        ({"weight": "x"}, "attribute 'x'"),
        ({"threads": 0}, "threads"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.node2vec(small_graph(), **options)


def test_embed_writes_both_formats(command, write, tmp_path):
    path = write("edges.txt", "".join(f"n{u} n{v} {w}\n" for u, v, w in small_graph().edges(data="w")))
    expected = dg.node2vec(nx.relabel_nodes(small_graph(), "n{}".format), dim=5, q=2, weight="w")
    for name in ("vectors.emb", "vectors.parquet"):
        assert command("dyngraph", "embed", path, "--dim", 5, "--q", 2, "--weight", 3, "--out", tmp_path / name)[0] == 0
    assert parquet.read_table(tmp_path / "vectors.parquet") == expected.to_arrow()
    size, *rows = (line.split() for line in (tmp_path / "vectors.emb").read_text().splitlines())
    assert size == ["7", "5"]
    assert all(np.array_equal(np.float32(values), expected[node]) for node, *values in rows)
    for text, cause in [("a b\tc\t1\n", "has a space"), ("a\tb\t1\nb\tc\t-1\n", "line 2: the weight is '-1'")]:
        status, _, notes = command(
            "dyngraph", "embed", write("bad.tsv", text), "--weight", 3, "--out", tmp_path / "bad.emb"
        )
        assert (status, cause in notes, (tmp_path / "bad.emb").exists()) == (1, True, False)
