"""What columns and cells mean: each kind of trait, with the events that are right."""

import bz2
import contextlib
import gzip
import itertools
import lzma
import random
import re
import zoneinfo
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import dyngraph as dg
from dyngraph.io import source


@pytest.fixture
def read(write):
    def read(content, *arguments, **options):
        table = dg.read_events(write("events.txt", content), *arguments, weight=False, **options).to_arrow()
        return [tuple(row.values()) for row in table.to_pylist()]

    return read


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 4000)


@pytest.mark.parametrize(
    "header",
    [
        "Src,Dst,ts",
        "SourceNode,TargetNode,created_utc",
        "sender_email,recipient_email,Sent At",
        "FROMNODEID,TONODEID,WHEN",
        "node_from,node_to,event_time",
        "node_a,node_b,Year",
        "user1_id,user2_id,round",
        "user_id,friend_id,date_added",
        "start_station,end_station,started_at",
        "start,end,time",
    ],
)
def test_usual_headers_in_files_and_tables(read, header):
    u, v, t = header.split(",")
    extra = {} if u == "start" else {"weight": [1.5, 2.5]}
    table = pd.DataFrame(extra | {t: [7, 9], u: [1, 2], v: [2, 3]})
    assert read(table.to_csv(index=False)) == [(1, 2, 7, 1), (2, 3, 9, 1)]
    [snapshot] = dg.Tiles(ttl=2).run(table)
    assert (snapshot.nodes, snapshot.end) == ([2, 3], 9)


def test_attributes_of_the_ends_are_not_the_ends(read):
    text = "src_port,dst_port,src_ip,dst_ip,travel_time,timestamp\n1,2,10.0.0.1,10.0.0.20,5,6\n"
    assert read(text) == [("10.0.0.1", "10.0.0.20", 6, 1)]
    assert read("source,target,travel_time\n1,2,5\n") == [(1, 2, 1)]


def test_columns_for_tables():
    table = {"who": [1, 2], "size": [9, 9], "whom": [2, 3], "at": [0, 20]}
    for events, columns in [
        (table, "who,whom,at"),
        (pl.DataFrame(table), "u,_,v,t"),
        (np.array([*table.values()]).T, "u,_,v,t"),
    ]:
        assert [snapshot.nodes for snapshot in dg.Tiles(ttl=15, window=10).update(events, columns)] == [[1, 2], []]


@pytest.mark.parametrize(
    "text",
    [
        "who,size,whom,kind\n1,9,2,7\n2,8,1,5\n",
        "from,to,created_on,updated_on\n1,2,2024-01-01,2024-02-01\n",
        "from,to,year,month\n1,2,2024,1\n",
        "1 2 5 10\n2 3 1 20\n",
    ],
)
def test_a_message_about_columns_shows_the_top_row_and_a_choice_that_works(read, text):
    with pytest.raises(dg.InputError, match=r"(header|first row) is \['") as refusal:
        read(text)
    assert read(text, re.search(r"columns='(.*)'", str(refusal.value))[1])


def test_two_kinds_of_node_never_merge(read):
    assert read("userId,movieId,rating,timestamp\n0,0,4.5,7\n") == [("u:0", "v:0", 7, 1)]
    assert read("0 0 1600000000\n", bipartite=True) == [("u:0", "v:0", 1600000000, 1)]
    assert read("%%MatrixMarket matrix coordinate real general\n2 3 2\n1 1 0.5\n2 3 0\n") == [("u:1", "v:1", 1)]
    with pytest.raises(dg.InputError, match="bipartite=False if 1 is the same node"):
        read("doctor_id,clinic_id,time\n1,1,5\n")


def test_matrix_market_has_weights_and_no_times(read, write):
    text = "%%MatrixMarket matrix coordinate integer symmetric\n% a note\n3 3 2\n2 1 7\n3 2 5\n"
    assert read(gzip.compress(text.encode())) == [(2, 1, 1), (3, 2, 1)]
    assert dg.read_edges(write("graph.mtx", text), weight="weight")["weight"].to_pylist() == [7, 5]
    with pytest.raises(dg.InputError, match="cannot be read as Matrix Market"):
        read(text.removesuffix("3 2 5\n"))


