"""node2vec with a ``start``, and ``dyngraph embed`` on a run."""

import copy
import dataclasses
import pickle

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import parquet
from scipy.spatial.distance import pdist
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

import dyngraph as dg
from dyngraph.analysis.following import changes_by_node
from dyngraph.events.graphs import frozen_graph

pytestmark = pytest.mark.kernels


def planted(seed=0):
    """The edges of eight blocks of 100 nodes, in a random order."""
    edges = list(nx.planted_partition_graph(8, 100, 0.1, 0.003, seed=seed).edges)
    return list(map(tuple, np.random.default_rng(seed).permutation(edges).tolist()))


EDGES = planted()
ONE_PERCENT = len(EDGES) // 100


@pytest.fixture(scope="module")
def start():
    return dg.node2vec(EDGES)


def rows(embedding, nodes):
    return normalize(np.array([embedding[node] for node in nodes]))


def cosines(a, b, nodes):
    return (rows(a, nodes) * rows(b, nodes)).sum(axis=1)


def nearest_blocks(embedding, nodes):
    centres = rows(embedding, range(800)).reshape(8, 100, -1).mean(axis=1)
    return (rows(embedding, nodes) @ normalize(centres).T).argmax(axis=1).tolist()


def n_walks(graph, **options):
    counts = []
    dg.node2vec(graph, progress=counts.append, **options)
    return sum(counts)


def weighted(edges, weights):
    return dict(zip("uv", np.array(edges).T, strict=True)) | {"w": weights}


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("seed", range(10))
def test_changes_are_the_distance_between_the_odds_of_a_first_step(seed, weight):
    rng, graphs = np.random.default_rng(seed), [nx.Graph(), nx.Graph()]
    for graph in graphs:
        graph.add_nodes_from(nodes := rng.choice(12, 9, replace=False).tolist())
        graph.add_edges_from((*rng.choice(nodes, 2, replace=False).tolist(), {"w": rng.random()}) for _ in range(12))

    def odds(graph, node, to):
        return graph[node][to].get(weight, 1) / graph.degree(node, weight) if graph.has_edge(node, to) else 0

    before, after = graphs
    expected = [sum(max(odds(after, u, v) - odds(before, u, v), 0) for v in after[u]) for u in sorted(after)]
    places = np.array([sorted(before).index(node) if node in before else -1 for node in sorted(after)])
    assert changes_by_node(frozen_graph(before, weight), frozen_graph(after, weight), places) == pytest.approx(expected)


def test_a_small_change_takes_few_walks_and_leaves_the_rest_in_place(start):
    later = dg.node2vec(EDGES[ONE_PERCENT:], start=start)
    assert 0 < n_walks(EDGES[ONE_PERCENT:], start=start) < n_walks(EDGES) / 10
    assert cosines(start, later, set(later.nodes) - set(np.ravel(EDGES[:ONE_PERCENT]))).min() > 0.9
    assert not np.array_equal(later.vectors, start.vectors)


def test_link_prediction_keeps_up_over_fifty_steps():
    """Half of the nodes trade places one step at a time, so vectors that stood still would fail."""
    edges, held_out = np.array(EDGES[800:]), np.array(EDGES[:800])
    names, rng = np.arange(800), np.random.default_rng(0)
    first = embedding = dg.node2vec(edges)
    for moved in rng.permutation(800)[:200].reshape(50, 4):
        names[moved] = names[np.roll(moved, 1)]
        embedding = dg.node2vec(names[edges], start=embedding)
    pairs = np.vstack([names[held_out], rng.integers(800, size=(8000, 2))])

    def auc(vectors):
        return roc_auc_score(np.arange(8800) < 800, (rows(vectors, pairs[:, 0]) * rows(vectors, pairs[:, 1])).sum(1))

    assert auc(first) + 0.1 < auc(dg.node2vec(names[edges])) < auc(embedding) + 0.01


def test_start_is_left_as_it_is_and_a_seed_repeats(start):
    kept, edges = pickle.dumps(start._learnt), [*EDGES[ONE_PERCENT:], (0, 900)]
    expected = dg.node2vec(edges, start=start, threads=1).vectors
    dg.node2vec(planted(1), start=start)
    assert pickle.dumps(start._learnt) == kept
    for same in (start, pickle.loads(pickle.dumps(start)), copy.deepcopy(start)):
        assert np.array_equal(dg.node2vec(edges[::-1], start=same, threads=3).vectors, expected)
    assert not np.array_equal(dg.node2vec(edges, start=start, seed=1).vectors, expected)


