"""Every question against the tracker's own snapshots, for every way in which a run is stored."""

import itertools
import json
import math
import pickle
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from time import sleep
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from helpers import FORMATS, HOSTILE, random_stream

import dyngraph as dg
from dyngraph.io import writers
from dyngraph.live.sinks import segment
from dyngraph.runs import node_index, whole_tables

CASES = {
    "tiles": ({"ttl": 45, "window": 10, "remember": 100}, str),
    "overlap": ({"ttl": 90, "window": 20, "half_life": 30, "significance": 0.3}, int),
}


def events_for(method):
    kind = CASES[method][1]
    events = [(kind(u), kind(v), t + 20, op) for u, v, t, op in random_stream(3, 40, 900, 0.05, reach=3)]
    return [(f"n{u}", f"n{v}", *rest) for u, v, *rest in events] if kind is str else events


@pytest.fixture(params=itertools.product(CASES, ["memory", "parquet", "indexed", "tsv", "service"]), ids="-".join)
def stored(request, tmp_path, command, monkeypatch):
    """A run, and the snapshots that it must hold."""
    method, way = request.param
    events, settings, new = events_for(method), CASES[method][0], getattr(dg, method.capitalize())
    text = "u,v,t,op\n" + "\n".join(",".join(map(str, event)) for event in events)
    for module, name, value in ((writers, "_ROWS_PER_WRITE", 400), (segment, "MAX_WINDOWS", 7)):
        monkeypatch.setattr(module, name, value)
    if way == "indexed":
        monkeypatch.setattr(whole_tables, "LEAST_INDEXED_ROWS", 0)
        for name, value in (("_ROWS_PER_MERGE", 200), ("_ROWS_PER_SORT", 500), ("_ROWS_PER_GROUP", 30)):
            monkeypatch.setattr(node_index, name, value)
    if way == "memory":
        return dg.track(new(**settings), events), list(new(**settings).run(events))
    if way == "service":
        with dg.LiveRun(tmp_path / "run", new(**settings)) as live:
            live.post(text)
        return dg.read_run(tmp_path / "run"), new(**settings).update(events)
    (tmp_path / "events.csv").write_text(text)
    flags = [word for name, value in settings.items() for word in (f"--{name.replace('_', '-')}", value)]
    flags += ["--method", method, "--format", "tsv" if way == "tsv" else "parquet", "--out", tmp_path / "run"]
    assert command("dyngraph", "run", tmp_path / "events.csv", *flags)[0] == 0
    return dg.read_run(tmp_path / "run"), list(new(**settings).run(events))


def cores_of(snapshot):
    return {community.id: community.core for community in snapshot.communities}


def test_every_question_follows_from_the_snapshots(stored):
    run, snapshots = stored
    check_windows(run, snapshots)
    check_nodes(run, snapshots)
    check_communities(run, snapshots)
    for a, b in ((0, 1), (3, 9), (-1, 4), (5, 5)):
        before, after = (cores_of(snapshots[at]) for at in (a, b))
        homes = [
            lambda node, cores=cores: [i for i in cores if node in cores[i]] or [None] for cores in (before, after)
        ]
        nodes = set().union(*before.values(), *after.values())
        expected = Counter(pair for node in nodes for pair in itertools.product(*(find(node) for find in homes)))
        rows = run.flows(snapshots[a].start, str(snapshots[b].start)).to_pylist()
        assert {(row["from"], row["to"]): row["n_nodes"] for row in rows} == expected
    rows = [tuple(row.values()) for snapshot in snapshots[2:9] for row in snapshot.edges().to_pylist()]
    pairs = itertools.groupby(sorted(rows), lambda row: row[:2])
    expected = [(*pair, own[-1][2], len(own)) for pair, own in ((pair, list(own)) for pair, own in pairs)]
    assert [
        tuple(row.values()) for row in run.between(snapshots[2].end - 1, snapshots[9].start).to_pylist()
    ] == expected


def check_windows(run, snapshots):
    assert list(run.snapshots()) == snapshots != snapshots[1:] + snapshots[:1]
    for number in range(0, len(snapshots), 6):
        ours, theirs = run.at(snapshots[number].start), snapshots[number]
        assert (ours, ours.number, ours.communities) == (theirs, number, theirs.communities)
        assert (ours.to_arrow(), ours.communities_table()) == (theirs.to_arrow(), theirs.communities_table())
        assert run.window(number) == pickle.loads(pickle.dumps(ours))
        assert run.table("communities", [number]).drop_columns("window") == theirs.communities_table()
    assert run.window(-1) == snapshots[-1]


