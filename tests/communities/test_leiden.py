import copy
import itertools

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from helpers import cores, described, large_stream, random_stream

import dyngraph as dg

pytestmark = pytest.mark.kernels


def assert_is_connected_partition(snapshot):
    graph = snapshot.to_networkx()
    assert sorted(node for community in snapshot.communities for node in community.core) == snapshot.nodes
    for community in snapshot.communities:
        assert nx.is_connected(graph.subgraph(community.core))
        assert community.periphery == nx.node_boundary(graph, community.core)


@pytest.mark.parametrize("seed", range(8))
def test_windows_depend_on_the_events_alone(seed):
    is_large = seed < 2
    events = large_stream(seed) if is_large else random_stream(seed, 60, 900, reach=5, hubs=seed % 3)
    times = {"ttl": 12_000, "window": 40} if is_large else {"ttl": 150, "window": 12}
    settings = times | {"weighted": seed % 2, "resolution": (1, 0.5, 3)[seed % 3]}
    expected, tracker, found = list(dg.Leiden(**settings).run(events)), dg.Leiden(**settings), []
    rng, step = np.random.default_rng(seed), len(events) // (12 if is_large else 150)
    for start in range(0, len(events), step):
        found += tracker.feed(iter(events[start : start + step]))
        action = rng.integers(4)
        if action == 0:
            tracker = copy.deepcopy(tracker)
        elif action:
            assert_is_connected_partition(tracker.snapshot() if action < 3 else next(tracker.run([])))
    found += tracker.run([])
    assert [snapshot.changes for snapshot in found] == [snapshot.changes for snapshot in expected]
    for ours, theirs in list(zip(found, expected, strict=True))[:: -250 if is_large else -1]:
        assert described(ours) == described(theirs)
        assert_is_connected_partition(ours)


def test_a_preview_is_what_the_close_gives():
    tracker = dg.Leiden(window=10**6)
    for start in range(0, 600, 100):
        tracker.update(random_stream(0, 80, 600, reach=6)[start : start + 100])
        tracker.communities()
        [preview] = tracker.run([])
        assert described(preview)[2:] == described(tracker.observe())[2:]


def partitions(nodes):
    if not nodes:
        yield []
    for rest in partitions(nodes[1:]) if nodes else ():
        for at in range(len(rest) + 1):
            yield [*rest[:at], [nodes[0], *itertools.chain(*rest[at : at + 1])], *rest[at + 1 :]]


