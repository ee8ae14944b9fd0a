"""dg.Leiden against fresh runs on each window: modularity, steadiness, known groups and the cost of a window."""

import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import dyngraph as dg
from benchmarks.common import DATA, HERE, best_time, peer_python, print_header, print_row, run_json
from benchmarks.engine import DAY, HOUR, STREAMS, spelled

LABELLED = {
    "primaryschool.csv.gz": "primaryschool_metadata.txt",
    "HighSchool2013_proximity_net.csv.gz": "HighSchool2013_metadata.txt",
    "workplace_InVS_tij.dat.zip": "workplace_InVS_metadata.txt",
    "mergesplit/*.edges": "mergesplit/*.comm",
}
SLIDING = [  # a ttl of many windows
    ("primaryschool.csv.gz", DAY, HOUR),
    ("HighSchool2013_proximity_net.csv.gz", DAY, HOUR),
    ("workplace_InVS_tij.dat.zip", 7 * DAY, HOUR),
    ("CollegeMsg.txt.gz", 30 * DAY, 4 * HOUR),
]


def truths(name, n_windows):
    files = sorted((DATA / "streams").glob(LABELLED[name]))
    found = [[set(map(int, group)) for group in dg.read_groups(path).values()] for path in files]
    return found if len(found) > 1 else found * n_windows


def fresh_runs(snapshots, *options):
    graphs = []
    for snapshot in snapshots:
        edges, nodes = snapshot.edges(), pa.array(snapshot.nodes)
        graphs.append(np.column_stack([pc.index_in(edges[end], nodes.cast(edges[end].type)) for end in "uv"]))
    python = peer_python("centrality", "igraph==1.0.0", "rustworkx==0.18.1", "networkit==11.3")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "graphs.npz"), *graphs)
        return run_json(python, HERE / "peers" / "run_leiden.py", path, *options)


def n_moves(labelings):
    """Of nodes that are in two windows running, with communities matched one to one, the greatest overlap first."""
    total = 0
    for before, after in zip(labelings, labelings[1:], strict=False):  # noqa: RUF007
        taken = set()
        for (old, new), count in Counter((before[node], after[node]) for node in after if node in before).most_common():
            if taken.isdisjoint(pair := {(0, old), (1, new)}):
                taken |= pair
            else:
                total += count
    return total


def track(new, events):
    return [snapshot for snapshot in new().run(events) if snapshot.n_edges]


def compare(name, events, ttl, window):
    job = partial(track, partial(dg.Leiden, ttl=ttl, window=window, time_unit="s"), events)
    seconds, fresh = best_time(job), fresh_runs(snapshots := job())
    ours = [{node: community.id for community in s.communities for node in community.core} for s in snapshots]
    theirs = [dict(zip(s.nodes, run["labels"], strict=True)) for s, run in zip(snapshots, fresh, strict=True)]
    quality = np.array([[dg.modularity(s), run["modularity"]] for s, run in zip(snapshots, fresh, strict=True)])
    ratios = [np.divide(*part.sum(axis=0)) for part in (quality, quality[-max(len(quality) // 10, 1) :])]
    f1 = ""
    if name in LABELLED:
        known = truths(name, len(snapshots))
        scores = (
            np.mean([dg.best_match_f1(*pair, pair[0]) for pair in zip(side, known, strict=True)])
            for side in (ours, theirs)
        )
        f1 = "{:.3f} / {:.3f}".format(*scores)
    print_row(
        name.removeprefix("out.").split(".")[0].split("_prox")[0].removesuffix("/*"),
        f"{spelled(ttl)}, {spelled(window)}",
        len(snapshots),
        *(f"{ratio:.3f}" for ratio in ratios),
        f"{np.mean(quality[:, 0] < 0.99 * quality[:, 1] - 1e-9):.0%}",
        f"{n_moves(ours) / n_moves(theirs):.2f}" if len(ours) > 1 else "",
        f1,
        f"{sum(run['igraph'] for run in fresh) / seconds:.1f}x",
    )


def large_graph(share, n_windows, mixing):
    """A million edges among 1,500 planted groups. A window changes a share of them: half die, half are born."""
    rng = np.random.default_rng(0)
    pool = dg.planted_stream(1500, 100, 3, degree=14.2, mixing=mixing, change_rate=0).to_arrow()
    u, v = pool["u"].to_numpy(), pool["v"].to_numpy()
    pool = rng.permutation(np.column_stack(np.divmod(np.unique(np.minimum(u, v) << 32 | np.maximum(u, v)), 1 << 32)))
    tracker, count, seconds, snapshots = (
        dg.Leiden(graph={"u": pool[: 10**6, 0], "v": pool[: 10**6, 1]}),
        int(share * 10**6 / 2),
        [],
        [],
    )
    tracker.observe()
    for at in range(0, n_windows * count, count):
        edges = np.concatenate([pool[at : at + count], pool[10**6 + at : 10**6 + at + count]])
        events = pa.table({"u": edges[:, 0], "v": edges[:, 1], "op": np.repeat([-1, 1], count)})
        start = time.perf_counter()
        tracker.update(events)
        snapshots = [tracker.observe()]
        seconds.append(time.perf_counter() - start)
    [fresh] = fresh_runs(snapshots, "plm")
    cells = (f"{1000 * value:.1f}" for value in (fresh["igraph"], fresh["plm"], np.mean(seconds), max(seconds)))
    quality = dg.modularity(snapshots[0]) / fresh["modularity"]
    print_row(
        f"{share:.1%}",
        mixing,
        n_windows,
        *cells,
        f"{np.mean(seconds) / min(fresh['igraph'], fresh['plm']):.3f}",
        f"{quality:.3f}",
    )


def streams():
    print_header(
        "Stream",
        "ttl, window",
        "Windows",
        "Modularity",
        "In the last tenth",
        "Windows under 0.99",
        "Moves",
        "F1, ours / fresh",
        "Speed",
    )
    for name, ttl, window in [*STREAMS[:1], *STREAMS[2:], *SLIDING]:
        compare(name, dg.read_events(DATA / "streams" / name).to_arrow(), ttl, window)


def large_graphs():
    print_header(
        "Changed",
        "Mixing",
        "Windows",
        "igraph, ms",
        "PLM, ms",
        "Ours, mean ms",
        "Longest",
        "Share of the faster",
        "Modularity at the end",
    )
    for share, n_windows in ((0.001, 300), (0.1, 20)):
        for mixing in (0.1, 0.4):
            large_graph(share, n_windows, mixing)


def main():
    streams()
    large_graphs()
