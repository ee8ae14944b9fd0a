"""``read_events`` against ``pyarrow.csv`` on the same file, both on every core. Ours includes any sorting."""

import gzip
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

import dyngraph as dg
from benchmarks.common import DATA, best_time, print_header, print_row


def generated(folder, n_rows):
    rng = np.random.default_rng(0)
    u, v = (pa.array(rng.integers(1_000_000, size=n_rows)) for _ in "uv")
    t = pa.array(1_500_000_000 + np.arange(n_rows) // 3)
    names = [pc.binary_join_element_wise("user", end.cast(pa.string()), "_") for end in (u, v)]
    tables = {"integer ids": [u, v, t], "string ids": [*names, t], "ISO dates": [u, v, t.cast(pa.timestamp("s"))]}
    for title, columns in tables.items():
        csv.write_csv(
            pa.table(columns, names=list("uvt")), folder / "events.csv", csv.WriteOptions(quoting_style="none")
        )
        yield f"Generated, {title}", folder / "events.csv", ",", True


def public(folder):
    for name, separator, has_header in [
        ("sx-mathoverflow.txt.gz", " ", False),
        ("HighSchool2013_proximity_net.csv.gz", " ", False),
        ("baboons_proximity_data.txt.gz", "\t", True),
        ("collegemsg_us_dates.csv.gz", ",", True),
    ]:
        yield name, DATA / "streams" / name, separator, has_header
    (folder / "plain.txt").write_bytes(gzip.decompress((DATA / "streams/sx-mathoverflow.txt.gz").read_bytes()))
    yield "sx-mathoverflow, unzipped", folder / "plain.txt", " ", False


def read_through(path):
    return sum(map(len, dg.read_events(path)))


def main():
    print_header("File", "Rows", "`pyarrow.csv` ms", "`read_events` ms", "Share of its speed")
    with tempfile.TemporaryDirectory() as name:
        for files in (public(Path(name)), generated(Path(name), 500_000), generated(Path(name), 10_000_000)):
            for title, path, separator, has_header in files:
                options = (
                    csv.ReadOptions(autogenerate_column_names=not has_header),
                    csv.ParseOptions(delimiter=separator),
                )
                theirs, ours = (
                    best_time(partial(csv.read_csv, path, *options), 7),
                    best_time(partial(read_through, path), 7),
                )
                print_row(
                    title,
                    f"{len(dg.read_events(path)):,}",
                    f"{theirs * 1000:.0f}",
                    f"{ours * 1000:.0f}",
                    f"{theirs / ours:.2f}",
                )
