"""The same stream through each way in, and some hard shapes."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

import dyngraph as dg
from benchmarks.common import DATA, best_time, print_header, print_row

PATH = DATA / "streams" / "sx-mathoverflow.txt.gz"
SETTINGS = {"ttl": "90d", "window": "30d"}


def one_by_one(rows, query):
    tiles = dg.Tiles(**SETTINGS)
    for u, v, t in rows:
        tiles.add_edge(u, v, t)
        if query:
            tiles.memberships(u)
    tiles.snapshot()


def ways_in(folder):
    numbers = dg.read_events(PATH).to_arrow().drop_columns("op")
    words = numbers.cast(pa.schema({"u": pa.string(), "v": pa.string(), "t": pa.int64()}))
    for kind, table in (("integer", numbers), ("string", words)):
        rows, frame = list(zip(*table.to_pydict().values(), strict=True)), table.to_pandas()
        for title, events in (("Arrow", table), ("pandas", frame), ("tuples", rows)):
            yield f"`update`, {title}, {kind} ids", len(rows), lambda events=events: dg.Tiles(**SETTINGS).update(events)
        yield f"`add_edge`, {kind} ids", len(rows), lambda rows=rows: one_by_one(rows, False)
        yield f"`add_edge` and `memberships`, {kind} ids", 100_000, lambda rows=rows: one_by_one(rows[:100_000], True)
    command = [
        Path(sys.executable).with_name("dyngraph"),
        "run",
        PATH,
        "--ttl",
        "90d",
        "--window",
        "30d",
        "--out",
        folder,
    ]
    yield (
        "`dyngraph run`, the whole process",
        len(numbers),
        lambda: subprocess.run(command, check=True, capture_output=True),
    )


def hard_shapes():
    def job(u, v, t=None, **settings):
        events = {"u": u, "v": v, "t": np.arange(len(u)) if t is None else t}
        return len(u), lambda: list(dg.Tiles(**settings).run(events))

    rng, odd = np.random.default_rng(0), np.arange(1, 1_000_000, 2)
    spokes = np.column_stack([0 * odd, 0 * odd, odd]).ravel(), np.column_stack([odd, odd + 1, odd + 1]).ravel()
    yield "A hub in half a million triangles", *job(*spokes)
    yield "The same, then all expire", *job(*spokes, np.append(np.zeros(len(spokes[0]) - 1, int), 9), ttl=5, window=1)
    yield "A clique of 1000, in random order", *job(*rng.permutation(np.transpose(np.triu_indices(1000, 1))).T)
    u = rng.integers(200_000, size=1_020_000)
    late = np.maximum(np.arange(len(u)) - 1_000_000, 0)
    yield "20,000 windows of one event, on a large graph", *job(u, u + rng.integers(1, 40, size=len(u)), late, window=1)


def main():
    print_header("Case", "Events", "Seconds", "µs an event")
    with tempfile.TemporaryDirectory() as folder:
        for cases in (ways_in(folder), hard_shapes()):
            for title, n_events, job in cases:
                seconds = best_time(job, 2)
                print_row(title, f"{n_events:,}", f"{seconds:.2f}", f"{seconds / n_events * 1e6:.2f}")
