"""What a live run writes. A copy of the folder stands for a kill at that moment."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from streams import letters

import dyngraph as dg
from dyngraph.events.durations import Duration
from dyngraph.live.sinks import feed, segment
from dyngraph.live.sinks.results import Results
from dyngraph.runs import intervals
from dyngraph.runs.writing import TABLES, window_tables

FORMATS = Path(__file__).parents[1] / "formats"
NEW = {"options": {"periphery": True, "edges": True}}
RECORD = {"settings": {}}


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setattr(segment, "MAX_WINDOWS", 4)
    return tmp_path / "state"


def snapshots(n_windows=10, name=int, time=int, length=10):
    ends = np.random.default_rng(0).integers(5, 17, (10 * n_windows, 2)).tolist()
    events = [(name(u), name(v), time(t)) for t, (u, v) in enumerate(ends)]
    return list(dg.Tiles(ttl=3 * length, window=length).run(events))


def letter(message):
    return {"message": message, "reason": "bad"}


def give(results, windows):
    """As the engine does, from the checkpoint on, with a dead letter for each window."""
    for snapshot in windows[results.n_windows :]:
        results.add_letters([letter(f"w{results.n_windows}")])
        results.add_window(snapshot, [])
    results.write(RECORD)
    return results


def assert_holds(folder, windows, numbers=None):
    numbers = range(len(windows)) if numbers is None else numbers
    for name in TABLES:
        expected = pa.concat_tables(window_tables(at, windows[at], windows[at].to_arrow())[name] for at in numbers)
        assert dg.read_run(folder).table(name).select(expected.column_names) == expected, name


def stored_windows(*folders):
    files = [str(file) for folder in folders for file in folder.glob("results/*/windows.parquet")]
    return sorted(pl.read_parquet(files)["window"])


def archive(state, target):
    target.mkdir()
    shutil.copy(state / "run.json", target)
    for path in [*state.glob("results"), *state.glob("*.jsonl"), *state.glob("*.tsv")]:
        path.rename(target / path.name)
    return target


def copies_at_each_rename(state, monkeypatch, work):
    copies = []

    def copying(move):
        def copy_and_move(source, target):
            copies.append(shutil.copytree(state, state.with_name(f"killed-{len(copies)}")))
            return move(source, target)

        return copy_and_move

    with monkeypatch.context() as patch:
        for name in ("replace", "rename"):
            patch.setattr(Path, name, copying(getattr(Path, name)))
        work()
    return [*copies, shutil.copytree(state, state.with_name("killed-last"))]


@pytest.mark.parametrize("name", [int, str, lambda node: (node - 10) << 59], ids=["small", "text", "large"])
def test_every_closed_window_reads_back_in_full(name, state, monkeypatch):
    monkeypatch.setattr(intervals, "_ROWS_PER_PIECE", 50)
    windows, results = snapshots(name=name), Results(state, NEW, None)
    for n_windows in (1, 2, 7, 10):
        results = Results(state, give(results, windows[:n_windows]).settle(RECORD), None)
        assert_holds(state, windows[:n_windows])
    run = dg.read_run(state)
    assert [window.edges() for window in run.snapshots()] == [window.edges() for window in windows]
    assert run.table("edges", [9, 2, 99]) == run.table("edges").filter(pa.compute.field("window").isin([2, 9]))
    assert [path.name for path in sorted(state.glob("results/*"))] == ["0000000000", "0000000004", "0000000008"]
    query = f"SELECT count(*), sum(n_windows) FROM '{state}/results/*/edges.parquet'"
    [(n_stored, n_rows)] = duckdb.sql(query).fetchall()
    assert n_stored < n_rows == sum(window.n_edges for window in windows)


def test_a_window_is_readable_once_written(state):
    with dg.LiveRun(state, dg.Tiles(window=1)) as live:
        for now in range(1, 7):
            live.post(f"a b {now - 1}\na b {now}")
            live.ask(lambda _: None)
            live.written.result()
            assert stored_windows(state) == list(range(now))
        assert json.loads(live.feed.since(0)[1][0])["late"] == []


@pytest.mark.parametrize("is_archived", [False, True])
def test_a_kill_at_any_step_writes_nothing_twice(is_archived, state, monkeypatch):
    windows = snapshots(7)
    saved = (results := give(Results(state, NEW, None), windows[:2])).settle(RECORD)
    for killed in copies_at_each_rename(state, monkeypatch, lambda: give(results, windows[:6])):
        before = stored_windows(killed)
        assert before == list(range(len(before)))
        assert_holds(killed, windows[: len(before)])
        folders = [archive(killed, killed.with_suffix(".archive"))] if is_archived else []
        give(Results(killed, saved, None), windows).check_caught_up()
        assert stored_windows(*folders, killed) == list(range(7))
        assert_holds(killed, windows, range(len(before) * is_archived, 7))
        messages = [letter["message"] for folder in (*folders, killed) for letter in letters(folder)]
        assert (sorted(set(messages)) if is_archived else messages) == [f"w{number}" for number in range(7)]
        assert not list(killed.glob(".staged*"))
    assert len(messages) == 7


def test_archiving_needs_no_stop(state, tmp_path):
    windows = snapshots()
    results = give(Results(state, NEW, None), windows[:6])
    moved = archive(state, tmp_path / "archive")
    give(results, windows)
    assert_holds(moved, windows[:6])
    assert_holds(state, windows, range(6, 10))
    assert [letter["message"] for letter in letters(state)] == ["w6", "w7", "w8", "w9"]


def test_on_a_full_disk_a_replay_needs_no_write_and_the_rest_waits(state, monkeypatch):
    def no_room(*_):
        raise OSError("no space left")

    windows = snapshots()
    give(Results(state, NEW, None), windows[:3])
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_room)
        results = give(Results(state, NEW, None), windows[:3])
        with pytest.raises(OSError, match="no space"):
            give(results, windows)
        results.check_caught_up()
    results.write(RECORD)
    assert_holds(state, windows)
    assert len(letters(state)) == 10


def test_results_that_the_journal_does_not_give_again_are_noticed(state):
    give(Results(state, NEW, None), snapshots(2))
    with pytest.raises(dg.InputError, match="holds more than this state accounts for"):
        Results(state, NEW, None).check_caught_up()


def with_changed_values(data):
    """The first column's last bytes are values, whereas its first ones are statistics that no reader needs."""
    column = parquet.read_metadata(pa.BufferReader(data)).row_group(0).column(0)
    end = len(b"PAR1") + column.total_compressed_size
    return data[: end - 2] + b"xx" + data[end:]