def test_gexf(read, tmp_path):
    graph = nx.Graph(mode="dynamic")
    graph.add_node("c", start=4, end=6)
    graph.add_edge("a", "b", spells=[(0, 1), (5, 5)])
    graph.add_edge("b", "c")
    nx.write_gexf(graph, tmp_path / "graph.gexf")
    events = [("".join(sorted(row[:2])), *row[2:]) for row in read((tmp_path / "graph.gexf").read_bytes())]
    assert events == [("ab", 0, 1), ("ab", 2, -1), ("bc", 4, 1), ("ab", 5, 1), ("ab", 6, -1), ("bc", 7, -1)]
    stamped = '<gexf><graph timeformat="date"><edges><edge source="1" target="2" '
    stamped += 'timestamps="&lt;[2024-01-01, 2024-01-03]&gt;"/>'
    assert read(stamped + "</edges></graph></gexf>") == [(1, 2, datetime(2024, 1, day), 1) for day in (1, 3)]
    with pytest.raises(dg.InputError, match="cannot be read as GEXF"):
        read(stamped)


@pytest.mark.parametrize(
    ("write_graph", "name"), [(nx.write_graphml, "GraphML"), (nx.write_gml, "GML"), (nx.write_pajek, "Pajek")]
)
def test_other_formats_are_refused_by_name(write_graph, name, tmp_path):
    write_graph(nx.path_graph(4), tmp_path / "graph")
    with pytest.raises(dg.InputError, match=f"is {name}.*not read"):
        dg.read_events(tmp_path / "graph")


def test_the_first_bytes_say_what_a_file_is(read, write, tmp_path):
    text = b"u,v,t\n1,2,3\n"
    parquet.write_table(pa.table({"u": [1], "v": [2], "t": [3]}), tmp_path / "table")
    packed = [gzip.compress(text), bz2.compress(text), lzma.compress(text), pa.compress(text, "zstd", asbytes=True)]
    for content in [*packed, (tmp_path / "table").read_bytes(), b'[{"u": 1,\n "v": 2, "t": 3}]']:
        assert read(content) == [(1, 2, 3, 1)]
    assert len(dg.read_events(write("plain.csv.gz", text))) == 1


@pytest.mark.usefixtures("small_chunks")
def test_later_rows_overturn_what_the_first_suggested(read):
    numbered = "u,v,t\n1,NA,0\n" + "1,2,1\n" * 2000
    assert (len(read(numbered)), read(numbered + "DE,FR,2\n")[0]) == (2000, ("1", "NA", 0, 1))
    dated = "u,v,t\n" + "1,2,01/02/2024\n" * 2000
    assert [read(f"{dated}1,2,{last}/2024\n")[0][2] for last in ("13/02", "02/13")] == [
        datetime(2024, 2, 1),
        datetime(2024, 1, 2),
    ]
    assert read(("u,v,t\n" + "a,b,1\n" * 2000 + "Zoë,b,2\n").encode("cp1252"))[-1][0] == "Zoë"
    assert read('{"u": 1, "v": 2, "t": 1}\n' * 2000 + '{"u": 1, "v": 2, "t": 1, "op": "-"}\n')[-1] == (1, 2, 1, -1)
    with pytest.raises(dg.InputError, match=r"line 2001: column 3 has -1.*columns='u,v,op,t'"):
        read("1 2 1 1600000000\n2 1 1 1600000000\n" * 1000 + "1 2 -1 1600000001\n")
    by_first = "".join(f"{at} {5000 + at % 7} {5000 + at * at % 7}\n" for at in range(2000))
    assert read(by_first)[0] == (5000, 5000, 0, 1)
    with pytest.raises(dg.InputError, match="later ones are not"):
        read(by_first + "3 5001 5002\n")


