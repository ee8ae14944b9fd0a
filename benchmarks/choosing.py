"""Which tracker finds known groups, and under which ttl and window. Each figure is a mean over windows with edges."""

import itertools

import numpy as np

import dyngraph as dg
from benchmarks.common import DATA, print_header, print_row
from benchmarks.engine import DAY, HOUR, spelled
from benchmarks.leiden import truths

TRACKERS = {
    "TILES": dg.Tiles,
    "Leiden": dg.Leiden,
    "Overlap": dg.Overlap,
    "Leiden, weighted": lambda **settings: dg.Leiden(weighted=True, **settings),
}
RESOLUTIONS, SIGNIFICANCES = (10, 20, 30, 50, 70, 100, 150), (1e-4, 1e-6, 1e-9)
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

    print_header("Classes that keep their id overnight", "remember", *list(TRACKERS)[1:3])
    for name in list(CASES)[:2]:
        events, [classes] = dg.read_events(DATA / "streams" / name), truths(name, 1)
        for remember in (None, "3d"):
            runs = (new(ttl=HOUR, window=HOUR, remember=remember).run(events) for new in (dg.Leiden, dg.Overlap))
            print_row(name.split(".")[0].split("_")[0], remember, *(kept_overnight(run, classes) for run in runs))

    complexes = dg.read_groups(DATA / "yeast" / "complexes_CYC2008.txt")
    print_header(
        "F1 / NF1 / NMI against CYC2008", "TILES", "Leiden", "Overlap", "Leiden at its best", "Overlap at its best"
    )
    for network in ("krogan", "dip", "biogrid"):
        edges = dg.read_edges(DATA / "yeast" / f"{network}.txt")
        choices = [(new, [{}]) for new in list(TRACKERS.values())[:3]]
        choices.append((dg.Leiden, [{"resolution": resolution} for resolution in RESOLUTIONS]))
        choices.append((dg.Overlap, [{"resolution": r, "significance": s} for r in RESOLUTIONS for s in SIGNIFICANCES]))
        print_row(network, *(best_of(new, settings, edges, complexes) for new, settings in choices))


def best_of(new, settings, edges, complexes):
    """By F1, as a mean over seeds where there is a choice, so that no seed is picked."""

    def scores(setting):
        seeds = [{"seed": seed} for seed in range(3)] if setting else [{}]
        found = [dg.score(new(graph=edges, **setting, **seed).observe(), complexes) for seed in seeds]
        return [np.mean([score[name] for score in found]) for name in ("f1", "nf1", "onmi")]

    best, setting = max((scores(setting), list(setting.values())) for setting in settings)
    return "{:.3f} / {:.2f} / {:.2f}".format(*best) + f" ({', '.join(map(str, setting))})" * bool(setting)


def kept_overnight(snapshots, classes):
    """A class is found on a day if some window has a community with an F1 over 0.7. Its id is the best one's."""
    best = {}
    for snapshot in snapshots:
        for (at, members), community in itertools.product(enumerate(classes), snapshot.communities):
            f1, key = (
                2 * len(members & community.core) / (len(members) + len(community.core)),
                (at, snapshot.start // DAY),
            )
            if f1 > best.get(key, [0.7])[0]:
                best[key] = f1, community.id
    kept = [best[at, day][1] == best[at, day + 1][1] for at, day in best if (at, day + 1) in best]
    return f"{sum(kept)} of {len(kept)}"
