"""``dyngraph compile``. Kernels compile for the types that they are called with, so it does a little of every job."""

import tempfile
import time
from pathlib import Path

import dyngraph as dg
from dyngraph.cli.console import console, say
from dyngraph.cli.embed import embed
from dyngraph.cli.options import Method
from dyngraph.cli.report import report
from dyngraph.cli.run import Format, run
from dyngraph.cli.score import score


def compile() -> None:
    """Compile every kernel now, so that no later command waits for that. Run it when building an image."""
    from numba.core.registry import cpu_target

    started = time.perf_counter()
    say("Compiling what is not yet cached, which can take a few minutes")
    with tempfile.TemporaryDirectory() as folder, console.capture():
        for prefix in ("", "n"):
            _do_every_job(Path(folder, f"ids-{prefix}"), prefix)
    cpu = cpu_target.target_context.codegen().magic_tuple()[1]
    say(f"Ready after {time.perf_counter() - started:.0f} s, for the CPU {cpu}. NUMBA_CPU_NAME names another.")


def _do_every_job(folder: Path, prefix: str) -> None:
    """With integer ids, or with text ids that have this prefix."""
    folder.mkdir()
    pairs = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (2, 4), (4, 5), (5, 6)]  # two cores that share a node
    rows = [f"{prefix}{u},{prefix}{v},{1 + at // 6}" for at, (u, v) in enumerate(pairs)]
    events, edges, truth = folder / "events.csv", folder / "edges.csv", folder / "truth.csv"
    events.write_text("\n".join(["u,v,t", *rows]))
    edges.write_text("\n".join(["u,v,weight", *rows]))
    truth.write_text("node,group\n" + "".join(f"{prefix}{node},{node // 3}\n" for node in range(6)))
    (folder / "untidy.txt").write_text("u v t note\n" + "".join(f"{row.replace(',', '  ')} #\n" for row in rows * 9))
    dg.read_events(folder / "untidy.txt")
    embed(str(edges), folder / "vectors.tsv")
    embed(str(edges), folder / "vectors.tsv", weight="weight", q=2)
    run(str(events), folder / "exported", format=Format.tiles, graphml=True, merge_overlap=0.3)
    for method in Method:
        run(str(events), folder / method, ttl="1.5", window="2", method=method, remember="9", weighted=True)
        report(folder / method)
        score(folder / method, str(truth), out=folder / f"{method}-scores.tsv")
        _serve(folder / f"{method}-state", method, rows)


def _serve(state: Path, method: Method, rows: list[str]) -> None:
    from dyngraph.communities.features import features_of_pair
    from dyngraph.communities.methods import tracker_class
    from dyngraph.live.service.rehearsal import rehearse

    rehearse(method)
    with dg.LiveRun(state, tracker_class(method)(ttl=9, window=1, remember=9, weighted=method == "overlap")) as live:
        live.post("\n".join(rows))
        live.post(f"{rows[0]}.5")  # late, and the first fraction
    tracker = dg.load(state)
    u, v = tracker.snapshot().nodes[:2]
    for _ in range(2):
        tracker.add_edge(u, v, 5)
    tracker.communities(), tracker.memberships(u), tracker.relation(u, v), tracker.edges_at([u])
    (snapshot := tracker.snapshot()).to_arrow(strength=True)
    dg.pagerank(snapshot), dg.core_numbers(snapshot), dg.connected_components(snapshot)
    tracker.features([(u, v, 5)], [(v, u, 6)]), features_of_pair(tracker, u, v, 5.0)
    tracker.update([(u, type(u)(node), 5, -1) for node in range(5000)])  # enough for ids to be recycled
    tracker.update([(u, v, 5)])
