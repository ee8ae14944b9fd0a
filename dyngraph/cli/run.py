"""``dyngraph run``."""

import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dyngraph as dg
from dyngraph.cli.console import progress, say
from dyngraph.cli.options import (
    DEFAULT_METHOD,
    Bipartite,
    Columns,
    Comments,
    HalfLife,
    Method,
    MinWeight,
    Nodes,
    Origin,
    Remember,
    Scheduler,
    Split,
    TextIds,
    TimeFormat,
    TimeUnit,
    Timezone,
    Ttl,
    Weight,
    Weighted,
    is_weighted,
    reading,
    tracker_options,
    with_method_options,
)


class Format(StrEnum):
    parquet = "parquet"
    tsv = "tsv"
    tiles = "tiles"


@with_method_options
def run(
    events: Annotated[
        str, Argument(help="A file of interactions, - for standard input, or a quoted pattern such as 'days/*.edges'.")
    ],
    out: Annotated[Path, Option(help="The folder for the tables.")],
    ttl: Ttl = None,
    window: Annotated[
        str | None,
        Option(help="A window's length, such as 1d or 1mo. By default there is one, or one a step for edge lists."),
    ] = None,
    origin: Origin = None,
    timezone: Timezone = None,
    remember: Remember = None,
    weighted: Weighted = False,
    weight: Weight = None,
    half_life: HalfLife = None,
    min_weight: MinWeight = None,
    method: Annotated[Method, Option(help="The community tracker.")] = DEFAULT_METHOD,
    format: Annotated[
        Format, Option(help="tiles writes the TILES authors' files beside the Parquet ones.")
    ] = Format.parquet,
    periphery: Annotated[
        bool, Option(help="List the periphery among the memberships. It can be far larger than the cores.")
    ] = True,
    graphml: Annotated[bool, Option("--graphml", help="Also write the last window for Cytoscape or Gephi.")] = False,
    nodes: Nodes = None,
    by: Annotated[str | None, Option(help="Track a graph for each value of this column, in Parquet files.")] = None,
    scheduler: Scheduler = None,
    columns: Columns = None,
    time_format: TimeFormat = None,
    time_unit: TimeUnit = None,
    lateness: Annotated[str | None, reading("How far out of order standard input may be.")] = None,
    bipartite: Bipartite = None,
    split: Split = None,
    text_ids: TextIds = False,
    comments: Comments = None,
    **method_options: Any,
) -> None:
    """Track the communities in a file of events, and write them window by window."""
    started = time.perf_counter()
    from dyngraph.runs.tracking import Plan

    tracker = tracker_options(
        method, method_options, ttl=ttl, window=window, origin=origin, time_unit=time_unit, timezone=timezone
    )
    tracker |= {"remember": remember, "half_life": half_life, "min_weight": min_weight}
    tracker["weighted"] = is_weighted(weighted, weight, columns)
    how_read: dict[str, Any] = {"weight": weight, "columns": columns, "time_format": time_format, "lateness": lateness}
    how_read |= {"comments": comments, "bipartite": bipartite, "split": split, "text_ids": text_ids}
    plan = Plan(method.value, tracker, how_read, format.value, periphery, graphml, nodes and nodes.absolute())
    if by is not None:
        from dyngraph.runs.keyed import run_by_key

        keys = run_by_key(plan, events, by, out, scheduler, progress)
        say(f"{sum(keys['events'].to_pylist()):,} events in {len(keys):,} graphs, which keys.tsv lists")
        if "unseen_edges" in keys.column_names:
            _note_unseen(sum(keys["unseen_edges"].to_pylist()), sum(keys["births"].to_pylist()), ttl, window)
        say(f"Wrote {out} in {time.perf_counter() - started:.1f} s, with a run's folder for each {by}")
        return
    if scheduler is not None:
        raise dg.InputError("one graph lives on one machine; --scheduler spreads the graphs of --by COLUMN")
    counts, last = plan.carry_out(events, events, out, progress)
    say("{events:,} events in {windows:,} window(s): {births:,} edge births, {deaths:,} deaths".format(**counts))
    say("Skipped {self_loops:,} self-loops and {absent_removals:,} removals of absent edges".format(**counts))
    _note_unseen(counts.get("unseen_edges", 0), counts["births"], ttl, window)
    say(
        f"Last window: {last.n_edges:,} edges and {len(last.communities):,} communities; "
        f"{last.n_unassigned:,} of {last.n_nodes:,} nodes are in no community"
    )
    say(f"Wrote {out} in {time.perf_counter() - started:.1f} s. To see it: dyngraph report {out}")


def _note_unseen(n_unseen: int, n_births: int, ttl: str | None, window: str | None) -> None:
    if n_unseen:
        say(
            f"No window saw {n_unseen:,} of the {n_births:,} edges born: a window shows the graph at its end, and they "
            "were gone by then. To see them, "
            + (f"raise --ttl to {window or 1}, or lower --window to {ttl}" if ttl else "lower --window")
        )
