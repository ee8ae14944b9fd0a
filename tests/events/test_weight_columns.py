"""Weights reach a tracker alike from every kind of source."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import dyngraph as dg

ROWS = [("a", "b", 1, 2.5), ("b", "c", 2, 0.25), ("b", "a", 3, 1000.0), ("c", "d", 12, 4.0)]
EXPECTED = {("a", "b"): 1002.5, ("b", "c"): 0.25, ("c", "d"): 4}
TABLE = pa.table(dict(zip(("u", "v", "t", "weight"), zip(*ROWS, strict=True), strict=True)))


def lines(pattern, header=""):
    return header + "".join(pattern.format(*row) + "\n" for row in ROWS)


def weights(snapshot):
    return {(row["u"], row["v"]): row["weight"] for row in snapshot.edges().to_pylist()}


def tracked(events):
    return weights(list(dg.Tiles(weighted=True).run(events))[-1])


FILES = {
    "own": (lines("{},{},{},{}", "u,v,t,weight\n"), {}),
    "gephi": (lines("{0},{1},{3},{2}", "Source,Target,Weight,Timestamp\n"), {}),
    "decimal commas": (lines("{};{};{};{}", "from;to;time;WEIGHT\n").replace(".", ","), {}),
    "named": (lines("{},{},{},{}", "payer,payee,time,Amount\n"), {"weight": "amount"}),
    "numbered": (lines("{0} {1} {3} {2}"), {"columns": "u,v,_,t", "weight": "3"}),
    "by role": (lines("{0} {1} {3} {2}"), {"columns": "u,v,weight,t"}),
    "konect": (lines("{0} {1} {3} {2}", "% sym posweighted\n"), {}),
    "json": ("".join(json.dumps(row) + "\n" for row in TABLE.to_pylist()), {}),
    "json, named": (lines('{{"src": "{}", "dst": "{}", "ts": {}, "amount": {}}}'), {"weight": "amount"}),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_gives_its_weights_through_every_interface(kind, write, command, tmp_path):
    content, options = FILES[kind]
    path = write("events.jsonl" if "json" in kind else "events.txt", content)
    assert tracked(dg.read_events(path, **options)) == tracked(dg.read_events(path, **options).to_arrow()) == EXPECTED
    flags = [word for name, value in options.items() for word in (f"--{name}", value)] or ["--weighted"]
    for format in ("parquet", "tsv"):
        assert command("dyngraph", "run", path, "--out", tmp_path / format, "--format", format, *flags)[0] == 0
        assert weights(next(dg.read_run(tmp_path / format).snapshots())) == EXPECTED
    for way in ("follow", "backfill", "post")[: 2 if kind in ("konect", "numbered") else 3]:
        with dg.LiveRun(tmp_path / way, dg.Tiles(weighted=True, window=100), **options) as live:
            if way == "backfill":
                live.backfill(path, options.get("columns"))
            else:
                live.post(content) if way == "post" else live.follow(dg.open_source(str(path)))
        assert weights(dg.load(tmp_path / way).snapshot()) == EXPECTED, way


def test_tables_and_tuples_give_their_weights(tmp_path):
    parquet.write_table(TABLE, tmp_path / "events.parquet")
    renamed = pd.DataFrame(ROWS, columns=["Source", "Target", "Time", "Weight"])
    tuples = [(u, v, t, "+", weight) for u, v, t, weight in ROWS]
    for events in (
        TABLE,
        TABLE.to_pydict(),
        renamed,
        tuples,
        iter(tuples),
        dg.read_events(tmp_path / "events.parquet"),
    ):
        assert tracked(events) == EXPECTED
    with dg.LiveRun(tmp_path / "state", dg.Tiles(weighted=True)) as live:
        live.post(TABLE)
        assert weights(live.ask(dg.Tiles.snapshot)) == EXPECTED


@pytest.mark.parametrize(("cell", "problem"), [("-3", "must not be negative"), ("", "missing"), ("n/a", "finite")])
def test_a_bad_weight_stops_only_a_weighted_run(cell, problem, write, command, tmp_path):
    path = write("events.csv", FILES["own"][0].replace("0.25", cell))
    events = dg.read_events(path)
    assert weights(next(dg.Tiles().run(events))) == {("a", "b"): 2, ("b", "c"): 1, ("c", "d"): 1}
    assert command("dyngraph", "run", path, "--out", tmp_path / "plain")[0] == 0
    with pytest.raises(dg.InputError, match=f"line 3: the weight.*{problem}"):
        tracked(events)
    status, _, notes = command("dyngraph", "run", path, "--out", tmp_path / "out", "--min-weight", 1)
    assert status == 1
    assert "line 3" in notes
    with dg.LiveRun(tmp_path / "state", dg.Tiles(weighted=True)) as live:
        [letter] = live.post(path.read_text()).set_aside
    assert problem in letter["reason"]


def test_a_removal_needs_no_weight_and_an_event_from_a_source_with_none_weighs_one(write, tmp_path):
    assert tracked(dg.read_events(write("e.csv", "u,v,t,op,weight\na,b,1,+,5\na,b,2,-,\nb,a,3,+,2"))) == {("a", "b"): 2}
    with dg.LiveRun(tmp_path / "state", dg.Tiles(weighted=True)) as live:
        live.post('{"u": "a", "v": "b", "t": 1}')
        live.post("a,b,2\na,b,3,+,0.5")
        live.post('{"u": "a", "v": "b", "t": 4, "weight": 10}')
        assert live.ask(lambda tracker: tracker.relation("a", "b").weight) == 12.5


def test_a_late_event_weighs_from_its_own_time(tmp_path):
    for name, settings, expected in (("ttl", {"ttl": 10}, [12, 4]), ("decay", {"half_life": 5}, [8, 4])):
        with dg.LiveRun(tmp_path / name, dg.Tiles(weighted=True, **settings)) as live:
            live.post("u,v,t,weight\n1,2,10,4\n3,4,10,1\n1,2,5,8")
        found = []
        for t in (10, 15):
            with dg.LiveRun(tmp_path / name) as live:
                live.post(f"5,5,{t},1")
                found.append(live.ask(lambda tracker: tracker.relation(1, 2).weight))
        assert found == expected


def test_intervals_and_steps_keep_their_weights(write, tmp_path):
    events = dg.read_events(write("spells.csv", "u,v,start,end,weight\n1,2,0,5,2\n2,1,3,8,0.5\n3,4,0,20,1"))
    found = [weights(snapshot).get((1, 2)) for snapshot in dg.Tiles(weighted=True, window=3).run(events)]
    assert found[:3] == [2, 2.5, None]
    for step, weight in enumerate((3, 3, 0.5)):
        write(f"day{step}.csv", f"source,target,weight\n1,2,{weight}\n2,3,1")
    pattern = str(tmp_path / "day*.csv")
    snapshots = dg.Tiles(weighted=True, window=1).run(dg.read_events(pattern, weight=True))
    assert [weights(snapshot) for snapshot in snapshots] == [{(1, 2): 3, (2, 3): 1}, {(1, 2): 0.5, (2, 3): 1}]
    with pytest.raises(dg.InputError, match="weight=True"):
        tracked(dg.read_events(pattern))


def test_river_learns_a_samples_weight():
    for tracker, expected in ((dg.Tiles(weighted=True), 1002.5), (dg.Tiles(), 2)):
        features = dg.CommunityFeatures(tracker)
        for row in TABLE.to_pylist():
            features.learn_one(row)
        assert features.transform_one({"u": "a", "v": "b"})["weight"] == expected
