"""Peak memory of a whole process, over a stream whose node ids never stop being new."""

import resource
import sys

import numpy as np
import pyarrow as pa

import dyngraph as dg
from benchmarks.common import print_header, print_row, run_json

BATCH = 100_000


def drifting_stream(n_events, textual):
    """Groups of eight nodes that each talk for a while and are never seen again."""
    rng = np.random.default_rng(0)
    for first in range(0, n_events, BATCH):
        t = np.arange(first, first + BATCH)
        group = t // 20 + rng.integers(500, size=BATCH)
        u, v = (pa.array(8 * group + rng.integers(8, size=BATCH)) for _ in "uv")
        yield {"u": u.cast(pa.string()), "v": v.cast(pa.string()), "t": t} if textual else {"u": u, "v": v, "t": t}


def peak_megabytes(n_events, textual):
    return run_json(sys.executable, "-m", "benchmarks.memory", n_events, int(textual))


def main():
    print_header("Ids", "2M events, MB", "20M events, MB", "Ratio")
    for textual in (False, True):
        peak_megabytes(BATCH, textual)  # so that neither run compiles
        short, long = (peak_megabytes(n_events, textual) for n_events in (2_000_000, 20_000_000))
        print_row("strings" if textual else "integers", short, long, f"{long / short:.2f}")


if __name__ == "__main__":
    for snapshot in dg.Tiles(ttl=100_000, window=50_000).run(drifting_stream(*map(int, sys.argv[1:]))):
        assert snapshot.changes
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10))
