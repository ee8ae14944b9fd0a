"""Whatever order events arrive in, the live graph becomes the one that they give in time order."""

import json
import random
import shutil
import time

import numpy as np
import pyarrow as pa
import pytest
from helpers import cores, described, random_stream
from naive import NaiveTiles, broken_invariants
from pyarrow import parquet
from servers import wait_until
from streams import as_json, letters

import dyngraph as dg
from dyngraph.live.ordering import overlap, removals
from dyngraph.live.ordering.pace import Pace

pytestmark = pytest.mark.kernels

DAY, FRIDAY = 86400, 1_600_430_400


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def lines(events):
    return "\n".join(map(as_json, events))


def pairs(tracker):
    return {(row["u"], row["v"]) for row in tracker.snapshot().edges().to_pylist()}


def in_time_order(events, ttl, now):
    """The definition. An event is (u, v, t, op) and perhaps an end."""
    dues = {}
    for u, v, t, op, *end in sorted(events, key=lambda event: event[2]):
        pair, due = (min(u, v), max(u, v)), end[0] if end and end[0] is not None else t + (ttl or np.inf)
        dues[pair] = max(due, dues.get(pair, due)) if op > 0 else -np.inf
    return {pair for pair, due in dues.items() if due > now and pair[0] != pair[1]}


def killed(live, checkpoint_every="1h"):
    """What a kill would leave, opened again."""
    copy = live.folder.with_name(live.folder.name + "k")
    live.ask(lambda _: (live.written.result(), shutil.copytree(live.folder, copy)))
    live.close()
    return dg.LiveRun(copy, checkpoint_every=checkpoint_every)


