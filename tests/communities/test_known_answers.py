"""Fixed answers: on the public streams, and on the inputs that the TILES authors' program gets wrong."""

import itertools
import random

import networkx as nx
import pytest
from helpers import cores
from naive import broken_invariants

import dyngraph as dg

pytestmark = [pytest.mark.kernels, pytest.mark.both_builds]

WEEK = 604800


@pytest.mark.parametrize(
    ("name", "ttl", "n_rows", "expected"),
    [
        ("gen_simple.tsv", None, 3000, (2467, 217, 1328, 1895)),
        ("sample_net_etiles.tsv", None, 45820, (19615, 733, 7038, 41192)),
        ("CollegeMsg.txt.gz", None, 59835, (13838, 24, 16973, 18198)),
        ("CollegeMsg.txt.gz", WEEK, 40000, (2978, 18, 955, 2205)),
        ("out.munmun_digg_reply", WEEK, 87627, (45309, 448, 5815, 137302)),
        ("primaryschool.csv.gz", 3600, 100000, (1367, 1, 117, 0)),
        ("HighSchool2013_proximity_net.csv.gz", 14400, 120000, (242, 20, 96, 96)),
        ("sx-mathoverflow.txt.gz", 2 * WEEK, 60000, (2127, 14, 876, 1628)),
    ],
)
@pytest.mark.parametrize("window", [None, "1d"])
def test_public_streams(shared, name, ttl, n_rows, expected, window):
    *_, last = dg.Tiles(ttl=ttl, window=window).run(dg.read_events(shared / "streams" / name).to_arrow()[:n_rows])
    found = last.communities
    assert (last.n_edges, len(found), sum(len(c.core) for c in found), sum(len(c.periphery) for c in found)) == expected
    if ttl and window:
        assert not broken_invariants(last.to_networkx(), [c.core for c in found])


def test_gen_simple_ends_with_299_edges(shared):
    (last,) = dg.Tiles(ttl="90d").run(dg.read_events(shared / "streams" / "gen_simple.tsv"))
    assert last.n_edges == 299


def test_a_clique_survives_losing_an_edge():
    tiles = dg.Tiles(graph=nx.complete_graph(10))
    tiles.remove_edge(0, 1)
    assert cores(tiles) == {frozenset(range(10))}


def test_a_node_that_loses_its_triangle_becomes_periphery():
    tiles = dg.Tiles(graph=nx.complete_graph(10))
    tiles.update([(10, 0), (10, 1)])
    assert cores(tiles) == {frozenset(range(11))}
    tiles.remove_edge(10, 0)
    (community,) = tiles.communities()
    assert (community.core, community.periphery) == (set(range(10)), {10})


def test_a_strip_of_triangles_holds_together():
    tiles = dg.Tiles()
    tiles.update([(node, node - back) for node in range(100) for back in (1, 2) if node >= back])
    tiles.remove_edge(50, 51)
    assert cores(tiles) == {frozenset(range(100))}


def test_every_due_edge_expires():
    (last,) = dg.Tiles(ttl=1).run([(1, 2, 0), (3, 4, 1), (5, 6, 100)])
    assert list(last.to_networkx().edges) == [(5, 6)]


def test_durations_under_a_day_are_exact():
    snapshots = list(dg.Tiles(ttl="90s", window="1min").run([(1, 2, 0), (3, 4, 89), (5, 6, 179)]))
    assert [(s.start, s.end, s.nodes) for s in snapshots] == [(0, 60, [1, 2]), (60, 120, [3, 4]), (120, 179, [5, 6])]


def test_007_and_7_are_two_nodes(write):
    (last,) = dg.Tiles().run(dg.read_events(write("events.tsv", "007\t7\t1\n7\t8\t2\n")))
    assert last.nodes == ["007", "7", "8"]


def test_a_large_clique_in_random_order_is_one_community():
    edges = list(itertools.combinations(range(200), 2))
    random.Random(0).shuffle(edges)
    (last,) = dg.Tiles().run(edges)
    assert [c.core for c in last.communities] == [set(range(200))]


def test_a_hub_in_thousands_of_cores():
    tiles = dg.Tiles()
    tiles.update([edge for a in range(1, 8000, 2) for edge in ((0, a), (0, a + 1), (a, a + 1))])
    assert len(tiles.observe().communities) == 4000
    tiles.update([(1, 3, None, 1), (5, 6, None, -1)])
    assert tiles.observe().changes == [("growth", 1, None), ("growth", 2, None), ("death", 3, None)]
    assert len(tiles.memberships(0)) == 3999
