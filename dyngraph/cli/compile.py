"""``dyngraph compile``. Kernels compile for the types that they are called with, so it does a little of every job."""

import itertools
import tempfile
import time
from pathlib import Path

import dyngraph as dg
from dyngraph.cli.console import console, say
from dyngraph.cli.embed import embed
from dyngraph.cli.options import Method
from dyngraph.cli.run import Format, report, run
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
    pairs = [*itertools.combinations(range(4), 2), *itertools.combinations(range(2, 6), 2), (5, 6)]
    # The last pairs are enough for ids to be recycled.
    pairs += [(node, node + 1) for node in range(10, 10_000, 2)]
    rows = [f"{prefix}{u},{prefix}{v},{1 + min(at // 6, 3)}" for at, (u, v) in enumerate(pairs)]
    events, edges, truth = folder / "events.csv", folder / "edges.csv", folder / "truth.csv"
    events.write_text("\n".join(["u,v,t", *rows]))
    edges.write_text("\n".join(["u,v,weight", *rows[:13]]))
    truth.write_text("node,group\n" + "".join(f"{prefix}{node},{node // 3}\n" for node in range(6)))
    embed(str(edges), folder / "vectors.tsv")
    embed(str(edges), folder / "vectors.tsv", weight="weight", q=2)
    run(str(events), folder / "merged", window="1", format=Format.tiles, graphml=True, merge_overlap=0.5)
    for method in Method:
        run(str(events), folder / method, ttl="9", window="1", method=method)
        report(folder / method)
        score(folder / method, str(truth), out=folder / f"{method}-scores.tsv")
        _serve(folder / f"{method}-state", method, rows)


def _serve(state: Path, method: Method, rows: list[str]) -> None:
    from dyngraph.communities.methods import tracker_class

    with dg.LiveRun(state, tracker_class(method)(ttl=9, window=1)) as live:
        live.post("\n".join(rows[:13]))
        live.post("\n".join(rows[13:]))
    tracker = dg.load(state)
    u, v = tracker.snapshot().nodes[:2]
    tracker.add_edge(u, v, 5), tracker.add_edge(u, v, 5)
    tracker.communities(), tracker.memberships(u), tracker.relation(u, v), tracker.edges_at([u])
    tracker.snapshot().to_arrow()