@pytest.mark.parametrize(("first", "damage"), [(0, lambda data: data[:-9]), (4, with_changed_values)])
def test_damage_is_noticed(first, damage, state):
    saved = give(Results(state, NEW, None), snapshots(6)).settle(RECORD)
    path = state / f"results/{first:010}/edges.parquet"
    path.write_bytes(damage(path.read_bytes()))
    for read in (lambda: Results(state, saved, None), lambda: dg.read_run(state).table("edges")):
        with pytest.raises(dg.InputError, match=r"edges\.parquet is damaged"):
            read()


def test_keep_deletes_older_windows_and_letters(state, monkeypatch):
    windows, results = snapshots(12), Results(state, NEW, keep := Duration.parse(40, "keep"))
    for n_windows in range(1, 12):
        give(results, windows[:n_windows])
    assert stored_windows(state) == [7, 8, 9, 10]
    for killed in copies_at_each_rename(state, monkeypatch, lambda: give(results, [*windows[:11], snapshots(13)[11]])):
        give(Results(killed, NEW, keep), snapshots(14)[:13])
        assert_holds(killed, snapshots(14), range(9, 13))
        kept = sorted(letter["message"] for path in killed.glob("results/*") for letter in letters(path))
        assert kept == ["w10", "w11", "w12", "w9"]


def test_keep_counts_in_the_streams_unit(state):
    with dg.LiveRun(state, dg.Tiles(window="1s", time_unit="ms"), keep="2s") as live:
        live.post("\n".join(f"a b {1000 * second}" for second in range(7)))
    assert stored_windows(state) == [4, 5]


def test_ids_and_times_that_widen_are_read_as_one_type(state):
    wide = snapshots(name=str, time=float)
    give(Results(state, NEW, None), snapshots()[:3] + wide[3:])
    run = dg.read_run(state)
    assert run.table("edges") == pa.concat_tables(
        window_tables(at, s, s.to_arrow())["edges"] for at, s in enumerate(wide)
    )
    assert run.table("memberships", [0])["node"].type == pa.large_string()
    assert run.table("windows")["start"].to_pylist() == [10.0 * number for number in range(10)]
    assert run.table("windows", [0])["start"].type == pa.float64()


@pytest.mark.parametrize("dates", [False, True])
def test_late_events_are_counted_for_their_windows(dates, state):
    def date(t):
        return datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=t)

    windows = snapshots(6, time=date, length=timedelta(seconds=10)) if dates else snapshots(6)
    starts, results = [window.start for window in windows], Results(state, NEW, None)
    for window, late in zip(windows, [[], [(starts[0], 2)], [], [], [(starts[0], 1), (starts[3], 5)]], strict=False):
        tables = results.add_window(window, late)
    item = json.loads(feed.as_item(tables["windows"], tables["changes"], tables["late"]))
    assert item["late"][1] == ["2020-01-01T00:00:30Z" if dates else 30, 5]
    results.settle(RECORD | {"late": [[starts[4].isoformat() if dates else starts[4], 7]]})
    assert dg.read_run(state).table("windows")["n_late"].to_pylist() == [3, 0, 0, 5, 7]
    results.add_window(windows[5], [(starts[4], 8)])
    results.write(RECORD)
    assert dg.read_run(state).table("windows", [0, 4])["n_late"].to_pylist() == [3, 8]