def test_one_file_settles_the_dates_of_another(write, tmp_path):
    write("day1.csv", "u,v,t\n1,2,03/12/2024\n")
    write("day2.csv", "u,v,t\n1,2,03/13/2024\n")
    events = dg.read_events(tmp_path / "day*.csv")
    assert events.to_arrow()["t"].to_pylist() == [datetime(2024, 3, 12), datetime(2024, 3, 13)]
    assert "Read the times as %m/%d/%Y" in events.notes


@pytest.mark.parametrize("seed", range(20))
def test_intervals_against_the_definition(seed):
    rng = random.Random(seed)
    rows = [(rng.randrange(4), rng.randrange(4), rng.randrange(30), rng.choice([0, 1, 2, 9, None])) for _ in range(25)]
    table = dict(zip(["tail", "head", "start", "duration"], zip(*rows, strict=True), strict=True))
    if seed % 2:
        table["end"] = [None if length is None else start + length for *_, start, length in rows]
        del table["duration"]
    events, tracker = dg.read_events(table).to_arrow().to_pylist(), dg.Tiles()
    for now in range(45):
        tracker.update([tuple(event.values()) for event in events if event["t"] == now])
        alive = {
            frozenset((u, v))
            for u, v, start, length in rows
            if u != v and start <= now < start + (99 if length is None else length)
        }
        assert {frozenset((row["u"], row["v"])) for row in tracker.snapshot().edges().to_pylist()} == alive
    assert tracker.counts.absent_removals == 0


@pytest.mark.parametrize(
    ("name", "cell"),
    [("duration_min", "90"), ("duration", "01:30:00"), ("duration", "1.5h"), ("end", "2024-01-01 01:30")],
)
def test_intervals_of_dates(read, name, cell):
    assert read(f"a,b,start,{name}\nx,y,2024-01-01 00:00,{cell}\n")[1] == ("x", "y", datetime(2024, 1, 1, 1, 30), -1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,start,duration\nx,y,2024-01-01,90\n", "line 2: the duration 90 has no unit"),
        ("a,b,start,end\nx,y,5,6\nx,y,5,4\n", "line 3: the interval ends before it begins"),
        ("u,v,t\n5,1.2345678901234568e+17,1\n", "has lost digits"),
        ("u;v;t\n5;1,23457E+17;1\n", "has lost digits"),
        ("u,v,t\n123456789012345000,987654321098765000,1\n", "has lost digits"),
        ('u,v,t\na@x.org,"b@x.org, c@x.org",1\n', "several ids.*split=','"),
        ("u,v,t\na@x.org,b@x.org c@x.org,1\n", "several ids.*split=' '"),
        ('u,v,t\nann,"bo, cy",1\nbo,ann,2\n', "several ids"),
        ("u,v,t\nann,bo|cy,1\n", "several ids"),
        ('Source,Target,timeset\n1,2,"<[1.0, 5.0]>"\n', "export it as GEXF"),
        ("from,to,opened,closed\n1,2,1600000000,1600000100\n", "'opened' or 'closed'"),
        ("u,v,t\n1,2|3,1\n", r"several ids.*split='\|'"),
        ("u,v,t\nann,bo,0\n# of calls,bo,1\n", "line 3: '# of calls' may begin a comment"),
        ("#ann bo\nbo cy\ncy bo\n", "line 1: '#ann' may begin a comment"),
        ("u,v,t\n1,2,2024-01-01T10:00-05:00\n1,2,2024-01-01T11:00\n", "others have none"),
        ("u,v,t\n1,2,15.03.24\n", "time_format='%d.%m.%y' or time_format='%y.%m.%d'"),
        ('// an export\n{"u": 1, "v": 2}\n{"u": 2, "v": 3}\n', "line 1: JSON is malformed"),
        ("u v t\na b 1\n" * 5 + 'INFO {"u":1,"v":2} 3\n', "line 11: JSON inside other text"),
        ("u,v,time\n1,2,45356.3958333333\n", "day numbers"),
    ],
)
def test_refusals(read, text, cause):
    with pytest.raises(dg.InputError, match=cause):
        read(text)


