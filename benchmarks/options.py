"""Each tracker and each option that adds work, through each interface, on a small and a large stream."""

import tempfile
from functools import partial
from pathlib import Path

import dyngraph as dg
from benchmarks.backfill import seconds
from benchmarks.common import DATA, best_time, print_header, print_row

STREAMS = {
    "CollegeMsg.txt.gz": {"ttl": "30d", "window": "7d"},
    "sx-mathoverflow.txt.gz": {"ttl": "90d", "window": "30d"},
}
CASES = {
    "TILES": (dg.Tiles, {}),
    "`merge_overlap=0.6`": (dg.Tiles, {"merge_overlap": 0.6}),
    "`remember`": (dg.Tiles, {"remember": "180d"}),
    "`weighted`": (dg.Tiles, {"weighted": True}),
    "`half_life`": (dg.Tiles, {"half_life": "14d"}),
    "Leiden": (dg.Leiden, {}),
    "Leiden, `weighted`": (dg.Leiden, {"weighted": True}),
    "Overlap": (dg.Overlap, {}),
}
N_QUERIES = 20_000


def in_bulk(new_tracker, events):
    return [snapshot.to_arrow(periphery=False) for snapshot in new_tracker().run(events)]


def by_call(new_tracker, rows, asks):
    tracker = new_tracker()
    for u, v, t in rows:
        for snapshot in tracker.add_edge(u, v, t):
            snapshot.to_arrow(periphery=False)
        if asks:
            tracker.memberships(u)


def command_times(path, method, settings):
    flags = ["--method", method]
    for name, value in settings.items():
        flags += ["--" + name.replace("_", "-"), *([] if value is True else [value])]
    with tempfile.TemporaryDirectory() as folder:
        (nothing := Path(folder, "live.csv")).touch()
        serve = "serve", nothing, "--backfill", path, *flags, "--until-end", "--port", 0, "--state"
        return seconds("run", path, *flags, "--out"), seconds(*serve)


def main():
    print_header(
        "Stream", "Tracker", "`run`, µs", "`add_edge`, µs", "With `memberships`, µs", "Command, s", "Service, s"
    )
    for name, usual in STREAMS.items():
        events = dg.read_events(path := DATA / "streams" / name).to_arrow().select(["u", "v", "t"])
        rows = list(zip(*events.to_pydict().values(), strict=True))
        for title, (kind, options) in CASES.items():
            new_tracker = partial(kind, **usual, **options)
            each = (
                best_time(partial(in_bulk, new_tracker, events), 2) / len(rows),
                best_time(partial(by_call, new_tracker, rows, False), 2) / len(rows),
                best_time(partial(by_call, new_tracker, rows[:N_QUERIES], True), 2) / N_QUERIES,
            )
            whole = command_times(path, kind.method, usual | options)
            print_row(name.split(".")[0], title, *(f"{s * 1e6:.2f}" for s in each), *(f"{s:.1f}" for s in whole))
