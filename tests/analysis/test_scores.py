import itertools
import math

import networkx as nx
import numpy as np
import pytest

import dyngraph as dg


def f1(a, b):
    return 2 * len(a & b) / (len(a) + len(b))


def plain_onmi(xs, ys, n):
    def h(count):
        return -count / n * math.log(count / n) if count else 0

    def entropy(x):
        return h(len(x)) + h(n - len(x))

    def given(x, y):
        agreeing, differing = h(len(x & y)) + h(n - len(x | y)), h(len(x - y)) + h(len(y - x))
        return agreeing + differing - entropy(y) if agreeing >= differing else entropy(x)

    gained = sum(entropy(x) - min(given(x, y) for y in b) for a, b in ((xs, ys), (ys, xs)) for x in a)
    return gained / 2 / max(sum(map(entropy, xs)), sum(map(entropy, ys)))


@pytest.mark.parametrize("seed", range(20))
def test_scores_follow_their_definitions(seed):
    rng = np.random.default_rng(seed)
    found, truth = ([set(rng.integers(40, size=rng.integers(1, 50)).tolist()) for _ in range(n)] for n in (6, 4))
    labelled = set().union(*truth)
    seen = list({frozenset(group & labelled) for group in found} - {frozenset()})
    sides = [np.mean([max(f1(x, y) for y in b) for x in a]) for a, b in ((seen, truth), (truth, seen))]
    assert dg.best_match_f1(found, truth) == pytest.approx(np.mean(sides))
    matches = [max(truth, key=lambda y: (len(x & y), -len(y))) for x in seen]
    n_matched = len(set(map(frozenset, matches)))
    assert dg.nf1(found, truth) == pytest.approx(
        np.mean(list(map(f1, seen, matches, strict=True))) * n_matched**2 / 4 / len(seen)
    )
    assert dg.overlapping_nmi(found, truth) == pytest.approx(plain_onmi(seen, truth, len(labelled)))


def test_lists_dicts_and_snapshots_agree():
    graph = nx.karate_club_graph()
    clubs = dict(graph.nodes(data="club"))
    snapshot = dg.Leiden(graph=graph).observe()
    lists = [sorted(community.core) for community in snapshot.communities]
    forms = lists, dict(enumerate(lists)), {node: at for at, nodes in enumerate(lists) for node in nodes}
    for found in forms:
        assert dg.score(found, clubs | {99: "absent"}, graph) == pytest.approx(dg.score(snapshot, clubs))
    assert dg.modularity(snapshot) == pytest.approx(0.41979, abs=1e-5)  # the known optimum
    assert dg.modularity(lists, graph, resolution=2, weight="weight") == pytest.approx(
        nx.community.modularity(graph, lists, resolution=2)
    )
    assert dg.score(clubs, clubs) == pytest.approx({"f1": 1, "nf1": 1, "onmi": 1})
    assert (dg.coverage([[0, 1], [1, 99]], graph), dg.score([], clubs)["f1"]) == (2 / 34, 0)
    assert math.isnan(dg.nf1(snapshot, [[98, 99]]))


def test_groups_from_a_file_match_integer_ids(write):
    [snapshot] = dg.Tiles().run([(1, 2), (2, 3), (1, 3), (7, 8), (8, 9), (7, 9)])
    truth = dg.read_groups(write("g.csv", "node,group\n1,a\n2,a\n3,a\n07,b\n8.0,b\n9,b\nann,b\n"))
    assert dg.score(snapshot, truth) == pytest.approx({"f1": 1, "nf1": 1, "onmi": 1, "modularity": 0.5, "coverage": 1})
    assert (dg.nf1(snapshot, truth), dg.modularity(truth, snapshot), dg.coverage(truth, snapshot)) == (1, 0.5, 1)
    assert dg.best_match_f1([{"1", "2"}, {"3"}], {1: "a", 2: "a", 3: "b"}) == 1


@pytest.mark.parametrize(
    "text",
    [
        "1\ta\tF\n2\ta\tM\n3\ta\tF\n4\tb\tF\n5\tb\tM\n6\tNA\tM\n",
        "My classes\n\nClass;Node\r\na;1\r\na;2\r\na;3\r\nb;4\r\nb;5\r\n;6\r\n",
        "# planted\n1 2 3 \n\n4 5 \n",
        "1,2,3\n4,5,\n",
    ],
)
def test_files_of_groups(text, write):
    assert list(dg.read_groups(write("groups.txt", text)).values()) == [set("123"), set("45")]


def test_a_file_of_groups_in_doubt(write):
    path = write("groups.txt", "1 2\n3 4\n")
    with pytest.raises(dg.InputError, match="layout='pairs'"):
        dg.read_groups(path)
    assert [dg.read_groups(path, layout) for layout in ("pairs", "lists")] == [
        {"2": {"1"}, "4": {"3"}},
        {"1": {"1", "2"}, "2": {"3", "4"}},
    ]


def test_two_spellings_of_a_group(write):
    with pytest.raises(dg.InputError, match="line 3: the groups 'red' and 'Red' may be one"):
        dg.read_groups(write("groups.csv", "node,group\nann,red\nbo,Red\n"))


def test_the_generator_keeps_its_word():
    stream = dg.planted_stream(n_steps=40, change_rate=0.3, mixing=0.2)
    events, before = stream.to_arrow(), {}
    assert events == dg.planted_stream(n_steps=40, change_rate=0.3, mixing=0.2).to_arrow()
    assert len({change.kind for change in itertools.chain(*stream.changes)}) == 6
    for batch, truth, changes in zip(stream, stream.truth, stream.changes, strict=True):
        group = {node: name for name, members in truth.items() for node in members}
        ends = list(zip(batch.u.to_pylist(), batch.v.to_pylist(), strict=True))
        assert set(itertools.chain(*ends)) == set(group)
        assert 0.12 < np.mean([group[u] != group[v] for u, v in ends]) < 0.24
        differing = {name for name in {*truth, *before} if truth.get(name) != before.get(name)}
        assert differing == {name for change in changes for name in change[1:] if name}
        before = truth


def test_the_demo_and_the_score_command(command, tmp_path, write):
    assert command("dyngraph", "demo", "--out", tmp_path)[0] == 0
    stream = dg.planted_stream(degree=16, mixing=0.03)
    expected = list(map(dg.score, dg.Leiden(ttl=1, window=1).run(stream), stream.truth, strict=True))
    status, table, _ = command("dyngraph", "score", tmp_path / "leiden", "--truth", tmp_path / "truth-*.tsv")
    header, *rows = (line.split("\t") for line in table.splitlines())
    assert (status, header[3:]) == (0, list(expected[0]))
    assert np.array(rows, float)[:, 3:] == pytest.approx(np.array([list(scores.values()) for scores in expected]))
    for truth, problem in (
        (tmp_path / "truth-1*.tsv", "11 files of groups"),
        (write("g.csv", "node,group\nx,1\n"), "like 'x'"),
    ):
        status, _, notes = command("dyngraph", "score", tmp_path / "leiden", "--truth", truth)
        assert (status, problem in notes) == (1, True)
    status, _, notes = command("dyngraph", "run", tmp_path / "events.tsv", "--resolution", 2, "--out", tmp_path / "x")
    assert (status, "--resolution is not an option of --method tiles" in notes) == (1, True)


def test_nf1_breaks_ties_by_the_order_of_groups_and_not_by_ids():
    for a, b, c, d in itertools.permutations(range(4)):
        assert dg.nf1([{a, b}, {c}], [{a, c}, {b, d}]) == pytest.approx((1 / 2 + 2 / 3) / 2 / 4)
