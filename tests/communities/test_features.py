import copy
import itertools
import math
import pickle
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from helpers import FORMATS, described, large_stream, random_stream
from naive import NaiveHistory

import dyngraph as dg

pytestmark = pytest.mark.kernels
KEYS = ["u", "v", "t", "op", "weight"]
METHODS = [dg.Tiles, dg.Leiden, dg.Overlap]
SETTINGS = {
    "plain": {},
    "windows": {"window": 25},
    "ttl": {"ttl": 60},
    "ttl and windows": {"ttl": 60, "window": 25},
    "weighted": {"ttl": 60, "window": 25, "weighted": True},
    "least weight": {"ttl": 60, "min_weight": 1.5},
    "decay": {"half_life": 20, "min_weight": 0.5, "window": 25},
}
START = datetime(2024, 3, 9, tzinfo=UTC)
TIMES = {"whole": int, "fractional": lambda t: t + 0.1, "dates": lambda t: START + timedelta(seconds=t)}


def rows_of(table):
    return table.select(table.column_names[table.column_names.index("is_event") + 1 :]).to_pylist()


def river_loop(features, events, pairs=()):
    """The rows of the events and then of the pairs. A pair comes before the events of its time."""
    rows = [*events, *pairs]
    found = [None] * len(rows)
    for at in sorted(range(len(rows)), key=lambda at: (rows[at][2], at < len(events))):
        sample = dict(zip(KEYS, rows[at], strict=False))
        found[at] = features.transform_one(sample)
        if at < len(events):
            features.learn_one(sample)
    return found


def case(seed, time=int, name=int):
    """Weighted events, and pairs in no order, some of them of unknown nodes, before all events or after them."""
    rng, stream = np.random.default_rng(seed), random_stream(seed, 40, 500, 0.1, reach=5, hubs=1)
    events = [(name(u), name(v), time(t), op, float(rng.choice([0, 0.7, 1, 3]))) for u, v, t, op in stream]
    nodes, times = [u for u, *_ in stream] + [999] * 20, rng.integers(stream[0][2] - 10, stream[-1][2] + 70, 151)
    return events, [(*map(name, rng.choice(nodes, 2).tolist()), time(t)) for t in times.tolist()]


@pytest.mark.parametrize(("seed", "times"), list(enumerate(TIMES)))
@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("method", METHODS)
def test_it_equals_the_river_loop_and_leaves_what_update_would(method, settings, seed, times):
    options = SETTINGS[settings]
    if times == "dates":
        options = {k: f"{v}s" if k in ("ttl", "window", "half_life") else v for k, v in options.items()}
    events, pairs = case(seed, TIMES[times], str if seed == 1 else int)
    tracker, plain = method(**options), method(**options)
    table = tracker.features(events, pairs)
    rows, expected = rows_of(table), river_loop(dg.CommunityFeatures(method(**options)), events, pairs)
    assert rows == expected
    assert list(map(type, rows[0].values())) == list(map(type, expected[0].values()))
    assert all(0 <= value < math.inf for row in rows for value in row.values())
    assert [tuple(row.values()) for row in table.select(["u", "v", "t", "is_event"]).to_pylist()] == [
        (*row[:3], len(row) > 3) for row in events + pairs
    ]
    assert list(map(described, tracker.update([]))) == list(map(described, plain.update(events)))
    assert (tracker.time, tracker.counts) == (plain.time, plain.counts)
    assert described(tracker.observe()) == described(plain.observe())


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("method", METHODS)
def test_batching_saving_and_going_live_change_nothing(method, settings, tmp_path):
    events, tracker, rows = case(3)[0], method(**SETTINGS[settings]), []
    for first in range(0, 400, 50):
        rows += rows_of(tracker.features(events[first : first + 50]))
        tracker.update([])
        tracker.save(tmp_path / "state")
        tracker = dg.load(tmp_path / "state") if first % 100 else tracker
    live = pickle.loads(pickle.dumps(dg.CommunityFeatures(tracker)))
    assert rows + river_loop(live, events[400:]) == rows_of(method(**SETTINGS[settings]).features(events))


@pytest.mark.parametrize("options", [{}, {"ttl": 15}, {"ttl": 15, "weighted": True}], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_the_new_features_follow_their_definitions(seed, options):
    events, history = random_stream(seed), NaiveHistory(options.get("ttl"))
    for event, row in zip(events, rows_of(dg.Tiles(**options).features(events)), strict=True):
        expected = history.features(*event[:3])
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-9)
        history.event(*event)


