"""Questions about a run of 100 million rows, against reading all of it; and a window's analyses against igraph."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

import dyngraph as dg
from benchmarks.common import DATA, HERE, best_time, peer_python, print_header, print_row, run_json
from dyngraph.runs.rows import TABLES

N_WINDOWS = 1000


def large_run(folder):
    """About 11,000 nodes and 64,000 edges, of which a twentieth are replaced in each window."""
    events = dg.planted_stream(360, 30, N_WINDOWS // 20, degree=14, mixing=0.15, change_rate=0.05).to_arrow()
    times = np.arange(len(events)) * N_WINDOWS // len(events)
    parquet.write_table(events.set_column(2, "t", [times]), folder / "events.parquet")
    options = "--ttl", "20", "--window", "1", "--method", "leiden", "--out", folder / "run"
    subprocess.run([Path(sys.executable).with_name("dyngraph"), "run", folder / "events.parquet", *options], check=True)
    return folder / "run", events["u"][len(events) // 2].as_py()


def questions():
    with tempfile.TemporaryDirectory() as scratch:
        folder, node = large_run(Path(scratch))
        n_rows = sum(len(dg.read_run(folder).table(name)) for name in TABLES)
        full = best_time(lambda: [len(dg.read_run(folder).table(name)) for name in TABLES], repeats=2)
        community = dg.read_run(folder).window(500).communities[-1].id
        print_header(f"Of {n_rows:,} rows, read in {full:.1f} s", "ms", "Share of that")
        start = time.perf_counter()
        dg.read_run(folder).trajectory(node)
        asked = {"`trajectory`, the first time": time.perf_counter() - start}
        for name, *arguments in (
            ("trajectory", node),
            ("at", 500),
            ("flows", 100, 900),
            ("between", 500, 510),
            ("community", community),
            ("lifetimes",),
        ):
            asked[f"`{name}`"] = best_time(partial(ask, folder, name, arguments), repeats=1, least_seconds=0.5)
        for name, seconds in asked.items():
            print_row(name, f"{1000 * seconds:,.0f}", f"{seconds / full:.3f}")


def ask(folder, name, arguments):
    """Opening the run counts."""
    return getattr(dg.read_run(folder), name)(*arguments)


def analyses():
    graphs = {name: dg.read_edges(DATA / name) for name in ("yeast/biogrid.txt", "human/biogrid.txt")}
    graphs["A million planted edges"] = dg.planted_stream(1500, 100, 1, degree=14, mixing=0.2).to_arrow()
    python = peer_python("centrality", "igraph==1.0.0", "rustworkx==0.18.1", "networkit==11.3")
    print_header("igraph's time over ours", "Components", "PageRank", "k-core numbers")
    for name, edges in graphs.items():
        snapshot = dg.Leiden(graph=edges).observe()
        with tempfile.TemporaryDirectory() as folder:
            ends = [pc.index_in(snapshot.edges()[end], pa.array(snapshot.nodes)) for end in "uv"]
            np.save(path := Path(folder, "edges.npy"), np.column_stack(ends))
            theirs = run_json(python, HERE / "peers" / "run_structure.py", path)
        ours = (best_time(partial(job, snapshot), 5) for job in (dg.connected_components, dg.pagerank, dg.core_numbers))
        print_row(name, *(f"{a / b:.1f}x" for a, b in zip(theirs, ours, strict=True)))


def main():
    questions()
    analyses()