@pytest.mark.parametrize("n_closed", [0, 5])
def test_the_open_window_shows_until_the_next_start(n_closed, state):
    windows = snapshots(n_closed + 1)
    saved = (results := give(Results(state, NEW, None), windows[:-1])).settle(RECORD)
    results.write_open_window(windows[-1])
    assert_holds(state, windows)
    assert results.n_windows == Results(state, saved, None).n_windows == n_closed
    assert len(list(state.glob("results/*"))) == (2 if n_closed else 0)


def test_a_stopped_folder_of_format_1_goes_on(state):
    shutil.copytree(FORMATS / "stopped-1", state)
    earlier = dg.read_run(state).table("edges")
    with dg.LiveRun(state) as live:
        live.post("ann bo 41\nann bo 51")
    run = dg.read_run(state)
    assert (run.table("windows")["window"].to_pylist(), stored_windows(state)) == ([0, 1, 2, 3, 4], [3, 4])
    assert run.table("edges", [0, 1, 2]) == earlier
    assert [window.n_edges for window in run.snapshots()] == run.table("windows")["n_edges"].to_pylist()
    with dg.LiveRun(state, keep=20) as live:
        live.post("ann bo 61")
    assert (stored_windows(state), list(state.glob("*.tsv"))) == ([3, 4, 5], [])


def test_a_crashed_folder_of_format_1_goes_on(state):
    shutil.copytree(FORMATS / "state-1", state)
    edges = (state / "edges.tsv").read_text()
    (state / "edges.tsv").write_text(edges + "1\ta\tb\t1\n1\ta")
    with dg.LiveRun(state) as live:
        live.post("x y 30")
    assert (dg.read_run(state).table("windows")["window"].to_pylist(), stored_windows(state)) == ([0, 1, 2], [1, 2])
    assert ((state / "edges.tsv").read_text(), len(letters(state))) == (edges, 1)


@pytest.mark.parametrize("was_opened", [False, True])
def test_a_text_table_that_was_cut_short_is_noticed(was_opened, state):
    shutil.copytree(FORMATS / "stopped-1", state)
    if was_opened:
        dg.LiveRun(state).close()
    (state / "edges.tsv").write_text("".join((state / "edges.tsv").read_text().splitlines(True)[:-1]))
    for read in (lambda: dg.LiveRun(state), lambda: dg.read_run(state).table("edges"))[: 1 + was_opened]:
        with pytest.raises(dg.InputError, match=r"edges\.tsv is cut short"):
            read()


def test_erasing_survives_a_kill_at_any_step(state, monkeypatch):
    shutil.copytree(FORMATS / "stopped-1", state)
    with dg.LiveRun(state) as live:
        live.post("ann bo 41\nanna bo 42\nann bo 51")
    saved = dg.io.Archive.read(state / "checkpoint.dyngraph").header["live"]["results"]
    results, others = Results(state, saved, None), ["anna,bo", "jo-ann bo", "ann.lee bo"]
    results.add_letters([letter(message) for message in ['{"u": "ann"}', *others, "bo,ann"]])
    saved = results.settle(RECORD)
    rows = {name: dg.read_run(state).table(name).to_pylist() for name in ("edges", "memberships")}
    for killed in copies_at_each_rename(state, monkeypatch, lambda: results.erase("ann")):
        again = Results(killed, saved, None)
        again.erase("ann")
        again.add_letters([letter("new")])
        again.add_window(snapshots(1, name=str)[0], [])
        again.write(RECORD)
        for name, before in rows.items():
            after = dg.read_run(killed).table(name, range(5)).to_pylist()
            assert after == [row for row in before if "ann" not in row.values()] != before
        assert [letter["message"] for letter in letters(killed)] == [*others, "new"]


def test_the_feed_is_bounded(monkeypatch):
    monkeypatch.setattr(feed, "MAX_BYTES", 30)
    windows = feed.Feed(0)
    for window in range(10):
        windows.add(f"{window:10}")
    assert [windows.since(window, 2) for window in (0, 9, 10)] == [
        (7, [f"{7:10}", f"{8:10}"]),
        (9, [f"{9:10}"]),
        (10, []),
    ]


def test_a_segment_is_full_once_it_has_many_rows(state, monkeypatch):
    monkeypatch.setattr(segment, "MAX_WINDOWS", 100)
    monkeypatch.setattr(segment, "MAX_ROWS", 300)
    give(Results(state, NEW, None), windows := snapshots(40))
    assert_holds(state, windows)
    sizes = [sum(len(pl.read_parquet(file)) for file in path.iterdir()) for path in sorted(state.glob("results/*"))]
    assert len(sizes) > 1
    assert all(300 <= size < 600 for size in sizes[:-1])
