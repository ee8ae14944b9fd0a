"""The ``dyngraph`` command. Each subcommand imports what it needs when it runs, so that ``--help`` is quick."""

from collections.abc import Sequence

from dyngraph.cli.compile import compile
from dyngraph.cli.console import new_app, run_command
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
    run_command(app, "dyngraph", arguments)
