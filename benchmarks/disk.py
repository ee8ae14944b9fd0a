"""The bytes that a service's results take, against the same tables as text, and the time to ingest and to read."""

import tempfile
import time
from pathlib import Path

import pyarrow as pa

import dyngraph as dg
from benchmarks.common import DATA, print_header, print_row
from dyngraph.io.writers import write_text

BATCH = 20_000
CASES = [
    ("primaryschool.csv.gz", "5min", "5min"),
    ("primaryschool.csv.gz", "1h", "1min"),
    ("CollegeMsg.txt.gz", "7d", "1h"),
    ("sx-mathoverflow.txt.gz", "7d", "7d"),
    ("sx-mathoverflow.txt.gz", "30d", "7d"),
    ("sx-mathoverflow.txt.gz", "30d", "1d"),
    ("math_tags.parquet", "30d", "30d"),
    ("math_tags.parquet", "30d", "1d"),
]


def ingest(name, ttl, window, folder):
    """The seconds from the first post until all is on disk."""
    events = dg.read_events(DATA / "streams" / name).to_arrow().select(["u", "v", "t"])
    with dg.LiveRun(folder, dg.Tiles(ttl=ttl, window=window)) as live:
        started = time.perf_counter()
        for at in range(0, len(events), BATCH):
            live.post(events[at : at + BATCH])
    return time.perf_counter() - started


def text_bytes(table):
    sink = pa.MockOutputStream()
    write_text(table, sink, "\t")
    return sink.size()


def main():
    with tempfile.TemporaryDirectory() as folder:
        ingest(*CASES[0], folder)  # to load the kernels
    print_header(
        "Stream", "ttl", "Window", "Windows", "As text, MB", "Stored, MB", "Ratio", "Files", "Ingest, s", "Read, s"
    )
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            seconds, started = ingest(*case, folder), time.perf_counter()
            run = dg.read_run(folder)
            tables = [run.table(name) for name in ("windows", "communities", "memberships", "changes", "edges")]
            reading, text = time.perf_counter() - started, sum(map(text_bytes, tables))
            sizes = [file.stat().st_size for file in Path(folder).glob("results/*/*")]
        figures = f"{text / 1e6:.1f}", f"{sum(sizes) / 1e6:.2f}", f"{text / sum(sizes):.1f}", len(sizes)
        print_row(case[0].split(".")[0], *case[1:], f"{len(tables[0]):,}", *figures, f"{seconds:.2f}", f"{reading:.2f}")
