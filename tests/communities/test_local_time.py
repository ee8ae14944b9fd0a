"""Windows in a time zone, against zoneinfo."""

import itertools
import pickle
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import dyngraph as dg
from dyngraph.events.batch import Batch, Times
from dyngraph.events.tables import batch_of

NEW_YORK = ZoneInfo("America/New_York")
STEP = 900  # every change of the clocks below is on a quarter of an hour

# What the instants of one window have in common, given their local time.
KEYS = {
    "15min": lambda t: t.timestamp(),
    "1h": lambda t: (t.date(), t.hour, t.fold),
    "6h": lambda t: (t.date(), t.hour // 6),
    "12h": lambda t: (t.date(), t.hour // 12),
    "1d": lambda t: t.date(),
    "2d": lambda t: (t.toordinal() - datetime(1970, 1, 1).toordinal()) // 2,
    "1w": lambda t: t.isocalendar()[:2],
    "1mo": lambda t: (t.year, t.month),
    "3mo": lambda t: (t.year, (t.month - 1) // 3),
    "1y": lambda t: t.year,
}
CHANGES = [
    ("America/New_York", "2024-03-10"),
    ("America/New_York", "2024-11-03"),
    ("America/Sao_Paulo", "2018-11-04"),  # midnight is skipped
    ("America/Sao_Paulo", "2018-02-18"),
    ("America/Havana", "2023-11-05"),  # midnight comes twice
    ("Australia/Lord_Howe", "2024-04-07"),  # by half an hour
    ("Pacific/Apia", "2011-12-30"),  # the whole day is skipped
    ("Asia/Kolkata", "2024-02-29"),
    ("Europe/Paris", "1965-01-01"),
]


@pytest.mark.parametrize("window", KEYS)
@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_windows_are_the_zones_own(zone, day, window):
    middle = int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp())
    seconds = range(middle - 2 * 86400, middle + 3 * 86400, STEP)

    def key(second):
        return KEYS[window](datetime.fromtimestamp(second, ZoneInfo(zone)))

    expected = [next(group) for _, group in itertools.groupby(seconds, key)][1:]
    ids = batch_of([1] * len(seconds), [2] * len(seconds))
    dated = Batch(ids.u, ids.v, Times(np.array(seconds) * 10**9, True, zone), ids.ops)
    for options, events, as_seconds in (
        ({}, dated, datetime.timestamp),
        ({"timezone": zone}, iter((1, 2, datetime.fromtimestamp(s, UTC)) for s in seconds), datetime.timestamp),
        ({"timezone": zone}, [(1, 2, s + 0.5) for s in seconds], int),
        ({"timezone": zone, "time_unit": "ms"}, [(1, 2, s * 1000) for s in seconds], lambda t: t / 1000),
    ):
        snapshots = list(dg.Tiles(window=window, **options).run(events))
        first, *starts = (as_seconds(snapshot.start) for snapshot in snapshots)
        assert starts == [as_seconds(snapshot.end) for snapshot in snapshots[:-1]] == expected
        assert key(first - STEP) != key(first) == key(seconds[0])


def starts(tracker, times):
    return [str(snapshot.start) for snapshot in tracker.run([(1, 2, t) for t in times])]


def test_datetimes_with_no_zone_are_wall_times_one_by_one_as_in_a_batch():
    times = [datetime(2024, 3, 9, 23), datetime(2024, 3, 10, 2, 30), datetime(2024, 11, 3, 1, 30)]
    single = dg.Tiles(window="1d", timezone="America/New_York")
    shown = ["2024-03-09 23:00:00-05:00", "2024-03-10 03:00:00-04:00", "2024-11-03 01:30:00-04:00"]
    for count, expected in enumerate(shown, 1):
        single.add_edge(1, 2, times[count - 1])
        whole = dg.Tiles(window="1d", timezone=NEW_YORK)
        whole.update([(1, 2, t) for t in times[:count]])
        assert str(single.time) == str(whole.time) == expected


def test_the_ttl_is_a_fixed_length_over_a_change_of_the_clocks():
    tiles = dg.Tiles(ttl="1d", timezone="America/New_York")
    tiles.add_edge(1, 2, datetime(2024, 3, 9, 12))
    tiles.advance(datetime(2024, 3, 10, 12, 59))
    assert tiles.n_edges == 1
    tiles.advance(datetime(2024, 3, 10, 13))
    assert tiles.n_edges == 0


@pytest.mark.parametrize("origin", ["2024-03-01T06:00", "2024-03-01T06:00-05:00", "2024-03-01T11:00Z"])
def test_an_origin_is_a_wall_time_and_survives_the_settings(origin):
    tiles, times = dg.Tiles(window="1d", origin=origin, timezone="America/New_York"), [datetime(2024, 3, 11, 6, 30)]
    for tracker in (dg.Tiles(**tiles.settings), pickle.loads(pickle.dumps(tiles))):
        assert starts(tracker, times) == ["2024-03-11 06:00:00-04:00"]
    assert starts(tiles, [1_710_153_000]) == ["1710151200"]


def test_the_first_times_fix_the_zone_for_good():
    ids, tiles = batch_of([1], [2]), dg.Tiles(window="1d")
    tiles.update(Batch(ids.u, ids.v, Times(np.array([0]), True, "+05:30"), ids.ops))
    tiles = pickle.loads(pickle.dumps(tiles))
    assert starts(tiles, [datetime(2024, 1, 1, 14, tzinfo=NEW_YORK)])[-1] == "2024-01-02 00:00:00+05:30"


@pytest.mark.parametrize("window", ["1w", "7d", timedelta(weeks=1)])
def test_weeks_begin_on_monday_where_times_have_days(window):
    monday = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())
    assert starts(dg.Tiles(window=window), [datetime(2024, 1, 6)]) == ["2024-01-01 00:00:00"]
    assert starts(dg.Tiles(window=window), [monday + 500_000]) == [str(monday)]
    assert starts(dg.Tiles(window=window, timezone="UTC"), [500_000]) == [str(4 * 86400)]
    relative = dg.Tiles(window=window)
    assert starts(relative, [500_000]) == ["0"]
    relative.add_edge(1, 2, monday)
    assert starts(pickle.loads(pickle.dumps(relative)), [monday + 0.5]) == [str(monday - 4 * 86400)]


def test_months_from_an_origin_late_in_its_month():
    times = [datetime(2023, 12, 30), datetime(2024, 2, 28), datetime(2024, 3, 1), datetime(2024, 3, 31)]
    expected = ["2023-11-30", "2024-01-31", "2024-02-29", "2024-03-31"]
    assert [start[:10] for start in starts(dg.Tiles(window="1mo", origin="2024-01-31"), times)] == expected
    assert dg.Tiles(window="24 months").settings["window"] == "2y"


def test_windows_that_do_not_fit_days_keep_their_length():
    tiles = dg.Tiles(window="7h", origin="2024-03-10", timezone="America/New_York")
    assert starts(tiles, [datetime(2024, 3, 10, 9)]) == ["2024-03-10 08:00:00-04:00"]
