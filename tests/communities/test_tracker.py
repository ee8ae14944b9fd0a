"""The tracker's interface: time, the shapes of input, snapshots, and what it refuses."""

import itertools
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, date, datetime, timedelta, timezone

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import cores, described, random_stream

import dyngraph as dg
from dyngraph.communities import stepper
from dyngraph.events.tables import batch_of_rows

pytestmark = pytest.mark.kernels

TRIANGLE = [(1, 2, 1), (2, 3, 2), (1, 3, 3)]


def columns(rows):
    return dict(zip(["u", "v", "t", "op"], map(list, zip(*rows, strict=True)), strict=False))


SHAPES = {
    "iterator": iter,
    "lists": lambda rows: [list(row) for row in rows],
    "signs": lambda rows: [(u, v, t, "+" if op > 0 else "-") for u, v, t, op in rows],
    "op only on removals": lambda rows: [row if row[3] < 0 else row[:3] for row in rows],
    "numpy scalars": lambda rows: (tuple(row) for row in np.array(rows)),
    "matrix": np.array,
    "dict": columns,
    "strided arrays": lambda rows: dict(zip(["u", "v", "t", "op"], np.array(rows, np.int32).T, strict=True)),
    "pandas": lambda rows: pd.DataFrame(columns(rows)).assign(other=object()),
    "polars": lambda rows: pl.DataFrame(columns(rows)),
    "chunked": lambda rows: pa.concat_tables([pa.table(columns(rows[:9])), pa.table(columns(rows))[9:]]),
    "reader": lambda rows: pa.table(columns(rows)).to_reader(17),
    "batches": lambda rows: [rows[:3], columns(rows[3:50]), [], pl.DataFrame(columns(rows[50:]))],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_events_gives_the_same(shape):
    rows = random_stream(0)
    expected = [described(snapshot) for snapshot in dg.Tiles(ttl=40, window=15).run(rows)]
    assert [described(s) for s in dg.Tiles(ttl=40, window=15).run(SHAPES[shape](rows))] == expected
    assert [described(s) for s in dg.Tiles(ttl=40, window=15).update(SHAPES[shape](rows))] == expected[:-1]


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pl.DataFrame,
        lambda c: pd.DataFrame(c).astype("category"),
        lambda c: pl.DataFrame(c).cast(pl.Categorical),
    ],
)
def test_string_ids_come_back_as_given(convert):
    names = ["", "a long name of over sixteen bytes 1", "a long name of over sixteen bytes 2", "é\n😀"]
    (last,) = dg.Tiles().run(convert(columns(list(itertools.combinations(names, 2)))))
    assert last.communities[0].core == set(last.nodes) == set(names)


def test_run_reads_no_further_than_it_must():
    endless = ((t % 5, (t + 1) % 5, t) for t in itertools.count())
    tiles = dg.Tiles(window=10)
    assert next(tiles.run(endless)).end == 10
    assert next(endless)[2] == 11


def test_during_run_the_tracker_stands_at_the_windows_end():
    tiles = dg.Tiles(window=15)
    for snapshot in tiles.run(random_stream(1)):
        assert cores(tiles) == {c.core for c in snapshot.communities}


def test_changing_a_tracker_during_run_is_refused():
    tiles = dg.Tiles(window=10)
    running = tiles.run([*TRIANGLE, (1, 4, 12), (1, 5, 15)])
    next(running)
    tiles.add_edge(7, 8, 19)
    with pytest.raises(RuntimeError, match="under way"):
        next(running)