@pytest.mark.parametrize("seed", range(24))
def test_any_order_gives_the_graph_of_time_order(seed, state):
    rng, ttl, method = random.Random(seed), (40, None, 40.5)[seed % 3], (dg.Tiles, dg.Leiden)[seed // 3 % 2]
    name, has_ends = (int, "n{}".format)[seed // 6 % 2], seed >= 12
    events = [(name(u), name(v), t, op) for t, (u, v, _, op) in enumerate(random_stream(seed, 12, 400, 0.2))]
    # An end replaces the ttl, so it comes with additions only: a removal has to be remembered for no longer than that.
    events = [(u, v, t, 1, rng.choice([None, t + rng.randrange(120)])) for u, v, t, _ in events] if has_ends else events
    arrivals = sorted(events, key=lambda event: event[2] + rng.choice([0, 5, 30, 400]) * rng.random())
    live, n_sent = dg.LiveRun(state, method(ttl=ttl, window=25), checkpoint_every=("1ms", "1h")[seed % 2]), 0
    while n_sent < len(arrivals):
        batch = arrivals[n_sent : (n_sent := n_sent + rng.randrange(1, 40))]
        live.post(
            "\n".join(json.dumps(dict(zip(["u", "v", "t", "op", "end"], event, strict=False))) for event in batch)
        )
        now = max(event[2] for event in arrivals[:n_sent])
        assert live.ask(lambda tracker: (pairs(tracker), tracker.time)) == (
            in_time_order(arrivals[:n_sent], ttl, now),
            now,
        )
        if method is dg.Tiles:
            assert (
                live.ask(lambda tracker: broken_invariants(tracker.snapshot().to_networkx(), cores(tracker))) == set()
            )
        if rng.random() < 0.2:
            live = killed(live, ("1ms", "1h")[seed % 2])
    live.close()
    assert live.stats["events"] + live.stats["late"] == len(events)
    assert (live.stats["out_of_order"] > 100, live.stats["late"] > 0) == (True, ttl is not None or has_ends)


def test_two_producers_lose_nothing_and_keep_their_weights(state):
    events = [(u, v, FRIDAY + t) for t, (u, v, *_) in enumerate(random_stream(0, 8, 600))]
    with dg.LiveRun(state, dg.Tiles(ttl="1h", window="1min")) as live:
        assert live.post(lines(sorted(events, key=lambda event: event[2] + 3.5 * (event[2] % 2)))).set_aside == []
        [ordered] = dg.Tiles(ttl="1h").run(events)
        assert live.ask(lambda tracker: tracker.snapshot().edges()) == ordered.edges()
        assert (live.trouble, live.stats["out_of_order"]) == (None, 299)


def test_a_late_event_expires_by_its_own_time_and_closed_windows_count_it(state):
    with dg.LiveRun(state, dg.Tiles(ttl=30, window=10)) as live:
        assert [
            item["index"] for item in live.post("1 2 1\n2 3 12\n3 4 35\n7 8 13\n7 9 14\n8 9 4\n5 6 31").set_aside
        ] == [5]
        live.post("1 1 43\n1 1 55\n4 5 36")
    windows, edges = (dg.read_run(state).table(name) for name in ("windows", "edges"))
    assert dict(zip(windows["start"].to_pylist(), windows["n_late"].to_pylist(), strict=True)) == {
        0: 1,
        10: 2,
        30: 1,
        40: 0,
    }
    assert [row["window"] for row in edges.to_pylist() if row["u"] == 7] == [2, 2]


def test_with_lateness_the_windows_are_exact(state):
    events = random_stream(3, 12, 400, 0)
    naive, rng = NaiveTiles(ttl=40, window=25), random.Random(0)
    events = [(u, v, t) for t, (u, v, *_) in enumerate(events)]
    expected = [window[4] for event in events for window in naive.event(*event)]
    with dg.LiveRun(state, dg.Tiles(ttl=40, window=25), lateness=9) as live:
        live.post(lines(sorted(events, key=lambda event: event[2] + 9 * rng.random())))
    found = [[tuple(row.values()) for row in window.edges().to_pylist()] for window in dg.read_run(state).snapshots()]
    assert (found, live.stats["out_of_order"]) == (expected[:15], 0)


@pytest.mark.parametrize("at", [0, 1, 150])
@pytest.mark.parametrize("ahead", [365 * DAY, 30 * DAY])
@pytest.mark.parametrize("per_post", [2, 500])
def test_one_stray_time_does_not_move_the_clock(state, at, ahead, per_post):
    events = [(t, t + 1, FRIDAY + t) for t in range(200)]
    events.insert(at, (1, 5, FRIDAY + ahead))
    with dg.LiveRun(state, dg.Tiles(ttl="1h", window="1min")) as live:
        for start in range(0, len(events), per_post):
            assert live.post(lines(events[start : start + per_post])).set_aside == []
        assert live.ask(lambda tracker: (tracker.n_edges, tracker.time, live.stats["held"])) == (200, FRIDAY + 199, 1)


def test_the_nearest_strays_are_remembered_and_count_once_the_clock_is_near():
    strays = np.random.default_rng(0).permutation(np.arange(1, 51)) * 1000
    times, limits = np.column_stack([strays, np.arange(50)]).ravel(), (100.0, 100.0, 60.0)
    pace = Pace(0, 0, 0)
    for part in np.array_split(times, 7):
        pace, _ = pace.after(part, limits)
    assert (pace.latest, pace.strays) == (49, tuple(range(1000, 33_000, 1000)))
    pace, _ = pace.after(np.arange(50, 1000, 50), limits)
    assert (pace.latest, pace.strays) == (1000, tuple(range(2000, 33_000, 1000)))


def test_a_real_gap_does(state):
    with dg.LiveRun(state, dg.Tiles(ttl="1h", window="1h")) as live:
        live.post(lines((t, t + 1, FRIDAY + t) for t in range(200)))
        for gap in (3 * DAY, 300 * DAY):
            live.post(lines([(1, 2, FRIDAY + gap)]))
            live.post(lines([(2, 3, FRIDAY + gap + 1)]))
            assert live.ask(lambda tracker: (pairs(tracker), live.stats["held"])) == ({(1, 2), (2, 3)}, 0)


def test_the_wall_clock_bears_out_a_lone_event_after_a_gap(state):
    now = int(time.time())
    with dg.LiveRun(state, dg.Tiles(ttl="1h"), patience="20ms") as live:
        live.post(lines([(1, 2, now - 30 * DAY), (2, 3, now - 30 * DAY), (3, 4, now)]))
        assert live.ask(pairs) == {(1, 2), (2, 3)}
        wait_until(lambda: live.keep_time() or live.ask(pairs) == {(3, 4)}, 20)


def test_the_newest_event_of_a_shuffle_is_not_held_for_good(state):
    events = [(t, t + 1, FRIDAY + t * 3600) for t in range(500)]
    with dg.LiveRun(state, dg.Tiles(ttl="1d")) as live:
        live.post(lines([*events[:5], events[-1], *events[5:-1]]))
        assert live.ask(pairs) == {(t, t + 1) for t in range(476, 500)}


def test_with_no_ttl_only_so_many_removals_are_remembered(state, monkeypatch):
    monkeypatch.setattr(removals, "MAX_REMOVALS", 5)
    with dg.LiveRun(state, dg.Tiles()) as live:
        live.post(lines((t, t + 1, t, -1) for t in range(10, 30)))
        live.ask(pairs)
        assert [item["index"] for item in live.post(lines([(10, 11, 9), (29, 30, 28), (28, 29, 28)])).set_aside] == [0]
        assert live.ask(pairs) == {(28, 29)}


@pytest.mark.parametrize("method", [dg.Tiles, dg.Leiden])
def test_ids_widen_to_text(state, method):
    with dg.LiveRun(state, method(ttl=100, window=10), lateness=1) as live:
        live.post("1 2 1\n2 3 2\n1 3 3\n5 6 12 -\n3 4 14")
        assert [item["cause"] for item in live.post("bo 2 1e11\n1 2 14").set_aside] == ["future"]
        assert live.ask(lambda tracker: tracker.has_text_ids) is False
        live.post("ann 1 15\n5 6 11")
        with killed(live) as again:
            again.post("1 2 25")
            assert again.ask(pairs) == {("1", "2"), ("2", "3"), ("1", "3"), ("3", "4"), ("1", "ann")}
    run = dg.read_run(again.folder)
    assert run.table("edges")["u"].type == pa.large_string()
    assert run.table("changes", [0])["kind"].to_pylist() == ["birth"]


def test_a_duration_in_a_message(state):
    with dg.LiveRun(state, dg.Tiles(ttl="1min"), columns="u=a,v=b,t=at,duration=for") as live:
        live.post(
            '{"a": 1, "b": 2, "at": "2024-01-01T10:00Z", "for": "2h"}\n{"a": 2, "b": 3, "at": "2024-01-01T10:00Z"}'
        )
        live.post('{"a": 5, "b": 6, "at": "2024-01-01T11:59Z"}')
        assert live.ask(pairs) == {(1, 2), (5, 6)}
        live.post('{"a": 5, "b": 6, "at": "2024-01-01T12:00Z"}')
        assert live.ask(pairs) == {(5, 6)}


def test_deadlines_survive_a_first_fraction(state):
    with dg.LiveRun(state, dg.Tiles()) as live:
        live.post("u,v,t,end\n1,2,5,9\n2,3,1,\n3,4,5,7")
        live.post("u,v,t,end\n4,5,7.5,")
        assert live.ask(pairs) == {(1, 2), (2, 3), (4, 5)}
    assert described(dg.load(state).snapshot())[4] == [(1, 2, 1), (2, 3, 1), (4, 5, 1)]


def test_a_real_share_of_dead_letters_is_trouble_until_it_passes(state, caplog):
    with dg.LiveRun(state, dg.Tiles()) as live:
        live.post("1 2 3\n" * 200 + "1 2 x\n" * 5)
        assert live.trouble is None
        live.post("1 2 x\n" * 50)
        assert live.trouble.startswith("Setting aside 55 of the last 255 messages")
        assert live.trouble in caplog.messages
        live.post("1 2 3\n" * 1000)
        assert live.trouble is None


@pytest.mark.parametrize("window", [[], ["--window", "30d"]])
def test_a_finite_file_gives_what_run_gives(shared, command, serve, tmp_path, window):
    options = shared / "streams" / "out.munmun_digg_reply", "--ttl", "7d", *window
    service = serve(*options, "--until-end", wait=False)
    assert (service.wait(), command("dyngraph", "run", *options, "--out", tmp_path / "run")[0]) == (0, 0)
    for name in ("windows", "memberships", "edges", "changes"):
        expected = dg.read_run(tmp_path / "run").table(name)
        assert dg.read_run(service.state).table(name).select(expected.column_names).to_pylist() == expected.to_pylist()


def test_the_exit_status_says_that_much_was_set_aside(serve, write):
    service = serve(write("events.csv", "u,v,t\n" + "1,2,3\n1,2,x\n" * 5), "--until-end", wait=False)
    assert (service.wait(), "Set aside 5 of the last 10 messages" in service.log[-1]) == (1, True)


@pytest.mark.parametrize("stops", [False, True])
def test_a_backfill_meets_the_live_source_with_no_gap_and_no_repeat(state, tmp_path, monkeypatch, stops):
    monkeypatch.setattr("dyngraph.live.backfill.KEPT_EVENTS", 1000)
    rng, n = np.random.default_rng(0), 300_000
    events = pa.table({"u": rng.integers(3000, size=n), "v": rng.integers(3000, size=n), "t": np.arange(n) // 7})
    straggler = pa.table({"u": [5000], "v": [5001], "t": [39_990]})  # the files lack it
    parquet.write_table(events[:280_003], tmp_path / "history.parquet")
    if stops:
        with dg.LiveRun(state, dg.Leiden()) as live:
            live.deliver = lambda delivery, deliver=live.deliver: (deliver(delivery), live.stopping.set())
            live.backfill(tmp_path / "history.parquet")
        assert 0 < live.stats["events"] < 280_003
    with dg.LiveRun(state, dg.Leiden()) as live:
        live.backfill(tmp_path / "history.parquet")
        live.post(events[100_000:270_000])
    with dg.LiveRun(state) as live:
        live.backfill(tmp_path / "gone.parquet")
        live.post(pa.concat_tables([events[270_000:], straggler]))
    [expected] = dg.Leiden().run([events, [(5000, 5001, n)]])
    assert dg.load(state).snapshot().edges() == expected.edges()
    assert (live.stats["events"], live.stats["repeated"], letters(state)) == (n + 1, 180_003, [])
    assert (state / overlap.BACKFILL).stat().st_size < 5e6


def test_no_post_gets_ahead_of_a_backfill_whose_files_are_being_read(state, write, monkeypatch):
    def post_and_read(*arguments, **options):
        with pytest.raises(dg.InputError, match="takes its events from the backfill"):
            live.post("1 2 100")
        return dg.read_events(*arguments, **options)

    monkeypatch.setattr("dyngraph.live.backfill.read_events", post_and_read)
    with dg.LiveRun(state, dg.Tiles(ttl=10)) as live:
        live.backfill(write("history.csv", "u,v,t\n2,3,1\n"))
        assert live.ask(pairs) == {(2, 3)}


@pytest.mark.parametrize("span", [0, 255, 256, 2**16, 2**32 - 1, 2**32, 2**64 - 1])
@pytest.mark.parametrize("is_highest", [False, True])
def test_the_journal_gives_back_integers_of_any_range(state, span, is_highest):
    low = 2**63 - 1 - span if is_highest else -(2**63)
    events = pa.table({"u": [low, low + span], "v": [1, 2], "t": [5, 6]})
    with dg.LiveRun(state, dg.Tiles()) as live:
        live.post(events)
        with killed(live) as again:
            assert again.ask(pairs) == {tuple(sorted(pair)) for pair in ((low, 1), (low + span, 2))}


def test_a_removed_node_stays_removed(state):
    with dg.LiveRun(state, dg.Tiles(ttl=100), lateness=2) as live:
        live.post("1 2 1\n2 3 2\n1 3 3\n3 4 4\n5 6 9\n1 6 10")
        assert (live.remove_node("1"), live.remove_node("ann"), live.remove_node(99)) == (2, 0, 0)
        with killed(live) as again:
            again.post("1 4 2\n5 6 20")
            assert again.ask(pairs) == {(2, 3), (3, 4), (5, 6)}


@pytest.mark.parametrize("method", [dg.Tiles, dg.Leiden])
def test_erasing_leaves_the_node_in_no_file(state, command, write, method):
    who = "someone-who-asked"
    with dg.LiveRun(state, method(ttl=100, window=10), lateness=1) as live:
        live.backfill(write("history.csv", f"u,v,t\n{who},a,0\na,b,1\n"))
        live.post(f"b {who} 2\na b;{who} 3\n{who} c 4 -\n{who} c oops\nb c 12\na c 13\n{who} d 15", key="k")
    assert who in dg.read_run(state).table("memberships")["node"].to_pylist()
    assert command("dyngraph", "erase", state, who)[0] == 0
    for path in (path for path in state.rglob("*") if path.is_file()):
        assert who not in str(
            parquet.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes()
        ), path
    with dg.LiveRun(state) as live:
        live.post("a b 30")
        assert live.ask(pairs) == {("a", "b"), ("a", "c"), ("b", "c")}
    assert sorted(dg.read_run(state).table("memberships", [1])["node"].to_pylist()) == ["a", "b", "c"]


@pytest.mark.parametrize("n_checkpoints", [0, 1])
def test_an_emptied_journal_is_noticed(state, n_checkpoints):
    for _ in range(n_checkpoints):
        with dg.LiveRun(state, dg.Tiles()) as live:
            live.post("1 2")
    with dg.LiveRun(state, dg.Tiles()) as live:
        live.post("2 3")
        copy = shutil.copytree(state, state.with_name("killed"))
    (copy / "journal.sqlite").write_bytes(b"")
    with pytest.raises(dg.InputError, match="was emptied or replaced"):
        dg.LiveRun(copy)
