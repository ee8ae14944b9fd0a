import copy
import math

import numpy as np
import pyarrow as pa
import pytest
from helpers import cores, described, random_stream
from naive import NaiveTiles, broken_invariants, naive_weights

import dyngraph as dg
from dyngraph.communities.tracker_archive import archive_of

pytestmark = pytest.mark.kernels

RULES = {
    "ttl": {"ttl": 40},
    "for ever": {},
    "ttl and least": {"ttl": 60, "min_weight": 1.7},
    "decay": {"half_life": 3},
    "decay and ttl": {"half_life": 25, "ttl": 40},
    "decay and least": {"half_life": 20, "min_weight": 0.9},
    "all": {"half_life": 30, "min_weight": 0.9, "ttl": 45},
}


def weighted_stream(seed, spread=1, **options):
    events, rng = random_stream(seed, removals=0.05, **options), np.random.default_rng(seed)
    weights = np.exp(rng.normal(0, spread, len(events))) * (rng.random(len(events)) > 0.05)
    return [(*event, weight) for event, weight in zip(events, weights.tolist(), strict=True)]


def weights_in(snapshot):
    return {(u, v): weight for u, v, weight in described(snapshot)[4]}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rule", RULES)
def test_every_event_leaves_the_oracles_weights(rule, seed):
    """Seed 1 has weights from 1e-30 to 1e30, and seed 2 goes from whole to fractional times."""
    events, settings = weighted_stream(seed, 25 if seed == 1 else 1, n_nodes=7), RULES[rule]
    events = [(u, v, t + 0.25 if seed == 2 and i > 99 else t, *rest) for i, (u, v, t, *rest) in enumerate(events)]
    tracker = (dg.Tiles, dg.Leiden, dg.Overlap)[seed % 3](weighted=True, window=1000, **settings)
    for i, (u, v, t, op, weight) in enumerate(events):
        tracker.add_edge(u, v, t, weight) if op == 1 else tracker.remove_edge(u, v, t)
        expected, found = naive_weights(events[: i + 1], t, **settings), weights_in(tracker.snapshot())
        assert found == (pytest.approx(expected, rel=1e-12, abs=0) if "half_life" in settings else expected)
        assert tracker.relation(u, v).weight == found.get((min(u, v), max(u, v)), 0)
        assert sorted(tracker.edges_at([u])["weight"].to_pylist()) == sorted(w for e, w in found.items() if u in e)
        tracker = copy.deepcopy(tracker) if i % 37 == 0 else tracker
    counts = tracker.counts
    assert (counts.events, counts.births - counts.deaths) == (len(events), len(found))
    assert counts.self_loops == sum(u == v for u, v, *_ in events)


@pytest.mark.parametrize("method", [dg.Tiles, dg.Leiden, dg.Overlap])
@pytest.mark.parametrize("rule", RULES)
def test_windows_depend_on_the_events_alone(rule, method, tmp_path):
    events, rng = weighted_stream(0, 3, n_nodes=30, n_events=900, reach=4), np.random.default_rng(0)
    settings = RULES[rule] | {"weighted": True, "window": 9} | ({"merge_overlap": 0.6} if method is dg.Tiles else {})
    expected, tracker, found = method(**settings).update(events), method(**settings), []
    for start in range(0, len(events), 9):
        found += (
            tracker.feed(iter(events[start : start + 9])) if start % 2 else tracker.update(events[start : start + 9])
        )
        if rng.random() < 0.3:
            tracker.save(tmp_path / "saved")
            tracker = dg.load(tmp_path / "saved")
        tracker.communities() if rng.random() < 0.5 else None
    assert list(map(described, found)) == list(map(described, expected))
    for snapshot in found[::5]:
        before = [event for event in events if event[2] < snapshot.end]
        weights = naive_weights(before, snapshot.end - 1, **RULES[rule])
        factor = 2 ** (-1 / settings.get("half_life", math.inf))  # weights are as of the window's very end
        assert weights_in(snapshot) == pytest.approx({pair: factor * weight for pair, weight in weights.items()})
        if method is dg.Tiles:
            assert not broken_invariants(snapshot.to_networkx(), [c.core for c in snapshot.communities])


