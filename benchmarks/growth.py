"""How time and memory grow with the graph, how long Ctrl-C can wait, and what the command adds to the engine."""

import json
import resource
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import dyngraph as dg
from benchmarks.common import DATA, best_time, command_time, print_header, print_row, run_json
from dyngraph.io import write_table

# The share of edges that leave their group, and the events that give two million edges
SHAPES = {"Random": (1.0, 2_000_000), "Dense groups": (0.1, 2_200_000)}


def batches(n_edges, mixing, laps=1):
    """Groups of 100 nodes, with ten edges a node, in random order. Each further lap repeats them."""
    for _ in range(laps):
        rng, n_nodes = np.random.default_rng(0), n_edges // 10
        for _ in range(n_edges // 100_000):
            u, anyone, place = (rng.integers(limit, size=100_000) for limit in (n_nodes, n_nodes, 100))
            v = np.where(rng.random(len(u)) < mixing, anyone, u // 100 * 100 + place)
            yield {"u": u, "v": v, "t": np.zeros(len(u), int)}


def longest_deafness(job):
    """The longest time for which a signal, such as Ctrl-C, went unheard."""
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    job()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return np.diff([*heard, time.perf_counter()]).max()


def measure(n_edges, mixing, laps):
    def peak():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

    def use_the_rest(tiles):
        tiles.observe().edges()
        tiles.save(path)
        dg.load(path)
        tiles.advance(5)

    with tempfile.TemporaryDirectory() as folder:
        path, small = Path(folder, "state"), dg.Tiles(ttl=1)
        small.add_edge(1, 2, 0)
        use_the_rest(small)
        tiles, before, start = dg.Tiles(ttl=1), peak(), time.perf_counter()
        deaf = longest_deafness(lambda: tiles.update(batches(n_edges, mixing, laps)))
        figures = [tiles.n_edges, time.perf_counter() - start, peak() - before]
        deaf = max(deaf, longest_deafness(tiles.observe))
        return *figures, peak() - before, max(deaf, longest_deafness(lambda: use_the_rest(tiles)))


def print_growth():
    print_header("Shape", "Events", "Live edges", "Seconds", "MB", "Bytes an edge", "With a window closed", "Ctrl-C, s")
    for shape, (mixing, least) in SHAPES.items():
        for n_pairs, laps in ((least, 1), (least, 10), (10 * least, 1)):
            n_edges, seconds, *sizes, deaf = run_json(sys.executable, "-m", "benchmarks.growth", n_pairs, mixing, laps)
            cells = f"{seconds:.1f}", f"{sizes[0] / 2**20:,.0f}", *(f"{size / n_edges:.0f}" for size in sizes)
            print_row(shape, f"{n_pairs * laps:,}", f"{n_edges:,}", *cells, f"{deaf:.1f}")


def main():
    print_growth()
    print_command()


def print_command():
    print_header("`dyngraph run`", "Seconds", "Against", "Seconds", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(sys.executable).with_name("dyngraph")
        tags = dg.read_events(DATA / "streams" / "math_tags.parquet").to_arrow().drop_columns("op")
        times = tags["t"].to_numpy()
        large = pa.concat_tables(tags.set_column(2, "t", [times + lap * np.ptp(times)]) for lap in range(10))
        write_table(Path(folder, "large.parquet"), large)
        write_table(Path(folder, "tiny.csv"), tags[:3])
        ours = command_time(program, "run", Path(folder, "tiny.csv"), "--out", Path(folder, "tiny"), repeats=7)
        bare = command_time(sys.executable, "-c", "import numba, pyarrow", repeats=7)
        print_row("Three events", f"{ours:.2f}", "`import numba, pyarrow`", f"{bare:.2f}", f"{ours / bare:.1f}x")
        options = "--ttl", "30d", "--window", "30d", "--no-periphery", "--out", Path(folder, "large")
        ours = command_time(program, "run", Path(folder, "large.parquet"), *options)
        bare = best_time(lambda: sum(1 for _ in dg.Tiles(ttl="30d", window="30d").run(large)))
        print_row(
            f"{len(large):,} events in Parquet, no periphery",
            f"{ours:.2f}",
            "The engine alone",
            f"{bare:.2f}",
            f"{ours / bare:.1f}x",
        )


if __name__ == "__main__":
    print(json.dumps(measure(*map(json.loads, sys.argv[1:]))))