def test_ids_that_programs_rewrote_are_one_node(read):
    assert read("u,v,t\n100000,1e+05,1\n1.000000e+05,100000.0,2\n") == [(100000, 100000, t, 1) for t in (1, 2)]
    assert read("u,v,t\nZoe\u0308,7.0,1\nZo\u00eb,7,2\n") == [("Zo\u00eb", "7", t, 1) for t in (1, 2)]
    assert read("u,v,t\n7.0,a;b,1\n", text_ids=True) == [("7.0", "a;b", 1, 1)]
    assert read('u,v,t\n"Smith, John",sp|P1|X,1\n') == [("Smith, John", "sp|P1|X", 1, 1)]


def test_ids_that_are_spelled_apart_stay_apart_and_are_named(write):
    events = dg.read_events(write("events.csv", "u,v,t\nAnn,AT&amp;T,1\nann,bo,2\n"))
    assert (len(events), "took 'Ann' and 'ann' as two nodes" in events.notes[0]) == (2, True)


def test_split(read):
    assert read("u,v,t\n1;2,3; 4;,5\n", split=";") == [(u, v, 5, 1) for u, v in itertools.product((1, 2), (3, 4))]
    assert read("u\tv\tt\na\t['b', 'c']\t5\n", split=",") == [("a", "b", 5, 1), ("a", "c", 5, 1)]


def test_comments_and_repeated_headers(read, write):
    text = "# by hand, in May, quickly\nu,v,t\n1,2,3\n#4,5,6\nu,v,t\n# so far, so good, really\n7,8,9\n"
    events = dg.read_events(write("events.csv", text))
    assert (len(events), "left out 1 row(s) that a comment's mark hides" in events.notes[0]) == (2, True)
    assert len(read("u,v,t\nann,bo,0\n# of calls,bo,1\n", comments="#")) == 1
    assert read("from,to\nann,bo\nfrom,to\nbo,cy\n") == [("ann", "bo", 1), ("bo", "cy", 1)]


def test_an_end_settles_the_order_in_the_starts(read):
    assert read("u,v,start,end\n1,2,01/02/2024,02/15/2024\n")[0][2] == datetime(2024, 1, 2)


def test_a_short_header_lacks_the_first_name_only_in_r(read):
    assert read('"src","dst","time"\n"1",5,6,100\n"2",6,7,101\n')[0] == (5, 6, 100, 1)
    assert read("user_id,item_id,timestamp,features\n0,7,1,0.5,0.5\n1,8,3,0.5,0.5\n")[0] == ("u:0", "v:7", 1, 1)


@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_file_gives_events_or_a_message(read, seed):
    rng, n_read = random.Random(seed), 0
    texts = ["u,v,start,end\na,b,01/01/2024,15/01/2024\nb,c,01/02/2024,\n", "% sym dynamic\n1 2 1 5\n#1 2 -1 6\n"]
    texts += [
        "to;from;time\n1.0;NA;2024-01-01T10:00+01:00\n3;4;2024-07-01T10:00+02:00\n",
        '{"u": 1, "v": 2, "t": 3}\n' * 2,
    ]
    for _ in range(300):
        text, at = list(rng.choice(texts)), rng.randrange(40)
        text[at : at + rng.randrange(4)] = rng.choice([*'",\n# -{[e.\t;\r:', "", "NA", "9" * 20])
        with contextlib.suppress(dg.InputError):
            n_read += len(read("".join(text)))
    assert n_read > 50