def test_no_change_takes_no_walk(start):
    assert n_walks(EDGES, start=start) == 0
    assert np.array_equal(dg.node2vec(EDGES, start=start, seed=5).vectors, start.vectors)


def test_only_weights_that_change_the_odds_count():
    edges, weights = [*EDGES, (900, 0), (900, 1), (900, 700), (900, 701)], np.ones(len(EDGES) + 4)
    weights[-2:] = 0.001
    before = dg.node2vec(weighted(edges, weights), weight="w")
    assert n_walks(weighted(edges, weights * 0.37), weight="w", start=before) == 0
    after = dg.node2vec(weighted(edges, [*weights[:-4], 0.001, 0.001, 1, 1]), weight="w", start=before)
    assert nearest_blocks(before, [900]) + nearest_blocks(after, [900]) == [0, 7]


def test_new_nodes_land_among_their_neighbours(start):
    joined = [(-1 - block, 100 * block + at) for block in range(8) for at in range(3)]
    later = dg.node2vec([*EDGES, *joined], start=start)
    assert later.nodes == list(range(-8, 800))
    assert nearest_blocks(later, range(-1, -9, -1)) == list(range(8))


def test_new_nodes_with_no_old_neighbour_find_each_other(start):
    later = dg.node2vec([*EDGES, *nx.complete_graph(range(900, 906)).edges], start=start)
    alike = rows(later, range(900, 906)) @ rows(later, later.nodes).T
    assert alike[:, 800:].min() > alike[:, :800].max()


def test_a_node_that_comes_back_is_where_it_was(start):
    away = dg.node2vec([edge for edge in EDGES if 5 not in edge], start=start)
    assert 5 not in away.nodes
    assert cosines(start, dg.node2vec(EDGES, start=away), [5]) > 0.9


def test_absent_nodes_do_not_pile_up():
    embedding = None
    for first in range(0, 100, 10):
        embedding = dg.node2vec(nx.path_graph(range(first, first + 10)), 4, start=embedding)
        embedding = dg.node2vec([], 4, start=embedding)
    assert embedding._learnt.nodes.to_pylist() == list(range(90, 100))


def test_isolated_nodes_keep_their_vector_or_get_a_small_one(start):
    graph = nx.Graph(EDGES)
    graph.remove_edges_from(list(graph.edges(5)))
    graph.add_node(900)
    for options in ({}, {"q": 2}):
        later = dg.node2vec(graph, start=start, **options)
        assert np.array_equal(later[5], start[5])
        assert 0 < np.linalg.norm(later[900]) < 0.2


def by_hand(embedding):
    return dg.Embedding(embedding.nodes[::-1], embedding.vectors[::-1].tolist())


@pytest.mark.parametrize(
    ("edges", "prepare", "options"),
    [
        (planted(1), copy.copy, {}),
        (EDGES, copy.copy, {"q": 2}),
        (EDGES, by_hand, {}),
        (EDGES, lambda start: dg.node2vec([], start=start), {}),
    ],
    ids=["all edges changed", "other settings", "built by hand", "after an empty graph"],
)
def test_otherwise_it_is_a_fresh_run_turned_to_fit(start, edges, prepare, options):
    fresh, later = (dg.node2vec(edges, seed=1, start=earlier, **options) for earlier in (None, prepare(start)))
    assert np.allclose(pdist(later.vectors), pdist(fresh.vectors), atol=1e-4)
    assert cosines(start, later, start.nodes).mean() > 0.6 > 0.2 > cosines(start, fresh, start.nodes).mean()
    assert n_walks(edges, start=later, **options) == 0


def test_replaced_vectors_are_the_ones_followed(start):
    later = dg.node2vec(EDGES, start=dataclasses.replace(start, vectors=-start.vectors))
    assert cosines(start, later, start.nodes).max() < -0.9


@pytest.mark.parametrize("graph", [[], [("a", "b")], [(1000, 1001)], nx.empty_graph([2000])])
def test_a_start_with_no_node_in_common_changes_nothing(start, graph):
    for earlier in (dg.node2vec(graph), by_hand(dg.node2vec(graph)) if graph else dg.Embedding([], np.zeros((0, 64)))):
        assert np.array_equal(dg.node2vec(EDGES, start=earlier).vectors, start.vectors)
    assert dg.node2vec(graph, start=start).nodes == dg.node2vec(graph).nodes


