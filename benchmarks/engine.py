"""The engine against PyPI's tiles: one thread, events in memory, windows closing."""

import os
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import dyngraph as dg
from benchmarks.common import DATA, HERE, best_time, peer_python, print_header, print_row, run_json

HOUR, DAY = 3600, 86400
PEER_LIMIT_SECONDS = 30
LEAST_SECONDS = 1  # for which each side repeats a short case, so that no passing slowness of the machine decides it
STREAMS = [  # file, its usual ttl, window
    ("CollegeMsg.txt.gz", 30 * DAY, 7 * DAY),
    ("collegemsg_us_dates.csv.gz", 30 * DAY, 7 * DAY),
    ("sx-mathoverflow.txt.gz", 90 * DAY, 30 * DAY),
    ("math_tags.parquet", 30 * DAY, 30 * DAY),
    ("out.munmun_digg_reply", 7 * DAY, DAY),
    ("soc-sign-bitcoinotc.csv.gz", 180 * DAY, 30 * DAY),
    ("primaryschool.csv.gz", HOUR, HOUR),
    ("HighSchool2013_proximity_net.csv.gz", 4 * HOUR, HOUR),
    ("workplace_InVS_tij.dat.zip", DAY, DAY),
    ("baboons_proximity_data.txt.gz", HOUR, HOUR),
    ("gen_simple.tsv", 90 * DAY, 30 * DAY),
    ("sample_net_etiles.tsv", None, 7 * DAY),
    ("mergesplit/*.edges", None, 1),
]


def write_for_peer(events, window, path):
    """It takes integer ids, and counts whole days: shorter windows are stretched to one. Returns the stretch."""
    nodes = pc.unique(pa.chunked_array(events["u"].chunks + events["v"].chunks))
    u, v = (pc.index_in(events[end], nodes).to_pylist() for end in "uv")
    times = events["t"].to_numpy()
    seconds = times.astype("datetime64[s]").astype(np.int64) if times.dtype.kind == "M" else times
    stretch = max(1, DAY // window)
    ops = events["op"].to_numpy()
    signs = np.where(ops > 0, "+\t", "-\t") if (ops < 0).any() else [""] * len(ops)
    rows = zip(signs, u, v, ((seconds - seconds[0]) * stretch).tolist(), strict=True)
    path.write_text("".join(f"{sign}{u}\t{v}\t{t}\n" for sign, u, v, t in rows))
    return stretch


def track(events, ttl, window):
    return list(dg.Tiles(ttl=ttl, window=window, time_unit="s").run(events))


def track_and_read(events, ttl, window):
    return [snapshot.to_arrow(periphery=False) for snapshot in track(events, ttl, window)]


def best_of_peer(*command):
    runs = [run_json(*command)]
    while sum(run["seconds"] for run in runs) < LEAST_SECONDS and len(runs) < 10:
        runs.append(run_json(*command))
    return min(runs, key=lambda run: run["seconds"])


def print_start_up():
    program = (
        "import time; start = time.perf_counter(); import dyngraph as dg;"
        "list(dg.Tiles(ttl=5, window=2).run([(1, 2, 0), (2, 3, 1), (1, 3, 9)])); print(time.perf_counter() - start)"
    )
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (
            run_json(sys.executable, "-c", program, env=os.environ | {"NUMBA_CACHE_DIR": cache}) for _ in "12"
        )
    print(f"\nFrom import to first result: {cold:.0f} s in the process that compiles, {warm:.1f} s in later ones.")


def main():
    python, ratios, read_ratios = peer_python("tiles", "tiles==1.0.4"), [], []
    print_header(
        "Stream", "ttl", "Window", "Events", "`tiles` s", "dyngraph ms", "M events/s", "Ratio", "With cores read"
    )
    for name, usual_ttl, window in STREAMS:
        events = dg.read_events(DATA / "streams" / name).to_arrow().combine_chunks()
        with tempfile.TemporaryDirectory() as folder:
            stretch = write_for_peer(events, window, path := Path(folder, "events.tsv"))
            for ttl in dict.fromkeys([None, usual_ttl]):
                days = ((ttl or 0) * stretch / DAY, window * stretch / DAY)
                peer = best_of_peer(python, HERE / "peers" / "run_tiles.py", path, *days, PEER_LIMIT_SECONDS)
                jobs = (partial(job, events[: peer["rows"]], ttl, window) for job in (track, track_and_read))
                ours, read = (best_time(job, 5, LEAST_SECONDS) for job in jobs)
                ratios.append(peer["seconds"] / ours)
                read_ratios.append(peer["seconds"] / read)
                rows = f"{peer['rows']:,}" + {"": "", "TimeoutError": " (slow)"}.get(peer["stopped"], " (fails)")
                timings = f"{peer['seconds']:.2f}", f"{ours * 1000:.1f}", f"{peer['rows'] / ours / 1e6:.1f}"
                print_row(
                    name, spelled(ttl), spelled(window), rows, *timings, f"{ratios[-1]:.0f}x", f"{read_ratios[-1]:.0f}x"
                )
    for label, summarise in (("Geometric mean", statistics.geometric_mean), ("Least", min)):
        print_row(f"**{label}**", *[""] * 6, f"{summarise(ratios):.0f}x", f"**{summarise(read_ratios):.0f}x**")
    print_start_up()


def spelled(seconds):
    if seconds is None:
        return "none"
    return f"{seconds // DAY} d" if seconds >= DAY else f"{seconds // HOUR} h" if seconds >= HOUR else "1 step"
