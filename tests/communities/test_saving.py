import copy
import pickle
import shutil
import struct
import zlib
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from helpers import FORMATS, described, random_stream

import dyngraph as dg
from dyngraph.communities.tracker_archive import archive_of
from dyngraph.io.archive import Archive

pytestmark = pytest.mark.kernels

FORMAT_1 = FORMATS / "tiles-1.dyngraph"
TIMES = {
    "whole": (lambda t: t, {"ttl": 40, "window": 15}),
    "fractional": (lambda t: t / 10, {"ttl": 4.0, "window": 1.5, "origin": 0.3}),
    "fractional later": (lambda t: t if t < 90 else t + 0.5, {"ttl": 40, "window": 15}),
    "dates": (lambda t: datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=t), {"ttl": "40h", "window": "15h"}),
    "nanoseconds": (lambda t: 2**60 + t, {"ttl": "40ns", "window": "15ns", "time_unit": "ns"}),
    "no ttl": (lambda t: t, {"window": 15, "merge_overlap": 0.6}),
}


def through_file(tracker, folder):
    tracker.save(folder / "state")
    return dg.load(folder / "state")


COPIES = [through_file, lambda tracker, _: pickle.loads(pickle.dumps(tracker)), lambda t, _: copy.deepcopy(t)]


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize("seed", range(4))
def test_a_copy_goes_on_as_the_original_would(times, seed, tmp_path):
    (convert, settings), method = TIMES[times], dg.Tiles if seed < 2 or times == "no ttl" else dg.Leiden
    name = (int, "nöde {}".format)[seed % 2]
    events = [(name(u), name(v), convert(t), op) for u, v, t, op in random_stream(seed, 30, 400, 0.1, reach=3)]
    unbroken, tracker, found = method(**settings), method(**settings), []
    expected = list(unbroken.run(events))
    for at, start in enumerate(range(0, len(events), 23)):
        twin = COPIES[at % 3](tracker, tmp_path)
        assert (twin.communities(), repr(twin), twin.counts) == (tracker.communities(), repr(tracker), tracker.counts)
        assert described(twin.snapshot()) == described(tracker.snapshot())
        tracker = twin
        found += tracker.update(events[start : start + 23])
    found += tracker.run([])
    assert [(described(s), s.churn) for s in found] == [(described(s), s.churn) for s in expected]
    assert (tracker.counts, tracker.settings) == (unbroken.counts, unbroken.settings)


def test_a_tracker_whose_clock_has_not_started(tmp_path):
    tracker = through_file(dg.Tiles(ttl=5, graph=[(1, 2), (2, 3), (1, 3)]), tmp_path)
    tracker.advance(100)
    assert (tracker.n_edges, len(tracker.communities())) == (3, 1)
    tracker.advance(105)
    assert tracker.n_edges == 0


def test_a_copy_shares_nothing():
    tracker = dg.Tiles(graph=[(1, 2), (2, 3)])
    tracker.note = ["mine"]
    twin = copy.deepcopy(tracker)
    twin.add_edge(1, 3)
    assert (tracker.n_edges, twin.n_edges, twin.note) == (2, 3, ["mine"])


def test_undelivered_snapshots_are_not_lost(tmp_path):
    tracker = dg.Tiles(window=10)
    with pytest.raises(dg.InputError):
        tracker.update(iter([[(1, 2, 0), (1, 2, 10)], [(1, 2, 5)]]))
    with pytest.raises(dg.InputError, match=r"update\(\[\]\)"):
        tracker.save(tmp_path / "state")
    assert [snapshot.end for snapshot in pickle.loads(pickle.dumps(tracker)).update([])] == [10]


def test_format_1_opens_for_good():
    tracker = dg.load(FORMAT_1)
    assert tracker.settings == dg.Tiles(ttl=20, window=10).settings
    assert (tracker.time, tracker.counts) == (15, (12, 11, 0, 0, 0))
    assert {c.id: "".join(sorted(c.core)) for c in tracker.communities()} == {-3: "xyz", 1: "abcd", 2: "pqr"}
    first, second = tracker.advance(30)
    assert first.changes == [("growth", 1, None), ("birth", 3, None)]
    assert first.edges().to_pylist()[0] == {"u": "a", "v": "b", "weight": 2}
    assert {c.id: "".join(sorted(c.core)) for c in second.communities} == {1: "abd", 3: "xyz"}


