"""``dyngraph erase``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import dyngraph as dg
from dyngraph.cli.console import say


def erase(
    state: Annotated[Path, Argument(help="The state folder of a service that is stopped.")],
    nodes: Annotated[list[str], Argument(help="The ids to erase.")],
) -> None:
    """Erase nodes from a service's folder: its graph, journal, results and dead letters."""
    from dyngraph.io import CHECKPOINT

    if not (state / CHECKPOINT).exists():
        raise dg.InputError(f"{state} is not a service's state folder: it has no {CHECKPOINT}")
    with dg.LiveRun(state) as live:
        for node in nodes:
            say(f"Erased {node!r}, which had {live.erase_node(node):,} live edges")
