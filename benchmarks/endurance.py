"""The service's memory and disk over 50 million events, whose string ids never stop being new."""

import re
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from benchmarks.common import print_header, print_row
from benchmarks.live import packed, service
from benchmarks.memory import BATCH, drifting_stream

N_EVENTS, N_ROWS = 50_000_000, 5


def n_bytes(folder, pattern):
    total = 0
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError):  # the service has just replaced it
            total += path.stat().st_size
    return total


def main():
    print_header("Events", "Peak memory, MB", "Peak disk apart from results, MB", "Results, MB")
    with service("--ttl", 100_000, "--window", 100_000, "--lateness", 1000, "--no-edges") as (started, client):
        most = 0
        for count, batch in enumerate(drifting_stream(N_EVENTS, textual=True), 1):
            assert client("/events", packed(pa.table(batch)))["accepted"] == BATCH
            most = max(most, n_bytes(started.state, "[!.]*"))
            if count * BATCH % (N_EVENTS // N_ROWS) == 0:
                peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{started.process.pid}/status").read_text())[1]
                results = n_bytes(started.state, "results/*/*")
                print_row(f"{count * BATCH // 10**6}M", int(peak) >> 10, most >> 20, results >> 20)
