"""``dyngraph history`` and ``dyngraph export``."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import dyngraph as dg
from dyngraph.cli.console import say
from dyngraph.cli.options import Nodes, RunFolder
from dyngraph.runs.questions import QUESTIONS, parameters_of

history = typer.Typer(help="Ask about a run's past, or a service's.", no_args_is_help=True)


def _as_command(question: Callable[..., Any]) -> Callable[..., None]:
    def command(
        folder: RunFolder,
        *,
        nodes: Nodes = None,
        out: Annotated[Path | None, Option(help="The table to write. By default it goes to standard output.")] = None,
        **asked: Any,
    ) -> None:
        from dyngraph.io import output_file, print_table, write_table

        table = question(dg.read_run(folder, nodes), **asked)
        if out is None:
            print_table(table)
            return
        with output_file(out, re.escape(",".join(table.column_names[:3])), filter(None, [nodes])) as file:
            write_table(file, table)
        say(f"Wrote {len(table):,} rows to {out}")

    folder, *options, _ = inspect.signature(command).parameters.values()
    own = parameters_of(question, lambda is_required, text: (Argument if is_required else Option)(help=text))
    command.__signature__, command.__doc__ = inspect.Signature([folder, *own, *options]), question.__doc__  # type: ignore[attr-defined]
    return command


for _question in QUESTIONS:
    history.command(_question.__name__)(_as_command(_question))


def export(
    folder: RunFolder,
    out: Annotated[Path, Option(help="A .gexf file for Gephi's timeline, or .graphml for one window.")],
    at: Annotated[str | None, Option(help="For .graphml, a time in the window. By default the last window.")] = None,
    nodes: Nodes = None,
) -> None:
    """Write a run in a form that another program reads."""
    from dyngraph.io import check_output

    run, kind = dg.read_run(folder, nodes), out.suffix.lower()
    beginnings = {".gexf": r"(?s).*<creator>dyngraph", ".graphml": r"(?s).*<graphml"}
    if kind not in beginnings or (at is not None and kind != ".graphml"):
        raise dg.InputError(f"end the name {out.name} in .gexf for all windows, or in .graphml for one")
    check_output(out, beginnings[kind], filter(None, [nodes]))
    if kind == ".gexf":
        run.write_gexf(out)
    else:
        (run.window(-1) if at is None else run.at(at)).write_graphml(out)
    say(f"Wrote {out}")
