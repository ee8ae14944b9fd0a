"""``dyngraph run`` and ``dyngraph report``."""

import time
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dyngraph as dg
from dyngraph.cli.console import progress, say

_READING = "Reading the file"


class Format(StrEnum):
    parquet = "parquet"
    tsv = "tsv"
    tiles = "tiles"


class Method(StrEnum):
    tiles = "tiles"


Columns = Annotated[
    str | None,
    Option(help="Roles by position (t,u,v or u,v,_,t), or names in the order u,v,t,op.", rich_help_panel=_READING),
]


def run(
    events: Annotated[
        str, Argument(help="A file of interactions, - for standard input, or a quoted pattern such as 'days/*.edges'.")
    ],
    out: Annotated[Path, Option(help="The folder for the tables.")],
    ttl: Annotated[
        str | None, Option(help="How long an edge lives after it was last seen, such as 7d. By default for ever.")
    ] = None,
    window: Annotated[
        str | None,
        Option(help="The length of an observation window. By default there is one, or one a step for edge lists."),
    ] = None,
    origin: Annotated[str | None, Option(help="A time at which a window begins: a number or an ISO date.")] = None,
    method: Annotated[Method, Option(help="The community tracker.")] = Method.tiles,
    merge_overlap: Annotated[float, Option(help="Merge a core into a larger one that holds this share of it.")] = 1.0,
    format: Annotated[
        Format, Option(help="tiles writes the TILES authors' files beside the Parquet ones.")
    ] = Format.parquet,
    periphery: Annotated[
        bool, Option(help="List the periphery among the memberships. It can be far larger than the cores.")
    ] = True,
    graphml: Annotated[bool, Option("--graphml", help="Also write the last window for Cytoscape or Gephi.")] = False,
    columns: Columns = None,
    time_format: Annotated[
        str | None, Option(help="A strptime format, such as %d/%m/%Y.", rich_help_panel=_READING)
    ] = None,
    time_unit: Annotated[
        str | None,
        Option(help="What plain-number times count: s (the default), ms, us, ns, ...", rich_help_panel=_READING),
    ] = None,
    lateness: Annotated[
        str | None, Option(help="How far out of order standard input may be.", rich_help_panel=_READING)
    ] = None,
    comments: Annotated[str, Option(help="The characters that begin a comment line.", rich_help_panel=_READING)] = "#%",
) -> None:
    """Track the communities in a file of events, and write them window by window."""
    settings, started = {name: value for name, value in locals().items() if name != "out"}, time.perf_counter()
    from dyngraph.io import OutputFolder
    from dyngraph.runs.writing import write_run

    options: dict[str, Any] = {
        "ttl": ttl,
        "origin": origin,
        "time_unit": time_unit,
        "merge_overlap": merge_overlap,
    }
    tracker = dg.Tiles(window=window, **options)  # before the long read, since it checks the options
    with progress("Reading") as advance:
        stream = dg.read_events(
            events,
            columns,
            time_format=time_format,
            time_unit=time_unit,
            lateness=lateness,
            comments=comments,
            progress=advance,
        )
    if len(stream) == 0:
        raise dg.InputError(f"{events} has no events")
    if stream.is_steps and window is None:
        tracker = dg.Tiles(window=1, **options)

    with (
        OutputFolder(out, "dyngraph run", stream.paths, settings) as folder,
        progress("Tracking", len(stream)) as advance,
    ):
        n_windows, last = write_run(tracker.run(_counted(stream, advance)), folder, format, periphery)
        assert last is not None
        if graphml:
            last.write_graphml(folder / "last.graphml")
        counts = tracker.counts
        folder.record |= {"counts": counts._asdict(), "notes": stream.notes}
    say(f"{counts.events:,} events in {n_windows:,} window(s): {counts.births:,} edge births, {counts.deaths:,} deaths")
    say(f"Skipped {counts.self_loops:,} self-loops and {counts.absent_removals:,} removals of absent edges")
    say(
        f"Last window: {last.n_edges:,} edges and {len(last.communities):,} communities; "
        f"{last.n_unassigned:,} of {last.n_nodes:,} nodes are in no community"
    )
    say(f"Wrote {out} in {time.perf_counter() - started:.1f} s. To see it: dyngraph report {out}")


def _counted(stream: "dg.EventStream", advance: Callable[[int], None]) -> Iterator[Any]:
    for batch in stream:
        yield batch
        advance(len(batch))


def report(
    folder: Annotated[Path, Argument(help="What 'dyngraph run' wrote.")],
    out: Annotated[Path | None, Option(help="The page to write. By default report.html in the folder.")] = None,
) -> None:
    """Write a page that shows a run: sizes over time, merges and splits, and communities drawn."""
    from dyngraph.io import whole_file
    from dyngraph.report.run_page import run_page

    page, out = run_page(dg.read_run(folder)), out or folder / "report.html"
    with whole_file(out) as file:
        file.write_text(page, encoding="utf-8")
    say(f"Wrote {out}")
