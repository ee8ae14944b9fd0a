"""The engine against the plain rules, on seeded random streams."""

import numpy as np
import pytest
from helpers import cores, described, random_stream
from naive import NaiveTiles, broken_invariants

import dyngraph as dg

pytestmark = pytest.mark.kernels

SHAPES = {
    "dense": ({"n_nodes": 12}, 40, 15),
    "sparse": ({"n_nodes": 30, "n_events": 500, "removals": 0.1}, 90, 25),
    "no ttl": ({"n_nodes": 18, "removals": 0.6, "n_events": 500}, None, 20),
    "chains": ({"n_nodes": 40, "reach": 3, "n_events": 600, "removals": 0.15}, 150, 30),
    "many cores": ({"n_nodes": 500, "reach": 2, "n_events": 2500, "removals": 0.05}, 1400, 300),
    "hubs": ({"n_nodes": 400, "reach": 1, "hubs": 2, "n_events": 1500, "removals": 0.1}, 700, 200),
}


def case(shape, seed, textual=False):
    options, ttl, window = SHAPES[shape]
    events = random_stream(seed, **options)
    if textual:
        events = [(f"é{u}" if u % 2 else f"n{u}", f"é{v}" if v % 2 else f"n{v}", t, op) for u, v, t, op in events]
    return events, {"ttl": ttl, "window": window}


def expected_windows(events, **settings):
    plain = NaiveTiles(**settings)
    return [window for event in events for window in plain.event(*event)], plain


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shape", ["dense", "sparse", "no ttl", "chains"])
def test_every_event_leaves_the_oracles_cores_and_the_invariants(shape, seed):
    events, settings = case(shape, seed)
    fast, plain = dg.Tiles(**settings), NaiveTiles(**settings)
    for step, (u, v, t, op) in enumerate(events):
        closed = (fast.add_edge if op == 1 else fast.remove_edge)(u, v, t)
        assert [described(snapshot) for snapshot in closed] == plain.event(u, v, t, op)
        now = fast.communities()
        assert {(c.core, c.periphery) for c in now} == {(core, plain.periphery(core)) for core in plain.cores}
        assert len({c.id for c in now}) == len(now) == len(plain.cores)
        roles = {c.id: "core" if u in c.core else "periphery" for c in now if u in c.core | c.periphery}
        assert fast.memberships(u) == roles
        if step % 10 == 0:
            assert not broken_invariants(plain.graph, [c.core for c in now])
            assert fast.snapshot().communities == now


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("merge_overlap", [1.0, 0.6, 0.3])
@pytest.mark.parametrize("shape", SHAPES)
def test_windows_depend_on_neither_batches_nor_queries(shape, merge_overlap, seed):
    events, settings = case(shape, seed, textual=seed % 2)
    settings["merge_overlap"] = merge_overlap
    expected, plain = expected_windows(events, **settings)
    last, rng = plain.close(), np.random.default_rng(seed)
    for n_cuts in (0, 7, 60):
        fast, snapshots = dg.Tiles(**settings), []
        for rows in np.split(np.arange(len(events)), np.sort(rng.integers(len(events), size=n_cuts))):
            batch = [events[row] for row in rows]
            snapshots += fast.update(batch) if rng.random() < 0.7 else [s for s in fast.run(batch) if not s.partial]
            [fast.communities, fast.snapshot, lambda: None][rng.integers(3)]()
        (partial,) = fast.run([])
        # Read only now, so that anything a later event did to an earlier snapshot shows.
        assert [described(snapshot) for snapshot in snapshots] == expected
        assert described(partial)[2:] == last
        assert not broken_invariants(partial.to_networkx(), [c.core for c in partial.communities])


@pytest.mark.parametrize("seed", range(5))
def test_cores_do_not_depend_on_the_window(seed):
    events, _ = case("sparse", seed)
    trackers = [dg.Tiles(ttl=90, window=window) for window in (None, 1, 17)]
    for tracker in trackers:
        tracker.update(events)
    assert cores(trackers[0]) == cores(trackers[1]) == cores(trackers[2])


@pytest.mark.parametrize("seed", range(5))
def test_fractional_times_match_the_oracle_also_after_whole_ones(seed):
    events, _ = case("dense", seed)
    events = [(u, v, t if i < 100 else t + 0.25, op) for i, (u, v, t, op) in enumerate(events)]
    fast = dg.Tiles(ttl=40, window=15)
    snapshots = fast.update(events[:100]) + fast.update(events[100:])
    assert [described(snapshot) for snapshot in snapshots] == expected_windows(events, ttl=40, window=15)[0]


@pytest.mark.parametrize("textual", [False, True])
def test_recycled_node_ids_leave_no_trace(textual):
    """Ids drift, so that slots are reused many times while old snapshots and published cores still refer to them."""
    name = str if textual else int
    events = [
        (name(u + i // 4 * 7), name(v + i // 4 * 7), i, op)
        for i, (u, v, _, op) in enumerate(random_stream(0, 4, 9000, 0))
    ]
    events += [(name(10**6 + i), name(-i), 9000, -1) for i in range(9000)] + [(name(1), name(2), 9100, 1)]
    fast = dg.Tiles(ttl=30, window=20)
    snapshots = [s for start in range(0, len(events), 500) for s in fast.update(events[start : start + 500])]
    expected = expected_windows(events, ttl=30, window=20)[0]
    assert any(communities for _, _, communities, _, _ in expected)
    assert [described(snapshot) for snapshot in snapshots] == expected
    assert fast._ids.n_slots < 6000


@pytest.mark.parametrize("seed", range(4))
def test_queries_and_churn_follow_from_the_snapshots(seed):
    tracker, before = dg.Tiles(ttl=60, window=20), set()
    for snapshot in tracker.run(random_stream(seed, 24, 400, 0.1, reach=4)):
        now = {(community.id, node) for community in snapshot.communities for node in community.core}
        assert snapshot.churn == len(now ^ before) / max(len(now) + len(before), 1)
        before, graph, present = now, tracker.snapshot().to_networkx(), tracker.communities()
        assert tracker.core_sizes() == {community.id: len(community.core) for community in present}
        assert list(tracker.core_sizes(2)) == [c.id for c in sorted(present, key=lambda c: -len(c.core))[:2]]
        assert tracker.communities([999, *(community.id for community in present[::2])]) == present[::2]
        graph.add_node(12345, core=[], periphery=[])
        nodes = [*list(graph)[::3], 12345]
        rows = {tuple(row.values()) for row in tracker.edges_at(nodes).to_pylist()}
        assert rows == {(u, v, graph[u][v]["weight"]) for u in nodes for v in graph[u]}
        for u, v in zip(nodes, graph, strict=False):
            (core_u, near_u), (core_v, near_v) = (map(set, graph.nodes[node].values()) for node in (u, v))
            shared = core_u & core_v, core_u & near_v | near_u & core_v, near_u & near_v
            sets = graph[u], graph[v], set(graph[u]) & set(graph[v]), core_u, core_v, *shared
            assert tracker.relation(u, v) == (graph[u].get(v, {}).get("weight", 0), *map(len, sets))
