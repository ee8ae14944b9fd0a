"""A live run in this process: what it takes, what it sets aside, and in which order."""

import json
import shutil
import time
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from helpers import FORMATS
from servers import wait_until
from streams import LATENESS, SETTINGS, as_json, assert_as_unbroken, expected, letters, messages, messy_partitions

import dyngraph as dg
from dyngraph.live import following
from dyngraph.live.state import engine

pytestmark = pytest.mark.kernels

TRIANGLE = [("a", "b", 1), ("b", "c", 2), ("c", "a", 3)]


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def edges(live):
    return live.ask(lambda tracker: [tuple(row.values())[:2] for row in tracker.snapshot().edges().to_pylist()])


class Lists(dg.Source):
    """Partitions that deliver in a random order."""

    name = "lists"

    def __init__(self, partitions, seed, n_reads=10**9):
        self._messages, self.partitions = [messages(partition) for partition in partitions], range(len(partitions))
        self._rng, self._n_reads, self._paused, self.n_pauses = np.random.default_rng(seed), n_reads, (), 0
        self.stop = None

    def open(self, position, layout, time_unit):
        self._offsets, self._layout = list(position or [0] * len(self.partitions)), layout

    def read(self, limit, seconds):
        ready = [at for at in self.partitions if self._offsets[at] < len(self._messages[at])]
        self._n_reads -= 1
        if not ready or self._n_reads < 0:
            return self.stop()
        batch, sources = [], []
        for at in self._rng.permutation([at for at in ready if at not in self._paused] or ready)[:2].tolist():
            more = self._messages[at][self._offsets[at] :][: self._rng.integers(1, 10 + 90 * at)]
            batch, sources = batch + [message.encode() for message in more], sources + [at] * len(more)
            self._offsets[at] += len(more)
        return dg.Delivery(batch, str, list(self._offsets), self._layout, True, np.array(sources, np.int32))

    def pause(self, partitions):
        self._paused, self.n_pauses = partitions, self.n_pauses + bool(partitions)

    def read_to_end(self):
        return ()


@pytest.mark.parametrize("seed", range(6))
def test_neither_interleaving_nor_restarts_show(seed, state, monkeypatch):
    monkeypatch.setattr(following, "HELD_BEFORE_PAUSING", 100)
    partitions, n_pauses = messy_partitions(seed, 1 + seed % 3, 1200), 0
    for n_reads in (3, 5, 10**9):
        with dg.LiveRun(state, dg.Tiles(**SETTINGS), lateness=LATENESS) as live:
            source = Lists(partitions, seed, n_reads)
            source.stop = live.stopping.set
            live.follow(source, batch_delay="1ms")
        n_pauses += source.n_pauses
    assert expected(partitions)[1].items() <= live.stats.items()
    assert bool(n_pauses) == (len(partitions) > 1)
    assert_as_unbroken(state, partitions)


def as_arrow(table, new=pa.ipc.new_stream, **options):
    sink = pa.BufferOutputStream()
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


TABLE = pa.table(dict(zip("uvt", zip(*TRIANGLE, strict=True), strict=True)))
BODIES = {
    "json lines": "\n".join(map(as_json, TRIANGLE)),
    "with a mark, CRLF and gaps": "\ufeff" + "\r\n\r\n".join(map(as_json, TRIANGLE)) + "\r\n",
    "a json array": json.dumps(TABLE.to_pylist(), indent=1),
    "commas": 'a,b,1\nb, c, 2\n"c",a,3',
    "tabs with ops": "a\tb\t1\t+\nb\tc\t2\t1\nc\ta\t3\t+1",
    "spaces": "a b 1\nb  c 2.0\nc a 3e0",
    "a mixture": 'a b 1\n{"u": "b", "v": "c", "t": "2", "note": [1]}\nc a 3',
    "a header": "Time;From;To\n1;a;b\n2;b;c\n3;c;a\n",
    "a quoted line break": 'u,v,note,t\na,b,"one\nand two",1\nb,c,,2\nc,a,"x",3',
    "other keys": "\n".join(json.dumps({"src": u, "dst": v, "ts": t}) for u, v, t in TRIANGLE),
    "other names in arrow": TABLE.rename_columns(["Source", "Target", "Sent At"]),
    "arrow": TABLE,
    "an arrow file": as_arrow(TABLE, pa.ipc.new_file),
    "polars": pl.DataFrame(TABLE).with_columns(pl.col("t").cast(pl.UInt8)).write_ipc_stream(None).getvalue(),
    "categories": pl.DataFrame(TABLE).with_columns(pl.col("u").cast(pl.Categorical)).write_ipc_stream(None).getvalue(),
}


@pytest.mark.parametrize("body", BODIES)
def test_every_form_of_a_body_gives_the_same(body, state):
    with dg.LiveRun(state, dg.Tiles(ttl=10)) as live:
        assert live.post(BODIES[body]) == (3, [], False)
        assert (edges(live), live.ask(lambda tracker: tracker.time)) == ([("a", "b"), ("a", "c"), ("b", "c")], 3)