WAYS = {
    "list": list,
    "table": lambda rows: pa.table(columns(rows)),
    "iterator": iter,
    "stream": lambda rows: dg.EventStream([batch_of_rows(rows[:99]), batch_of_rows(rows[99:])], len(rows)),
    "batches": lambda rows: (columns(rows[at : at + 70]) for at in range(0, len(rows), 70)),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("then", ["run", "update", "add_edge", "save"])
@pytest.mark.parametrize("n_windows", [1, 4, 11])
def test_leaving_a_run_loses_nothing_whatever_its_input(way, then, n_windows, tmp_path):
    rows, tracker, twin = random_stream(3), dg.Tiles(ttl=40, window=15), dg.Tiles(ttl=40, window=15)
    expected, events = [described(s) for s in dg.Tiles(ttl=40, window=15).run(rows)], WAYS[way](rows)
    found = list(itertools.islice(tracker.run(events), n_windows))
    list(itertools.islice(twin.run(iter(rows)), n_windows))
    assert (tracker.time, tracker.counts[1:], tracker.n_edges) == (twin.time, twin.counts[1:], found[-1].n_edges)
    rest = rows[tracker.counts.events :]
    if way == "batches":
        assert sum(len(batch["u"]) for batch in events) == len(rest)
    else:
        assert tracker.counts == twin.counts
        assert way != "iterator" or list(events) == rest
    if then == "save":
        tracker.save(tmp_path / "state")
        tracker = dg.load(tmp_path / "state")
    if then == "add_edge":
        for *event, op in rest:
            found += (tracker.add_edge if op > 0 else tracker.remove_edge)(*event)
    found += tracker.update(rest) if then == "update" else []
    found += tracker.run(rest if then in ("run", "save") else [])
    assert ([described(s) for s in found], tracker.counts.events) == (expected, len(rows))


def test_a_queued_event_comes_before_time_passes_and_survives_a_refusal():
    tiles = dg.Tiles(window=10)
    next(tiles.run([(1, 2, 0), (2, 3, 15), (3, 4, 16)]))
    for late in (lambda: tiles.add_edge(5, 6, 12), lambda: tiles.advance(12), lambda: tiles.update([(5, 6, 12)])):
        with pytest.raises(dg.InputError, match="late"):
            late()
    assert (tiles.time, tiles.n_edges) == (10, 1)
    assert [snapshot.nodes for snapshot in tiles.advance(20)] == [[1, 2, 3]]


def test_a_long_gap_gives_only_the_windows_with_an_expiry():
    tiles = dg.Tiles(ttl=1000, window=1)
    tiles.add_edge(1, 2, 0)
    assert [(s.start, s.n_edges) for s in tiles.advance(10**18)] == [(0, 1), (1000, 0)]
    assert list(tiles.run([])) == []


def test_nanoseconds_stay_exact():
    t = 1_700_000_000_000_000_001
    tiles = dg.Tiles(ttl="2ns", time_unit="ns")
    tiles.add_edge(1, 2, t)
    tiles.advance(t + 1)
    assert tiles.snapshot().n_edges == 1
    tiles.advance(t + 2)
    assert (tiles.snapshot().n_edges, tiles.time) == (0, t + 2)


def test_fractional_windows_begin_where_they_are_written_to():
    assert [s.start for s in dg.Tiles(window=0.1).run([(1, 2, 0.29), (1, 2, 0.3), (1, 2, 0.7)])] == [0.2, 0.3, 0.7]


@pytest.mark.parametrize(
    "ttl", ["1d", "24 hours", "23h 60min", "0.5D12H", timedelta(days=1), np.timedelta64(1, "D"), pd.Timedelta("1D")]
)
@pytest.mark.parametrize("kind", [datetime.fromisoformat, pd.Timestamp, np.datetime64])
def test_datetimes(ttl, kind):
    tiles = dg.Tiles(ttl=ttl, window="1d")
    tiles.add_edge(1, 2, kind("2024-03-30T12:00"))
    (first,) = tiles.add_edge(3, 4, kind("2024-03-31T11:59:59"))
    assert (first.start, first.end, tiles.snapshot().n_edges) == (datetime(2024, 3, 30), datetime(2024, 3, 31), 2)
    tiles.advance(kind("2024-03-31T12:00"))
    assert tiles.snapshot().nodes == [3, 4]


def test_days_begin_at_the_times_own_midnight_unless_an_origin_says_otherwise():
    tokyo = timezone(timedelta(hours=9))
    event = [(1, 2, datetime(2024, 1, 1, 18, tzinfo=UTC))]
    assert next(dg.Tiles(window="1d").run(event)).start == datetime(2024, 1, 1, tzinfo=UTC)
    local = dg.Tiles(window="1d", origin=datetime(2020, 1, 1, tzinfo=tokyo))
    assert next(local.run(event)).start == datetime(2024, 1, 2, tzinfo=tokyo)
    assert next(dg.Tiles(window="1d").run([(1, 2, date(2024, 1, 2))])).start == datetime(2024, 1, 2)


def test_a_starting_graph_counts_as_seen_at_the_first_time():
    tiles = dg.Tiles(ttl=10, graph=nx.karate_club_graph())
    assert cores(tiles) == cores(dg.Tiles(graph=list(nx.karate_club_graph().edges)[::-1])) != set()
    assert (
        cores(tiles) == cores(dg.Tiles(graph=tiles.snapshot())) == cores(dg.Tiles(graph=nx.karate_club_graph().edges))
    )
    tiles.add_edge(0, 1, 500.5)
    tiles.advance(510.25)
    assert tiles.snapshot().n_edges == 78
    tiles.advance(510.5)
    assert tiles.snapshot().n_edges == 0


def test_ids_between_closes_are_provisional():
    tiles = dg.Tiles()
    tiles.update(TRIANGLE)
    assert tiles.communities()[0].id < 0
    assert tiles.observe().changes == [("birth", 1, None)]
    tiles.update([(4, 1, 4), (4, 2, 4), (7, 8, 4), (8, 9, 4), (7, 9, 4)])
    new, old = tiles.communities()
    assert (new.id < 0, old.id, old.core) == (True, 1, {1, 2, 3, 4})
    assert tiles.snapshot().changes == [("birth", new.id, None), ("growth", 1, None)]
    assert tiles.observe().changes == [("growth", 1, None), ("birth", 2, None)]
    assert tiles.memberships(99) == {}


def test_exports_agree(tmp_path):
    tiles = dg.Tiles()
    tiles.update([*TRIANGLE, (1, 2, 4), (3, 4, 5), (8, 9, 6), (9, 9, 7), (5, 6, 7, -1)])
    snapshot = pickle.loads(pickle.dumps(tiles.observe()))
    assert tiles.counts == (8, 5, 0, 1, 1)
    assert (snapshot.n_core_nodes, snapshot.n_unassigned) == (3, 2)
    roles = ["core", "core", "core", "periphery"]
    assert snapshot.to_arrow().to_pydict() == {"community": [1] * 4, "node": [1, 2, 3, 4], "role": roles}
    assert snapshot.membership_matrix().toarray().T.tolist() == [[1, 1, 1, 0, 0, 0]]
    assert snapshot.membership_matrix(periphery=True).toarray().T.tolist() == [[1, 1, 1, 1, 0, 0]]
    assert snapshot.to_networkx()[1][2] == {"weight": 2}
    snapshot.write_graphml(tmp_path / "graph.graphml")
    graph = nx.read_graphml(tmp_path / "graph.graphml")
    assert [graph.nodes[node]["role"] for node in "1489"] == ["core", "periphery", "none", "none"]
    assert (graph.nodes["1"]["community"], graph.nodes["4"]["periphery"], graph["1"]["2"]["weight"]) == (1, "1", 2)
    with pytest.raises(AttributeError, match="n_edges"):
        snapshot.n_edges = 0


def test_a_pickled_snapshot_is_equal_and_holds_only_its_own_rows():
    snapshots = list(dg.Tiles(ttl=40, window=15).run(random_stream(0)))
    assert [described(pickle.loads(pickle.dumps(s))) for s in snapshots] == list(map(described, snapshots))
    assert max(len(pickle.dumps(snapshot)) for snapshot in snapshots) < 6000


def test_an_empty_tracker_answers():
    tiles = dg.Tiles(ttl=5)
    snapshot = tiles.snapshot()
    assert (tiles.communities(), tiles.memberships("a"), snapshot.nodes, snapshot.changes) == ([], {}, [], [])
    assert (len(snapshot.to_arrow()), len(snapshot.edges()), snapshot.membership_matrix().shape) == (0, 0, (0, 0))


def test_reprs_are_informative_and_escape_ids():
    tiles = dg.Tiles(ttl="7d")
    tiles.update([("<b>", "x", 1), ("x", "y", 2), ("y", "<b>", 3)])
    assert repr(tiles) == "<Tiles(ttl='7d') at 3: 3 nodes, 3 edges>"
    assert repr(tiles.observe()) == "<Snapshot 1 to 3: 3 nodes, 3 edges, 1 communities>"
    assert "&lt;b&gt;, x, y" in tiles._repr_html_()


GOOD = (7, 8, 25)  # would close a window, were its batch accepted


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([(4, 5, 2)], "late.*2.*earlier than the clock, 3"),
        ([GOOD, (4, 5, 24)], "event 1 is late"),
        ([[GOOD], [(4, 5, 24)]], "late"),
        ([GOOD, (4, 5, math.nan)], "NaN"),
        ([GOOD, (4, 5, math.inf)], "finite"),
        ([GOOD, (4, 5, None)], "no time"),
        ([(4, 5)], "need a time"),
        ([GOOD, (4, 5, 1_700_000_000_000)], "milliseconds"),
        ([(4, 5, datetime(2024, 1, 1))], "so far were numbers"),
        ([(4, 5, "noon")], "numbers or datetimes"),
        ([("4", "5", 25)], "so far they were integers"),
        ([(4, "5", 25)], "all integers .* or all strings"),
        ([GOOD, ("4", "5", 26)], "all integers .* or all strings"),
        ([(4.5, 5.0, 25)], "all integers"),
        ([(True, False, 25)], "all integers"),
        ([(2**64, 5, 25)], "64 bits"),
        ([GOOD, (None, 5, 26)], "missing node id"),
        ([GOOD, (4, 5, 26, 0)], "op"),
        ([(4, 5, 26, "add")], "op 'add'"),
        ({"u": [4], "t": [25]}, "missing a column"),
        ({"u": [4, 5], "v": [6], "t": [25]}, "equally long"),
        ([GOOD, (4, 5, 26, 1, 1, 1)], "not an event"),
        ((4, 5, 25), "not an event"),
        ("events.tsv", "read_events"),
    ],
)
def test_bad_events_are_refused_and_change_nothing(events, cause):
    tiles, twin = (dg.Tiles(ttl="30s", window=10) for _ in range(2))
    for event in TRIANGLE:
        tiles.add_edge(*event)
        twin.add_edge(*event)
    with pytest.raises(dg.InputError, match=cause):
        tiles.update(events)
    if isinstance(events, list) and len(events) == 1 and len(events[0]) <= 3:
        with pytest.raises(dg.InputError, match=cause):
            tiles.add_edge(*events[0])
    assert (tiles.time, tiles.counts) == (twin.time, twin.counts)
    assert list(map(described, tiles.advance(50))) == list(map(described, twin.advance(50)))


