"""Keeping communities, against Raphtory merely storing the same events. It has both cores, and is given no removals."""

import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import dyngraph as dg
from benchmarks.common import DATA, HERE, best_time, peer_python, print_header, print_row, run_json
from benchmarks.engine import STREAMS, track, track_and_read
from dyngraph.io import write_table

N_CALLS, REPEATS = 100_000, 5


def one_by_one(rows, ttl, window):
    tiles = dg.Tiles(ttl=ttl, window=window)
    for u, v, t in rows:
        tiles.add_edge(u, v, t)
    tiles.snapshot()


def from_file(path, ttl, window):
    """All that a user waits for: reading the file, tracking, and reading each window's cores."""
    track_and_read(dg.read_events(path), ttl, window)


def compare(python, events, folder, usual_ttl, window):
    """For each way in, Raphtory's events a second, and its time over ours with no ttl and with one."""
    ids = pa.uint64() if events["u"].type == pa.int64() else pa.string()
    write_table(arrow := Path(folder, "events.arrow"), events.cast(pa.schema({"u": ids, "v": ids, "t": pa.int64()})))
    write_table(text := arrow.with_suffix(".csv"), events)
    rows = list(zip(*events[:N_CALLS].to_pydict().values(), strict=True))
    theirs = run_json(python, HERE / "peers" / "run_raphtory.py", arrow, N_CALLS, REPEATS, stderr=subprocess.DEVNULL)
    ways = (from_file, text, len(events)), (track, events, len(events)), (one_by_one, rows, len(rows))
    for (job, given, n_events), seconds in zip(ways, theirs, strict=True):
        ours = (best_time(partial(job, given, ttl, window), REPEATS) for ttl in (None, usual_ttl))
        yield n_events / seconds, *(seconds / own for own in ours)


def main():
    python, ratios = peer_python("raphtory", "raphtory==0.17.0"), []
    ways = "from CSV", "from Arrow", "by call"
    print_header("Stream", *(title for way in ways for title in (f"Raphtory {way}, M/s", "Ours, no ttl", "Ours, ttl")))
    for name, usual_ttl, window in [STREAMS[0], *STREAMS[2:]]:
        events = dg.read_events(DATA / "streams" / name).to_arrow().filter(pc.field("op") > 0).select(["u", "v", "t"])
        events = events.set_column(2, "t", [events["t"].to_numpy().astype(np.int64)]).combine_chunks()
        with tempfile.TemporaryDirectory() as folder:
            found = list(compare(python, events, folder, usual_ttl, window))
        ratios.append([way[1:] for way in found])
        print_row(name, *(cell for rate, *own in found for cell in (f"{rate / 1e6:.2f}", *(f"{r:.1f}x" for r in own))))
    means = (f"**{statistics.geometric_mean(np.array(ratios)[:, way].ravel()):.1f}x**" for way in range(len(ways)))
    print_row("**Geometric mean**", *(cell for mean in means for cell in ("", mean, "")))