BAD = [
    (b"nonsense", "malformed", "expected 2 to 4 space-separated columns"),
    (b'{"u": 1, "v": 2', "malformed", "truncated"),
    (b'{"u": 1, "t": 100}', "malformed", "a node id is missing"),
    (b'{"u": true, "v": 2, "t": 100}', "malformed", "got `bool`"),
    (b'{"u": "1;3", "v": 2, "t": 100}', "malformed", "split=';'"),
    (b'{"u": 1, "v": 2}', "malformed", "time is missing"),
    (b'{"u": 1, "v": 2, "t": "2020-01-01"}', "malformed", "not a number"),
    (b'{"u": 1, "v": 2, "t": 100, "op": 0}', "malformed", "use + or 1"),
    (b'{"u": 1, "v": 2, "t": 100, "op": 257}', "malformed", "use + or 1"),
    (b'{"u": 1, "v": 2, "t": -1e300}', "malformed", "too far from 0"),
    (b'{"u": "\xff", "v": 2, "t": 100}', "malformed", "-8"),  # msgspec's versions differ on the case of UTF-8
    (b"\xff 2 100", "malformed", "not UTF-8"),
    (b"1 2 nan", "malformed", "not a number"),
    (b"1 2 1e999", "malformed", "must be finite"),
    (b"1 NA 100", "malformed", "a node id is missing"),
    (b"[" * 5000, "malformed", "got `array`"),
    (b'{"u": 1, "v": 2, "t": 1700000000000}', "future", "time_unit='ms'"),
    (b'{"u": 1, "v": 2, "t": 90}', "late", "90 is so far before the stream's, 100"),
]


@pytest.mark.parametrize("together", [True, False])
def test_bad_messages_are_set_aside_and_the_rest_go_on(together, state):
    lines = [b"1 2 100", *(line for line, *_ in BAD), b'{"u": 2, "v": 3, "t": 100}']
    with dg.LiveRun(state, dg.Tiles(ttl=10)) as live:
        receipts = [live.post(body) for body in ([b"\n".join(lines)] if together else lines)]
        assert edges(live) == [(1, 2), (2, 3)]
    found = [item for receipt in receipts for item in receipt.set_aside]
    assert [item["index"] for item in found] == (list(range(1, len(BAD) + 1)) if together else [0] * len(BAD))
    for (line, cause, reason), item, letter in zip(BAD, found, letters(state), strict=True):
        assert (item["cause"], letter["cause"], letter["message"]) == (
            cause,
            cause,
            line.decode(errors="backslashreplace"),
        )
        assert reason in item["reason"] == letter["reason"]
    assert (live.stats["events"], live.stats["malformed"], live.stats["future"]) == (2, len(BAD) - 2, 1)


def test_a_refused_first_event_settles_nothing(state):
    with dg.LiveRun(state, dg.Tiles(ttl="1h")) as live:
        assert [item["cause"] for item in live.post("ann bo 1700000000000").set_aside] == ["future"]
        assert (
            live.post("x y z\n1 2 2020-01-01T02:00+02:00\n2 3 5\n2 3 2020-01-01 00:30\n3 4 2020-01-01T00:30").accepted
            == 2
        )
        assert (edges(live), live.ask(lambda t: t.time)) == ([(1, 2), (3, 4)], datetime(2020, 1, 1, 0, 30, tzinfo=UTC))


