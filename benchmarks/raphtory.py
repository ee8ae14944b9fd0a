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
from benchmarks.engine import STREAMS, track
from dyngraph.io import write_table

N_CALLS, REPEATS = 100_000, 5


def one_by_one(rows, ttl, window):
    tiles = dg.Tiles(ttl=ttl, window=window)
    for u, v, t in rows:
        tiles.add_edge(u, v, t)
    tiles.snapshot()


def main():
    python, ratios = peer_python("raphtory", "raphtory==0.17.0"), []
    print_header(
        "Stream",
        "Raphtory from Arrow, M/s",
        "Ours, no ttl",
        "Ours, ttl",
        "Raphtory by call, M/s",
        "Ours, no ttl",
        "Ours, ttl",
    )
    for name, usual_ttl, window in [STREAMS[0], *STREAMS[2:]]:
        events = dg.read_events(DATA / "streams" / name).to_arrow().filter(pc.field("op") > 0).select(["u", "v", "t"])
        events = events.set_column(2, "t", [events["t"].to_numpy().astype(np.int64)]).combine_chunks()
        rows = list(zip(*events[:N_CALLS].to_pydict().values(), strict=True))
        with tempfile.TemporaryDirectory() as folder:
            ids = pa.uint64() if events["u"].type == pa.int64() else pa.string()
            write_table(
                path := Path(folder, "events.arrow"), events.cast(pa.schema({"u": ids, "v": ids, "t": pa.int64()}))
            )
            theirs = run_json(
                python, HERE / "peers" / "run_raphtory.py", path, N_CALLS, REPEATS, stderr=subprocess.DEVNULL
            )
        cells, found = [], []
        for job, given, seconds in zip((track, one_by_one), (events, rows), theirs, strict=True):
            found.append([seconds / best_time(partial(job, given, ttl, window), REPEATS) for ttl in (None, usual_ttl)])
            cells += [f"{len(given) / seconds / 1e6:.2f}", *(f"{ratio:.1f}x" for ratio in found[-1])]
        ratios.append(found)
        print_row(name, *cells)
    means = (f"**{statistics.geometric_mean(np.array(ratios)[:, way].ravel()):.1f}x**" for way in range(2))
    print_row("**Geometric mean**", *(cell for mean in means for cell in ("", mean, "")))
