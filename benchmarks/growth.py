"""How time and memory grow with the graph, how long Ctrl-C can wait, and what the command adds to the engine."""

import json
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import dyngraph as dg
from benchmarks.common import DATA, best_time, print_header, print_row, run_json
from dyngraph.io import write_table


def batches(n_edges):
    """Groups of 100 nodes, with ten edges a node and a tenth of them at random, in random order."""
    rng, n_nodes = np.random.default_rng(0), n_edges // 10
    for _ in range(n_edges // 100_000):
        u = rng.integers(n_nodes, size=100_000)
        v = np.where(
            rng.random(len(u)) < 0.1,
            rng.integers(n_nodes, size=len(u)),
            u // 100 * 100 + rng.integers(100, size=len(u)),
        )
        yield {"u": u, "v": v, "t": np.zeros(len(u), int)}


def longest_deafness(job):
    """The longest time for which a signal, such as Ctrl-C, went unheard."""
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    job()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return np.diff([*heard, time.perf_counter()]).max()


def measure(n_edges):
    def megabytes():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    dg.Tiles(ttl=1).update(batches(100_000))
    tiles, before, start = dg.Tiles(ttl=1), megabytes(), time.perf_counter()
    deaf = longest_deafness(lambda: tiles.update(batches(n_edges)))
    grown = tiles.n_edges, time.perf_counter() - start, megabytes() - before
    return *grown, deaf, longest_deafness(lambda: tiles.advance(5))


def command_time(*words):
    return best_time(lambda: subprocess.run([str(word) for word in words], check=True, capture_output=True))


def main():
    print_header(
        "Live edges", "Seconds", "Peak memory, MB", "Bytes an edge", "Ctrl-C in `update`, s", "In an expiry of all, s"
    )
    for n_events in (500_000, 5_000_000):
        n_edges, seconds, megabytes, *deaf = run_json(sys.executable, "-m", "benchmarks.growth", n_events)
        print_row(
            f"{n_edges:,}",
            f"{seconds:.1f}",
            f"{megabytes:.0f}",
            f"{megabytes * 2**20 / n_edges:.0f}",
            *(f"{wait:.1f}" for wait in deaf),
        )

    print_header("`dyngraph run`", "Seconds", "Against", "Seconds", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(sys.executable).with_name("dyngraph")
        tags = dg.read_events(DATA / "streams" / "math_tags.parquet").to_arrow().drop_columns("op")
        times = tags["t"].to_numpy()
        large = pa.concat_tables(tags.set_column(2, "t", [times + lap * np.ptp(times)]) for lap in range(10))
        write_table(Path(folder, "large.parquet"), large)
        write_table(Path(folder, "tiny.csv"), tags[:3])
        ours = command_time(program, "run", Path(folder, "tiny.csv"), "--out", Path(folder, "tiny"))
        bare = command_time(sys.executable, "-c", "import numba, pyarrow")
        print_row("Three events", f"{ours:.2f}", "`import numba, pyarrow`", f"{bare:.2f}", f"{ours / bare:.1f}x")
        options = "--ttl", "30d", "--window", "30d", "--no-periphery", "--out", Path(folder, "large")
        ours = command_time(program, "run", Path(folder, "large.parquet"), *options)
        bare = best_time(lambda: sum(1 for _ in dg.Tiles(ttl="30d", window="30d").run(large)), 2)
        print_row(
            f"{len(large):,} events in Parquet, no periphery",
            f"{ours:.2f}",
            "The engine alone",
            f"{bare:.2f}",
            f"{ours / bare:.1f}x",
        )


if __name__ == "__main__":
    print(json.dumps(measure(int(sys.argv[1]))))
