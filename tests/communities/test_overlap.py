import copy
import itertools
import math

import networkx as nx
import numpy as np
import pytest
from helpers import cores, described, large_stream, random_stream
from naive import NaiveTiles, naive_cover

import dyngraph as dg
from dyngraph.communities.saving import restored
from dyngraph.communities.tracker_archive import archive_of
from dyngraph.io import Archive

pytestmark = pytest.mark.kernels


def churning_stream(seed):
    """Overlapping groups whose edges turn over slowly, so that most updates are local."""
    stream = dg.planted_stream(16, 14, 4, degree=10, mixing=0.1, change_rate=0.3, overlap=0.3, seed=seed).to_arrow()
    return [(u, v, t, 1) for t, (u, v) in enumerate(zip(stream["u"].to_pylist(), stream["v"].to_pylist(), strict=True))]


def plain_cover(tracker):
    """From the graph and the homes alone."""
    archive, graph = archive_of(tracker), tracker.snapshot().to_networkx()
    homes = dict(zip(archive.arrays["nodes"].to_pylist(), archive.arrays["overlap.home"].tolist(), strict=True))
    closed = archive.header["overlap"]["volume_level"]
    level = closed + int(4 * math.log2(max(2 * graph.number_of_edges(), 1)) - closed)
    return naive_cover(graph, homes, tracker.settings["significance"], level)


@pytest.mark.parametrize("seed", range(6))
def test_the_cores_are_the_plain_cover_of_the_homes(seed):
    settings = {"resolution": (None, 2, 12)[seed % 3], "significance": (0.005, 0.1)[seed % 2]}
    tracker, events, n_overlapping = dg.Overlap(ttl=1000, window=25, **settings), churning_stream(seed), 0
    for start in range(0, len(events), 7):
        tracker.update(events[start : start + 7])
        found = [community.core for community in tracker.communities()]
        if start % 175 == 0:
            assert sorted(map(sorted, found)) == sorted(map(sorted, plain_cover(tracker)))
            n_overlapping += sum(map(len, found)) - len(frozenset().union(*found))
    assert n_overlapping > 10