def test_tiles_sees_the_edges_that_are_heavy_enough():
    events, tracker, plain = weighted_stream(0, n_nodes=9), dg.Tiles(ttl=60, min_weight=1.5), NaiveTiles()
    for i, (u, v, t, op, weight) in enumerate(events):
        for count in (i, i + 1):  # what expires by then, and then the event
            heavy = naive_weights(events[:count], t, 60, min_weight=1.5).keys()
            for pair in [pair for pair in plain.graph.edges if tuple(sorted(pair)) not in heavy]:
                plain.death(*pair)
            for pair in (pair for pair in heavy if not plain.graph.has_edge(*pair)):
                plain.birth(*pair)
        tracker.update([(u, v, t, op, weight)])
        assert cores(tracker) == plain.cores


def test_a_pair_that_meets_regularly_keeps_a_steady_weight():
    tracker = dg.Leiden(ttl=10, weighted=True)
    tracker.update([(1, 2, t) for t in range(0, 1001, 5)])
    assert tracker.relation(1, 2).weight == 2


@pytest.mark.parametrize("unit", [1e-40, 0.01, 1, 1e60])
@pytest.mark.parametrize("method", [dg.Leiden, dg.Overlap])
def test_communities_follow_the_weights_in_any_unit_and_as_they_age(method, unit):
    def ring(t, weights):
        return [(u, (u + 1) % 4, t, 1, unit * weight) for u, weight in enumerate(weights)]

    first, second = ({frozenset(pair) for pair in pairs} for pairs in ([(0, 1), (2, 3)], [(1, 2), (3, 0)]))
    for settings in ({"ttl": 100, "weighted": True}, {"half_life": 1}):
        tracker = method(**settings)
        tracker.update(ring(0, [9e15, 1, 9e15, 1]))
        assert {community.core for community in tracker.observe().communities} == first
        tracker.update(ring(99, [1, 9, 1, 9]))
        tracker.advance(100)
        assert {community.core for community in tracker.observe().communities} == second


def test_a_starting_graph_ages_from_the_first_time():
    graph = pa.table({"u": [1, 2], "v": [2, 3], "weight": [4.0, 0.5]})
    for settings, later in (({"ttl": 10}, {}), ({"half_life": 10}, {(1, 2): 2})):
        tracker = copy.deepcopy(dg.Tiles(graph=graph, min_weight=1, **settings))
        tracker.add_edge(2, 3, 1000, 0.5)
        assert weights_in(tracker.snapshot()) == {(1, 2): 4, (2, 3): 1}
        tracker.advance(1010)
        assert weights_in(tracker.snapshot()) == later


def test_a_removed_node_loses_even_the_weights_that_did_not_count():
    tracker = dg.Tiles(min_weight=2)
    tracker.add_edge(1, 2), tracker.remove_node(1), tracker.add_edge(1, 2)
    assert tracker.n_edges == 0


def test_light_pairs_are_forgotten_and_their_ids_recycled():
    tracker, t = dg.Tiles(half_life=10, min_weight=2), np.arange(200_000)
    tracker.update({"u": 2 * t, "v": 2 * t + 1, "t": t})
    assert tracker._ids.n_slots < 150_000
    assert len(archive_of(tracker).arrays["edges.u"]) == 521  # 52 half-lives bring 1 to a 2**53rd of 2


@pytest.mark.parametrize(
    ("weight", "message"),
    [(-1, "negative"), (None, "missing"), (math.nan, "missing"), (math.inf, "finite"), ("x", "number")],
)
def test_a_bad_weight_is_an_error_and_changes_nothing(weight, message):
    tracker = dg.Tiles(weighted=True)
    tracker.add_edge(1, 2, 0, 3), tracker.add_edge(1, 2, 0, 3)
    for give in (
        lambda: tracker.add_edge(1, 2, 1, weight),
        lambda: tracker.update([(1, 2, 1, 1, 5), (1, 2, 1, 1, weight)]),
        lambda: list(tracker.feed(iter([(1, 2, 1, 1, weight)]))),
        lambda: tracker.update({"u": [1], "v": [2], "t": [1], "weight": [weight]}),
    ):
        with pytest.raises(dg.InputError, match=f"weight.*({message}|finite)"):
            give()
    assert (tracker.relation(1, 2).weight, tracker.time) == (6, 0)


def test_an_unweighted_tracker_refuses_a_weight_that_is_meant_for_it():
    with pytest.raises(dg.InputError, match="weighted=True"):
        dg.Tiles().add_edge(1, 2, weight=2.5)
