"""``dyngraph score``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

import dyngraph as dg
from dyngraph.cli.console import progress, say
from dyngraph.cli.options import RunFolder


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