@pytest.mark.parametrize("seed", range(9))
def test_windows_depend_on_the_events_alone(seed):
    events = [large_stream, churning_stream, lambda seed: random_stream(seed, 60, 900, reach=5, hubs=2)][
        min(seed, 1 + seed % 2)
    ](seed)
    times = {"ttl": len(events) // 5, "window": 40 if seed == 0 else 12}
    settings = times | {
        "weighted": seed % 3 == 1,
        "significance": (0.005, 0.3)[seed > 4],
        "remember": (None, 300)[seed % 4 > 1],
    }
    expected, tracker, found = list(dg.Overlap(**settings).run(events)), dg.Overlap(**settings), []
    rng, step = np.random.default_rng(seed), len(events) // (12 if seed == 0 else 150)
    for start in range(0, len(events), step):
        found += tracker.feed(iter(events[start : start + step]))
        action = rng.integers(4)
        if action == 0:
            tracker = restored(Archive.from_bytes(archive_of(tracker).to_bytes(), "it"), "it")
        elif action:
            tracker.snapshot() if action < 3 else list(tracker.run([]))
    found += tracker.run([])
    assert [snapshot.changes for snapshot in found] == [snapshot.changes for snapshot in expected]
    for ours, theirs in list(zip(found, expected, strict=True))[:: -250 if seed == 0 else -3]:
        assert (described(ours), ours.to_arrow()) == (described(theirs), theirs.to_arrow())


@pytest.mark.parametrize("seed", range(3))
def test_ids_follow_the_shared_lifecycle_also_for_overlapping_pairs(seed):
    plain, events = NaiveTiles(), random_stream(seed, 400, 4000, 0, reach=2, hubs=6)
    plain.periphery = lambda core: None
    for snapshot in dg.Overlap(ttl=900, window=60, resolution=30, significance=0.3).run(events):
        plain.cores = {community.core for community in snapshot.communities}
        communities, changes, _ = plain.close()
        assert ({c.id: (c.core, None) for c in snapshot.communities}, snapshot.changes) == (communities, changes)


@pytest.mark.parametrize(
    ("overlap", "memberships", "mixing", "least"), [(0.3, 2, 0.2, 0.9), (0.5, 3, 0.2, 0.7), (0.3, 2, 0.4, 0.88)]
)
def test_planted_overlap_is_found_with_default_options(overlap, memberships, mixing, least):
    n_groups = round(50 * (1 + overlap * (memberships - 1)))
    stream = dg.planted_stream(n_groups, 40, 3, degree=24, mixing=mixing, overlap=overlap, memberships=memberships)
    for snapshot, truth in zip(dg.Overlap(ttl=1, window=1).run(stream), stream.truth, strict=True):
        counts = np.bincount(np.concatenate([list(group) for group in truth.values()]))
        assert set(counts) - {0} == {1, memberships}
        assert np.mean(counts[counts > 0] > 1) == pytest.approx(overlap, abs=0.04)
        assert dg.overlapping_nmi(snapshot, truth) > least


def test_the_scale_follows_the_graph_both_ways():
    fine, coarse = (dg.planted_stream(n, 1200 // n, 1, degree=20, mixing=0.3) for n in (60, 3))
    tracker = dg.Overlap(window=1)
    steps = dg.graph_events([stream.to_arrow() for stream in (fine, coarse, fine)])
    for snapshot, stream in zip(tracker.run(steps), (fine, coarse, fine), strict=True):
        assert dg.best_match_f1(snapshot, stream.truth[0]) > 0.95


def test_a_node_with_a_tie_to_every_group_is_in_none():
    teams = [range(first, first + 10) for first in range(0, 120, 10)]
    edges = [pair for team in teams for pair in itertools.combinations(team, 2)] + [(-1, team[0]) for team in teams]
    assert cores(dg.Overlap(graph=edges)) == set(map(frozenset, teams))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("method", [dg.Overlap, dg.Tiles])
def test_strength_is_the_share_of_a_nodes_weight_in_the_core(method, weighted):
    tracker = method(weighted=weighted)
    tracker.update([(*event, 1 + event[2] % 7 / 4) for event in churning_stream(0)[:900]])
    snapshot, found = tracker.snapshot(), {}
    graph, weight = snapshot.to_networkx(), "weight" if weighted else None
    members = {community.id: community.core for community in snapshot.communities}
    for row in snapshot.to_arrow(strength=True).to_pylist():
        node, core = row["node"], members[row["community"]]
        ties = sum(
            graph[node][other]["weight"] if weighted else 1 for other in nx.neighbors(graph, node) if other in core
        )
        assert row["strength"] == pytest.approx(ties / graph.degree(node, weight))
        found.setdefault(node, {})[row["community"]] = row["strength"]
    assert all(tracker.strengths(node) == pytest.approx(shares) for node, shares in found.items())
    assert ("strength" in snapshot.to_arrow().column_names) == (method is dg.Overlap)


def test_cores_that_do_not_follow_from_the_graph_are_refused():
    tracker = dg.Overlap(graph=dg.planted_stream(n_steps=1).to_arrow())
    tracker.observe()
    archive = archive_of(copy.deepcopy(tracker))
    archive.arrays["cores.members"] = np.roll(archive.arrays["cores.members"], 1)
    with pytest.raises(dg.InputError, match="do not follow from its graph"):
        restored(Archive.from_bytes(archive.to_bytes(), "it"), "it")


@pytest.mark.parametrize("setting", [{"resolution": 0}, {"significance": 0.6}, {"significance": None}], ids=str)
def test_bad_settings(setting):
    with pytest.raises(dg.InputError, match=next(iter(setting))):
        dg.Overlap(**setting)
