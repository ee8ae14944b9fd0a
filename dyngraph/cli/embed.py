"""``dyngraph embed``."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dyngraph as dg
from dyngraph.cli.console import progress, say
from dyngraph.cli.options import Bipartite, Comments, Split, TextIds, TimeFormat
from dyngraph.errors import InputError, option

_BEGINS = r"(window,)?node,x0\b|\d+ \d+\n\S+ -?\d"  # how this command's tables and its word2vec text begin


def embed(
    edges: Annotated[str, Argument(help="An edge list; or the folder of a run, or a service's state.")],
    out: Annotated[
        Path, Option(help="A .parquet, .tsv or .csv file; for an edge list, any other name gets word2vec text.")
    ],
    dim: Annotated[int, Option(help="The length of the vectors.")] = 64,
    walk_length: Annotated[int, Option(help="Nodes in a walk.")] = 20,
    walks_per_node: Annotated[int, Option(help="Walks that start at each node.")] = 10,
    window: Annotated[int, Option(help="How far apart in a walk two nodes may be, to count as context.")] = 10,
    p: Annotated[float, Option(help="Under 1, walks tend to step back.")] = 1,
    q: Annotated[float, Option(help="Under 1, walks tend to move away.")] = 1,
    weight: Annotated[
        str | None, Option(help="The column with edge weights: its name, or its number from 1. A run's is 'weight'.")
    ] = None,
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
    """Learn a node2vec vector for each node of a graph, or of each window of a run."""
    from dyngraph.io import output_file

    how_read: dict[str, Any] = {"columns": columns, "bipartite": bipartite, "split": split, "comments": comments}
    how_read |= {"text_ids": text_ids or None, "time_format": time_format}
    how_read = {name: value for name, value in how_read.items() if value is not None}
    is_run = Path(edges).is_dir()
    if is_run:
        _check_for_run(out, how_read)
    with output_file(out, _BEGINS, [] if is_run else [edges]) as file, progress("Walks learnt from") as advance:
        learn = partial(dg.node2vec, dim=dim, walk_length=walk_length, walks_per_node=walks_per_node, window=window)
        learn = partial(learn, p=p, q=q, seed=seed, weight=weight, epochs=epochs)
        learn = partial(learn, threads=threads, repeatable=repeatable, progress=advance)
        if is_run:
            n_vectors = _write_windows(edges, learn, file)
        else:
            embedding = learn(dg.read_edges(edges, weight=weight, **how_read))
            embedding.save(file)
            n_vectors = len(embedding.nodes)
    say(f"Wrote {n_vectors:,} vectors of {dim} dimensions to {out}")


def _check_for_run(out: Path, how_read: dict[str, Any]) -> None:
    from dyngraph.analysis.embedding import names_a_table

    if not names_a_table(out):
        raise InputError(
            f"{out.name} would be word2vec text, which has no place for a run's windows; "
            "end the name in .parquet, .arrow, .tsv or .csv"
        )
    for name in how_read:
        raise InputError(f"{option(name)} says how to read an edge list, but this is a run; leave it out")


def _write_windows(folder: str, learn: Callable[..., dg.Embedding], file: Path) -> int:
    """Each window's vectors start from those of the one before. Returns the number of rows."""
    import pyarrow as pa

    from dyngraph.io import TableWriter

    embedding, n_rows = None, 0
    with TableWriter(file) as writer:
        for snapshot in dg.read_run(folder).snapshots():
            graph = snapshot.edges()
            embedding = learn(graph, start=embedding)
            rows = embedding.to_arrow()
            rows = rows.set_column(0, "node", rows["node"].cast(graph["u"].type))  # no type shows in an empty window
            writer.write(rows.add_column(0, "window", pa.repeat(snapshot.number, len(rows))))
            n_rows += len(rows)
        if embedding is None:
            raise InputError(f"{folder} has no closed window yet, so there is no graph to learn from")
    return n_rows