def test_arrow_rows_are_judged_one_by_one(state):
    times = pa.array([0, 1, None, 2**60, 3, 4, 4], pa.timestamp("s"))
    table = pa.table({"u": ["a", None, "a", "a", "x" * 1025, "b", "\0"], "v": ["b", *"cccccc"], "t": times})
    with dg.LiveRun(state, dg.Tiles(ttl="1h")) as live:
        assert [item["index"] for item in live.post(table).set_aside] == [1, 2, 3, 4, 6]
        assert edges(live) == [("a", "b"), ("b", "c")]
    assert json.loads(letters(state)[0]["message"]) == {"u": None, "v": "c", "t": "1970-01-01 00:00:01"}


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (as_arrow(TABLE)[:-20], "not an Arrow stream"),
        (as_arrow(TABLE, compression="zstd"), "compressed"),
        (as_arrow(TABLE, pa.ipc.new_file, compression="lz4"), "compressed"),
        (as_arrow(TABLE.drop_columns("v")), "missing a column"),
        (as_arrow(pa.table({"u": pa.nulls(500_001), "v": pa.nulls(500_001)})), "limit is 500,000"),
        (as_arrow(pa.table(dict.fromkeys("uv", pa.DictionaryArray.from_arrays([0] * 999, ["x" * 10**6])))), "256 MB"),
        (b"\n" * 500_001, "over 500,000 lines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_body_changes_nothing(body, problem, state):
    with dg.LiveRun(state, dg.Tiles()) as live, pytest.raises(dg.InputError, match=problem):
        live.post(body)
    assert set(live.stats.values()) == {0}


def test_nanoseconds_stay_exact(state):
    start = 1_700_000_000_000_000_001
    with dg.LiveRun(state, dg.Tiles(ttl="2ns", time_unit="ns")) as live:
        receipt = live.post(
            "\n".join(map(as_json, [(1, 2, start), (5, 6, 1.7e18), (2, 3, start + 1), (3, 4, start + 2)]))
        )
        assert ([item["index"] for item in receipt.set_aside], edges(live)) == ([1], [(2, 3), (3, 4)])


def test_a_long_gap_and_a_first_fraction_are_no_errors(state):
    with dg.LiveRun(state, dg.Tiles(ttl=10, window=5)) as live:
        for body in ("1 2 0\n2 3 6", "3 4 1000000000.5", "4 5 1000000010"):
            assert live.post(body).set_aside == []
        assert edges(live) == [(3, 4), (4, 5)]
    assert dg.read_run(state).table("windows")["start"].to_pylist() == [0, 5, 10, 15, 10**9]


def test_text_ids_and_no_times(state):
    with dg.LiveRun(state, dg.Tiles(), text_ids=True) as live:
        assert live.post('7 007\n{"u": 7, "v": "ann"}').accepted == 2
        assert edges(live) == [("007", "7"), ("7", "ann")]


def test_a_key_counts_once_for_a_day(state, monkeypatch):
    with dg.LiveRun(state, dg.Tiles()) as live:
        first = live.post("1 2\nbad", key="k")
    with dg.LiveRun(state) as live:
        assert live.post("1 2\nbad", key="k") == first._replace(repeated=True)
        with pytest.raises(dg.InputError, match="came before with other events"):
            live.post("1 3", key="k")
        monkeypatch.setattr(time, "time", lambda now=time.time(): now + 24 * 3600 + 1)  # noqa: B008
        assert live.post("1 3", key="k") == (1, [], False)
    assert (live.stats["events"], len(letters(state))) == (2, 1)


def test_the_wall_clock_closes_windows_and_its_ticks_are_replayed(state, tmp_path):
    tracker = dg.Tiles(ttl="400ms", window="200ms")
    with dg.LiveRun(state, tracker, clock="wall", patience="50ms") as live:
        assert live.post("a b\nb c\nc a").accepted == 3

        def has_expired():
            live.keep_time()
            return live.stats["deaths"] == 3 and live.stats["windows"] == 2

        wait_until(has_expired)
        shutil.copytree(state, tmp_path / "crashed")
    with dg.LiveRun(tmp_path / "crashed"):
        assert dg.read_run(tmp_path / "crashed").table("windows") == dg.read_run(state).table("windows")
    assert dg.read_run(state).table("changes")["kind"].to_pylist() == ["birth", "death"]


def test_too_many_held_events_push_the_oldest_on(state, monkeypatch):
    monkeypatch.setattr(engine, "MAX_HELD", 100)
    with dg.LiveRun(state, dg.Tiles(), lateness=10**6) as live:
        for start in range(0, 1000, 50):
            live.post("\n".join(f"{t} {t + 1} {t}" for t in range(start, start + 50)))
            assert live.ask(lambda _: live.stats["held"]) <= 150
        assert [item["cause"] for item in live.post("1 2 0").set_aside] == []
    assert live.stats["applied"] + live.stats["held"] == 1001
    assert live.stats["out_of_order"] == 1


def test_a_folder_keeps_its_settings_and_is_not_shared(state, command, write):
    with dg.LiveRun(state, dg.Tiles(ttl="1d"), edges=False) as live:
        live.post("1 2 3")
        with pytest.raises(dg.InputError, match="in use by another run"):
            dg.LiveRun(state)
    dg.LiveRun(state, dg.Tiles(ttl="24h")).close()
    with pytest.raises(dg.InputError, match="begun with edges False, ttl 1d, not edges True, ttl 2d"):
        dg.LiveRun(state, dg.Tiles(ttl="2d"), edges=True)
    command("dyngraph", "run", write("events.csv", "u,v,t\n1,2,3"), "--out", state.with_name("run"))
    with pytest.raises(dg.InputError, match="new or an empty folder"):
        dg.LiveRun(state.with_name("run"), dg.Tiles())


def test_a_run_can_begin_from_a_tracker_with_a_past(state):
    tracker = dg.Tiles(ttl=10)
    tracker.update(TRIANGLE)
    with dg.LiveRun(state, tracker) as live:
        assert [item["cause"] for item in live.post("1 2 -7\n1 a 11").set_aside] == ["late"]
        assert edges(live) == [("1", "a"), ("a", "c"), ("b", "c")]


def test_a_crashed_folder_of_format_1_opens_for_good(state, monkeypatch):
    made = datetime.fromisoformat(letters(FORMATS / "state-1")[0]["at"]).timestamp()
    monkeypatch.setattr(time, "time", lambda: made + 60)  # the folder's idempotency keys last only a day
    shutil.copytree(FORMATS / "state-1", state)
    with dg.LiveRun(state, lateness=2) as live:
        assert (live.stats["events"], live.stats["held"], live.stats["malformed"]) == (6, 1, 1)
        assert live.post("b d 12\nbad\na b 15", key="second").repeated
        live.post("x y 30\nx y 40")
    assert dg.read_run(state).table("changes")["kind"].to_pylist() == ["birth", "growth", "contraction"]
