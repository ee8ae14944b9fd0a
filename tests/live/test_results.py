"""What a live run writes."""

import pytest

import dyngraph as dg
from dyngraph.live.sinks import feed


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def test_results_can_be_moved_away_and_read_while_half_written(state, command):
    with dg.LiveRun(state, dg.Tiles(window=10)) as live:
        live.post("a b 1\nb c 2\nc a 3\na d 11")
    for table in state.glob("*.tsv"):
        table.unlink()
    with dg.LiveRun(state) as live:
        live.post("b d 12\na b 21")
    with (state / "memberships.tsv").open("a") as table:
        table.write("2\t1\ta\tcore\n2\t1")
    assert dg.read_run(state).table("memberships").select(["window", "node"]).to_pydict() == {
        "window": [1] * 4,
        "node": list("abcd"),
    }
    assert command("dyngraph", "report", state)[0] == 0
    with pytest.raises(dg.InputError, match="holds more than this state accounts for"):
        dg.LiveRun(state)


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
