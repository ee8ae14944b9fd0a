"""TILES stops at its limit on memberships, and loses nothing."""

import itertools

import numpy as np
import pyarrow as pa
import pytest
from helpers import described

import dyngraph as dg
from dyngraph.communities import snapshot as snapshots

U = np.arange(80_000) // 2
EVENTS = pa.table({"u": U, "v": U + 1 + np.arange(len(U)) % 2, "t": U})


@pytest.mark.parametrize("way", ["table", "batches", "rows"])
def test_the_tracker_goes_on_once_the_limit_is_raised(way):
    tracker, found = dg.Tiles(window=7000, max_memberships=10_000), []
    rows = zip(*EVENTS.to_pydict().values(), strict=True)
    events = {"table": EVENTS, "batches": iter([EVENTS]), "rows": rows}[way]
    with pytest.raises(dg.TooManyMemberships, match=r"merge_overlap=0\.6.*method='overlap'"):
        found.extend(tracker.feed(events))
    tracker.max_memberships = 10**6
    found += tracker.feed(rows if way == "rows" else EVENTS[tracker.counts.events :])
    assert tracker.counts.events == len(EVENTS)
    assert list(map(described, found)) == list(map(described, dg.Tiles(window=7000).update(EVENTS)))


def test_a_run_keeps_the_windows_that_closed(command, write, tmp_path):
    path = write("events.csv", "u,v,t\n" + "\n".join(",".join(map(str, row.values())) for row in EVENTS.to_pylist()))
    options = "--window", 7000, "--max-memberships", 10_000
    status, _, notes = command("dyngraph", "run", path, "--out", tmp_path / "out", *options)
    assert status == 1
    assert "--merge-overlap 0.6" in " ".join(notes.split())
    assert dg.read_run(tmp_path / "out").table("windows")["end"].to_pylist() == [7000, 14_000]


def test_a_service_goes_on_with_a_higher_limit(tmp_path):
    with dg.LiveRun(tmp_path, dg.Tiles(window=7000, max_memberships=10_000)) as live:
        live.post(EVENTS)
        with pytest.raises(RuntimeError, match="memberships"):
            live.ask(repr)
    with dg.LiveRun(tmp_path, dg.Tiles(window=7000)) as live:
        assert live.ask(lambda tracker: tracker.n_edges) == len(EVENTS)
    assert len(dg.read_run(tmp_path).table("windows")) == 5


@pytest.mark.parametrize(("periphery", "strength"), list(itertools.product((False, True), repeat=2)))
def test_the_pieces_of_the_memberships_add_up(periphery, strength, monkeypatch):
    monkeypatch.setattr(snapshots, "_ROWS_PER_PIECE", 50)
    snapshot = dg.Tiles(graph=dg.planted_stream(n_steps=1, degree=6).to_arrow()).observe()
    pieces = list(snapshot.membership_pieces(periphery=periphery, strength=strength))
    assert len(pieces) > 3
    assert pa.concat_tables(pieces) == snapshot.to_arrow(periphery=periphery, strength=strength)


def test_a_starting_graph_is_held_to_the_limit():
    assert dg.Tiles(graph=EVENTS).n_edges == len(EVENTS)
    with pytest.raises(dg.TooManyMemberships):
        dg.Tiles(graph=EVENTS, max_memberships=10_000)