def test_a_hub_counts_little_in_adamic_adar():
    [row] = rows_of(dg.Tiles(graph=[(0, leaf) for leaf in range(1, 3001)]).features([], [(1, 2)]))
    assert row["adamic_adar"] == pytest.approx(1 / math.log(3000))


def test_a_pair_under_the_least_weight_has_been_seen():
    row = rows_of(dg.Tiles(ttl=9, min_weight=2).features([(7, 8, 0), (1, 2, 3), (1, 2, 5)]))[-1]
    assert (row["weight"], row["time_since_pair"], row["time_since_u"]) == (0, 2, 2)


@pytest.mark.parametrize("has_times", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_negatives_see_what_their_event_sees(method, has_times):
    events = random_stream(0)
    pairs = [pair[: 2 + has_times] for u, v, t, _ in events for pair in ((u, 999, t), (u, v, t))]
    rows = rows_of(method(ttl=15, window=10).features(events, pairs))
    assert rows[len(events) + 1 :: 2] == rows[: len(events)] == rows_of(method(ttl=15, window=10).features(events))


def test_other_pairs_see_no_event_of_their_own_time():
    table = dg.Tiles().features([(1, 2, 0), (1, 2, 5), (1, 2, 5)], [(1, 2, 6), (1, 2, 5), (1, 2, 5)])
    assert table["weight"].to_pylist() == [0, 1, 2, 3, 1, 1]


@pytest.mark.parametrize("options", [{}, {"ttl": 60, "window": 25}], ids=str)
@pytest.mark.parametrize("method", METHODS)
def test_pairs_may_have_fractions_where_events_have_none(method, options):
    events, pairs = case(4)
    pairs = [(u, v, t + 0.5) for u, v, t in pairs]
    assert rows_of(method(**options).features(events, pairs)) == river_loop(
        dg.CommunityFeatures(method(**options)), events, pairs
    )


@pytest.mark.parametrize("options", [{}, {"ttl": 60, "window": 25}, {"half_life": 9}], ids=str)
@pytest.mark.parametrize("method", METHODS)
def test_it_goes_on_from_a_starting_graph_or_earlier_events(method, options):
    events, pairs = case(5)
    fresh, used = method(graph=[event[:2] for event in events[-99:]], **options), method(**options)
    used.update(events[:200])
    for tracker, rest, asked in ((fresh, events, pairs), (used, events[200:], [p for p in pairs if p[2] >= used.time])):
        expected = river_loop(dg.CommunityFeatures(copy.deepcopy(tracker)), rest, asked)
        assert rows_of(tracker.features(rest, asked)) == expected


def test_recycled_ids_change_nothing_and_memory_stays_bounded():
    events, tracker = large_stream(0)[:40_000], dg.Tiles(ttl=1500, window=5000)
    events = [(f"{u}.{t // 2000}", f"{v}.{t // 2000}", t) for u, v, t, _ in events]
    assert rows_of(tracker.features(events)) == river_loop(dg.CommunityFeatures(dg.Tiles(ttl=1500)), events)
    assert tracker._ids.n_slots < 0.6 * len({node for event in events for node in event[:2]})


@pytest.mark.parametrize("weighted", [False, True])
def test_more_edges_may_expire_at_once_than_one_call_takes(weighted):
    events = [(node, node + 1, 0) for node in range(40_000)] + [(39_998, 39_999, 9), (39_999, 40_000, 10)]
    last = rows_of(dg.Tiles(ttl=10, weighted=weighted).features(events))[-1]
    assert (last["min_degree"], last["max_degree"], last["time_since_u"], last["time_since_v"]) == (0, 1, 1, 10)


def test_it_takes_what_update_takes():
    events = random_stream(1)
    table = pa.table(dict(zip(KEYS, zip(*events, strict=True), strict=False)))
    expected = dg.Tiles(ttl=9).features(events)
    for given in (table, table.to_pydict(), iter(events), iter(table.to_batches(70)), dg.read_events(table)):
        assert dg.Tiles(ttl=9).features(given).equals(expected)
    renamed = table.drop_columns("op").rename_columns(["b", "a", "c"])
    both = dg.Tiles(ttl=9).features(renamed, renamed, columns="b,a,c")
    assert rows_of(both)[: len(events)] == rows_of(both)[len(events) :]
    assert dg.Tiles().features([(1, 2), (1, 2)], [(2, 1), (2, 1)])["weight"].to_pylist() == [0, 1, 0, 1]
    assert dg.Tiles(ttl=9).features([]).column_names[3:] == expected.column_names[4:]


def test_events_that_a_run_left_queued_come_first():
    tracker = dg.Tiles(window=10)
    next(tracker.run([(1, 2, 5), (2, 3, 15)]))
    assert tracker.features([(3, 2, 16)])["weight"].to_pylist() == [1]


def test_pairs_alone_leave_the_tracker_as_it_was():
    fresh, used = dg.Tiles(ttl=9), dg.Tiles(ttl=9)
    used.update([(1, 2, 0)])
    assert used.features([], [(1, 2, 9), (1, 2, 8)])["weight"].to_pylist() == [0, 1]
    assert fresh.features([], [("a", "b", 9)])["weight"].to_pylist() == [0]
    assert (used.time, used.n_edges, fresh.time, fresh.has_text_ids) == (0, 1, None, None)


@pytest.mark.parametrize(
    ("events", "pairs", "message"),
    [
        ([(1, 2, 7), (1, 2, 6)], None, "event 1 is late"),
        (iter([[(1, 2, 7)], [(1, 2, 6)]]), None, "is late"),
        ([(1, 2, 7)], [(1, 2, 9), (1, 2, 4)], "pair 1 is at 4, earlier than the clock, 5"),
        ([(1, 2, 7)], [("a", "b", 7)], "among the pairs, node ids must be"),
        ([(1, 2, 7)], [(1, None, 7)], "among the pairs, .*missing node id"),
        ([(1, 2, 7)], [(1, 2, START)], "among the pairs, times so far were numbers"),
        ([(1, 2, 7), (1, 2, 8)], [(1, 2)], "cannot be shared evenly among 2 events"),
        ([(1, 2, 7)], [[(1, 2)], [(1, 2, 7)]], "some of the pairs have times"),
        ([(1, 2, 2**60 + 1)], [(1, 2, 7.5)], "1152921504606846977 is too large"),
        ([(1, 2, 7)], 3, "among the pairs, 3 is not an event"),
    ],
)
def test_bad_input_changes_nothing(events, pairs, message):
    tracker = dg.Tiles(ttl=9, window=2)
    tracker.update([(1, 2, 5)])
    before = pickle.dumps(tracker)
    with pytest.raises(dg.InputError, match=message):
        tracker.features(events, pairs)
    assert pickle.dumps(tracker) == before


def test_times_of_another_kind_are_refused_where_they_could_not_be_served():
    with pytest.raises(dg.InputError, match="pairs' times are floats, but this weighted tracker's are integers"):
        dg.Tiles(half_life=9).features([(1, 2, 0), (1, 2, 5)], [(1, 2, 2.5)])
    with pytest.raises(dg.InputError, match="the pairs have times, but the events have none"):
        dg.Tiles().features([(1, 2)], [(1, 2, 2)])


def test_a_tracker_of_format_1_gives_features():
    rows = rows_of(dg.load(FORMATS / "tiles-1.dyngraph").features([("a", "b", 16), ("a", "new", 17)]))
    assert [row["time_since_pair"] < 20 for row in rows] == [True, False]
    assert rows[1]["time_since_u"] == 1


def test_cores_beyond_the_first_blocks_are_counted():
    triangles = [(3 * i + a, 3 * i + b) for i in range(400) for a, b in itertools.combinations(range(3), 2)]
    tracker = dg.Tiles(graph=triangles + [(-1, 3 * i) for i in range(400)])
    tracker.update([(-2, 3 * i + 1) for i in range(0, 400, 2)])
    assert tracker.features([], [(-1, -2)])["both_periphery"].to_pylist() == [200]


@pytest.mark.parametrize(("was_asked", "expected"), [(False, 2), (True, 7)])
def test_with_no_ttl_times_are_kept_from_the_first_request(was_asked, expected):
    tracker = dg.Tiles()
    if was_asked:
        tracker.features([])
    tracker = pickle.loads(pickle.dumps(tracker))
    tracker.update([(1, 2, 0), (3, 4, 5)])
    assert tracker.features([(1, 2, 7)])["time_since_pair"].to_pylist() == [expected]