def test_integer_ids_are_known_as_text(start):
    as_text = dg.node2vec([(str(u), str(v)) for u, v in EDGES], start=start)
    assert all(np.array_equal(as_text[str(node)], start[node]) for node in start.nodes)
    assert np.array_equal(dg.node2vec(EDGES, start=as_text).vectors, start.vectors)


@pytest.mark.parametrize("dim", [1, 20])
def test_vectors_stay_moderate_around_a_hub(dim):
    embedding = None
    for first in range(0, 400, 10):
        embedding = dg.node2vec([(-1, leaf) for leaf in range(first, first + 300)], dim, start=embedding)
    assert np.linalg.norm(embedding.vectors, axis=1).max() < 50


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ("vectors.parquet", "must be an Embedding"),
        (dg.Embedding([1], np.ones((1, 3))), "pass dim=3"),
        (dg.Embedding([1, 2], np.ones((1, 2))), "2 nodes and vectors of shape"),
        (dg.Embedding([1], [["a", "b"]]), "matrix of numbers"),
        (dg.Embedding([1, 2], [[0, 1], [np.nan, 1]]), "for 2 is not finite"),
        (dg.Embedding([1, 1], np.ones((2, 2))), "node 1 more than once"),
        (dg.Embedding([1, "a"], np.ones((2, 2))), "ids"),
    ],
)
def test_refusals(start, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.node2vec([(1, 2)], 2, start=start)


@pytest.fixture(params=["", "n"], ids=["integers", "text"])
def run(request, command, write, tmp_path):
    """Its edges have several weights, and one of its windows has no edge."""
    changes = [(1, 2, 0, "+"), (2, 3, 0, "+"), (2, 3, 0, "+"), (1, 2, 1, "-"), (2, 3, 1, "-"), (1, 3, 2, "+")]
    text = "".join(f"{request.param}{u},{request.param}{v},{t},{op}\n" for u, v, t, op in changes)
    status, _, notes = command(
        "dyngraph", "run", write("events.csv", f"u,v,t,op\n{text}"), "--window", 1, "--out", tmp_path / "run"
    )
    assert status == 0, notes
    return tmp_path / "run"


@pytest.mark.parametrize("weight", [None, "weight"])
def test_embed_follows_the_windows_of_a_run(command, run, tmp_path, weight):
    for name in ("vectors.parquet", "vectors.parquet", "vectors.tsv.gz"):  # its own output may be replaced
        options = ["--dim", 3, "--out", tmp_path / name, *(["--weight", weight] if weight else [])]
        status, _, notes = command("dyngraph", "embed", run, *options)
        assert (status, "Wrote 5 vectors" in notes) == (0, True), notes
    table, embedding = parquet.read_table(tmp_path / "vectors.parquet"), None
    assert table.column_names == ["window", "node", "x0", "x1", "x2"]
    for snapshot in dg.read_run(run).snapshots():
        embedding = dg.node2vec(snapshot, 3, weight=weight, start=embedding)
        written = table.filter(pc.field("window") == snapshot.number).drop_columns("window")
        assert written.to_pylist() == embedding.to_arrow().to_pylist()


def test_embed_reads_the_state_of_a_service(command, tmp_path):
    with dg.LiveRun(tmp_path / "state", dg.Tiles(window=1)) as live:
        live.post("1,2,0\n2,3,1\n3,4,2\n4,5,9")
    assert command("dyngraph", "embed", tmp_path / "state", "--out", tmp_path / "vectors.arrow")[0] == 0
    assert pa.ipc.open_file(tmp_path / "vectors.arrow").read_all()["node"].to_pylist()[:5] == [1, 2, 1, 2, 3]


def test_embed_refuses_what_does_not_suit_a_run(command, run, tmp_path):
    for source, name, options, cause in [
        (run, "vectors.emb", [], "no place for a run's windows"),
        (run, "vectors.tsv", ["--no-bipartite"], "this is a run"),
        (run, "vectors.tsv", ["--weight", 3], "no column '3'"),
        (tmp_path, "vectors.tsv", [], "is not the output of 'dyngraph run'"),
    ]:
        status, _, notes = command("dyngraph", "embed", source, "--out", tmp_path / name, *options)
        assert (status, cause in notes, (tmp_path / name).exists()) == (1, True, False), notes