def test_leiden_of_format_1_opens_for_good():
    tracker = dg.load(FORMAT_1.with_stem("leiden-1"))
    assert (type(tracker), tracker.settings["resolution"], tracker.settings["weighted"]) == (dg.Leiden, 1.5, True)
    [snapshot] = tracker.advance(20)
    assert {c.id: "".join(sorted(c.core)) for c in snapshot.communities} == {1: "abcd", 2: "pqr", 3: "xyz"}


def test_every_cut_and_every_flipped_byte_is_refused(write):
    data = FORMAT_1.read_bytes()
    for at in range(len(data)):
        with pytest.raises(dg.InputError, match=r"cut short|empty"):
            Archive.from_bytes(data[:at], "state")
        with pytest.raises(dg.InputError, match=r"damaged|cut short|newer|not a file that"):
            Archive.from_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :], "state")
    with pytest.raises(dg.InputError, match=r"state has format 2.*upgrade"):
        dg.load(write("state", data[:8] + b"\2" + data[9:]))
    with pytest.raises(dg.InputError, match="not a file that dyngraph saved"):
        dg.load(write("state", pickle.dumps(dg.Tiles())))


@pytest.mark.parametrize("method", ["tiles", "leiden"])
@pytest.mark.parametrize("seed", range(2))
def test_nonsense_under_a_right_checksum_is_refused_or_harmless(seed, method, write):
    original = FORMAT_1.with_stem(f"{method}-1")
    rng, data, n_refused = np.random.default_rng(seed), original.read_bytes(), 0
    for attempt in range(150):
        if attempt % 2:
            body = bytearray(data[24:])
            body[rng.integers(len(body))] = rng.choice([0, 1, 3, 49, 57, 255])
            forged = data[:12] + struct.pack("<IQ", zlib.crc32(body), len(body)) + body
        else:
            archive = archive_of(dg.load(original))
            name = rng.choice([name for name in archive.arrays if name != "nodes"])
            values = archive.arrays[name].copy()
            values[rng.integers(len(values))] = rng.choice([-1, 0, 1, 2, 3, 9, 2**30])
            forged = Archive(archive.header, archive.arrays | {name: pa.array(values)}).to_bytes()
        try:
            tracker = dg.load(write("state", forged))
        except dg.InputError:
            n_refused += 1
            continue
        for snapshot in tracker.run([("a", "x", tracker.time), ("a", "y", tracker.time + 100)]):
            described(snapshot)
    assert n_refused > 40


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    dg.Tiles(ttl=1).save(tmp_path / "state")
    monkeypatch.setattr("os.fsync", lambda _: (_ for _ in ()).throw(OSError("No space left on device")))
    with pytest.raises(OSError, match="No space"):
        dg.Tiles(ttl=2).save(tmp_path / "state")
    assert (dg.load(tmp_path / "state").settings["ttl"], len(list(tmp_path.iterdir()))) == (1, 1)


def test_a_loaded_tracker_with_no_nodes_answers(tmp_path):
    tracker = dg.Tiles(ttl=1)
    tracker.add_edge(1, 2, 0)
    tracker.advance(5)
    assert len(through_file(tracker, tmp_path).edges_at([1, 7])) == 0


def with_cores(*cores):
    listed = {"id": range(-len(cores), 0), "when": [2] * len(cores), "size": map(len, cores)}
    listed["members"] = [node for core in cores for node in core]
    return {f"cores.{name}": np.array(list(values), np.int64) for name, values in listed.items()}


