"""``dyngraph demo``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import dyngraph as dg
from dyngraph.cli.console import say
from dyngraph.cli.options import Method
from dyngraph.cli.report import report
from dyngraph.cli.run import run
from dyngraph.cli.score import score


def demo(
    out: Annotated[Path, Option(help="The folder for the stream and the results.")] = Path("out/stream-demo"),
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Track a synthetic stream with each tracker, and score them against its planted communities."""
    import pyarrow as pa

    from dyngraph.io import OutputFolder, write_table

    stream = dg.planted_stream(degree=16, mixing=0.03, seed=seed)
    with OutputFolder(out, "dyngraph demo", [], {"seed": seed}) as folder:
        write_table(folder / "events.tsv", stream.to_arrow())
        for step, groups in enumerate(stream.truth):
            rows = [{"node": node, "group": name} for name, members in groups.items() for node in sorted(members)]
            write_table(folder / f"truth-{step}.tsv", pa.Table.from_pylist(rows))
    for method in Method:
        say(f"\n{method.value}, on {len(stream.truth)} steps of a synthetic stream:")
        run(str(out / "events.tsv"), out / method, ttl="1", window="1", method=method)
        report(out / method)
        score(out / method, str(out / "truth-*.tsv"), out=out / method / "scores.tsv")