def check_nodes(run, snapshots):
    rows = [
        row | {"window": at, "start": s.start, "end": s.end}
        for at, s in enumerate(snapshots)
        for row in s.to_arrow().to_pylist()
    ]
    for node in sorted({row["node"] for row in rows})[::9]:
        assert [row | {"node": node} for row in run.trajectory(str(node)).to_pylist()] == [
            row for row in rows if row["node"] == node
        ]
    with pytest.raises(dg.InputError, match="no window of this run has the node"):
        run.trajectory("nobody")


def check_communities(run, snapshots):
    cores, lifetimes = list(map(cores_of, snapshots)), run.lifetimes().to_pylist()
    changes = [(at, *change) for at, snapshot in enumerate(snapshots) for change in snapshot.changes]
    assert [row["community"] for row in lifetimes] == sorted(set().union(*cores))
    for row in lifetimes:
        i = row["community"]
        lives = [at for at in range(len(cores)) if i in cores[at]]
        own = {(at, kind): other for at, kind, community, other in changes if community == i}
        origin, cause = (next((kind for when, kind in own if when == at), None) for at in (lives[0], lives[-1] + 1))
        pairs = [(cores[at - 1][i], cores[at][i]) for at in lives if at - 1 in lives]
        assert row == {
            "community": i,
            "birth": snapshots[lives[0]].start,
            "end": cause and snapshots[lives[-1] + 1].start,
            "origin": origin,
            "parent": own[lives[0], origin],
            "cause": cause,
            "merged_into": own.get((lives[-1] + 1, "merge")),
            "n_windows": len(lives),
            "n_resurgences": sum(kind == "resurgence" for _, kind in own),
            "peak_size": max(len(cores[at][i]) for at in lives),
            "stability": pytest.approx(np.mean([len(a & b) / len(a | b) for a, b in pairs])) if pairs else None,
        }
    for i in (row["community"] for row in lifetimes[:5]):
        life = run.community(i).to_pylist()
        assert [row["window"] for row in life] == [
            at for at in range(len(cores)) if any(i in c for c in cores[max(at - 1, 0) : at + 1])
        ]
        for row in life:
            now, before = (
                cores[row["window"]].get(i, set()),
                cores[row["window"] - 1].get(i, set()) if row["window"] else set(),
            )
            assert [row[name] for name in ("members", "joined", "left")] == list(
                map(sorted, (now, now - before, before - now))
            )
            links = [(b, a) if kind != "merge" else (a, b) for at, kind, a, b in changes if at == row["window"] and b]
            assert (row["parents"], row["children"]) == (
                [a for a, b in links if b == i],
                [b for a, b in links if a == i],
            )


def test_questions_at_one_time_share_one_index(tmp_path, command, write, monkeypatch):
    command("dyngraph", "run", write("e.csv", "u,v\n1,2\n2,3\n3,1"), "--out", tmp_path / "run")
    run, calls, real = dg.read_run(tmp_path / "run"), [], node_index._write
    run.table("memberships")
    monkeypatch.setattr(whole_tables, "LEAST_INDEXED_ROWS", 0)
    monkeypatch.setattr(node_index, "_write", lambda *given: (calls.append(1), sleep(0.1), real(*given)))
    with ThreadPoolExecutor(3) as pool:
        assert [len(path) for path in pool.map(run.trajectory, (1, 2, 3))] == [1, 1, 1]
    assert calls == [1]


def test_the_index_is_kept_and_never_outlives_its_run(tmp_path, command, write, monkeypatch):
    monkeypatch.setattr(whole_tables, "LEAST_INDEXED_ROWS", 0)
    for n_corners, expected in ((3, "periphery"), (4, "core")):
        pairs = [*itertools.combinations(range(n_corners), 2), (0, 3)]
        command(
            "dyngraph",
            "run",
            write("e.csv", "u,v\n" + "\n".join(f"{u},{v}" for u, v in pairs)),
            "--out",
            tmp_path / "run",
        )
        assert dg.read_run(tmp_path / "run").trajectory(3)["role"].to_pylist() == [expected]
    monkeypatch.setattr(node_index, "_write", None)
    assert len(dg.read_run(tmp_path / "run").trajectory(3)) == 1


NOON = 1_710_086_400  # on 10 March 2024 in New York, the day on which its clocks went forward


@pytest.mark.parametrize("kind", ["seconds", "milliseconds", "dates"])
def test_a_time_may_be_spelled_in_any_way(kind):
    times = [NOON + 3600 * hour for hour in (-1, 0, 1, 30)]
    times = {"seconds": times, "milliseconds": [1000 * t for t in times]}.get(kind) or [
        datetime.fromtimestamp(t, UTC) for t in times
    ]
    tracker = dg.Tiles(window="1h", timezone="America/New_York", time_unit="ms" if kind == "milliseconds" else None)
    run = dg.track(tracker, [(0, at + 1, t) for at, t in enumerate(times)])
    spellings = [
        "2024-03-10 12:00",
        "2024-03-10T16:59:59Z",
        "10 March 2024 12:30",
        datetime(2024, 3, 10, 12),
        times[1],
        np.datetime64("2024-03-10T12:10"),
    ]
    assert {run.at(time).number for time in spellings} == {1}
    assert run.at(date(2024, 3, 11)).number == 2  # in the pause
    assert run.at(times[-1]).partial
    for time, problem in (
        ("2024-03-09", "outside this run; its windows go from 2024-03-10 11:00"),
        ("03/10/2024", "not a time"),
        ("soon", "not a time"),
    ):
        with pytest.raises(dg.InputError, match=problem):
            run.at(time)


