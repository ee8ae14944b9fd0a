"""The ``dyngraph`` command. Each subcommand imports what it needs when it runs, so that ``--help`` is quick."""

import atexit
import gc
from collections.abc import Sequence

from dyngraph.cli.compile import compile
from dyngraph.cli.console import as_command, new_app
from dyngraph.cli.demo import demo
from dyngraph.cli.embed import embed
from dyngraph.cli.erase import erase
from dyngraph.cli.history import export, history
from dyngraph.cli.report import report
from dyngraph.cli.run import run
from dyngraph.cli.score import score
from dyngraph.cli.serve import serve

app = new_app("Track communities in a stream of interactions.")
for command in (demo, run, serve, report, score, export, embed, erase, compile):
    app.command()(command)
app.add_typer(history, name="history")


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # the process is ours
        gc.set_threshold(100_000)  # or imports, and a live batch's messages, would set off one collection after another
        atexit.register(gc.freeze)  # and the last one would free what the system is about to
    with as_command():
        app(arguments, prog_name="dyngraph")