def test_ops_in_words(read):
    assert [row[3] for row in read("from,to,time,action\n1,2,3,Add\n1,2,4,delete\n")] == [1, -1]


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("Mon, 15 Jan 2024 10:30:00 +0100", datetime(2024, 1, 15, 9, 30, tzinfo=UTC)),
        ("January 15, 2024 at 1:05pm", datetime(2024, 1, 15, 13, 5)),
        ("15-Jan-24", datetime(2024, 1, 15)),
        ("2024-01", datetime(2024, 1, 1)),
        ("2024-01-15 10:30:00 UTC", datetime(2024, 1, 15, 10, 30)),
        ("1,502,993,345", 1502993345),
    ],
)
def test_spellings_of_times(read, cell, time):
    assert read(f"u\tv\tt\n1\t2\t{cell}\n")[0][2] == time


@pytest.mark.parametrize("name", ["Europe/Lisbon", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"])
def test_offsets_alone_give_local_days(name, write):
    zone = zoneinfo.ZoneInfo(name)
    times = [(datetime(2023, 1, 1, tzinfo=UTC) + timedelta(hours=7.3 * step)).astimezone(zone) for step in range(1300)]
    path = write(
        "events.csv", "u,v,t\n" + "".join(f"{at},{at + 1},{time.isoformat()}\n" for at, time in enumerate(times))
    )
    rows = [(at, at + 1, datetime.fromisoformat(time.isoformat())) for at, time in enumerate(times)]
    expected = list(itertools.accumulate(len(list(day)) for _, day in itertools.groupby(times, datetime.date)))
    for events in (dg.read_events(path), rows, pd.read_csv(path)):
        assert [snapshot.n_edges for snapshot in dg.Tiles(window="1d").run(events)] == expected


def test_a_zone_holds_far_in_the_future(read):
    assert read("u,v,t\n1,2,2045-07-01 00:30\n", timezone="America/New_York")[0][2].timestamp() == (
        datetime(2045, 7, 1, 4, 30, tzinfo=UTC).timestamp()
    )


def test_a_unit_in_the_header_is_not_taken_for_seconds(command, write, tmp_path):
    path = write("events.csv", "from,to,day\n1,2,0\n2,3,8\n")
    assert command("dyngraph", "run", path, "--ttl", "1w", "--out", tmp_path / "out")[0] == 0
    assert dg.read_run(tmp_path / "out").record["counts"]["deaths"] == 1
    with pytest.raises(dg.InputError, match="time_unit='d'"):
        dg.Tiles(ttl="1w").update(dg.read_events(path))


@pytest.mark.parametrize(
    "events",
    [
        [((0, 0), (0, 1)), ((0, 1), (1, 1))],
        [[(0, 0), (0, 1)], [(0, 1), (1, 1)]],
        iter([((0, 0, 0), (0, 0, 1))]),
        [((0, 0), (0, 1), 5)],
        {"u": [(0, 0)], "v": [(0, 1)]},
    ],
)
def test_tuple_ids_are_refused_by_name(events):
    with pytest.raises(dg.InputError, match="not tuples"):
        dg.Tiles().update(events)
    with pytest.raises(dg.InputError, match="not tuples"):
        dg.Tiles(graph=nx.grid_2d_graph(2, 2))


def test_types_of_columns():
    tracker, t = dg.Tiles(), 1_700_000_000_000_000_001
    table = pl.DataFrame({"u": [1, 1], "v": [2, 2], "op": ["+", "-"]}).with_columns(pl.col("op").cast(pl.Categorical))
    tracker.update(table.with_columns(t=pl.Series([Decimal(t)] * 2, dtype=pl.Decimal(38, 0))))
    assert (tracker.time, tracker.counts[:3]) == (t, (2, 1, 1))


def test_a_row_with_no_partner_in_a_table_is_a_warning(caplog):
    tracker = dg.Tiles()
    tracker.update(pd.DataFrame({"u": [1, 2, 3], "v": [2, None, 1]}))
    assert tracker.snapshot().nodes == [1, 2, 3]
    assert [(record.levelname, "left out 1 row" in record.message) for record in caplog.records] == [("WARNING", True)]
