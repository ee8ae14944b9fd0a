import collections
import itertools

import numpy as np
import pytest
from helpers import described, random_stream
from naive import NaiveTiles

import dyngraph as dg
from dyngraph.communities.tracker_archive import archive_of


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(8))
def test_ids_are_the_oracles_whatever_the_queries_and_saving(seed, tmp_path):
    events, rng = random_stream(seed, 24, 1200, 0.1, reach=3), np.random.default_rng(seed)
    settings = {"ttl": 45, "window": 10, "remember": (35, 170)[seed % 2], "merge_overlap": (1, 0.6)[seed > 5]}
    tracker, plain, kinds = dg.Tiles(**settings), NaiveTiles(**settings), set()
    for start in range(0, len(events), 11):
        expected = [window for event in events[start : start + 11] for window in plain.event(*event)]
        assert list(map(described, tracker.update(events[start : start + 11]))) == expected
        kinds |= {kind for window in expected for kind, *_ in window[3]}
        if action := rng.integers(3):
            tracker.snapshot() if action == 1 else list(tracker.run([]))
        if rng.random() < 0.2:
            tracker.save(tmp_path / "saved")
            tracker = dg.load(tmp_path / "saved")
    assert "resurgence" in kinds


@pytest.mark.parametrize("method", [dg.Tiles, dg.Leiden, dg.Overlap])
@pytest.mark.parametrize(("gap", "change"), [(31, ("resurgence", 1, None)), (32, ("birth", 2, None))])
def test_an_id_comes_back_only_within_the_time(method, gap, change):
    """The community is missed when window 1 closes, at 2, and is back when window ``gap`` closes."""
    events = [(u, v, t) for t in (0, gap) for u, v in itertools.combinations("abcd", 2)]
    assert list(method(ttl=1, window=1, remember=30).run(events))[-1].changes == [change]


def test_memory_is_bounded():
    t = np.repeat(np.arange(30_000), 3)
    tracker = dg.Tiles(ttl=20, window=20, remember=200)
    for _ in tracker.feed({"u": 3 * t + np.tile([0, 1, 2], 30_000), "v": 3 * t + np.tile([1, 2, 0], 30_000), "t": t}):
        pass
    assert 200 < len(archive_of(tracker).arrays["memory.community"]) < 350
    assert tracker._ids.n_slots < 70_000


@pytest.mark.parametrize("method", [dg.Leiden, dg.Overlap])
@pytest.mark.parametrize(
    ("stream", "metadata"),
    [("primaryschool.csv.gz", "primaryschool"), ("HighSchool2013_proximity_net.csv.gz", "HighSchool2013")],
)
def test_school_classes_keep_their_ids_overnight(shared, method, stream, metadata):
    classes = [set(map(int, group)) for group in dg.read_groups(shared / f"streams/{metadata}_metadata.txt").values()]
    best = collections.defaultdict(lambda: (0.7, None))  # by class and day, the best match and its id
    for snapshot in method(ttl="1h", window="1h", remember="3d").run(dg.read_events(shared / "streams" / stream)):
        for (at, members), community in itertools.product(enumerate(classes), snapshot.communities):
            f1, key = (
                2 * len(members & community.core) / (len(members) + len(community.core)),
                (at, snapshot.start // 86400),
            )
            best[key] = (f1, community.id) if f1 > best[key][0] else best[key]
    ids = {key: community for key, (_, community) in best.items() if community}
    kept = [ids[at, day] == ids[at, day + 1] for at, day in ids if (at, day + 1) in ids]
    assert len(kept) >= 10
    assert np.mean(kept) >= 0.8
