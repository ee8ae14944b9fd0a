"""``dyngraph embed``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dyngraph as dg
from dyngraph.cli.console import progress, say
from dyngraph.cli.options import Bipartite, Comments, Split, TextIds, TimeFormat


def embed(
    edges: Annotated[str, Argument(help="An edge list.")],
    out: Annotated[Path, Option(help="A .parquet, .tsv or .csv file; any other name gets word2vec text.")],
    dim: Annotated[int, Option(help="The length of the vectors.")] = 64,
    walk_length: Annotated[int, Option(help="Nodes in a walk.")] = 20,
    walks_per_node: Annotated[int, Option(help="Walks that start at each node.")] = 10,
    window: Annotated[int, Option(help="How far apart in a walk two nodes may be, to count as context.")] = 10,
    p: Annotated[float, Option(help="Under 1, walks tend to step back.")] = 1,
    q: Annotated[float, Option(help="Under 1, walks tend to move away.")] = 1,
    weight: Annotated[str | None, Option(help="The column with edge weights: its name, or its number from 1.")] = None,
    columns: Annotated[str | None, Option(help="Roles by position, such as _,u,v, or two names.")] = None,
    bipartite: Bipartite = None,
    split: Split = None,
    text_ids: TextIds = False,
    comments: Comments = None,
    time_format: TimeFormat = None,
    epochs: Annotated[int, Option(help="Passes over the walks.")] = 1,
    seed: int = 0,
    threads: Annotated[int | None, Option(help="By default one for each core.")] = None,
    repeatable: Annotated[bool, Option(help="Without it all threads learn at once, and runs differ.")] = True,
) -> None:
    """Learn a node2vec vector for each node of a graph."""
    from dyngraph.io import output_file

    with output_file(out, r"node,x0\b|\d+ \d+\n\S+ -?\d", [edges]) as file, progress("Walks learnt from") as advance:
        how_read = {"bipartite": bipartite, "split": split, "text_ids": text_ids, "comments": comments}
        graph = dg.read_edges(edges, columns, weight=weight, notes=None, time_format=time_format, **how_read)
        embedding = dg.node2vec(
            graph,
            dim,
            walk_length,
            walks_per_node,
            window,
            p,
            q,
            seed,
            weight=weight,
            epochs=epochs,
            threads=threads,
            repeatable=repeatable,
            progress=advance,
        )
        embedding.save(file)
    say(f"Wrote {len(embedding.nodes):,} vectors of {dim} dimensions to {out}")
