"""``dyngraph score`` and ``dyngraph demo``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

import dyngraph as dg
from dyngraph.cli.console import progress, say
from dyngraph.cli.options import Method, RunFolder
from dyngraph.cli.report import report
from dyngraph.cli.run import run


class Layout(StrEnum):
    pairs = "pairs"
    lists = "lists"


def score(
    folder: RunFolder,
    truth: Annotated[
        str | None, Option(help="A file of known groups; or a quoted pattern, for a file at each step.")
    ] = None,
    layout: Annotated[
        Layout | None, Option(help="pairs: a node and its group on each row. lists: a group on each line.")
    ] = None,
    out: Annotated[Path | None, Option(help="The table to write. By default it goes to standard output.")] = None,
) -> None:
    """Score each window's cores: against known groups, and by modularity and coverage."""
    import numpy as np

    from dyngraph.events.files import expand
    from dyngraph.io import output_file, print_table, write_table
    from dyngraph.runs.scoring import score_run

    paths = expand(truth) if truth else []
    with progress("Scoring"):
        table = score_run(
            dg.read_run(folder), [dg.read_groups(path, None if layout is None else layout.value) for path in paths]
        )
    if out is None:
        print_table(table)
    else:
        with output_file(out, "window,start,communities,", paths) as file:
            write_table(file, table)
    means = (f"{name} {np.nanmean(table[name]):.3f}" for name in table.column_names[3:])
    say(f"Mean over {len(table):,} window(s): {', '.join(means)}")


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
