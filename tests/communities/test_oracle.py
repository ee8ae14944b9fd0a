"""The engine against the plain rules, on seeded random streams."""

import itertools

import networkx as nx
import numpy as np
import pytest
from helpers import cores, described, random_stream
from naive import NaiveTiles, broken_invariants

import dyngraph as dg

pytestmark = [pytest.mark.kernels, pytest.mark.both_builds]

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
def test_gaps_in_which_all_edges_expire_match_the_oracle(seed):
    events = [(u, v, t + i // 70 * 45, op) for i, (u, v, t, op) in enumerate(case("dense", seed)[0])]
    snapshots = dg.Tiles(ttl=40, window=150).update(events)
    assert [described(snapshot) for snapshot in snapshots] == expected_windows(events, ttl=40, window=150)[0]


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


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_bystanders", [250, 400])
@pytest.mark.parametrize("shape", ["sparse", "chains", "hubs", "large cores"])
def test_cores_beyond_the_first_slots_follow_the_same_rules(shape, n_bystanders, seed):
    """Far-off triangles fill the first slots, so the stream's cores begin in further ones, and large ones move."""
    events = case(shape, seed)[0] if shape in SHAPES else random_stream(seed, 150, 1500, 0.2, reach=6)
    corners = [[-3 * i - 1, -3 * i - 2, -3 * i - 3] for i in range(n_bystanders)]
    fast = dg.Tiles(window=50, graph=[pair for corner in corners for pair in itertools.combinations(corner, 2)])
    bystanders = {c.id: c.core for c in fast.observe().communities}
    plain = NaiveTiles(window=50)
    plain.last_id = n_bystanders
    expected = [window for event in events for window in plain.event(*event)]
    for snapshot, (*_, communities, changes, _) in zip(fast.update(events), expected, strict=True):
        assert {c.id: c.core for c in snapshot.communities} == bystanders | {i: c[0] for i, c in communities.items()}
        assert snapshot.changes == changes


@pytest.mark.parametrize("ttl", [None, 9000])
def test_large_near_equal_cores_are_matched_as_the_oracle_does(ttl):
    rng, plain = np.random.default_rng(0), NaiveTiles()
    u, v = (rng.random((2, 30_000)) ** 3 * 3000).astype(int)
    tracker, snapshots = dg.Tiles(ttl=ttl, window=2000), []
    for snapshot in tracker.run({"u": u, "v": v, "t": np.arange(len(u))}):
        snapshots += [snapshot, tracker.snapshot()]
    plain.periphery = lambda core: None
    for snapshot in snapshots[::2]:
        plain.cores = {c.core for c in snapshot.communities}
        communities, changes, _ = plain.close()
        assert {c.id: (c.core, None) for c in snapshot.communities} == communities
        assert snapshot.changes == changes
    assert max(map(len, plain.cores)) > (127 if ttl else 1016)
    assert not broken_invariants(snapshots[-1].to_networkx(), sorted(plain.cores, key=len)[-2:]) - {
        "a triangle is in no core"
    }


@pytest.mark.parametrize("seed", range(3))
def test_ties_among_many_equally_large_cores_go_by_their_node_lists(seed):
    """Forty cores share all nodes but one, and each trades that for a new one. So all bids tie."""
    names, ends = (1 + np.random.default_rng(seed).permutation(400)).tolist(), range(2, 82, 2)
    names[0] = 0

    def family(shift, t):
        own = [(u, v) for a in ends for u, v in ((0, a), (0, a + shift), (a, a + shift), (1, a))]
        return [(names[u], names[v], t, 1) for u, v in [*own, (0, 1)]]

    events = family(1, 0) + [(u, v, 1, -1) for u, v, *_ in family(1, 0)] + family(101, 1) + [(0, 0, 2, 1)]
    expected = expected_windows(events, window=1)[0]
    assert len(expected[1][2]) == 40
    assert [described(snapshot) for snapshot in dg.Tiles(window=1).update(events)] == expected


@pytest.mark.parametrize("n_hubs", [3, 900])
def test_hubs_keep_their_neighbours_through_births_and_deaths(n_hubs):
    """Few hubs have lists too long to scan; many have more rows than the cache holds."""
    rng, tracker, graph = np.random.default_rng(n_hubs), dg.Tiles(), nx.Graph()
    n_nodes, n_events = (4000, 6000) if n_hubs == 3 else (9000, 40_000)
    for lap in range(8):
        u, v = rng.integers(n_hubs, size=n_events) + lap // 4 * n_hubs, rng.integers(2 * n_hubs, n_nodes, size=n_events)
        ops = np.where(rng.random(n_events) < 0.3, -1, 1)
        tracker.update({"u": u, "v": v, "op": ops})
        for a, b, op in zip(u.tolist(), v.tolist(), ops, strict=True):
            (graph.add_edges_from if op > 0 else graph.remove_edges_from)([(a, b)])
        hubs = [hub for hub in range(0, 2 * n_hubs, n_hubs // 20 + 1) if hub in graph]
        edges = tracker.edges_at(hubs).to_pydict()
        assert sorted(zip(edges["u"], edges["v"], strict=True)) == sorted((a, b) for a in hubs for b in graph[a])
        for a, b in itertools.combinations(hubs, 2):
            assert tracker.relation(a, b).common_neighbours == len(graph[a].keys() & graph[b].keys())