@pytest.mark.parametrize(
    ("arrays", "counts", "problem"),
    [
        (with_cores([0, 1, 2, 2], [4, 5, 6]), {}, "lists a node twice"),
        (with_cores([0, 1, 2, 3], [4, 5, 6]), {}, "in no triangle"),
        (with_cores([0, 1, 2, 4, 5, 6]), {}, "not connected"),
        (with_cores([0, 1, 2]), {}, "a triangle lies in no core"),
        (with_cores([0, 1, 2], [2, 1, 0], [4, 5, 6]), {}, "inside another"),
        ({"edges.seen": np.array([-10] + [10] * 6)}, {}, "already expired"),
        ({"edges.seen": np.array([10] * 6 + [11])}, {}, "later than its clock"),
        ({}, {"births": 3}, "do not add up"),
        ({}, {"self_loops": 8}, "do not add up"),
    ],
)
def test_a_state_that_breaks_an_invariant_is_refused(arrays, counts, problem, write):
    tracker = dg.Tiles(ttl=20)
    for u, v in ["ab", "bc", "ca", "cd", "xy", "yz", "zx"]:
        tracker.add_edge(u, v, 10)
    archive = archive_of(tracker)
    archive.header["tracker"]["last_provisional_id"] = -3
    archive.arrays |= with_cores([0, 1, 2], [4, 5, 6])
    assert dg.load(write("sound", archive.to_bytes())).n_communities == 2
    archive.arrays |= arrays
    archive.header["tracker"]["counts"] |= counts
    with pytest.raises(dg.InputError, match=problem):
        dg.load(write("state", archive.to_bytes()))


def test_format_1_keeps_its_boundaries_however_often_it_is_saved(tmp_path):
    """Version 0.1.0 wrote these, with times from New York, an origin there, and no time at all."""
    weeks, days, unused = (dg.load(FORMATS / f"{name}-1.dyngraph") for name in ("weeks", "origin", "unused"))
    origin, noon = "2024-03-09T00:00:00-05:00", datetime(2024, 3, 20, 12, tzinfo=ZoneInfo("America/New_York"))
    for tracker, options, start in (
        (weeks, {"window": "1w"}, "2024-03-14T00:00:00+00:00"),
        (unused, {"window": "1w"}, "2024-03-14T00:00:00+00:00"),
        (days, {"window": "1d", "origin": origin}, "2024-03-20T05:00:00+00:00"),
    ):
        tracker = through_file(tracker, tmp_path)
        assert not [name for name, value in dg.Tiles(**options).settings.items() if tracker.settings.get(name) != value]
        assert list(tracker.run([(1, 2, noon)]))[-1].start.isoformat() == start
    assert days.settings == dg.Tiles(window="1d", origin="2024-03-09T05:00").settings


def test_a_pickle_of_format_1_opens_for_good():
    tracker = pickle.loads((FORMATS / "leiden-1.pickle").read_bytes())
    assert (type(tracker), tracker.settings, tracker.n_edges) == (dg.Leiden, dg.Leiden(ttl=5, seed=3).settings, 2)


def test_a_weighted_tracker_of_format_1_keeps_each_count_until_its_last_sighting_expires(tmp_path):
    stored = Archive.read(FORMATS / "leiden-1.dyngraph").arrays
    nodes, tracker = stored["nodes"].to_pylist(), through_file(dg.load(FORMATS / "leiden-1.dyngraph"), tmp_path)
    rows = list(zip(*(stored[f"edges.{name}"].to_pylist() for name in ("u", "v", "weight", "seen")), strict=True))
    assert max(weight for *_, weight, _ in rows) > 1
    for now in range(tracker.time, 40):
        tracker.advance(now)
        found = [tracker.relation(nodes[u], nodes[v]).weight for u, v, *_ in rows]
        assert found == [weight * (now < seen + 20) for *_, weight, seen in rows]


def test_a_weighted_service_of_format_1_goes_on(tmp_path):
    """Version 0.1.0 took a,b at 1, 2 and 12, b,c at 3 and c,d at 13."""
    state = shutil.copytree(FORMATS / "weighted-state-1", tmp_path / "state")
    with dg.LiveRun(state, dg.Leiden(ttl=20, window=10, weighted=True)) as live:
        live.post("u,v,t,weight\na,b,19,0.5\nc,d,21,1\nc,d,22,1")
    assert dg.read_run(state).table("edges")["weight"].to_pylist() == [2, 1, 3.5, 1, 1]


def test_cores_of_format_1_that_were_still_to_merge_do_so_on_loading():
    assert len(Archive.read(FORMATS / "merging-1.dyngraph").arrays["cores.id"]) == 2
    assert [sorted(c.core) for c in dg.load(FORMATS / "merging-1.dyngraph").communities()] == [list("abcdef")]