@pytest.mark.parametrize("seed", range(6))
def test_tiny_graphs_reach_the_optimum(seed):
    tracker = dg.Leiden(weighted=seed % 2, resolution=1 + seed // 2 / 4)
    tracker.update(random_stream(seed, 7, 16, removals=0, reach=3))
    graph, options = (
        tracker.snapshot().to_networkx(),
        {"resolution": 1 + seed // 2 / 4, "weight": (seed % 2 and "weight") or None},
    )
    best = max(nx.community.modularity(graph, partition, **options) for partition in partitions(list(graph)))
    assert nx.community.modularity(graph, cores(tracker), **options) == pytest.approx(best)


def test_modularity_does_not_decay_over_a_thousand_windows():
    snapshots = list(dg.Leiden(ttl=6000, window=50).run(large_stream(0)))
    assert len(snapshots) == 1200
    for snapshot in snapshots[99::275]:
        graph = snapshot.to_networkx()
        fresh = nx.community.modularity(
            graph, nx.community.louvain_communities(graph, weight=None, seed=0), weight=None
        )
        assert dg.modularity(snapshot) > 0.99 * fresh


@pytest.mark.parametrize("seed", range(3))
def test_planted_changes_appear_in_the_lifecycle(seed):
    stream = dg.planted_stream(12, 25, 15, degree=16, mixing=0.05, change_rate=0.2, seed=seed)
    planted, found = [], []
    for snapshot, truth, changes in zip(
        dg.Leiden(ttl=1, window=1).run(stream), stream.truth, stream.changes, strict=True
    ):
        assert dg.best_match_f1(snapshot, truth) > 0.93
        for log, listed in ((planted, changes), (found, snapshot.changes)):
            log += [(snapshot.start, kind) for kind, *_ in listed if kind in ("merge", "split")]
    assert {kind for _, kind in planted} == {"merge", "split"}
    assert [(step, kind) for step, kind in planted if not {(step, kind), (step + 1, kind)} & set(found)] == []
    assert len(set(found) & set(planted)) >= 0.8 * len(set(planted))


def test_a_community_that_drifts_apart_in_a_large_graph_is_split_and_two_that_meet_merge():
    """Only the edges of these few nodes change, so this is the work of a small region."""
    others = dg.planted_stream(600, 50, 1, degree=20, mixing=0.02).to_arrow()
    left, right = range(-60, 0), range(-120, -60)
    across, tracker = list(itertools.product(left, right)), dg.Leiden(graph=others, resolution=4)
    tracker.update([*itertools.combinations(left, 2), *itertools.combinations(right, 2), *across])
    assert frozenset(range(-120, 0)) in {community.core for community in tracker.observe().communities}
    for op, kind in ((-1, "split"), (1, "merge")):
        kinds = []
        for start in range(5, len(across), 300):
            tracker.update([(u, v, None, op) for u, v in across[start : start + 300]])
            kinds += [change.kind for change in tracker.observe().changes]
        assert kinds.count(kind) == 1
        assert (frozenset(left) in cores(tracker)) == (kind == "split")


def test_a_split_and_a_merge_that_gain_less_than_the_tolerance_are_found_when_the_whole_graph_changes():
    others = dg.planted_stream(100, 30, 3, degree=16, mixing=0.02, change_rate=0).to_arrow().to_pydict()
    left, right = range(-30, 0), range(-60, -30)
    inside = [*itertools.combinations(left, 2), *itertools.combinations(right, 2)]
    across, tracker = list(itertools.product(left, right)), dg.Leiden(ttl=1)
    for step, stride in enumerate((1, 451, 7)):
        tracker.update([(u, v, t) for u, v, t in zip(others["u"], others["v"], others["t"], strict=True) if t == step])
        tracker.update([(u, v, step) for u, v in inside + across[::stride]])
        found = {community.core for community in tracker.observe().communities}
        assert (frozenset(left) if step == 1 else frozenset(range(-60, 0))) in found


def test_modularity_does_not_decay_in_a_sparse_graph_that_keeps_changing():
    rng = np.random.default_rng(0)
    u, v = (4000 * rng.random((2, 30_000)) ** 2).astype(int)
    snapshots = list(dg.Leiden(ttl=4000, window=600).run(pa.table({"u": u, "v": v, "t": np.arange(len(u))})))[-12:]
    fresh = [dg.Leiden(graph=snapshot.edges()).observe() for snapshot in snapshots]
    assert sum(map(dg.modularity, snapshots)) > 0.99 * sum(map(dg.modularity, fresh))


@pytest.mark.parametrize(("resolution", "n_communities"), [(5e-324, 1), (1e308, 6)])
def test_extreme_resolutions(resolution, n_communities):
    tracker = dg.Leiden(graph=nx.path_graph(5), resolution=resolution)
    tracker.observe()
    tracker.update([(4, 5)])
    assert len(tracker.observe().communities) == n_communities


def test_a_starting_graph_keeps_its_weights():
    ring = pa.table({"u": [0, 1, 2, 3], "v": [1, 2, 3, 0], "weight": [9, 1, 9, 1]})
    for weights, pairs in (([9, 1, 9, 1], [{0, 1}, {2, 3}]), ([1, 9, 1, 9], [{1, 2}, {3, 0}])):
        tracker = dg.Leiden(graph=ring.set_column(2, "weight", [weights]), weighted=True)
        assert (cores(tracker), sorted(tracker.snapshot().edges()["weight"].to_pylist())) == (
            set(map(frozenset, pairs)),
            [1, 1, 9, 9],
        )
    assert dg.Leiden(graph=nx.Graph([(0, 1, {"weight": 0.5})]), weighted=True).relation(0, 1).weight == 0.5


@pytest.mark.parametrize(
    "setting", [{"resolution": 0}, {"resolution": float("nan")}, {"seed": -1}, {"seed": 0.5}], ids=str
)
def test_bad_settings(setting):
    with pytest.raises(dg.InputError, match=next(iter(setting))):
        dg.Leiden(**setting)
