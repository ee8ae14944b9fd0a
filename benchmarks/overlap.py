"""dg.Overlap against our Leiden, and against static overlapping methods that are run afresh on each window."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import dyngraph as dg
from benchmarks.common import DATA, HERE, best_time, peer_python, print_header, print_row, run_json
from benchmarks.engine import DAY, HOUR, STREAMS, spelled
from benchmarks.leiden import track, truths

PLANTED = [(0.3, 2, 0.2), (0.5, 3, 0.2), (0.3, 2, 0.4)]  # the share of nodes in several groups; in how many; noise
TRACKERS = dg.Leiden, dg.Overlap
PEERS = {"LFM": "lfm", "LPANNI": "lpanni", "Ego-splitting": "ego_splitting"}


def planted(overlap, memberships, mixing, n_nodes=2000, n_steps=5):
    n_groups = round(n_nodes / 40 * (1 + overlap * (memberships - 1)))
    options = {"degree": 24, "mixing": mixing, "overlap": overlap, "memberships": memberships, "seed": 7}
    return dg.planted_stream(n_groups, 40, n_steps, **options)


def fresh_runs(snapshots, method):
    """Each window's groups, and the seconds that they took in all."""
    python = peer_python("overlap", "cdlib==0.4.1", "networkit==11.3", "gensim", "pygsp", "six", "python-Levenshtein")
    subprocess.run([python, "-m", "pip", "install", "-q", "--no-deps", "karateclub==1.3.3"], check=True)  # old pins
    graphs = [np.column_stack([pc.index_in(s.edges()[end], pa.array(s.nodes)) for end in "uv"]) for s in snapshots]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "graphs.npz"), *graphs)
        runs = run_json(python, HERE / "peers" / "run_overlap.py", path, method)
    nodes = (np.array(snapshot.nodes) for snapshot in snapshots)
    groups = [[ids[group].tolist() for group in run["groups"]] for ids, run in zip(nodes, runs, strict=True)]
    return groups, sum(run["seconds"] for run in runs)


def compare(name, events, known, score, **settings):
    snapshots = track(new := partial(dg.Overlap, **settings), events)
    seconds, known = best_time(partial(track, new, events), least_seconds=0.5), known(len(snapshots))

    def mean(found):
        return (
            f"{np.nanmean([score(*row) for row in zip(found, known, (s.nodes for s in snapshots), strict=True)]):.2f}"
        )

    ours = (mean(track(partial(other, **settings), events)) for other in (dg.Tiles, dg.Leiden, dg.Overlap))
    peers = (fresh_runs(snapshots, method) for method in PEERS.values())
    print_row(name, *ours, *(f"{mean(groups)} ({theirs / seconds:.1f}x)" for groups, theirs in peers))


def time_against_leiden(name, events, **settings):
    jobs = (partial(track, partial(new, **settings), events) for new in TRACKERS)
    print_times(name, *(best_time(job, repeats=2, least_seconds=0.5) for job in jobs))


def print_times(name, leiden, overlap):
    print_row(name, f"{1000 * leiden:.1f}", f"{1000 * overlap:.1f}", f"{overlap / leiden:.1f}x")


def main():
    print_header("Score (their time over ours)", "TILES", "Leiden", "Overlap", *PEERS)
    for case in PLANTED:
        stream, name = planted(*case), "{:.0%} in {}; {:.0%} noise".format(*case)
        compare(name, stream, lambda _, stream=stream: stream.truth, dg.overlapping_nmi, ttl=1, window=1)
    for name, ttl in (("primaryschool.csv.gz", DAY), ("HighSchool2013_proximity_net.csv.gz", DAY)):
        events = dg.read_events(DATA / "streams" / name).to_arrow()
        compare(name.split(".")[0].split("_")[0], events, partial(truths, name), dg.best_match_f1, ttl=ttl, window=HOUR)
    events = dg.read_events(DATA / "streams" / (name := "workplace_InVS_tij.dat.zip")).to_arrow()
    compare("workplace", events, partial(truths, name), dg.best_match_f1, ttl=7 * DAY, window=HOUR)
    complexes = dg.read_groups(DATA / "yeast" / "complexes_CYC2008.txt")
    for name in ("krogan", "dip"):
        compare(name, dg.read_edges(DATA / "yeast" / f"{name}.txt"), lambda _: [complexes], dg.best_match_f1)
    times()


def times():
    print_header("Stream", "Leiden, ms", "Overlap, ms", "Ratio")
    for name, ttl, window in [*STREAMS[:1], *STREAMS[2:]]:
        events, label = dg.read_events(DATA / "streams" / name).to_arrow(), f"{name}, {spelled(ttl)}, {spelled(window)}"
        time_against_leiden(label, events, ttl=ttl, window=window, time_unit="s")
    for case in PLANTED:
        time_against_leiden("Planted, {:.0%} in {}; {:.0%} noise".format(*case), planted(*case), ttl=1, window=1)
    large = planted(*PLANTED[0], n_nodes=80_000, n_steps=2).to_arrow()
    large, n_edges = large.set_column(2, "t", [np.arange(len(large))]), len(large) // 2
    time_against_leiden("Planted, a million edges at once", large[:n_edges])
    for share, n_windows in ((0.1, 10), (0.001, 300)):
        seconds = [window_time(new(ttl=n_edges), large, int(share * n_edges / 2), n_windows) for new in TRACKERS]
        print_times(f"Then a window in which {share:.1%} of them change", *seconds)


def window_time(tracker, events, per_window, n_windows):
    """The first half of the events fills the graph. As many edges then expire as are born."""
    first = len(events) // 2
    tracker.update(events[:first]), tracker.observe()
    start = time.perf_counter()
    for at in range(first, first + per_window * n_windows, per_window):
        tracker.update(events[at : at + per_window]), tracker.observe()
    return (time.perf_counter() - start) / n_windows