def test_plain_numbers_take_a_duration_but_no_date():
    run = dg.track(dg.Tiles(window="1h"), [(1, 2, 40_000), (2, 3, 43_200)])
    assert run.at("12h").number == run.at("43200").number == run.at(43200.0).number == 1
    with pytest.raises(dg.InputError, match="plain numbers"):
        run.at("2024-03-10")
    with pytest.raises(dg.InputError, match="no times"):
        dg.track(dg.Tiles(), [(1, 2)]).at(0)


def test_a_state_of_format_1_answers(tmp_path):
    with dg.LiveRun(shutil.copytree(FORMATS / "weighted-state-1", tmp_path / "state")) as live:
        live.post("c,d,21\nc,d,22")
    run = dg.read_run(tmp_path / "state")
    assert [row["density"] is None for row in run.table("communities").to_pylist()] == [True, False, False]
    assert (run.at(3).n_edges, run.trajectory("a")["window"][0].as_py(), len(run.lifetimes())) == (2, 0, 2)


@pytest.mark.parametrize("settings", [{}, {"weighted": True}])
def test_a_communitys_measures_are_networkxs(settings):
    tracker = dg.Tiles(**settings)
    tracker.update([(*event, 0.1 + event[2] % 7) for event in random_stream(0, 60, 260, 0, reach=3)])
    snapshot, weight = tracker.snapshot(), "weight" if settings else None
    graph, rows = snapshot.to_networkx(), snapshot.communities_table().to_pylist()
    assert len(rows) > 3
    for row, community in zip(rows, snapshot.communities, strict=True):
        inside = graph.subgraph(community.core)
        expected = nx.density(inside), nx.conductance(graph, community.core, weight=weight), inside.size("weight")
        assert (row["density"], row["conductance"], row["internal_weight"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("1\tred\n2\tred\n3\tblue\n9\t\n", "attribute1"),
        ("Team;ID\nred;1\nred;2.0\nblue;3\nblue;3\n", "Team"),
        ("Staff list\n\nnr,team\n1,red\n2,red\n3,blue\n4,NA", "team"),
    ],
)
def test_attributes_reach_the_tables_and_the_exports(content, name, write, command, tmp_path):
    events, nodes = write("e.csv", "u,v,t\n1,2,0\n2,3,0\n3,1,0\n3,4,1\n4,1,1"), write("nodes.txt", content)
    assert (
        command("dyngraph", "run", events, "--window", 1, "--nodes", nodes, "--graphml", "--out", tmp_path / "run")[0]
        == 0
    )
    nodes.unlink()
    run = dg.read_run(tmp_path / "run")
    for table in (run.table("communities"), run.lifetimes(), run.at(1).communities_table()):
        assert {(row[f"top_{name}"], row[f"top_{name}_share"]) for row in table.to_pylist()} == {("red", 2 / 3)}
    run.write_gexf(tmp_path / "run.gexf")
    for graph in (nx.read_graphml(tmp_path / "run" / "last.graphml"), nx.read_gexf(tmp_path / "run.gexf")):
        assert dict(graph.nodes(data=name)) == {"1": "red", "2": "red", "3": "blue", "4": None}


def test_a_passing_crowd_does_not_describe_a_community():
    sizes, nodes = (3, 8, 3), {"node": list(range(8)), "team": ["red"] * 3 + ["blue"] * 5}
    events = [(u, v, t) for t, size in enumerate(sizes) for u, v in itertools.combinations(range(size), 2)]
    [life] = dg.track(dg.Tiles(ttl=1, window=1), events, nodes=nodes).lifetimes().to_pylist()
    assert (life["peak_size"], life["top_team"], life["top_team_share"]) == (8, "red", 1)


def test_attributes_that_cannot_be_meant_are_refused(write):
    with pytest.raises(dg.InputError, match=r"line 4: the node '1' has other attributes at .*line 2"):
        dg.read_nodes(write("nodes.csv", "node,team\n1,red\n2,red\n1,blue"))
    with pytest.raises(dg.InputError, match="no column beside the ids"):
        dg.read_nodes(write("nodes.csv", "node\n1\n2"))
    with pytest.raises(dg.InputError, match="none of the graph's"):
        dg.track(dg.Leiden(), [(1, 2)], nodes={"name": ["ann"], "number": [1]})