def test_a_rejected_first_batch_fixes_neither_kind():
    tiles = dg.Tiles(window="1d")
    with pytest.raises(dg.InputError, match="milliseconds"):
        tiles.add_edge(1, 2, 1.7e12)
    assert tiles.add_edge("a", "b", datetime(2024, 1, 1)) == []


def test_windows_closed_before_a_lazy_streams_bad_batch_are_not_lost():
    tiles = dg.Tiles(window=10)
    with pytest.raises(dg.InputError, match="late"):
        tiles.update(iter([[*TRIANGLE, GOOD], [(4, 5, 0)]]))
    assert [snapshot.end for snapshot in tiles.advance(26)] == [10]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"ttl": 0}, "ttl=0 must be above 0"),
        ({"window": "-1d"}, "above 0"),
        ({"ttl": math.nan}, "not a duration"),
        ({"ttl": "soon"}, "not a duration"),
        ({"window": "1M"}, "fixed length"),
        ({"ttl": "1mo"}, "'30d'.*window='1mo'"),
        ({"window": "1.5mo"}, "whole months"),
        ({"timezone": "Mars/Olympus"}, "timezone='Europe/Paris'"),
        ({"time_unit": "years"}, "fixed length"),
        ({"merge_overlap": 0}, "merge_overlap"),
        ({"origin": "Monday"}, "origin"),
        ({"graph": 5}, "not a graph"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.Tiles(**settings)


def test_times_and_durations_that_do_not_fit_each_other():
    with pytest.raises(dg.InputError, match="needs a unit"):
        dg.Tiles(ttl=7).add_edge(1, 2, datetime(2024, 1, 1))
    with pytest.raises(dg.InputError, match="lose digits"):
        dg.Tiles(ttl=0.5).add_edge(1, 2, 2**60)
    with pytest.raises(dg.InputError, match="too large"):
        dg.Tiles(window=1e-9).add_edge(1, 2, 1e12)


def python(program, **variables):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


USE = """
import dyngraph as dg
tiles = dg.Tiles(ttl=6, window=5)
for s in tiles.run([(str(t % 4), str(t * t % 7), t / 2) for t in range(60)]):
    print(s.communities, s.changes, tiles.memberships("1"))
"""


def test_a_second_process_compiles_nothing():
    python(USE)
    watch = "from numba.core import event; event.register('numba:compile', seen := event.RecordingListener())"
    assert python(f"{watch}{USE}print(len(seen.buffer))").endswith("\n0\n")


def test_the_kernels_also_run_uncompiled():
    assert python(USE, NUMBA_DISABLE_JIT="1") == python(USE)


@pytest.mark.parametrize("method", [dg.Tiles, dg.Leiden])
@pytest.mark.parametrize("n_edges", [1 << 14, 40_000])
def test_an_expiry_of_more_edges_than_one_call_takes(method, n_edges):
    tracker, u = method(ttl=5, window=100), np.arange(n_edges + 2)
    tracker.update({"u": u, "v": u + 1, "t": np.append(np.zeros(n_edges, int), [50, 99])})
    [snapshot] = tracker.advance(100)
    assert (snapshot.nodes, tracker.counts[:3]) == ([n_edges + 1, n_edges + 2], (n_edges + 2, n_edges + 2, n_edges + 1))


@pytest.mark.parametrize("ids", [["é\0", "", "x" * 70_000], [-(2**63), 2**63 - 1, 0]])
def test_single_events_take_any_id_that_a_batch_takes(ids):
    tiles = dg.Tiles(window=5)
    for u, v in [*itertools.permutations(ids, 2), *[ids[:2]] * 9000]:
        tiles.add_edge(u, v, 1)
    assert tiles.communities()[0].core == set(ids)
    assert tiles.relation(*ids[:2]).weight == 9002


def test_an_id_that_is_not_unicode_is_refused_at_once():
    tiles = dg.Tiles()
    tiles.add_edge("a", "b", 1)
    with pytest.raises(dg.InputError, match="all strings"):
        tiles.add_edge("a", "\ud800", 2)
    assert tiles.counts.events == 1


def test_after_ctrl_c_the_tracker_holds_a_first_part_of_the_batch(monkeypatch, request):
    """The signal comes while a kernel is at work in its thread. The next call must wait for that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    monkeypatch.setattr(stepper, "LARGE_GRAPH", 0)
    tiles, u = dg.Tiles(ttl=10**6), np.arange(100_000)
    tiles.add_edge(-1, -2, 0)
    assert tiles.n_edges == 1
    apply, has_left = tiles._apply_step, threading.Event()

    def interrupted(*step):
        tiles._apply_step = apply
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        assert has_left.wait(60)
        time.sleep(0.05)
        return apply(*step)

    tiles._apply_step = interrupted
    with pytest.raises(KeyboardInterrupt):
        tiles.update({"u": u, "v": u + 1, "t": u})
    has_left.set()
    assert tiles.n_edges == tiles.counts.events == 1 + stepper.CHUNK
    tiles.update({"u": u[stepper.CHUNK :], "v": u[stepper.CHUNK :] + 1, "t": u[stepper.CHUNK :]})
    assert tiles.snapshot().n_edges == 1 + len(u)


INTERRUPTS = """
import signal, numpy as np, dyngraph as dg
tiles, u = dg.Tiles(), np.arange(3000)
tiles.update({"u": u % 97, "v": u * u % 89})
calls = [tiles.communities, tiles.core_sizes, lambda: tiles.memberships(1), lambda: tiles.edges_at([1, 2])]
expected = [call() for call in calls]
signal.signal(signal.SIGALRM, signal.default_int_handler)
for attempt in range(400):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.0005)
        for _ in range(1000):
            calls[attempt % 4]()
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        print("heard")
assert [call() for call in calls] == expected
"""


def test_ctrl_c_inside_a_kernel_is_a_keyboard_interrupt():
    assert "heard" in python(INTERRUPTS)


def test_removing_a_node():
    tiles = dg.Tiles(ttl=20, window=10)
    tiles.update([*TRIANGLE, (3, 4, 4)])
    assert ([snapshot.n_edges for snapshot in tiles.remove_node(1, 12)], tiles.remove_node(99)) == ([4], [])
    assert (tiles.snapshot().nodes, tiles.communities(), tiles.counts.deaths) == ([2, 3, 4], [], 2)
    with pytest.raises(dg.InputError, match="so far they were integers"):
        tiles.remove_node("ann", 50)
    assert tiles.time == 12


def test_reading_cores_does_not_work_out_peripheries(monkeypatch):
    monkeypatch.setattr("dyngraph.communities.survey.survey", None)
    table = dg.Tiles(graph=[(1, 2), (2, 3), (3, 1), (3, 4)]).observe().to_arrow(periphery=False)
    assert table.to_pydict() == {"community": [1] * 3, "node": [1, 2, 3], "role": ["core"] * 3}
