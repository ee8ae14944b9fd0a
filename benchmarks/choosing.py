"""Which tracker finds known groups, and under which ttl and window. Each figure is a mean over windows with edges."""

import numpy as np

import dyngraph as dg
from benchmarks.common import DATA, print_header, print_row
from benchmarks.engine import DAY, HOUR, spelled
from benchmarks.leiden import truths

TRACKERS = {
    "TILES": dg.Tiles,
    "Leiden": dg.Leiden,
    "Leiden, weighted": lambda **settings: dg.Leiden(weighted=True, **settings),
    "Leiden, resolution 3": lambda **settings: dg.Leiden(resolution=3, **settings),
}
CASES = {
    "primaryschool.csv.gz": [(HOUR, HOUR), (4 * HOUR, HOUR), (DAY, HOUR), (DAY, DAY)],
    "HighSchool2013_proximity_net.csv.gz": [(HOUR, HOUR), (4 * HOUR, HOUR), (DAY, HOUR), (DAY, DAY)],
    "workplace_InVS_tij.dat.zip": [(HOUR, HOUR), (DAY, HOUR), (7 * DAY, HOUR), (7 * DAY, DAY)],
    "mergesplit/*.edges": [(None, 1)],
}


def cell(snapshots, known):
    pairs = [(snapshot, truth) for snapshot, truth in zip(snapshots, known, strict=True) if snapshot.n_edges]
    churn = np.mean([snapshot.churn for snapshot, _ in pairs[1:]])
    return f"{np.nanmean([dg.best_match_f1(*pair) for pair in pairs]):.2f} ({churn:.2f})"


def main():
    print_header("F1 (churn)", "ttl, window", *TRACKERS)
    for name, cases in CASES.items():
        events = dg.read_events(DATA / "streams" / name)
        for ttl, window in cases:
            runs = (list(new(ttl=ttl, window=window).run(events)) for new in TRACKERS.values())
            cells = (cell(snapshots, truths(name, len(snapshots))) for snapshots in runs)
            print_row(name.split(".")[0].split("_")[0].removesuffix("/*"), f"{spelled(ttl)}, {spelled(window)}", *cells)

    complexes = dg.read_groups(DATA / "yeast" / "complexes_CYC2008.txt")
    trackers = {"TILES": (dg.Tiles, {})} | {
        f"Leiden, resolution {r}": (dg.Leiden, {"resolution": r}) for r in (1, 10, 50)
    }
    print_header("F1 / NF1 / NMI against CYC2008", *trackers)
    for network in ("krogan", "dip", "biogrid"):
        edges = dg.read_edges(DATA / "yeast" / f"{network}.txt")
        scores = (dg.score(new(graph=edges, **settings).observe(), complexes) for new, settings in trackers.values())
        print_row(network, *("{f1:.2f} / {nf1:.2f} / {onmi:.2f}".format(**score) for score in scores))