def test_gexf_has_every_window(tmp_path):
    events = [
        (*(HOSTILE[0] if end == "n-30" else end for end in event[:2]), *event[2:]) for event in events_for("tiles")
    ]
    run = dg.track(dg.Tiles(ttl=45, window=10), events)
    run.write_gexf(tmp_path / "run.gexf")
    graph = nx.read_gexf(tmp_path / "run.gexf")
    assert HOSTILE[0] in graph
    weights = [  # networkx keeps only an edge's last one
        (edge.get("source"), edge.get("target"), *map(value.get, ("value", "start", "end")))
        for edge in ElementTree.parse(tmp_path / "run.gexf").findall(".//{*}edge")
        for value in edge.findall(".//{*}attvalue")
    ]
    for snapshot in run.snapshots():
        now = snapshot.start
        edges = {(u, v, float(weight)) for u, v, weight, a, b in weights if float(a) <= now < float(b)}
        assert edges == {tuple(row.values()) for row in snapshot.edges().to_pylist()}
        linked = {
            frozenset(pair) for *pair, spells in graph.edges(data="spells") if any(a <= now < b for a, b in spells)
        }
        assert linked == {frozenset(edge[:2]) for edge in edges}
        alive = [node for node, spells in graph.nodes(data="spells") if any(a <= now < b for a, b in spells)]
        homes = {
            (int(i), n)
            for n in alive
            for ids, a, b in graph.nodes[n]["communities"]
            if a <= now < b
            for i in ids.split(",")
            if i
        }
        assert (sorted(alive), homes) == (snapshot.nodes, {(c.id, n) for c in snapshot.communities for n in c.core})
    dg.track(dg.Tiles(window="1h"), [(1, 2, NOON), (2, 3, NOON + 5000)]).write_gexf(tmp_path / "hours.gexf")
    assert dg.read_events(tmp_path / "hours.gexf").to_arrow()["t"][1].as_py() == datetime(2024, 3, 10, 17, tzinfo=UTC)


def test_cdlib_takes_the_communities_and_their_matching():
    run = dg.track(dg.Tiles(ttl=45, window=10), events_for("tiles"))
    clustering = run.to_cdlib()
    for snapshot in run.snapshots():
        found = clustering.get_clustering_at(snapshot.number).communities
        assert sorted(found) == sorted(sorted(community.core) for community in snapshot.communities)
    matches = clustering.get_explicit_community_match()
    assert len(matches) > 50
    for *names, jaccard in matches:
        a, b = (set(clustering.get_community(name)) for name in names)
        assert math.isclose(jaccard, len(a & b) / len(a | b))


QUESTIONS = [
    ("at", {"time": "25"}, lambda run: run.at(25).to_arrow()),
    ("trajectory", {"node": "n5"}, lambda run: run.trajectory("n5")),
    ("community", {"id": 2}, lambda run: run.community(2)),
    ("lifetimes", {}, dg.Run.lifetimes),
    ("flows", {"before": "45", "after": "95"}, lambda run: run.flows(45, 95)),
    ("between", {"start": "45", "end": "95"}, lambda run: run.between(45, 95)),
]


@pytest.mark.filterwarnings("ignore:Using `httpx`")
def test_the_command_and_the_service_answer_as_the_library_does(tmp_path, command):
    from fastapi.testclient import TestClient
    from pyarrow import parquet

    from dyngraph.live.service.server import new_app

    with dg.LiveRun(tmp_path / "state", dg.Tiles(ttl=90, window=10)) as live, TestClient(new_app(live)) as client:
        assert client.get("/history/lifetimes").status_code == 404
        live.post(pa.table(dict(zip(("u", "v", "t", "op"), zip(*events_for("tiles"), strict=True), strict=True))))
        for name, asked, answer in QUESTIONS:
            reply, expected = client.get(f"/history/{name}", params=asked).json(), answer(dg.read_run(live.folder))
            assert reply == expected.to_pylist() != []
            words = "dyngraph", "history", name, live.folder, *asked.values()
            assert len(command(*words)[1].splitlines()) == len(expected) + 1
            assert command(*words, "--out", tmp_path / f"{name}.parquet")[0] == 0
            assert parquet.read_table(tmp_path / f"{name}.parquet").to_pylist() == reply
        assert set(client.get("/history/at?time=25&show=nodes").json()[0]) >= {"pagerank", "core_number", "component"}
        assert client.get("/history/trajectory?node=nobody").status_code == 404
        assert "outside this run" in client.get("/history/at?time=99999").json()["detail"]
        assert "/history/flows" in json.dumps(client.get("/openapi.json").json())
